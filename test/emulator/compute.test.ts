import assert from 'node:assert/strict';
import { paginateDescribeInstances } from '@aws-sdk/client-ec2';
import type { DialectName } from '../../sandbox/cloud/index.ts';
import { type Case, checkOutcomes, createFixture, eachDialect, outcomeOf } from './fixture.ts';

const SSH = { IpProtocol: 'tcp', FromPort: 22, ToPort: 22, IpRanges: [{ CidrIp: '192.0.2.0/24' }] };
const WEB = { ...SSH, FromPort: 80, ToPort: 80 };
const IN_USE = { aws: 'DependencyViolation', osc: 'InvalidGroup.InUse' };
const NOT_ON_OUTSCALE = { aws: 'ok', osc: 'NotImplemented' };

/** An unused group with one rule. */
async function setUp(dialect: DialectName) {
  const fixture = await createFixture(dialect);
  const { cloud, cluster, ec2 } = fixture;
  const rules = [{ protocol: 'tcp', fromPort: 22, toPort: 22, source: '192.0.2.0/24' }];
  const group = cloud.addGroup({ name: 'bastion', vpcId: cluster.vpc.id, rules });
  const GroupId = group.id;
  return {
    ...fixture,
    group,
    allow: (...IpPermissions) => ec2.authorizeSecurityGroupIngress({ GroupId, IpPermissions }),
    revoke: (...IpPermissions) => ec2.revokeSecurityGroupIngress({ GroupId, IpPermissions }),
    deleteGroup: () => ec2.deleteSecurityGroup({ GroupId }),
    createGroup: (overrides = {}) =>
      ec2.createSecurityGroup({ GroupName: 'web', Description: 'web', VpcId: cluster.vpc.id, ...overrides }),
    route: (DestinationCidrBlock: string, InstanceId = cluster.controlPlane.id) =>
      ec2.createRoute({ RouteTableId: cluster.routeTable.id, DestinationCidrBlock, InstanceId }),
  };
}

