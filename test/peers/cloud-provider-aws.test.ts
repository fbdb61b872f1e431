import { granting, PUBLISHED_POLICIES, publishedPolicy } from '../../sandbox/cloud/index.ts';
import { applyCatalogue, assertServed } from '../interop/catalogue.ts';
import { applyNetworkCatalogue, assertNetworkServed } from '../interop/catalogue-network.ts';
import { createWorld } from '../support/rig.ts';
import { needsBinary } from './binaries.ts';
import { playChangingPlaces } from './changing-places.ts';
import { startGoController } from './go-controller.ts';

const inNamespace = (name: string) => (key: string) => key.startsWith(`${name}/`);

/** Two Nodes, and the things that the catalogues' annotations name. */
async function createAwsWorld(name) {
  const world = await createWorld({
    dialect: 'aws',
    cloud: { policy: publishedPolicy(name) },
    cluster: { kops: name === 'aws-kops' },
  });
  const { cloud, cluster } = world;
  const group = (name, port, source) =>
    cloud.addGroup({
      name,
      vpcId: cluster.vpc.id,
      rules: [{ protocol: 'tcp', fromPort: port, toPort: port, source }],
    });
  return Object.assign(world, {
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
  const peer = await startGoController(world);
  void peer.exited.then(() => (cloud.policy = published));
  return peer;
}

describe('cloud-provider-aws', () => {
  needsBinary('cloud-provider-aws');

  for (const policy of PUBLISHED_POLICIES.aws) {
    describe(`under ${policy}`, () => {
      playChangingPlaces({
        createWorld: () => createAwsWorld(policy),
        startPeer,
        apply: async (world) => [
          ...(await applyCatalogue(world, 'classic')),
          ...(await applyNetworkCatalogue(world, 'nlb')),
        ],
        async assertServed(world, keys) {
          await assertServed(world, keys.filter(inNamespace('classic')));
          await assertNetworkServed(world, keys.filter(inNamespace('nlb')));
        },
        warnings: [/^internal: An internal NLB that preserves client IPs/],
      });
    });
  }
});
