import assert from 'node:assert/strict';
import { CloudError } from '../../../src/cloud/calls/cloud-error.ts';
import { catalogueOf, DRIVERS } from '../../../src/cloud/dispatch/catalogue.ts';
import { Dispatcher } from '../../../src/cloud/dispatch/dispatcher.ts';
import { probeRefused } from '../../../src/cloud/dispatch/probes.ts';
import { PROFILES } from '../../../src/cloud/profile.ts';
import { createMetrics } from '../../../src/metrics/metrics.ts';
import { virtualTime } from '../calls/virtual-time.ts';
import { recordedLog } from '../kube/recorded-log.ts';
import { ctx } from './fixture.ts';

const MINUTE_MS = 60_000;
const INPUT = {
  ids: ['x'],
  keys: [],
  tags: new Map(),
  rules: [],
  instanceIds: [],
  name: 'web',
  policyNames: [],
};

/** A cloud that answers in 10 ms, with nothing, unless the right matches one of its patterns. */
function setUp({ provider = 'osc', absent = [], preference = 'auto', ...answers } = {}) {
  const { advance, finish } = virtualTime();
  const cloud = { denies: /^$/, fails: /^$/, hangs: /^$/, sent: [], denied: [], ...answers };
  const clientOf =
    (prefix) =>
    async ({ signal }, action, request) => {
      const right = `${prefix.replace('elasticloadbalancing', 'elb')}:${action}`;
      cloud.sent.push(request.DryRun ? `${right} (dry)` : right);
      if (cloud.hangs.test(right))
        await new Promise((_, reject) => (signal.onabort = () => reject(signal.reason)));
      await new Promise((resolve) => setTimeout(resolve, 10));
      if (cloud.fails.test(right)) throw new CloudError('No answer.', 'unavailable', 'NoAnswer');
      if (!cloud.denies.test(right)) return {};
      cloud.denied.push(right);
      throw new CloudError(`Allow ${right}.`, 'denied', '4');
    };
  const profile = PROFILES[provider];
  const drivers = DRIVERS.filter(({ api }) => api in profile.endpoints.services && !absent.includes(api));
  const { log, lines } = recordedLog();
  const dispatcher = new Dispatcher({
    profile,
    catalogue: catalogueOf(profile, preference),
    clients: new Map(drivers.map(({ api, prefix }) => [api, clientOf(prefix)])),
    metrics: createMetrics(),
    log,
  });
  const start = (operation, target?) => dispatcher.run(ctx, operation, INPUT, target);
  return {
    cloud,
    dispatcher,
    advance,
    finish,
    start,
    run: (operation, target?) => finish(start(operation, target)),
    recheck: () => finish(probeRefused(ctx, dispatcher)),
    stateOf: (capability) => dispatcher.capabilities.get(capability).state,
    warnings: () => lines.filter(({ level }) => level >= 40),
  };
}