const CASES: Case<Awaited<ReturnType<typeof setUp>>>[] = [
  [
    'an unknown ID in a list',
    'InvalidInstanceID.NotFound',
    ({ ec2, cluster }) => ec2.describeInstances({ InstanceIds: [cluster.controlPlane.id, 'i-0badbad0'] }),
  ],
  [
    'an unknown filter',
    'InvalidParameterValue',
    ({ ec2 }) => ec2.describeInstances({ Filters: [{ Name: 'colour', Values: ['red'] }] }),
  ],
  [
    '201 filter values',
    'FilterLimitExceeded',
    ({ ec2 }) =>
      ec2.describeInstances({ Filters: [{ Name: 'instance-id', Values: Array(201).fill('i-1') }] }),
  ],
  ['MaxResults', NOT_ON_OUTSCALE, ({ ec2 }) => ec2.describeInstances({ MaxResults: 5 })],
  [
    'MaxResults with IDs',
    { aws: 'InvalidParameterCombination', osc: 'NotImplemented' },
    ({ ec2, cluster }) => ec2.describeInstances({ MaxResults: 5, InstanceIds: [cluster.controlPlane.id] }),
  ],
  ['a made-up page token', 'InvalidPaginationToken', ({ ec2 }) => ec2.describeSubnets({ NextToken: 'next' })],
  [
    'a tag filter on subnets',
    { aws: 'ok', osc: 'InvalidParameterValue' },
    ({ ec2 }) => ec2.describeSubnets({ Filters: [{ Name: 'tag-key', Values: ['Name'] }] }),
  ],
  [
    'a question about zones',
    { aws: 'ok', osc: 'InvalidAction' },
    ({ ec2 }) => ec2.describeAvailabilityZones({}),
  ],
  [
    "a VPC's group asked for by name",
    'InvalidGroup.NotFound',
    ({ ec2 }) => ec2.describeSecurityGroups({ GroupNames: ['bastion'] }),
  ],
  [
    'a group name that is taken',
    'InvalidGroup.Duplicate',
    ({ createGroup }) => createGroup({ GroupName: 'Bastion' }),
  ],
  [
    'a group outside any VPC',
    { aws: 'VPCIdNotSpecified', osc: 'ok' },
    ({ createGroup }) => createGroup({ VpcId: undefined }),
  ],
  [
    'a group over the quota',
    'SecurityGroupLimitExceeded',
    ({ cloud, createGroup }) => {
      cloud.quotas.groups = cloud.state.groups.size;
      return createGroup();
    },
  ],
  ['a batch with one rule that exists', 'InvalidPermission.Duplicate', ({ allow }) => allow(WEB, SSH)],
  [
    'revoking a batch with one rule that is missing',
    'InvalidPermission.NotFound',
    ({ revoke }) => revoke(SSH, WEB),
  ],
  ['a 60th rule', 'ok', ({ allow }) => allow(...rulesForPorts(59))],
  ['a 61st rule', 'RulesPerSecurityGroupLimitExceeded', ({ allow }) => allow(...rulesForPorts(60))],
  [
    'a described rule',
    NOT_ON_OUTSCALE,
    ({ allow }) => allow({ ...WEB, IpRanges: [{ CidrIp: '0.0.0.0/0', Description: 'web' }] }),
  ],
  ['an IPv6 rule', NOT_ON_OUTSCALE, ({ allow }) => allow({ ...WEB, Ipv6Ranges: [{ CidrIpv6: '::/0' }] })],
  [
    'a rule from an unknown group',
    'InvalidGroup.NotFound',
    ({ allow }) => allow({ IpProtocol: '-1', UserIdGroupPairs: [{ GroupId: 'sg-0badbad0' }] }),
  ],
  ['deleting an unused group', 'ok', ({ deleteGroup }) => deleteGroup()],
  [
    "deleting an instance's group",
    IN_USE,
    ({ cluster, group, deleteGroup }) => {
      cluster.launch({ groupIds: [group.id] });
      return deleteGroup();
    },
  ],
  [
    'deleting a group that a rule names',
    IN_USE,
    ({ cluster, group, deleteGroup }) => {
      cluster.nodeGroup.rules.push({ protocol: '-1', source: group.id });
      return deleteGroup();
    },
  ],
  [
    'deleting the group of a balancer that lingers',
    IN_USE,
    async ({ cloud, elb, group, createBalancer, deleteGroup }) => {
      cloud.behaviour.balancerReleaseMs = 60_000;
      await createBalancer({ SecurityGroups: [group.id] });
      await elb.deleteLoadBalancer({ LoadBalancerName: 'web' });
      return deleteGroup();
    },
  ],
  [
    '21 tags',
    { aws: 'ok', osc: 'TagLimitExceeded' },
    ({ ec2, group }) =>
      ec2.createTags({
        Resources: [group.id],
        Tags: Array.from({ length: 21 }, (_, index) => ({ Key: `key-${index}`, Value: '' })),
      }),
  ],
  [
    'a route with host bits',
    { aws: 'ok', osc: 'InvalidParameterValue' },
    ({ route }) => route('100.64.0.1/24'),
  ],
  ['a second route to one range', 'RouteAlreadyExists', ({ route }) => route('0.0.0.0/0')],
  [
    'a route in a full table',
    'RouteLimitExceeded',
    ({ cloud, cluster, route }) => {
      cloud.quotas.routesPerTable = cluster.routeTable.routes.length;
      return route('100.64.0.0/24');
    },
  ],
  [
    'a route to an instance with two interfaces',
    'InvalidInstanceID',
    ({ cluster, route }) => route('100.64.0.0/24', cluster.launch({ interfaces: [{}, {}] }).id),
  ],
];

function rulesForPorts(count: number) {
  return Array.from({ length: count }, (_, index) => ({
    ...SSH,
    FromPort: 1000 + index,
    ToPort: 1000 + index,
  }));
}

function instancesIn({ Reservations }) {
  return Reservations.flatMap(({ Instances }) => Instances);
}

