import assert from 'node:assert/strict';
import { getEventListeners, setMaxListeners } from 'node:events';
import { Stopping, UserError } from '../../../src/base/errors.ts';
import { ApiInvoker, MAX_CONCURRENT_CALLS } from '../../../src/cloud/calls/api-invoker.ts';
import { toCloudError } from '../../../src/cloud/calls/cloud-error.ts';
import { awsCalls, outscaleCalls } from '../../../src/cloud/profiles/calls.ts';
import { createMetrics } from '../../../src/metrics/metrics.ts';
import { recordedLog } from '../kube/recorded-log.ts';
import { virtualTime } from './virtual-time.ts';

const refused = (Code: string | undefined, httpStatusCode?: number, message = 'No.') =>
  Object.assign(new Error(message), { Code, $metadata: { httpStatusCode } });
const never = () => new Promise(() => {});

function setUp(profile = awsCalls) {
  const time = virtualTime();
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  const metrics = createMetrics();
  const invoker = new ApiInvoker({ profile, callsPerSecond: 5, metrics, log: recordedLog().log });
  const sent = [];
  const call = (action: string, send: () => unknown = () => 'reply', priority = 'urgent') =>
    invoker.call({ signal: stop.signal, priority }, 'ec2', action, async (signal) => {
      sent.push({ action, signal, at: performance.now() });
      return send();
    });
  return { ...time, stop, metrics, sent, call, invoker };
}

describe('ApiInvoker', () => {
  for (const [action, error, attempts] of [
    ['DescribeSubnets', refused('InternalError', 500), 3],
    ['CreateTags', refused('InternalError', 500), 1],
    ['CreateTags', refused('RequestLimitExceeded', 503), 6],
    ['DescribeSubnets', refused('AuthFailure', 401), 1],
  ] as const) {
    it(`tries ${action} ${attempts} time(s) on ${error.Code}`, async () => {
      const { call, sent, finish } = setUp();
      await assert.rejects(finish(call(action, () => Promise.reject(error))), { code: error.Code });
      assert.equal(sent.length, attempts);
    });
  }

  it('rethrows a UserError unchanged', async () => {
    const mistake = new UserError('Set the endpoint.');
    await assert.rejects(
      setUp().call('DescribeSubnets', () => Promise.reject(mistake)),
      mistake,
    );
  });

  it('bounds the calls in flight, frees hung ones at the deadline, then serves urgent ones first', async () => {
    const { call, sent, stop, advance, finish } = setUp();
    const hung = Array.from({ length: MAX_CONCURRENT_CALLS }, () =>
      assert.rejects(call('DescribeHung', never), { code: 'DeadlineExceeded', kind: 'unavailable' }),
    );
    await advance(0);
    await finish(Promise.all([...hung, call('Sweep', undefined, 'background'), call('Edit')]));
    assert.deepEqual(
      sent.slice(MAX_CONCURRENT_CALLS).map(({ action, at }) => `${action} at ${at}`),
      ['Edit at 30000', 'Sweep at 30000'],
    );
    assert.ok(sent[0].signal.aborted);
    assert.deepEqual(getEventListeners(stop.signal, 'abort'), []);
  });

  it('on abort, ends calls in flight and sends none that were waiting', async () => {
    const { call, sent, stop, advance } = setUp(outscaleCalls);
    const calls = Array.from({ length: 30 }, () =>
      assert.rejects(call('CreateTags', never), /lost the lease/),
    );
    await advance(0);
    stop.abort(new Error('lost the lease'));
    await Promise.all(calls);
    await advance(5000);
    assert.deepEqual(
      sent.map(({ signal }) => signal.aborted),
      Array(20).fill(true),
    );
  });

  for (const [end, answer, isKnown] of [
    ['succeeds', () => 'reply', true],
    ['is refused', () => Promise.reject(refused('InvalidGroup.NotFound', 400)), true],
    ['meets an internal error', () => Promise.reject(refused('InternalError', 500)), false],
    ['is never answered', never, false],
  ] as const) {
    it(`on an orderly stop, waits for a sent write that ${end}, and sends no other`, async () => {
      const { call, sent, stop, invoker, advance, finish } = setUp();
      const slowly = () => new Promise((resolve) => setTimeout(resolve, 24_000)).then(answer);
      const calls = Promise.allSettled([call('CreateTags', slowly), call('DescribeSubnets', never)]);
      await advance(0);
      stop.abort(new Stopping());
      await Promise.all([calls, assert.rejects(call('DeleteTags'), Stopping)]);
      assert.deepEqual(
        sent.map(({ signal }) => signal.aborted),
        [false, true],
      );
      const settled = invoker.sentWrites.settle();
      await advance(23_000);
      assert.equal(await Promise.race([settled, advance(0).then(() => 'waiting')]), 'waiting');
      assert.equal(await finish(settled), isKnown);
    });
  }

  it('doubts a write whose reply was lost for 30 s, and never one that could not connect', async () => {
    const { call, invoker, advance } = setUp();
    const failWith = (code: string) =>
      assert.rejects(call('CreateTags', () => Promise.reject(Object.assign(new Error(code), { code }))));
    await failWith('ECONNREFUSED');
    assert.equal(await invoker.sentWrites.settle(), true);
    await failWith('ECONNRESET');
    assert.equal(await invoker.sentWrites.settle(), false);
    await advance(30_001);
    assert.equal(await invoker.sentWrites.settle(), true);
  });

  for (const [cloud, profile, lastAt] of [
    ['Outscale', outscaleCalls, 2000],
    ['AWS', awsCalls, 0],
  ] as const) {
    it(`sends 30 calls to ${cloud} in ${lastAt} ms`, async () => {
      const { call, sent, finish } = setUp(profile);
      await finish(Promise.all(Array.from({ length: 30 }, () => call('DescribeSubnets'))));
      assert.equal(sent[19].at, 0);
      assert.ok(Math.abs(sent[29].at - lastAt) <= 100, `${sent[29].at} ms`);
    });
  }

  it('slows the class of a throttled call and no other, and counts it', async () => {
    const { call, sent, metrics, finish } = setUp();
    await finish(
      call('DescribeInstances', () => sent.length > 1 || Promise.reject(refused('Throttling', 400))),
    );
    const start = performance.now();
    await finish(
      Promise.all([call('DescribeSubnets'), call('DescribeSubnets'), call('DeleteSecurityGroup')]),
    );
    const waited = (name: string) => sent.findLast(({ action }) => action === name).at > start;
    assert.deepEqual([waited('DescribeSubnets'), waited('DeleteSecurityGroup')], [true, false]);
    const text = await metrics.registry.metrics();
    assert.match(text, /throttled_requests_total{operation_name="DescribeInstances"} 1$/m);
    assert.match(text, /request_errors{request="describe_instance"} 1$/m);
  });
});

