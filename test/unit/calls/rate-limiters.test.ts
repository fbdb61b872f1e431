import assert from 'node:assert/strict';
import { setMaxListeners } from 'node:events';
import { awsRateLimits, TokenBuckets } from '../../../sandbox/cloud/token-buckets.ts';
import { ApiInvoker } from '../../../src/cloud/calls/api-invoker.ts';
import { RateLimiter } from '../../../src/cloud/calls/rate-limiter.ts';
import { awsCalls, outscaleCalls } from '../../../src/cloud/profiles/calls.ts';
import { createMetrics } from '../../../src/metrics/metrics.ts';
import { recordedLog } from '../kube/recorded-log.ts';
import { virtualTime } from './virtual-time.ts';

const LATENCY_MS = 100;
const CALLS = 200;
const THROTTLED = Object.assign(new Error('Rate exceeded.'), { Code: 'Throttling' });

/** Sends a burst to a cloud with the emulator's buckets, scaled by `room`. The seconds are virtual. */
async function burst(action: string, room: number) {
  const { finish } = virtualTime();
  const { signal } = new AbortController();
  setMaxListeners(0, signal);
  const options = { profile: awsCalls, callsPerSecond: 5, metrics: createMetrics(), log: recordedLog().log };
  const invoker = new ApiInvoker(options);
  const levels = new TokenBuckets();
  const buckets = awsRateLimits({ service: 'loadBalancing', action, write: true, params: {} }).map(
    ({ name, size, refillPerSecond }) => ({
      name,
      size: size * room,
      refillPerSecond: refillPerSecond * room,
    }),
  );
  let throttled = 0;
  const send = async () => {
    await new Promise((resolve) => setTimeout(resolve, LATENCY_MS));
    if (levels.take(buckets)) return;
    throttled++;
    throw THROTTLED;
  };
  const call = () => invoker.call({ signal, priority: 'urgent' }, 'elasticloadbalancing', action, send);
  let postponed = 0;
  const count = (error) => {
    assert.equal(error.code, 'Postponed');
    postponed++;
  };
  await finish(Promise.all(Array.from({ length: CALLS }, () => call().catch(count))));
  return { throttled, postponed, seconds: performance.now() / 1000 };
}

describe(`a burst of ${CALLS} calls to AWS`, () => {
  for (const [action, floorSeconds] of [
    ['RegisterInstancesWithLoadBalancer', (CALLS - 20) / 4],
    ['DeleteLoadBalancer', (CALLS - 20) / 3],
  ] as const) {
    it(`keeps to the published bucket of ${action}, and is seldom throttled`, async () => {
      const { throttled, seconds, postponed } = await burst(action, 1);
      assert.equal(postponed, 0);
      assert.ok(throttled > 0 && throttled < 0.05 * CALLS, `${throttled} throttled`);
      assert.ok(seconds < 1.1 * floorSeconds, `${seconds} s`);
    });
  }

  it('postpones the creations that the bucket has no room for, where other calls wait', async () => {
    const { throttled, seconds, postponed } = await burst('CreateLoadBalancer', 1);
    assert.deepEqual([postponed, throttled], [CALLS - 10, 1]);
    assert.ok(seconds < 1, `${seconds} s`);
  });

  it('finishes in a few round trips if the account has raised limits', async () => {
    const { throttled, seconds } = await burst('RegisterInstancesWithLoadBalancer', 100);
    assert.equal(throttled, 0);
    assert.ok(seconds <= (12 * LATENCY_MS) / 1000, `${seconds} s`);
  });
});

/** Services that each make seven calls in turn, to an account with one bucket. The seconds are the last burst's. */
async function createOnOutscale(services: number, callsPerSecond, bucket?, bursts = 1) {
  const { advance, finish } = virtualTime();
  const { signal } = new AbortController();
  setMaxListeners(0, signal);
  const invoker = new ApiInvoker({
    profile: outscaleCalls,
    callsPerSecond,
    metrics: createMetrics(),
    log: recordedLog().log,
  });
  const levels = new TokenBuckets();
  const accepted = [];
  let throttled = 0;
  const send = async () => {
    await new Promise((resolve) => setTimeout(resolve, LATENCY_MS));
    if (!bucket || levels.take([bucket])) return void accepted.push(performance.now() / 1000);
    throttled++;
    throw THROTTLED;
  };
  const create = async () => {
    for (let step = 0; step < 7; step++)
      await invoker.call({ signal, priority: 'urgent' }, 'api', 'CreateTags', send);
  };
  let startedAt = 0;
  for (let burst = 0; burst < bursts; burst++) {
    if (burst > 0) await advance(10_000);
    startedAt = performance.now();
    await finish(Promise.all(Array.from({ length: services }, create)));
  }
  return { accepted, throttled, seconds: (performance.now() - startedAt) / 1000 };
}

describe('calls to Outscale', () => {
  for (const [services, rate] of [
    [30, 5],
    [30, 20],
    [64, 5],
    [64, 12],
    [64, 20],
  ])
    for (const burstSeconds of [1, 2, 4])
      it(`find a rate of ${rate} with a burst of ${burstSeconds} s, for ${services} Services, and leave room`, async () => {
        const bucket = { name: 'account', size: rate * burstSeconds, refillPerSecond: rate };
        const { accepted, throttled, seconds } = await createOnOutscale(services, 'auto', bucket);
        assert.ok(throttled < 0.05 * (accepted.length + throttled), `${throttled} throttled`);
        assert.ok(seconds < (1.2 * (accepted.length - rate)) / rate, `${seconds} s`);
        const lastRate = 40 / (accepted.at(-1) - accepted.at(-41));
        assert.ok(lastRate < 0.97 * rate, `${lastRate} calls a second at the end`);
      });

  it('are hardly slowed by an account that never throttles', async () => {
    const { seconds } = await createOnOutscale(30, 'auto');
    assert.ok(seconds <= (30 * LATENCY_MS) / 1000, `${seconds} s`);
  });

  it('start a later burst at the speed that an earlier one has earned', async () => {
    const { seconds } = await createOnOutscale(30, 'auto', undefined, 2);
    assert.ok(seconds <= (10 * LATENCY_MS) / 1000, `${seconds} s`);
  });

  it('never exceed a configured rate', async () => {
    const { accepted, seconds } = await createOnOutscale(30, 10);
    assert.ok(seconds >= (accepted.length - 40) / 10, `${seconds} s`);
  });
});

describe('RateLimiter', () => {
  const strict = (perSecond: number) =>
    new RateLimiter({ name: 'all', burst: 1, perSecond, origin: 'configured' });

  it('halves the rate once for concurrent throttling errors, and recovers gradually', async () => {
    const { advance } = virtualTime();
    const limiter = strict(8);
    for (let answer = 0; answer < 10; answer++) limiter.slowDown();
    assert.equal(limiter.limitPerSecond, 4);
    await advance(5000);
    assert.ok(limiter.limitPerSecond > 4 && limiter.limitPerSecond < 6);
    await advance(60_000);
    assert.equal(limiter.limitPerSecond, 8);
  });

  it('lets an urgent call overtake those that wait', async () => {
    const { finish } = virtualTime();
    const limiter = strict(0.25);
    const order = [];
    const { signal } = new AbortController();
    const takes = ['background', 'background', 'background', 'urgent'].map((priority, index) =>
      limiter.take({ signal, priority }).then(() => order.push(index)),
    );
    await finish(Promise.all(takes));
    assert.deepEqual(order, [0, 3, 1, 2]);
  });
});
