import assert from 'node:assert/strict';
import { DEFAULT_USER_DATA } from '../../sandbox/cloud/index.ts';
import { type Case, checkOutcomes, outcomeOf } from './fixture.ts';
import { createOapiFixture } from './oapi-fixture.ts';

const WEB = { IpProtocol: 'tcp', FromPortRange: 80, ToPortRange: 80, IpRanges: ['10.0.0.0/8'] };
const DestinationIpRange = '100.96.0.0/24';

async function setUp() {
  const fixture = await createOapiFixture();
  const { cluster, call } = fixture;
  const onRules =
    (action: string) =>
    (...Rules: object[]) =>
      call(action, { SecurityGroupId: cluster.nodeGroup.id, Flow: 'Inbound', Rules });
  const onRoute =
    (action: string) =>
    (target = {}) =>
      call(action, { RouteTableId: cluster.routeTable.id, DestinationIpRange, ...target });
  return {
    ...fixture,
    open: onRules('CreateSecurityGroupRule'),
    close: onRules('DeleteSecurityGroupRule'),
    route: onRoute('CreateRoute'),
    unroute: onRoute('DeleteRoute'),
    vms: async (Filters: object) => (await call('ReadVms', { Filters })).Vms,
    addGroup: (overrides = {}) =>
      call('CreateSecurityGroup', {
        SecurityGroupName: 'new',
        Description: 'New',
        NetId: cluster.vpc.id,
        ...overrides,
      }),
  };
}

const CASES: Case<Awaited<ReturnType<typeof setUp>>>[] = [
  ['an unknown VM in a filter', 'ok', ({ vms }) => vms({ VmIds: ['i-0badbad0'] })],
  [
    'an ID of another kind',
    '4104',
    ({ vms, cluster }) => vms({ VmIds: [cluster.controlPlane.id, 'node-1'] }),
  ],
  ["an ID of AWS's length", '4105', ({ vms }) => vms({ VmIds: ['i-0123456789abcdef0'] })],
  ['a filter on DNS names', '3001', ({ vms }) => vms({ PrivateDnsNames: ['a'] })],
  ['a filter that is no list', '4047', ({ vms }) => vms({ TagKeys: 'a' })],
  [
    'a filter that is too long',
    '4047',
    ({ vms }) => vms({ TagKeys: Array.from({ length: 201 }, (_, index) => `${index}`) }),
  ],
  ['a group with tags', '3001', ({ addGroup }) => addGroup({ Tags: [] })],
  ['a group in an unknown Net', '5065', ({ addGroup }) => addGroup({ NetId: 'vpc-0badbad0' })],
  [
    'a name that is taken',
    '9008',
    ({ addGroup, cluster }) => addGroup({ SecurityGroupName: cluster.nodeGroup.name }),
  ],
  ['a description with quotes', '4047', ({ addGroup }) => addGroup({ Description: '"New"' })],
  [
    'deleting an unknown group',
    '5020',
    ({ call }) => call('DeleteSecurityGroup', { SecurityGroupId: 'sg-0badbad0' }),
  ],
  [
    "deleting a VM's group",
    '9085',
    ({ call, cluster }) => call('DeleteSecurityGroup', { SecurityGroupId: cluster.nodeGroup.id }),
  ],
  ['a rule with a description', '3001', ({ open }) => open({ ...WEB, Description: 'Web' })],
  ['an IPv6 range', '4047', ({ open }) => open({ ...WEB, IpRanges: ['::/0'] })],
  [
    'an unknown source group',
    '5060',
    ({ open }) => open({ ...WEB, SecurityGroupsMembers: [{ SecurityGroupId: 'sg-0badbad0' }] }),
  ],
  [
    'a rule over the quota',
    '10017',
    ({ cloud, open }) => {
      cloud.quotas.rulesPerGroup = 0;
      return open(WEB);
    },
  ],
  ['a route to an unknown VM', '5063', ({ route }) => route({ VmId: 'i-0badbad0' })],
  [
    'a route to a VM with two NICs',
    '4047',
    ({ route, cluster }) => route({ VmId: cluster.launch({ interfaces: [{}, {}] }).id }),
  ],
  [
    'a second default route',
    '9052',
    ({ route, cluster }) => route({ VmId: cluster.controlPlane.id, DestinationIpRange: '0.0.0.0/0' }),
  ],
  ['deleting a route that is not there', '9053', ({ unroute }) => unroute()],
  ['an unknown route table', '5046', ({ unroute }) => unroute({ RouteTableId: 'rtb-0badbad0' })],
  [
    'tagging a balancer',
    '4104',
    ({ call }) => call('CreateTags', { ResourceIds: ['web'], Tags: [{ Key: 'a', Value: '' }] }),
  ],
];

