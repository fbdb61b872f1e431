import assert from 'node:assert/strict';
import { type Case, checkOutcomes, createFixture, outcomeOf } from './fixture.ts';
import { callOapi, createOapiFixture as setUp, LoadBalancerName, type OapiFixture } from './oapi-fixture.ts';

const TLS = { LoadBalancerPort: 443, LoadBalancerProtocol: 'SSL', BackendPort: 30443 };

const CASES: Case<OapiFixture>[] = [
  [
    'the same balancer again',
    '9013',
    ({ create, held }) => create({ LoadBalancerName, PublicIp: held.address }),
  ],
  ['a bad name', '4036', ({ create }) => create({ LoadBalancerName: 'web_1' })],
  ['an address in use', '9031', ({ create, held }) => create({ PublicIp: held.address })],
  ["someone else's address", '5025', ({ create }) => create({ PublicIp: '192.0.2.1' })],
  ['an ID in place of an address', '4047', ({ create, free }) => create({ PublicIp: free.id })],
  ['two subnets', '8010', ({ create, cluster }) => create({ Subnets: cluster.subnets.map(({ id }) => id) })],
  ['an unknown parameter', '3001', ({ create }) => create({ Colour: 'red' })],
  ['an unknown balancer', '5030', ({ update }) => update({ LoadBalancerName: 'gone', PublicIp: '' })],
  ['an unknown group', '5020', ({ update }) => update({ SecurityGroups: ['sg-0badbad0'] })],
  [
    'two changes at once',
    '3002',
    ({ update, cluster }) => update({ PublicIp: '', SecurityGroups: [cluster.nodeGroup.id] }),
  ],
  ['an unknown field of a listener', '3001', ({ listen }) => listen({ ...TLS, PolicyNames: [] })],
  ['a port as text', '4047', ({ listen }) => listen({ ...TLS, LoadBalancerPort: '443' })],
  [
    'a port that is taken',
    '9012',
    ({ listen }) => listen({ ...TLS, LoadBalancerPort: 80, LoadBalancerProtocol: 'TCP' }),
  ],
  ['an unknown certificate', '5070', ({ listen }) => listen({ ...TLS, ServerCertificateId: 'orn:none' })],
  [
    'deleting a listener that is not there',
    '5028',
    ({ call }) => call('DeleteLoadBalancerListeners', { LoadBalancerName, LoadBalancerPorts: [80, 81] }),
  ],
  [
    'deleting an unknown balancer',
    '5030',
    ({ call }) => call('DeleteLoadBalancer', { LoadBalancerName: 'gone' }),
  ],
  ['a page size', '3001', ({ call }) => call('ReadLoadBalancers', { ResultsPerPage: 10 })],
  ['a filter on tags', '3001', ({ call }) => call('ReadLoadBalancers', { Filters: { TagKeys: ['a'] } })],
  [
    'a type outside a Net',
    '3002',
    ({ create }) =>
      create({ Subnets: undefined, SubregionNames: ['eu-west-2a'], LoadBalancerType: 'internet-facing' }),
  ],
  [
    'a private subnet',
    '9045',
    ({ cloud, cluster, create }) => create({ Subnets: [cloud.addSubnet({ vpcId: cluster.vpc.id }).id] }),
  ],
  [
    'a Net without an internet service',
    '1003',
    ({ cluster, create }) => {
      delete cluster.vpc.internetGatewayId;
      return create();
    },
  ],
  ['a stopped VM', 'ok', ({ cluster, register }) => register(cluster.launch({ state: 'stopped' }))],
  [
    'a terminated VM',
    '6003',
    ({ cluster, register }) => register(cluster.launch(), cluster.launch({ state: 'terminated' })),
  ],
  ['a VM outside the Net', '4086', ({ cloud, register }) => register(cloud.addInstance())],
  [
    'deregistering a stranger',
    '5063',
    ({ cluster, call }) =>
      call('DeregisterVmsInLoadBalancer', { LoadBalancerName, BackendVmIds: [cluster.controlPlane.id] }),
  ],
];