describe('the choice of API', () => {
  const OPERATIONS = ['read-groups', 'read-balancers', 'authorize', 'register', 'read-balancer-attributes'];
  const OAPI = [
    'api:ReadSecurityGroups',
    'api:ReadLoadBalancers',
    'api:CreateSecurityGroupRule',
    'api:RegisterVmsInLoadBalancer',
  ];
  const OTHERS = [
    'ec2:DescribeSecurityGroups',
    'elb:DescribeLoadBalancers',
    'ec2:AuthorizeSecurityGroupIngress',
    'elb:RegisterInstancesWithLoadBalancer',
  ];

  for (const [what, options, chosen, denied] of [
    ['all is allowed', {}, 'oooo', []],
    ['OAPI has no endpoint', { absent: ['oapi'] }, '----', []],
    ['OAPI refuses connections', { fails: /^api:/ }, '----', []],
    ['OAPI never answers', { hangs: /^api:/ }, '----', []],
    ['the flag pins FCU and LBU', { preference: 'fcu-lbu' }, '----', []],
    ['the flag pins OAPI', { preference: 'oapi' }, 'oooo', []],
    ['OAPI may not list balancers', { denies: /^api:.*LoadBalancer/ }, 'o-o-', ['api:ReadLoadBalancers']],
    ['OAPI may do nothing', { denies: /^api:/ }, '----', ['api:ReadVms', 'api:ReadLoadBalancers']],
    ['OAPI may not add rules', { denies: /^api:.*Rule/ }, 'oo-o', ['api:CreateSecurityGroupRule']],
  ]) {
    it(`is made once for each operation when ${what}`, async () => {
      const { cloud, dispatcher, run, advance, warnings } = setUp(options);
      for (const operation of OPERATIONS) await run(operation);
      assert.ok(performance.now() < 4000);
      await advance(10 * MINUTE_MS);
      cloud.sent.length = 0;
      for (const operation of OPERATIONS) await run(operation);

      const expected = [...chosen].map((api, index) => (api === 'o' ? OAPI : OTHERS)[index]);
      assert.deepEqual(cloud.sent, [...expected, 'elb:DescribeLoadBalancerAttributes']);
      assert.deepEqual([cloud.denied, dispatcher.rights.missing, warnings()], [denied, [], []]);
    });
  }

  it('does not move a write with an unclear result, or what the flag has pinned', async () => {
    const { cloud, run } = setUp({ preference: 'auto', fails: /^api:Register/ });
    await assert.rejects(run('register'), { kind: 'unavailable' });
    await assert.rejects(run('register'), { kind: 'unavailable' });
    assert.deepEqual(
      cloud.sent.filter((right) => !right.startsWith('api:')),
      [],
    );
    assert.deepEqual(
      catalogueOf(PROFILES.osc, 'oapi')
        .get('register')
        .map(({ api }) => api),
      ['oapi'],
    );
  });

  it('comes back to an OAPI that was slow at start if nothing else is allowed', async () => {
    const { cloud, dispatcher, run, finish, start } = setUp({ hangs: /^api:/, denies: /^ec2:/ });
    const first = start('read-groups');
    cloud.hangs = /^$/;
    await finish(first);
    await run('read-subnets');
    assert.deepEqual([cloud.sent.at(-1), dispatcher.rights.missing], ['api:ReadSubnets', []]);
  });

  it('turns a capability off when OAPI denies it and FCU cannot be reached', async () => {
    const { run } = setUp({ denies: /ReadRouteTables/, fails: /^ec2:/ });
    await assert.rejects(run('read-route-tables'), { capability: 'route-tables' });
  });
});

