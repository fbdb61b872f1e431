// Every other test meets the emulator's default answer to each Outscale fact that no source confirms.
import assert from 'node:assert/strict';
import { publishedPolicy } from '../../sandbox/cloud/index.ts';
import { createBalancingWorld } from '../e2e/balancers/fixture.ts';
import { addressOf, eventually, NOWHERE, unusedNodePort } from '../support/rig.ts';

const OFFICE = { range: '192.0.2.0/24', ip: '192.0.2.7' };
const STRANGER_IP = '203.0.113.9';

const FCU_ANSWERS = {
  'as AWS would': {
    behaviour: {
      tagOnCreate: 'applied',
      ruleDescriptions: 'kept',
      maxResults: 'honoured',
      subnetTagFilters: 'honoured',
      revokeMissingRule: 'ignored',
      repeatListener: 'accepted',
      applySecurityGroups: 'accepted',
      describePolicies: 'accepted',
      crossZoneAttribute: 'kept',
      backendPoliciesIn: 'backends',
      timestamps: 'offset',
      tokenRequest: 'empty',
    },
  },
  'by ignoring what it lacks, and with small limits': {
    behaviour: {
      tagOnCreate: 'refused',
      ruleDescriptions: 'ignored',
      maxResults: 'ignored',
      subnetTagFilters: 'ignored',
      crossZoneAttribute: 'ignored',
      backendPoliciesIn: 'both',
      timestamps: 'empty',
      throttleStatus: 429,
    },
    quotas: { pageSize: 1, filterValues: 1, namesPerTagRead: 1, tagsPerResource: 10 },
  },
};

const OAPI_ANSWERS = {
  'with other codes, and balancers that take their time': {
    policy: publishedPolicy('osc-1.x'),
    behaviour: {
      denialCode: '5',
      emptyFilter: 'refused',
      duplicateRule: '9005',
      absentRule: '5020',
      proxyPolicyInOapi: 'shown',
      busyStates: ['starting', 'reloading'],
      publicIpDelayMs: 500,
      reloadingMs: 500,
      balancerReleaseMs: 500,
      deletedListedMs: 60_000,
    },
  },
  'leniently, and with small limits': {
    policy: publishedPolicy('osc-1.x'),
    behaviour: {
      deniedDryRun: 'accepted',
      dryRunChecks: 'right',
      emptyFilter: 'matchesNone',
      duplicateRule: 'ignored',
      absentRule: 'ignored',
      busyRefuses: 'updates',
      reloadingMs: 500,
    },
    quotas: { pageSize: 1, filterValues: 1, tagsPerResource: 10 },
  },
  'by counting denials toward the lock-out': {
    policy: publishedPolicy('osc-0.2'),
    behaviour: { denialCode: '7', denialsLockOut: true, balancerReleaseMs: 500, lbuListsDeleting: false },
  },
};

const CASES = [
  // The controller prefers OAPI, and would never hear FCU's answers.
  ...Object.entries(FCU_ANSWERS).map(([how, options]) => [
    `on FCU ${how}`,
    options,
    { OSC_ENDPOINT_API: NOWHERE },
  ]),
  ...Object.entries(OAPI_ANSWERS).map(([how, options]) => [`on OAPI ${how}`, options, {}]),
];

describe('an Outscale that answers the unconfirmed facts', () => {
  for (const [how, options, env] of CASES) {
    it(`${how} serves Services, writes nothing after a restart, and is left as it was`, async () => {
      const world = await createBalancingWorld({ dialect: 'osc', cloud: options });
      const { cloud } = world;
      const empty = world.inventory();
      const { name } = await world.joinNode();
      cloud.faults.throttle('CreateLoadBalancer', { count: 1 });
      const first = await world.startSweeping({ env });
      await world.initialised(name);

      const settings = { 'proxy-protocol': '*', 'connection-idle-timeout': '90' };
      const [service] = await Promise.all([world.serve({ settings }), world.serve({ name: 'other' })]);
      const address = addressOf(service);
      const nodePort = unusedNodePort();
      await world.setPorts('web', [{ port: 80, nodePort }, 443]);
      await world.setRanges([OFFICE.range]);
      await eventually(async () => {
        const { body, proxyHeader } = await cloud.fetch(address, 80, { sourceIp: OFFICE.ip });
        assert.match(`${proxyHeader} ${body}`, new RegExp(`^PROXY .*port ${nodePort}`, 's'));
        assert.ok(!cloud.hasPath(address, 80, STRANGER_IP) && !cloud.hasPath(address, 443, STRANGER_IP));
      });
      // A busy LBU can hold up the last steps.
      await eventually(() => world.assertAtRest());
      await first.stop();

      world.takeWrites();
      await world.startSweeping({ env });
      await world.sweeps(3);
      assert.deepEqual(world.takeWrites(), []);
      const balancer = [...cloud.state.balancers.values()].find(({ dnsName }) => dnsName === address);
      assert.equal(balancer.instanceIds.length, 3);

      await Promise.all(['web', 'other'].map((key) => world.deleteService(key)));
      await eventually(() => assert.deepEqual(world.inventory(), empty));
    });
  }
});
