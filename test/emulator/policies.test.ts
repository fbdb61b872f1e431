import assert from 'node:assert/strict';
import { granting, publishedPolicy, seedCluster, withdrawing } from '../../sandbox/cloud/index.ts';
import { type Case, checkOutcomes, createFixture, outcomeOf } from './fixture.ts';
import { createNetworkFixture } from './network-fixture.ts';
import { callOapi } from './oapi-fixture.ts';

const Tags = [{ Key: 'KubernetesCluster', Value: 'kops' }];
const OTHER_TAGS = [{ Key: 'team', Value: 'web' }];

/** A cluster made by kOps, beside the untagged network balancer `web` and its neighbours. */
async function setUpKops() {
  const fixture = await createNetworkFixture();
  const { cloud, ec2 } = fixture;
  const kops = seedCluster(cloud, { clusterId: 'kops', kops: true });
  cloud.policy = publishedPolicy('aws-kops', { clusterId: 'kops' });
  const addGroup = (given = undefined) =>
    ec2.createSecurityGroup({
      GroupName: 'new',
      Description: 'New',
      VpcId: fixture.cluster.vpc.id,
      TagSpecifications: given && [{ ResourceType: 'security-group', Tags: given }],
    });
  const open = ({ id }) =>
    ec2.authorizeSecurityGroupIngress({ GroupId: id, IpProtocol: '-1', CidrIp: '10.0.0.0/8' });
  const route = () =>
    ec2.createRoute({
      RouteTableId: kops.routeTable.id,
      DestinationCidrBlock: '100.96.0.0/24',
      InstanceId: kops.controlPlane.id,
    });
  return { ...fixture, kops, addGroup, open, route };
}

const EC2_DENIAL = 'UnauthorizedOperation';

const KOPS_CASES: Case<Awaited<ReturnType<typeof setUpKops>>>[] = [
  ['a group created with the tag', 'ok', ({ addGroup }) => addGroup([...Tags, ...OTHER_TAGS])],
  ['a group created without it', EC2_DENIAL, ({ addGroup }) => addGroup()],
  [
    "a group with another cluster's tag",
    EC2_DENIAL,
    ({ addGroup }) => addGroup([{ ...Tags[0], Value: 'x' }]),
  ],
  ['a rule in a tagged group', 'ok', ({ open, kops }) => open(kops.nodeGroup)],
  ['a rule in an untagged group', EC2_DENIAL, ({ open, front }) => open(front)],
  ['a rule in a group that is gone', EC2_DENIAL, ({ open }) => open({ id: 'sg-0badbad0' })],
  [
    'the same, where absence is told first',
    'InvalidGroup.NotFound',
    ({ cloud, open }) => {
      cloud.behaviour.missingUnderCondition = 'notFound';
      return open({ id: 'sg-0badbad0' });
    },
  ],
  [
    'another tag on a tagged group',
    'ok',
    ({ ec2, kops }) => ec2.createTags({ Resources: [kops.nodeGroup.id], Tags: OTHER_TAGS }),
  ],
  [
    'the same tag again',
    EC2_DENIAL,
    ({ ec2, kops }) => ec2.createTags({ Resources: [kops.nodeGroup.id], Tags }),
  ],
  [
    'removing the tag',
    EC2_DENIAL,
    ({ ec2, kops }) => ec2.deleteTags({ Resources: [kops.nodeGroup.id], Tags: [{ Key: Tags[0].Key }] }),
  ],
  [
    'a tag on a group and an instance',
    EC2_DENIAL,
    ({ ec2, kops }) =>
      ec2.createTags({ Resources: [kops.nodeGroup.id, kops.controlPlane.id], Tags: OTHER_TAGS }),
  ],
  ['a route', EC2_DENIAL, ({ route }) => route()],
  [
    'a route, with cloud routes',
    'ok',
    ({ cloud, route }) => {
      cloud.policy = publishedPolicy('aws-kops', { clusterId: 'kops', cloudRoutes: true });
      return route();
    },
  ],
  ['an untagged classic balancer', 'AccessDenied', ({ createBalancer }) => createBalancer()],
  [
    'a tagged one, and its deletion',
    'ok',
    async ({ createBalancer, elb }) => {
      await createBalancer({ Tags });
      await elb.deleteLoadBalancer({ LoadBalancerName: 'web' });
    },
  ],
  ['an untagged target group', 'AccessDenied', ({ createGroup }) => createGroup({ Name: 'new' })],
  ['an untagged listener', 'AccessDenied', ({ listen }) => listen({ Port: 81 })],
  [
    'a tagged listener, and a change to it',
    'ok',
    async ({ listen, elbv2 }) => {
      const [{ ListenerArn }] = (await listen({ Port: 81, Tags })).Listeners;
      await elbv2.modifyListener({ ListenerArn, Port: 82 });
    },
  ],
  [
    'deleting the untagged listener of a tagged balancer',
    'AccessDenied',
    ({ balancer, elbv2, ListenerArn }) => {
      balancer.tags = { KubernetesCluster: 'kops' };
      return elbv2.deleteListener({ ListenerArn });
    },
  ],
  [
    'tagging an untagged balancer',
    'AccessDenied',
    ({ elbv2, LoadBalancerArn }) => elbv2.addTags({ ResourceArns: [LoadBalancerArn], Tags }),
  ],
  [
    'reading tags',
    'AccessDenied',
    ({ elbv2, LoadBalancerArn }) => elbv2.describeTags({ ResourceArns: [LoadBalancerArn] }),
  ],
];