describe('toCloudError', () => {
  for (const [profile, code, status, kind] of [
    [awsCalls, 'RequestLimitExceeded', 503, 'throttled'],
    [awsCalls, 'DependencyThrottle', 400, 'throttled'],
    [awsCalls, 'RulesPerSecurityGroupLimitExceeded', 400, 'quota'],
    [awsCalls, 'InvalidGroup.NotFound', 400, 'not-found'],
    [awsCalls, 'InvalidPermission.Duplicate', 400, 'exists'],
    [awsCalls, 'DependencyViolation', 400, 'in-use'],
    [awsCalls, 'SignatureDoesNotMatch', 403, 'unauthenticated'],
    [awsCalls, 'ValidationError', 400, 'invalid'],
    [awsCalls, undefined, 429, 'throttled'],
    [awsCalls, undefined, undefined, 'unavailable'],
    [outscaleCalls, 'InvalidGroup.InUse', 400, 'in-use'],
    [outscaleCalls, '6', 503, 'throttled'],
    [outscaleCalls, '10014', 400, 'quota'],
  ] as const) {
    it(`calls ${code} with status ${status} ${kind}`, () => {
      assert.equal(toCloudError(refused(code, status), 'ec2:Call', profile).kind, kind);
    });
  }

  it('names the right to grant, and repeats no signed request', () => {
    const describe = (...args) => toCloudError(refused(...args), 'ec2:CreateTags', outscaleCalls).message;
    assert.equal(
      describe('UnauthorizedOperation', 403, 'Denied. Encoded authorization failure message: abc'),
      'ec2:CreateTags failed with UnauthorizedOperation: Denied. Allow ec2:CreateTags in the controller’s EIM policy.',
    );
    assert.doesNotMatch(describe('SignatureDoesNotMatch', 403, 'token hunter2'), /hunter2/);
  });
});
