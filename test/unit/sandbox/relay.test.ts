import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { eventually } from '../../support/eventually.ts';
import { startRelay } from '../../support/relay.ts';
import { afterTest } from '../../support/teardown.ts';

async function relayToEcho() {
  const echo = createServer((socket) => socket.on('error', () => socket.destroy()).pipe(socket));
  await once(echo.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => echo.close());
  const relay = await startRelay(`tcp://127.0.0.1:${echo.address().port}`);
  return { relay, dial: () => connect(Number(new URL(relay.url).port), '127.0.0.1').setEncoding('utf8') };
}

async function assertEchoes(socket) {
  socket.write('ping');
  assert.deepEqual(await once(socket, 'data'), ['ping']);
  return socket;
}

describe('the relay', () => {
  it('forwards, counts and resets', async () => {
    const { relay, dial } = await relayToEcho();
    const socket = await assertEchoes(dial());
    assert.deepEqual([relay.accepted, relay.open], [1, 1]);

    relay.reset();
    assert.equal((await once(socket, 'error'))[0].code, 'ECONNRESET');
    await assertEchoes(dial());
    await eventually(() => assert.deepEqual([relay.accepted, relay.open], [2, 1]));
  });

  it('refuses until it is resumed', async () => {
    const { relay, dial } = await relayToEcho();
    relay.refuse();
    await assert.rejects(assertEchoes(dial()), { code: 'ECONNRESET' });
    relay.resume();
    await assertEchoes(dial());
  });

  it('leaves a stalled connection open and silent for good', async () => {
    const { relay, dial } = await relayToEcho();
    const stalled = await assertEchoes(dial());
    relay.stall();
    relay.resume();
    stalled.write('lost');

    await assertEchoes(dial());
    assert.deepEqual([stalled.bytesRead, stalled.readyState], ['ping'.length, 'open']);
  });
});
