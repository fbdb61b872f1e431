import { granting, PUBLISHED_POLICIES, publishedPolicy } from '../../sandbox/cloud/index.ts';
import { applyCatalogue, assertServed } from '../interop/catalogue.ts';
import { applyNetworkCatalogue, assertNetworkServed } from '../interop/catalogue-network.ts';
import { createWorld } from '../support/rig.ts';
import { needsBinary } from './binaries.ts';
import { testTakeoverAndRollback } from './takeover-and-rollback.ts';
import { startGoController } from './go-controller.ts';

/** A policy, and whether NLBSecurityGroupMode is Managed. */
const CASES = [...PUBLISHED_POLICIES.aws.map((name) => [name, false] as const), ['aws-kops', true] as const];

const inNamespace = (name: string) => (key: string) => key.startsWith(`${name}/`);

/** Two Nodes, and the things that the catalogues' annotations name. */
async function createAwsWorld(name, managedGroups: boolean) {
  const world = await createWorld({
    dialect: 'aws',
    cloud: { policy: publishedPolicy(name, { managedGroups }) },
    cluster: { kops: name === 'aws-kops' },
  });
  const config = managedGroups ? '[Global]\nNLBSecurityGroupMode = Managed\n' : '';
  const launch = world.launch.bind(world);
  const { cloud, cluster } = world;
  const group = (name, port, source) =>
    cloud.addGroup({
      name,
      vpcId: cluster.vpc.id,
      rules: [{ protocol: 'tcp', fromPort: port, toPort: port, source }],
    });
  return Object.assign(world, {
    config,
    launch: (options) => launch({ ...options, config }),
    nodes: [
      await world.joinNode({ tainted: false, labels: { pool: 'edge' } }),
      await world.joinNode({ tainted: false }),
    ],
    certificate: cloud.addCertificate({ name: 'shop.example' }),
    bucket: cloud.addBucket('access-logs'),
    extraGroup: group('monitoring', 9100, '192.0.2.0/24'),
    ownGroup: group('front', 80, '0.0.0.0/0'),
  });
}

/** Today's peer makes two reads that Cluster API's policy lacks. It gets them while it runs, and Outrigger does not. */
async function startPeer(world) {
  const { cloud } = world;
  const published = cloud.policy;
  cloud.policy = granting(published, 'ec2:DescribeAvailabilityZones', 'ec2:DescribeInstanceTopology');
  const peer = await startGoController(world, world.config);
  void peer.exited.then(() => (cloud.policy = published));
  return peer;
}

/** The peer opens an NLB's node ports to its clients even when the NLB has a group to refer to. */
function withoutNodePortRules({ groups, ...rest }) {
  const kept = (rules) =>
    rules.filter(({ description }) => !description?.startsWith('kubernetes.io/rule/nlb/'));
  return { ...rest, groups: Object.values(groups).map((group) => ({ ...group, rules: kept(group.rules) })) };
}

describe('cloud-provider-aws', () => {
  needsBinary('cloud-provider-aws');

  for (const [policy, managedGroups] of CASES) {
    describe(`under ${policy}${managedGroups ? ', with groups for NLBs' : ''}`, () => {
      testTakeoverAndRollback({
        createWorld: () => createAwsWorld(policy, managedGroups),
        startPeer,
        async apply(world) {
          const keys = [
            ...(await applyCatalogue(world, 'classic')),
            ...(await applyNetworkCatalogue(world, 'nlb')),
          ];
          if (!managedGroups) return keys;
          // For a TLS listener, the peer asks for a rule with the IP protocol `tls`, which EC2 does not have.
          await world.deleteService('nlb/tls');
          return keys.filter((key) => key !== 'nlb/tls');
        },
        async assertServed(world, keys) {
          await assertServed(world, keys.filter(inNamespace('classic')));
          await assertNetworkServed(world, keys.filter(inNamespace('nlb')));
        },
        warnings: [/^internal: An internal NLB that preserves client IPs/],
        keptByPeer: managedGroups ? withoutNodePortRules : undefined,
      });
    });
  }
});
