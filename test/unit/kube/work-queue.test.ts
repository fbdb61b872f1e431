import assert from 'node:assert/strict';
import { UserError } from '../../../src/base/errors.ts';
import { KubeError } from '../../../src/kube/client.ts';
import { WorkQueue } from '../../../src/kube/work-queue.ts';
import { createMetrics } from '../../../src/metrics/metrics.ts';
import { afterTest } from '../../support/teardown.ts';
import { fakeClock, settle } from './fake-clock.ts';
import { recordedLog } from './recorded-log.ts';

/** A started queue whose reconciles end when the test says so. */
function startQueue({ concurrency = 4, level = 'info' } = {}) {
  const advance = fakeClock();
  const stop = new AbortController();
  const metrics = createMetrics();
  const { log, lines, messages } = recordedLog(level);
  const runs = [];
  const queue = new WorkQueue({
    name: 'test',
    concurrency,
    backoff: { firstMs: 1000, maxMs: 60_000 },
    log,
    metrics,
    reconcile: (key, { priority }) =>
      new Promise((resolve, reject) => runs.push({ key, priority, resolve, reject })),
  });
  queue.start(stop.signal);
  afterTest(() => stop.abort());

  async function endLatest(result?: unknown) {
    await settle();
    runs.at(-1)[result instanceof Error ? 'reject' : 'resolve'](result);
    await settle();
  }
  const started = (afterMs = 0) => advance(afterMs).then(() => runs.map(({ key }) => key).join(' '));
  return { queue, runs, endLatest, started, stop, metrics, lines, messages };
}