describe("the emulated OAPI's VMs and networks", () => {
  checkOutcomes('osc', setUp, CASES);

  it('shows user data, and lists a terminated VM without its Net', async () => {
    const { cloud, cluster, vms } = await setUp();
    const { id } = cluster.controlPlane;
    const [live] = await vms({ NetIds: [cluster.vpc.id] });
    assert.deepEqual([live.VmId, atob(live.UserData), live.Nics.length], [id, DEFAULT_USER_DATA, 1]);
    cloud.setInstanceState(id, 'terminated');
    assert.deepEqual(await vms({ NetIds: [cluster.vpc.id] }), []);
    const [{ State, NetId, PrivateDnsName, SecurityGroups }] = await vms({ VmIds: [id] });
    assert.deepEqual(
      [State, NetId, PrivateDnsName, SecurityGroups],
      ['terminated', undefined, undefined, undefined],
    );
  });

  it('pages, and matches tags without wildcards', async () => {
    const { cluster, call } = await setUp();
    const request = { Filters: { Tags: ['OscK8sClusterID/demo=owned'] }, ResultsPerPage: 1 };
    const first = await call('ReadSubnets', request);
    const second = await call('ReadSubnets', { ...request, NextPageToken: first.NextPageToken });
    assert.deepEqual(
      [...first.Subnets, ...second.Subnets].map(({ SubnetId }) => SubnetId),
      cluster.subnets.map(({ id }) => id),
    );
    assert.equal(second.NextPageToken, undefined);
    assert.deepEqual((await call('ReadSubnets', { Filters: { TagKeys: ['OscK8s*'] } })).Subnets, []);
  });

  it('has three answers to an empty filter', async () => {
    const { cloud, vms } = await setUp();
    assert.equal((await vms({ VmIds: [] })).length, 1);
    cloud.behaviour.emptyFilter = 'matchesNone';
    assert.deepEqual(await vms({ VmIds: [] }), []);
    cloud.behaviour.emptyFilter = 'refused';
    await assert.rejects(vms({ VmIds: [] }), { Code: '4047' });
  });

  it('merges the sources of a rule, leaves out empty lists, and shares its rules with FCU', async () => {
    const { cloud, cluster, ec2, open } = await setUp();
    const member = { SecurityGroupId: cluster.nodeGroup.id };
    await open(WEB, { IpProtocol: '-1', SecurityGroupsMembers: [member] });
    const { SecurityGroup } = await open({ ...WEB, IpRanges: undefined, SecurityGroupsMembers: [member] });
    const SecurityGroupsMembers = [{ ...member, AccountId: cloud.accountId }];
    const [web, all] = SecurityGroup.InboundRules;
    assert.deepEqual(web, { ...WEB, SecurityGroupsMembers, SecurityGroupRuleId: web.SecurityGroupRuleId });
    assert.deepEqual([all.FromPortRange, all.ToPortRange, 'IpRanges' in all], [-1, -1, false]);
    const { SecurityGroups } = await ec2.describeSecurityGroups({ GroupIds: [cluster.nodeGroup.id] });
    assert.equal(SecurityGroups[0].IpPermissions.length, 2);
  });

  it('refuses or ignores a repeated rule and an absent one', async () => {
    const { cloud, cluster, open, close } = await setUp();
    const other = { ...WEB, ToPortRange: 81 };
    await open(WEB);
    assert.deepEqual(
      [await outcomeOf(open(WEB, other)), await outcomeOf(close(WEB, other))],
      ['4047', '4047'],
    );
    Object.assign(cloud.behaviour, { duplicateRule: '9005', absentRule: '5020' });
    assert.deepEqual(
      [await outcomeOf(open(WEB, other)), await outcomeOf(close(WEB, other))],
      ['9005', '5020'],
    );
    Object.assign(cloud.behaviour, { duplicateRule: 'ignored', absentRule: 'ignored' });
    await open(WEB, other);
    await close(WEB, { ...WEB, ToPortRange: 82 });
    assert.deepEqual(
      cluster.nodeGroup.rules.map(({ toPort }) => toPort),
      [81],
    );
  });

  it("keeps a terminated VM's route active", async () => {
    const { cloud, cluster, call, route } = await setUp();
    const VmId = cluster.controlPlane.id;
    await call('UpdateVm', { VmId, IsSourceDestChecked: false });
    assert.equal(cluster.controlPlane.sourceDestCheck, false);
    await route({ VmId });
    cloud.setInstanceState(VmId, 'terminated');
    const read = async () => {
      const { RouteTables } = await call('ReadRouteTables', {
        Filters: { RouteTableIds: [cluster.routeTable.id] },
      });
      const found = RouteTables[0].Routes.find((each) => each.DestinationIpRange === DestinationIpRange);
      return [found.State, found.VmId];
    };
    assert.deepEqual(await read(), ['active', undefined]);
    cloud.behaviour.deadVmRoute = 'withVm';
    assert.deepEqual(await read(), ['active', VmId]);
  });

  it('overwrites a tag, and removes it only when the value matches', async () => {
    const { cluster, call } = await setUp();
    const send = (action: string, Value: string) =>
      call(action, { ResourceIds: [cluster.nodeGroup.id], Tags: [{ Key: 'a', Value }] });
    await send('CreateTags', '1');
    await send('CreateTags', '2');
    await send('DeleteTags', '1');
    assert.equal(cluster.nodeGroup.tags.a, '2');
    await send('DeleteTags', '2');
    assert.equal(cluster.nodeGroup.tags.a, undefined);
  });
});