describe('emulated policies', () => {
  describe("kOps's", () => checkOutcomes('aws', setUpKops, KOPS_CASES));

  it('needs the right to tag for a create with tags, and logs which right was missing', async () => {
    const policy = withdrawing(publishedPolicy('aws-documented'), 'AddTags');
    const { cloud, createBalancer } = await createFixture('aws', { policy });
    assert.equal(await outcomeOf(createBalancer({ Tags })), 'AccessDenied');
    await createBalancer();
    assert.deepEqual(
      cloud.denials().map(({ action, denied }) => [action, denied]),
      [['CreateLoadBalancer', 'elasticloadbalancing:AddTags']],
    );
  });

  it('grants and withdraws in any order, from a list or from everything', async () => {
    const { cloud, ec2 } = await createFixture('aws');
    const outcomes = () => Promise.all([ec2.describeVpcs({}), ec2.describeSubnets({})].map(outcomeOf));
    for (const start of [undefined, publishedPolicy('aws-kops')]) {
      cloud.policy = withdrawing(start, 'ec2:DescribeVpcs');
      assert.deepEqual(await outcomes(), [EC2_DENIAL, 'ok']);
      cloud.policy = granting(cloud.policy, 'ec2:DescribeVpcs');
      assert.deepEqual(await outcomes(), ['ok', 'ok']);
    }
  });

  it("judges each of Outscale's APIs under its own prefix", async () => {
    const { cloud, ec2, createBalancer } = await createFixture('osc', { policy: publishedPolicy('osc-1.x') });
    await callOapi(cloud, 'ReadLoadBalancers');
    assert.equal(await outcomeOf(ec2.describeInstances({})), EC2_DENIAL);
    assert.equal(await outcomeOf(createBalancer()), 'AccessDenied');
    cloud.policy = publishedPolicy('osc-0.2');
    await createBalancer();
    await assert.rejects(callOapi(cloud, 'ReadLoadBalancers'), { Code: '4', status: 401 });
    cloud.behaviour.denialCode = '7';
    await assert.rejects(callOapi(cloud, 'ReadLoadBalancers', { DryRun: true }), { Code: '7', status: 401 });
  });

  for (const [denialsLockOut, outcome] of [
    [false, 'ok'],
    [true, '11'],
  ] as const) {
    it(`answers ${outcome} after four denials that ${denialsLockOut ? 'count' : 'do not count'}`, async () => {
      const { cloud } = await createFixture('osc', {
        policy: { Statement: [] },
        behaviour: { denialsLockOut },
      });
      const read = () => outcomeOf(callOapi(cloud, 'ReadLoadBalancers'));
      for (let count = 0; count < 4; count++) assert.equal(await read(), '4');
      cloud.policy = undefined;
      assert.equal(await read(), outcome);
    });
  }

  it("answers EC2's dry run by the policy, and changes nothing", async () => {
    const { cloud, cluster, ec2 } = await createFixture('aws', { policy: publishedPolicy('aws-documented') });
    const request = { Resources: [cluster.nodeGroup.id], Tags: OTHER_TAGS, DryRun: true };
    assert.equal(await outcomeOf(ec2.createTags(request)), 'DryRunOperation');
    assert.equal(await outcomeOf(ec2.deleteTags(request)), EC2_DENIAL);
    assert.deepEqual([cluster.nodeGroup.tags, cloud.writes()], [cluster.clusterTags, []]);
  });
});