describe('a denial', () => {
  it('comes once for 30 callers, and then turns the capability off without a warning', async () => {
    const { cloud, dispatcher, start, finish, stateOf, warnings } = setUp({ denies: /Tags$/ });
    const results = await finish(
      Promise.allSettled(Array.from({ length: 30 }, () => start('add-balancer-tags'))),
    );
    assert.ok(
      results.every(({ reason }) => reason.kind === 'denied' && reason.capability === 'change-balancer-tags'),
    );
    assert.match(results[0].reason.message, /allow api:CreateLoadBalancerTags in the EIM policy/);
    assert.deepEqual(cloud.denied, ['api:CreateLoadBalancerTags', 'elb:AddTags']);
    assert.deepEqual(
      [stateOf('change-balancer-tags'), dispatcher.rights.missing, warnings()],
      ['off', [], []],
    );
  });

  it('names the endpoint to set when that is what a capability lacks', async () => {
    const { run } = setUp({ absent: ['oapi'] });
    await assert.rejects(run('read-public-ips'), {
      capability: 'public-ips',
      message: /set OSC_ENDPOINT_API and allow/,
    });
  });

  it('postpones a fourth probe in a minute, but no call that every policy allows', async () => {
    const { cloud, run, advance } = setUp({ denies: /Tags$/ });
    await assert.rejects(run('add-balancer-tags'), { kind: 'denied' });
    await assert.rejects(run('remove-group-tags'), { code: 'Postponed' });
    for (const operation of ['register', 'authorize', 'read-balancer-attributes']) await run(operation);
    assert.equal(cloud.denied.length, 3);
    await advance(MINUTE_MS);
    await assert.rejects(run('remove-group-tags'), { capability: 'remove-group-tags' });
  });

  it('stops at three a minute when the other API helps, and at four when nothing does', async () => {
    const { cloud, start, finish, advance } = setUp({ denies: /^api:(?!Read)/ });
    const writes = ['authorize', 'revoke', 'register', 'deregister', 'delete-group', 'delete-balancer'];
    for (const operation of writes) await finish(start(operation));
    assert.equal(cloud.denied.length, 3);
    await advance(MINUTE_MS);
    Object.assign(cloud, { denies: /./, denied: [] });
    const reads = ['read-groups', 'read-subnets', 'read-balancers', 'read-public-ips', 'read-route-tables'];
    await finish(Promise.allSettled(reads.map((operation) => start(operation))));
    assert.equal(cloud.denied.length, 4);
  });

  it('is probed again after five minutes, by a dry run or by the next real call', async () => {
    const { cloud, run, advance, recheck, stateOf } = setUp({
      absent: ['compute'],
      denies: /DeleteTags|OfListener/,
    });
    const states = () => [stateOf('remove-group-tags'), stateOf('tls-policy')];
    const refuse = (operation) => assert.rejects(run(operation), { kind: 'denied' });
    await refuse('remove-group-tags');
    await refuse('set-listener-policies');
    Object.assign(cloud, { denies: /^$/, sent: [] });
    await advance(4 * MINUTE_MS);
    await recheck();
    await refuse('remove-group-tags');
    assert.deepEqual([states(), cloud.sent], [['off', 'off'], []]);
    await advance(MINUTE_MS);
    assert.deepEqual(states(), ['off', 'unknown']);
    await recheck();
    assert.deepEqual([states(), cloud.sent], [['on', 'unknown'], ['api:DeleteTags (dry)']]);

    cloud.denies = /DeleteTags/;
    await refuse('remove-group-tags');
    assert.equal(stateOf('remove-group-tags'), 'off');
  });

  it('of a required call is a missing right, is repeated less and less, and ends with a grant', async () => {
    const { cloud, dispatcher, run, advance, recheck, warnings } = setUp({
      provider: 'aws',
      denies: /Subnets/,
    });
    for (let second = 0; second < 60; second++) {
      await assert.rejects(run('read-subnets'), {
        message: 'Allow ec2:DescribeSubnets.',
        capability: undefined,
      });
      await advance(1000);
    }
    assert.deepEqual(
      [cloud.denied.length, dispatcher.rights.missing, warnings().length],
      [4, ['ec2:DescribeSubnets'], 1],
    );
    cloud.denies = /^$/;
    await advance(MINUTE_MS);
    await recheck();
    assert.deepEqual(dispatcher.rights.missing, []);
  });

  for (const [what, isTagged, wasAllowed, state] of [
    ['lacks the cluster tags', false, false, 'unknown'],
    ['has them', true, false, 'off'],
    ['has unknown tags, and the right was never allowed', undefined, false, 'off'],
    ['has unknown tags, and the right was allowed on another', undefined, 'other', 'on'],
    ['has unknown tags, and the right was allowed on it', undefined, 'this', 'off'],
  ] as const) {
    it(`on AWS leaves the capability ${state} if the resource ${what}`, async () => {
      const { cloud, run, stateOf } = setUp({ provider: 'aws' });
      const on = (id) => run('remove-group-tags', { ids: [id], isTagged: async () => isTagged });
      if (wasAllowed) await on(wasAllowed);
      cloud.denies = /DeleteTags/;
      for (let count = 0; count < 2; count++) await assert.rejects(on('this'), { kind: 'denied' });
      assert.deepEqual([stateOf('remove-group-tags'), cloud.denied.length], [state, 1]);
    });
  }
});