describe('the emulated compute API', () => {
  eachDialect((dialect) => {
    checkOutcomes(dialect, () => setUp(dialect), CASES);

    it('finds instances by filter, and skips unknown IDs there', async () => {
      const { cluster, ec2 } = await setUp(dialect);
      const { id } = cluster.launch({ tags: { Name: 'edge <1> & co' } });
      const find = async (Name: string, ...Values: string[]) =>
        instancesIn(await ec2.describeInstances({ Filters: [{ Name, Values }] }));
      assert.deepEqual(
        (await find('instance-id', id, 'i-0badbad0')).map(({ InstanceId }) => InstanceId),
        [id],
      );
      const [{ Tags }] = await find('tag:Name', 'edge*');
      assert.equal(Tags.find(({ Key }) => Key === 'Name').Value, 'edge <1> & co');
      assert.deepEqual(await find('tag:Na*', 'edge*'), []);
    });

    it('lists a terminated instance without its network', async () => {
      const { cloud, cluster, ec2 } = await setUp(dialect);
      const { id } = cluster.launch();
      cloud.setInstanceState(id, 'terminated');
      const [found] = instancesIn(await ec2.describeInstances({ InstanceIds: [id] }));
      assert.deepEqual([found.State.Name, found.PrivateDnsName, found.VpcId], ['terminated', '', undefined]);
    });

    it('paginates, and skips nothing when an earlier entry is deleted', async () => {
      const { cloud, cluster, ec2 } = await setUp(dialect);
      cloud.quotas.pageSize = 2;
      const ids = [cluster.controlPlane, ...[1, 2, 3, 4].map(() => cluster.launch())].map(({ id }) => id);
      const pages = [];
      for await (const page of paginateDescribeInstances({ client: ec2 }, {})) {
        pages.push(instancesIn(page).map(({ InstanceId }) => InstanceId));
        cloud.state.instances.delete(ids[0]);
      }
      assert.deepEqual(pages, [ids.slice(0, 2), ids.slice(2, 4), ids.slice(4)]);
    });

    it(`${dialect === 'aws' ? 'applies' : 'silently drops'} the tags of a new group`, async () => {
      const { cloud, createGroup } = await setUp(dialect);
      const TagSpecifications = [{ ResourceType: 'security-group', Tags: [{ Key: 'team', Value: 'shop' }] }];
      const { GroupId } = await createGroup({ TagSpecifications });
      assert.deepEqual(cloud.state.groups.get(GroupId).tags, dialect === 'aws' ? { team: 'shop' } : {});
    });

    it('merges the sources of one port into one permission, without host bits', async () => {
      const { ec2, group, allow } = await setUp(dialect);
      await allow({ ...SSH, IpRanges: [{ CidrIp: '198.51.100.7/24' }] });
      const [{ IpPermissions }] = (await ec2.describeSecurityGroups({ GroupIds: [group.id] })).SecurityGroups;
      assert.deepEqual(
        IpPermissions.map(({ IpRanges }) => IpRanges.map(({ CidrIp }) => CidrIp)),
        [['192.0.2.0/24', '198.51.100.0/24']],
      );
    });

    it('shows a route to a stopped instance as a blackhole', async () => {
      const { cloud, cluster, ec2, route } = await setUp(dialect);
      await route('100.64.0.0/24');
      cloud.setInstanceState(cluster.controlPlane.id, 'stopped');
      const { RouteTables } = await ec2.describeRouteTables({ RouteTableIds: [cluster.routeTable.id] });
      assert.deepEqual(
        RouteTables[0].Routes.map(({ State }) => State),
        ['active', 'active', 'blackhole'],
      );
    });
  });

  it("ignores a rule's description when it looks for duplicates", async () => {
    const { allow } = await setUp('aws');
    const described = { ...SSH, IpRanges: [{ ...SSH.IpRanges[0], Description: 'other' }] };
    assert.equal(await outcomeOf(allow(described)), 'InvalidPermission.Duplicate');
  });
});
