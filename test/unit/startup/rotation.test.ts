import assert from 'node:assert/strict';
import { ApiInvoker } from '../../../src/cloud/calls/api-invoker.ts';
import { PROFILES } from '../../../src/cloud/profile.ts';
import { RotatingCredentials } from '../../../src/cloud/startup/credentials/rotating.ts';
import { environmentWith } from '../../../src/cloud/startup/credentials/secret.ts';
import { createMetrics } from '../../../src/metrics/metrics.ts';
import { scratchDirectory } from '../../support/scratch.ts';
import { virtualTime } from '../calls/virtual-time.ts';
import { recordedLog } from '../kube/recorded-log.ts';

const MINUTE_MS = 60_000;

/** Credentials from a source that the test can change, and a cloud that takes only the key `good`. */
function setUp(lifetimeMs?: number) {
  const { advance } = virtualTime();
  const { log, messages } = recordedLog();
  const source = { origin: 'the file', key: 'old', isUp: true };
  const read = () => {
    if (!source.isUp) throw new Error('down');
    const expiration = lifetimeMs && new Date(Date.now() + lifetimeMs);
    return { accessKeyId: source.key, secretAccessKey: 'secret', expiration };
  };
  const find = async () => ({ origin: source.origin, remedy: '', provider: async () => read() });
  const keys = new RotatingCredentials(source.origin, read(), find, log);
  const keyAfter = async (ms: number) => {
    await advance(ms);
    await keys.provider();
    await advance(0);
    return (await keys.provider()).accessKeyId;
  };

  const invoker = new ApiInvoker({
    profile: PROFILES.aws.calls,
    callsPerSecond: 5,
    keys,
    metrics: createMetrics(),
    log,
  });
  const sent = [];
  const call = () =>
    invoker.call(
      { signal: new AbortController().signal, priority: 'urgent' },
      'ec2',
      'CreateTags',
      async () => {
        const { accessKeyId } = await keys.provider();
        sent.push(`${accessKeyId} at ${performance.now() / 1000}`);
        if (accessKeyId !== 'good') throw Object.assign(new Error('No.'), { Code: 'AuthFailure' });
      },
    );
  return { source, keyAfter, advance, messages, invoker, call, sent };
}

describe('RotatingCredentials', () => {
  it('reads keys again after a minute', async () => {
    const { source, keyAfter } = setUp();
    source.key = 'new';
    assert.deepEqual([await keyAfter(59_000), await keyAfter(1000)], ['old', 'new']);
  });

  it('keeps its keys, and says so, when only another source is left', async () => {
    const { source, keyAfter, messages } = setUp();
    Object.assign(source, { origin: 'the instance role', key: 'broad' });
    assert.equal(await keyAfter(MINUTE_MS), 'old');
    assert.match(messages().join(), /Keeping the present credentials. There are none in the file/);
  });

  it('renews temporary credentials ahead of time, and keeps using them through an outage until they expire', async () => {
    const { source, keyAfter } = setUp(60 * MINUTE_MS);
    source.key = 'new';
    assert.deepEqual([await keyAfter(50 * MINUTE_MS), await keyAfter(6 * MINUTE_MS)], ['old', 'new']);
    source.isUp = false;
    assert.equal(await keyAfter(59 * MINUTE_MS), 'new');
    await assert.rejects(keyAfter(2 * MINUTE_MS), /down/);
  });
});

describe('refused keys', () => {
  it('are replaced within the call that was rejected', async () => {
    const { source, call, sent } = setUp();
    source.key = 'good';
    await call();
    assert.deepEqual(sent, ['old at 0', 'good at 0']);
  });

  it('are tried ever more rarely, however many calls come, until new ones are found', async () => {
    const { source, invoker, call, sent, advance } = setUp();
    for (let second = 0; second < 200; second += 2) {
      await assert.rejects(call(), { kind: 'unauthenticated' });
      await advance(2000);
    }
    assert.deepEqual(invoker.refusingApis, ['ec2']);
    source.key = 'good';
    await call();
    assert.deepEqual(sent, ['old at 0', 'old at 2', 'old at 32', 'old at 152', 'good at 200']);
    assert.deepEqual(invoker.refusingApis, []);
  });
});

describe('a credentials Secret', () => {
  const read = (provider: string, entries: object) =>
    environmentWith(
      { title: 'the Secret a/b', read: async () => new Map(Object.entries(entries)) },
      PROFILES[provider],
      {
        HOME: scratchDirectory(),
        OSC_ACCESS_KEY: 'from the environment',
      },
    );
  const profileFile = JSON.stringify({
    default: { access_key: 'id', secret_key: 'secret', region: 'us-east-2' },
  });

  for (const [provider, entries] of [
    ['osc', { access_key: 'id\n', secret_key: 'secret\n' }],
    ['osc', { key_id: 'id', access_key: 'secret', aws_default_region: 'eu-west-2' }],
    ['osc', { OSC_ACCESS_KEY: 'id', OSC_SECRET_KEY: 'secret' }],
    ['osc', { 'config.json': profileFile }],
    ['aws', { aws_access_key_id: 'id', aws_secret_access_key: 'secret' }],
  ]) {
    it(`on ${provider} may hold ${Object.keys(entries)}`, async () => {
      const { accessKeyId, secretAccessKey } = await (await read(provider, entries)).keys.provider();
      assert.deepEqual([accessKeyId, secretAccessKey], ['id', 'secret']);
    });
  }

  it("gives its profile's other settings too", async () => {
    const { environment } = await read('osc', { 'config.json': profileFile });
    assert.equal(environment.setting('OSC_REGION').value, 'us-east-2');
  });

  it("names a missing key, and keeps Outscale's own forms from AWS", async () => {
    await assert.rejects(
      read('osc', { access_key: 'id' }),
      /access_key but no secret_key in the Secret a\/b/,
    );
    const outscales = { 'config.json': profileFile, OSC_ACCESS_KEY: 'id', OSC_SECRET_KEY: 'secret' };
    await assert.rejects(read('aws', outscales), /no access key in the Secret a\/b.*AWS_ACCESS_KEY_ID/);
  });
});