describe("the emulated OAPI's balancers", () => {
  checkOutcomes('osc', setUp, CASES);

  it('shares its balancers with LBU', async () => {
    const { cluster, elb, update } = await setUp();
    await update({ SecurityGroups: [cluster.nodeGroup.id] });
    const [found] = (await elb.describeLoadBalancers({})).LoadBalancerDescriptions;
    assert.deepEqual([found.LoadBalancerName, found.SecurityGroups], ['web', [cluster.nodeGroup.id]]);
  });

  it('links an address to its balancer until that takes another', async () => {
    const { call, update, held, free } = await setUp();
    const linked = async () => {
      const { PublicIps } = await call('ReadPublicIps', { Filters: { Tags: ['OscK8sIPPool=edge'] } });
      return PublicIps.filter(({ LinkPublicIpId }) => LinkPublicIpId).map(({ PublicIp }) => PublicIp);
    };
    assert.deepEqual(await linked(), [held.address]);
    await update({ PublicIp: free.address });
    assert.deepEqual(await linked(), [free.address]);
    await update({ PublicIp: '' });
    assert.deepEqual(await linked(), []);
  });

  it('shows no address while a balancer starts, and lists it while it is deleted', async () => {
    const { cloud, elb, call, held } = await setUp();
    const read = async () =>
      (await call('ReadLoadBalancers')).LoadBalancers.map(({ State, PublicIp }) => [State, PublicIp]);
    Object.assign(cloud.behaviour, { publicIpDelayMs: 60_000, balancerReleaseMs: 60_000 });
    assert.deepEqual(await read(), [['starting', undefined]]);
    await elb.deleteLoadBalancer({ LoadBalancerName });
    assert.deepEqual(await read(), [['deleting', held.address]]);
  });

  it('answers a create before the balancer has a private address', async () => {
    const { create, read } = await setUp();
    const { State, PrivateIp, HealthCheck, AccessLog, Listeners, Tags } = (await create()).LoadBalancer;
    assert.deepEqual([State, PrivateIp, Tags], ['provisioning', undefined, []]);
    assert.deepEqual([HealthCheck.Port, HealthCheck.HealthyThreshold], [30080, 10]);
    assert.deepEqual(AccessLog, { IsEnabled: false, PublicationInterval: 60 });
    assert.ok(!('PolicyNames' in Listeners[0]));
    assert.match((await read('other')).PrivateIp, /^10\./);
  });

  it("takes an empty list of groups to mean the Net's default group", async () => {
    const { cloud, cluster, update } = await setUp();
    await update({ SecurityGroups: [cluster.nodeGroup.id] });
    const [id] = (await update({ SecurityGroups: [] })).LoadBalancer.SecurityGroups;
    assert.equal(cloud.state.groups.get(id).name, 'default');
  });

  it('keeps the name and the group of a balancer until it is deleted', async () => {
    const { cloud, cluster, elb, call, create, update, register, read } = await setUp();
    const SecurityGroupId = cloud.addGroup({ vpcId: cluster.vpc.id }).id;
    await update({ SecurityGroups: [SecurityGroupId] });
    Object.assign(cloud.behaviour, { balancerReleaseMs: 60_000, deletedListedMs: 60_000 });
    await call('DeleteLoadBalancer', { LoadBalancerName });
    assert.deepEqual((await read()).SecurityGroups, [SecurityGroupId]);
    await assert.rejects(create({ LoadBalancerName }), { Code: '9013', status: 409 });
    await assert.rejects(register(cluster.controlPlane), { Code: '5030', status: 400 });
    await assert.rejects(call('DeleteSecurityGroup', { SecurityGroupId }), {
      Code: '9085',
      status: 409,
      Details: '',
    });

    const countOnLbu = async () => (await elb.describeLoadBalancers({})).LoadBalancerDescriptions.length;
    assert.equal(await countOnLbu(), 1);
    cloud.behaviour.lbuListsDeleting = false;
    assert.equal(await countOnLbu(), 0);

    cloud.state.deletedBalancers.get(LoadBalancerName).goneAt = Date.now();
    assert.equal((await read()).State, 'deleted');
    await call('DeleteSecurityGroup', { SecurityGroupId });
    cloud.behaviour.deletedListedMs = 0;
    assert.equal(await read(), undefined);
  });

  it('refuses writes while it reloads its backends, and takes them afterwards', async () => {
    const { cloud, cluster, update, register, read } = await setUp();
    const outcomes = async () => [
      await outcomeOf(update({ PublicIp: '' })),
      await outcomeOf(register(cluster.controlPlane)),
    ];
    cloud.behaviour.reloadingMs = 60_000;
    await register(cluster.controlPlane);
    assert.equal((await read()).State, 'reloading');
    assert.deepEqual(await outcomes(), ['6031', '6031']);
    cloud.behaviour.busyRefuses = 'updates';
    assert.deepEqual(await outcomes(), ['6031', 'ok']);
    Object.assign(cloud.behaviour, { reloadingMs: 0, publicIpDelayMs: 60_000 });
    assert.deepEqual(await outcomes(), ['ok', 'ok']);
    cloud.behaviour.busyStates = ['starting'];
    assert.deepEqual(await outcomes(), ['6031', 'ok']);
  });

  it('shows the PROXY policy only when told to', async () => {
    const { cloud, read } = await setUp();
    cloud.state.balancers.get(LoadBalancerName).backendPolicies = { 30080: ['proxy'] };
    assert.equal((await read()).Listeners[0].PolicyNames, undefined);
    cloud.behaviour.proxyPolicyInOapi = 'shown';
    assert.deepEqual((await read()).Listeners[0].PolicyNames, ['proxy']);
  });

  it("reports a backend's health as either UP or InService", async () => {
    const { cloud, cluster, call, register } = await setUp();
    cluster.nodeGroup.rules.push({ protocol: '-1', source: '0.0.0.0/0' });
    await register(cluster.launch(), cluster.launch({ state: 'stopped' }));
    const health = async () =>
      (await call('ReadVmsHealth', { LoadBalancerName })).BackendVmHealth.map(({ State }) => State);
    assert.deepEqual(await health(), ['UP', 'DOWN']);
    cloud.behaviour.healthyVmState = 'InService';
    assert.deepEqual(await health(), ['InService', 'OutOfService']);
  });

  it('adds and removes tags', async () => {
    const { call, read } = await setUp();
    const Tags = ['a', 'b'].map((Key) => ({ Key, Value: '1' }));
    await call('CreateLoadBalancerTags', { LoadBalancerNames: [LoadBalancerName], Tags });
    await call('DeleteLoadBalancerTags', { LoadBalancerNames: [LoadBalancerName], Tags: [{ Key: 'a' }] });
    assert.deepEqual((await read()).Tags, [Tags[1]]);
  });

  it('changes nothing in a dry run, and checks its arguments or not', async () => {
    const { cloud, call, create } = await setUp();
    const before = structuredClone(cloud.state);
    cloud.calls.length = 0;
    assert.deepEqual(Object.keys(await create({ DryRun: true })), ['ResponseContext']);
    const deleteMissing = () =>
      outcomeOf(call('DeleteLoadBalancer', { LoadBalancerName: 'gone', DryRun: true }));
    assert.equal(await deleteMissing(), '5030');
    cloud.behaviour.dryRunChecks = 'right';
    assert.equal(await deleteMissing(), 'ok');
    Object.assign(cloud, { policy: { Statement: [] } }).behaviour.deniedDryRun = 'accepted';
    assert.equal(await deleteMissing(), 'ok');
    assert.deepEqual([cloud.state, cloud.writes()], [before, []]);
  });

  it('does not exist on AWS', async () => {
    const { cloud } = await createFixture('aws');
    await assert.rejects(callOapi(cloud, 'ReadLoadBalancers'), { Type: 'InvalidAction' });
  });
});
