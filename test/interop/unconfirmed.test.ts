// Every other test meets the emulator's default answer to each Outscale fact that no source confirms.
import assert from 'node:assert/strict';
import { createBalancingWorld } from '../e2e/balancers/fixture.ts';
import { addressOf, eventually } from '../support/rig.ts';

const OFFICE = { range: '192.0.2.0/24', ip: '192.0.2.7' };
const STRANGER_IP = '203.0.113.9';

const ANSWERS = {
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

describe('an Outscale that answers the unconfirmed facts', () => {
  for (const [how, options] of Object.entries(ANSWERS)) {
    it(`${how} serves Services, rests after a restart, and is left as it was`, async () => {
      const world = await createBalancingWorld({ dialect: 'osc', cloud: options });
      const { cloud } = world;
      const empty = world.inventory();
      const { name } = await world.joinNode();
      cloud.faults.throttle('CreateLoadBalancer', { count: 1 });
      const first = await world.startSweeping();
      await world.initialised(name);

      const settings = { 'proxy-protocol': '*', 'connection-idle-timeout': '90' };
      const [service] = await Promise.all([world.serve({ settings }), world.serve({ name: 'other' })]);
      const address = addressOf(service);
      await world.setPorts('web', [{ port: 80, nodePort: 30001 }, 443]);
      await world.setRanges([OFFICE.range]);
      await eventually(async () => {
        const { body, proxyHeader } = await cloud.fetch(address, 80, { sourceIp: OFFICE.ip });
        assert.match(`${proxyHeader} ${body}`, /^PROXY .*port 30001/s);
        assert.ok(!cloud.hasPath(address, 80, STRANGER_IP) && !cloud.hasPath(address, 443, STRANGER_IP));
      });
      await world.sweeps();
      await first.stop();

      world.takeWrites();
      await world.startSweeping();
      await world.sweeps(3);
      assert.deepEqual(world.takeWrites(), []);
      assert.equal(world.balancerOf().instanceIds.length, 3);

      await Promise.all(['web', 'other'].map((key) => world.deleteService(key)));
      assert.deepEqual(world.inventory(), empty);
    });
  }
});