describe('WorkQueue', () => {
  describe('merging', () => {
    it('merges the adds of one tick', async () => {
      const { queue, endLatest, started } = startQueue();
      queue.add('a');
      await Promise.resolve();
      queue.add('a');
      await endLatest();
      assert.equal(await started(), 'a');
    });

    it('runs a key once more, afterwards, when it is added while it runs', async () => {
      const { queue, endLatest, started } = startQueue();
      queue.add('a');
      await settle();
      queue.add('a');
      queue.add('a');
      assert.equal(await started(), 'a');
      await endLatest();
      await endLatest();
      assert.equal(await started(), 'a a');
    });

    it('runs 10,000 keys once each and in order, thousands at a time', async () => {
      const { queue, runs } = startQueue({ concurrency: 2500 });
      const keys = Array.from({ length: 10_000 }, (_, index) => `node-${index}`);
      for (const key of keys) queue.add(key, 'background');
      for (const key of keys) queue.add(key);
      for (let wave = 1; wave <= 4; wave++) {
        await settle();
        assert.equal(runs.length, wave * 2500);
        for (const run of runs) run.resolve();
      }
      await settle();
      assert.deepEqual(
        runs.map(({ key }) => key),
        keys,
      );
    });
  });

  describe('priority', () => {
    it('takes urgent keys first, promotes a waiting key and demotes none', async () => {
      const { queue, runs, endLatest } = startQueue({ concurrency: 1 });
      queue.add('sweep', 'background');
      queue.add('promoted', 'background');
      queue.add('edit');
      queue.add('promoted');
      queue.add('edit', 'background');
      for (let run = 0; run < 3; run++) await endLatest();
      assert.deepEqual(
        runs.map(({ key, priority }) => `${key} ${priority}`),
        ['edit urgent', 'promoted urgent', 'sweep background'],
      );
    });

    it('keeps a worker free of background work', async () => {
      const { queue, started } = startQueue({ concurrency: 3 });
      for (const key of 'abcd') queue.add(key, 'background');
      assert.equal(await started(), 'a b');
      queue.add('edit');
      assert.equal(await started(), 'a b edit');
    });

    it('demotes a key that keeps failing, until it is added again', async () => {
      const { queue, runs, endLatest, started } = startQueue();
      queue.add('a');
      for (let attempt = 0; attempt < 4; attempt++) {
        await endLatest(new Error('no luck'));
        await started(60_000);
      }
      queue.add('a');
      await endLatest(new Error('no luck'));
      await endLatest(new Error('no luck'));
      await started(60_000);
      assert.equal(runs.map(({ priority }) => priority[0]).join(''), 'uuuubuu');
    });
  });

  describe('retries', () => {
    it('doubles the wait after each failure, and starts over after a success', async () => {
      const { queue, endLatest, started } = startQueue();
      queue.add('a');
      await endLatest(new Error('no luck'));
      assert.deepEqual([await started(749), await started(251)], ['a', 'a a']);
      await endLatest(new Error('no luck'));
      assert.deepEqual([await started(1499), await started(501)], ['a a', 'a a a']);
      await endLatest();
      queue.add('a');
      await endLatest(new Error('no luck'));
      assert.equal(await started(1000), 'a a a a a');
    });

    for (const [level, hasStack] of [
      ['info', false],
      ['debug', true],
    ] as const) {
      it(`logs a failure ${hasStack ? 'with' : 'without'} its stack at level ${level}`, async () => {
        const { queue, endLatest, lines } = startQueue({ level });
        queue.add('a');
        await endLatest(Object.assign(new Error('no luck'), { request: 'hunter2' }));
        assert.deepEqual(
          lines.map((line) => [line.key, line.msg, 'stack' in line]),
          [['a', 'no luck', hasStack]],
        );
        assert.doesNotMatch(JSON.stringify(lines), /hunter2/);
      });
    }

    it('logs one line for a failure that many keys share', async () => {
      const { queue, runs, lines } = startQueue();
      for (const key of 'abc') queue.add(key);
      await settle();
      runs.forEach(({ key, reject }) => reject(new Error(key === 'c' ? 'its own' : 'the read failed')));
      await settle();
      assert.deepEqual(
        lines.map(({ msg }) => msg),
        ['the read failed', 'its own'],
      );
    });

    it('comes back after the delay that a reconcile asks for', async () => {
      const { queue, endLatest, started, lines } = startQueue();
      queue.add('a');
      await endLatest({ retryAfterMs: 5000 });
      assert.deepEqual([await started(4999), await started(1)], ['a', 'a a']);
      assert.deepEqual(lines, []);
    });

    it('cuts a delay short on any add, and forgets it', async () => {
      const { queue, runs, endLatest, started } = startQueue();
      queue.add('a');
      await endLatest({ retryAfterMs: 5000 });
      queue.add('a', 'background');
      await endLatest();
      assert.equal(await started(60_000), 'a a');
      assert.equal(runs[1].priority, 'urgent');
    });

    it("reports a user's mistake once, until it changes or is fixed, and does not retry it", async () => {
      const { queue, endLatest, started, messages } = startQueue();
      for (const mistake of ['bad port', 'bad port', 'bad subnet', undefined, 'bad subnet']) {
        queue.add('a');
        await endLatest(mistake && new UserError(mistake));
      }
      assert.deepEqual(messages(), ['bad port', 'bad subnet', 'bad subnet']);
      assert.equal(await started(600_000), 'a a a a a');
    });

    it('retries a conflict soon and quietly, but reports one that persists', async () => {
      const { queue, endLatest, started, lines } = startQueue();
      const conflict = new KubeError({ code: 409, reason: 'Conflict' });
      queue.add('a');
      await endLatest(conflict);
      assert.equal(await started(25), 'a a');
      for (let retry = 0; retry < 6; retry++) {
        assert.equal(lines.length, 0);
        await endLatest(conflict);
        await started(1000);
      }
      assert.equal(lines.length, 1);
    });
  });

  describe('run', () => {
    it('settles all callers with one reconcile that starts after their call', async () => {
      const { queue, endLatest, started } = startQueue();
      const first = queue.run('a');
      await settle();
      const later = Promise.allSettled([queue.run('a'), queue.run('a', 'background')]);
      await endLatest();
      await first;
      const failure = new Error('no luck');
      await endLatest(failure);
      assert.deepEqual(
        (await later).map(({ reason }) => reason),
        [failure, failure],
      );
      assert.equal(await started(), 'a a');
    });

    it('rejects running, waiting and later calls when the queue stops', async () => {
      const { queue, stop } = startQueue({ concurrency: 1 });
      const calls = [queue.run('running'), queue.run('waiting')];
      await settle();
      stop.abort(new Error('lost the lease'));
      await Promise.all([...calls, queue.run('later')].map((call) => assert.rejects(call, /lost the lease/)));
    });
  });

  it('stops once its last reconcile has ended, starting nothing and logging nothing', async () => {
    const { queue, endLatest, started, stop, lines } = startQueue({ concurrency: 1 });
    let hasStopped = false;
    void queue.stopped().then(() => (hasStopped = true));
    queue.add('a');
    queue.add('b');
    await settle();
    stop.abort();
    await settle();
    assert.equal(hasStopped, false);
    await endLatest(stop.signal.reason);
    assert.deepEqual([hasStopped, await started(60_000), lines], [true, 'a', []]);
  });

  it('feeds the workqueue metrics', async () => {
    const { queue, endLatest, started, metrics } = startQueue({ concurrency: 2 });
    for (const key of 'abcdea') queue.add(key);
    await started(2000);
    await endLatest(new Error('no luck'));
    const text = await metrics.registry.metrics();
    for (const [name, value] of Object.entries({
      depth: 2,
      adds_total: 5,
      retries_total: 1,
      queue_duration_seconds_sum: 2,
      work_duration_seconds_sum: 2,
      unfinished_work_seconds: 4,
      longest_running_processor_seconds: 2,
    })) {
      assert.match(text, new RegExp(`^workqueue_${name}{name="test"} ${value}$`, 'm'));
    }
  });
});
