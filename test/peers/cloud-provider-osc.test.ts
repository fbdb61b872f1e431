import { publishedPolicy } from '../../sandbox/cloud/index.ts';
import { tcp } from '../e2e/balancers/fixture.ts';
import { createWorld } from '../support/rig.ts';
import { needsBinary } from './binaries.ts';
import { testTakeoverAndRollback } from './takeover-and-rollback.ts';
import { startGoController } from './go-controller.ts';
import { applyOutscaleCatalogue, assertOutscaleServed, HEALTH_PORT, IP_POOL } from './outscale-catalogue.ts';

/** Two Nodes, a subnet for internal balancers, and the things that the catalogue's annotations name. */
async function createOutscaleWorld() {
  const world = await createWorld({ dialect: 'osc', cloud: { policy: publishedPolicy('osc-1.x') } });
  const { cloud, cluster } = world;
  cluster.addSubnet({ routeTableId: undefined });
  // The peer opens node ports only, so its users open the port of a health check themselves.
  cluster.nodeGroup.rules.push(tcp(HEALTH_PORT, cluster.vpc.cidr));
  const launch = world.launch.bind(world);
  return Object.assign(world, {
    // The peer's chart cannot name FCU. With private endpoints for the rest, no public one stands in for it.
    launch: (options) => launch({ ...options, env: { OSC_ENDPOINT_FCU: undefined } }),
    nodes: [await world.joinNode({ tainted: false }), await world.joinNode({ tainted: false })],
    certificate: cloud.addCertificate({ name: 'shop.example' }),
    bucket: cloud.addBucket('access-logs'),
    extraGroup: cloud.addGroup({ name: 'monitoring', vpcId: cluster.vpc.id }),
    poolIp: cloud.addPublicIp({ tags: { OscK8sIPPool: IP_POOL } }),
  });
}

/** With several groups to collect, the peer deletes rules that are not there, and gives up if that is refused. */
function startPeer(world) {
  world.cloud.behaviour.absentRule = 'ignored';
  return startGoController(world);
}

/** The peer replaces our one rule for a balancer in the Nodes' group with one for each node port, and drops our ICMP rule. */
function withoutRewrittenRules({ groups, ...rest }) {
  const kept = (rules) =>
    rules.filter(({ protocol, source }) => protocol !== 'icmp' && !source.startsWith('sg-'));
  return { ...rest, groups: Object.values(groups).map((group) => ({ ...group, rules: kept(group.rules) })) };
}

describe('cloud-provider-osc', () => {
  needsBinary('cloud-provider-osc');

  describe('under osc-1.x', () => {
    testTakeoverAndRollback({
      createWorld: createOutscaleWorld,
      startPeer,
      apply: applyOutscaleCatalogue,
      assertServed: assertOutscaleServed,
      // The peer puts a user's tags on the balancer alone.
      warnings: [/^attributes: The tags team were not on security group/],
      keptByPeer: withoutRewrittenRules,
    });
  });
});
