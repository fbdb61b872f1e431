import assert from 'node:assert/strict';
import { every } from '../../../src/kube/periodic.ts';
import { afterTest } from '../../support/teardown.ts';
import { fakeClock } from './fake-clock.ts';
import { recordedLog } from './recorded-log.ts';

function repeating(periodMs: number, work: () => unknown = () => undefined) {
  const advance = fakeClock();
  const stop = new AbortController();
  const { log, messages } = recordedLog();
  let runs = 0;
  afterTest(() => stop.abort());
  every(periodMs, stop.signal, log, async () => {
    runs++;
    await work();
  });
  const runsAfter = (ms: number) => advance(ms).then(() => runs);
  return { runsAfter, stop, messages };
}

const taking = (ms: number) => () => new Promise((resolve) => setTimeout(resolve, ms));

describe('every', () => {
  it('waits a period, or slightly less, before the first run', async () => {
    const { runsAfter } = repeating(1000);
    assert.deepEqual([await runsAfter(899), await runsAfter(101)], [0, 1]);
  });

  it('counts the period from start to start', async () => {
    const { runsAfter } = repeating(1000, taking(600));
    assert.deepEqual([await runsAfter(1000), await runsAfter(600), await runsAfter(400)], [1, 1, 2]);
  });

  it('lets a slow run end before the next', async () => {
    const { runsAfter } = repeating(1000, taking(5000));
    assert.deepEqual([await runsAfter(1000), await runsAfter(4999)], [1, 1]);
    await runsAfter(1);
    assert.equal(await runsAfter(1), 2);
  });

  it('logs a failure and goes on', async () => {
    const { runsAfter, messages } = repeating(1000, () => Promise.reject(new Error('no luck')));
    assert.deepEqual([await runsAfter(1000), await runsAfter(1000)], [1, 2]);
    assert.deepEqual(messages(), ['no luck', 'no luck']);
  });

  it('ends with its signal', async () => {
    const { runsAfter, stop } = repeating(1000);
    await runsAfter(1000);
    stop.abort();
    assert.equal(await runsAfter(5000), 1);
  });

  it('never runs with a period of 0', async () => {
    assert.equal(await repeating(0).runsAfter(60_000), 0);
  });

  it('does not run at once when the period overflows a timer', async () => {
    assert.equal(await repeating(9999 * 3_600_000).runsAfter(60_000), 0);
  });
});
