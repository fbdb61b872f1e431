import assert from 'node:assert/strict';
import { paginateDescribeTargetGroups } from '@aws-sdk/client-elastic-load-balancing-v2';
import { type Case, checkOutcomes, outcomeOf } from './fixture.ts';
import { createNetworkFixture, forwardTo, type NetworkFixture } from './network-fixture.ts';

const MISCONFIGURED = 'InvalidConfigurationRequest';
const UDP_GROUP = { Name: 'dns', Protocol: 'UDP' };

const mapped = ({ create, Subnets }: NetworkFixture, mapping: object, changes = {}) =>
  create({
    Name: 'other',
    Subnets: undefined,
    SubnetMappings: [{ SubnetId: Subnets[0], ...mapping }],
    ...changes,
  });

const secure = ({ cloud, listen }: NetworkFixture, changes = {}) =>
  listen({
    Protocol: 'TLS',
    Port: 443,
    Certificates: [{ CertificateArn: cloud.addCertificate().id }],
    ...changes,
  });

const withQuota =
  (quotas: object, call: (fixture: NetworkFixture) => Promise<unknown>) => (fixture: NetworkFixture) => {
    Object.assign(fixture.cloud.quotas, quotas);
    return call(fixture);
  };

const registerOneMore = ({ cluster, register }: NetworkFixture) => register(cluster.launch());

const BALANCERS: Case<NetworkFixture>[] = [
  ['the same balancer again', 'ok', ({ create }) => create()],
  [
    'its name with other settings',
    'DuplicateLoadBalancerName',
    ({ create }) => create({ Scheme: 'internal' }),
  ],
  ['a name that begins with internal-', 'ValidationError', ({ create }) => create({ Name: 'internal-web' })],
  [
    'a balancer over the quota',
    'TooManyLoadBalancers',
    withQuota({ networkBalancers: 1 }, ({ create }) => create({ Name: 'other' })),
  ],
  [
    'two subnets in a zone',
    MISCONFIGURED,
    ({ create, cluster, Subnets }) =>
      create({ Name: 'other', Subnets: [...Subnets, cluster.addSubnet().id] }),
  ],
  [
    'an unknown Elastic IP',
    'AllocationIdNotFound',
    (fixture) => mapped(fixture, { AllocationId: 'eipalloc-0bad' }),
  ],
  [
    'an Elastic IP in use',
    'ResourceInUse',
    async (fixture) => {
      const AllocationId = fixture.cloud.addPublicIp().id;
      await mapped(fixture, { AllocationId }, { Name: 'first' });
      return mapped(fixture, { AllocationId });
    },
  ],
  [
    'an Elastic IP on an internal balancer',
    MISCONFIGURED,
    (fixture) => mapped(fixture, { AllocationId: fixture.cloud.addPublicIp().id }, { Scheme: 'internal' }),
  ],
  [
    'a private address outside the subnet',
    'ValidationError',
    (fixture) => mapped(fixture, { PrivateIPv4Address: '10.9.0.9' }, { Scheme: 'internal' }),
  ],
  [
    "an instance's private address",
    'ResourceInUse',
    (fixture) =>
      mapped(fixture, { PrivateIPv4Address: fixture.instances[0].privateIp }, { Scheme: 'internal' }),
  ],
  [
    'dualstack in a subnet without IPv6',
    'InvalidSubnet',
    (fixture) =>
      mapped(fixture, { SubnetId: fixture.cluster.addSubnet().id }, { IpAddressType: 'dualstack' }),
  ],
  [
    'a first security group, later',
    MISCONFIGURED,
    ({ elbv2, LoadBalancerArn, front }) =>
      elbv2.setSecurityGroups({ LoadBalancerArn, SecurityGroups: [front.id] }),
  ],
  [
    'another subnet for a zone',
    MISCONFIGURED,
    ({ elbv2, LoadBalancerArn, cluster }) =>
      elbv2.setSubnets({ LoadBalancerArn, Subnets: [cluster.addSubnet().id] }),
  ],
  [
    'an unknown attribute',
    'ValidationError',
    ({ setAttribute }) => setAttribute('idle_timeout.timeout_seconds', '60'),
  ],
  [
    'logs with no bucket',
    'ValidationError',
    ({ setAttribute }) => setAttribute('access_logs.s3.enabled', 'true'),
  ],
  [
    'deleting a protected balancer',
    'OperationNotPermitted',
    async ({ elbv2, LoadBalancerArn, setAttribute }) => {
      await setAttribute('deletion_protection.enabled', 'true');
      return elbv2.deleteLoadBalancer({ LoadBalancerArn });
    },
  ],
  [
    'deleting a missing balancer',
    'ok',
    ({ elbv2, LoadBalancerArn }) => elbv2.deleteLoadBalancer({ LoadBalancerArn: `${LoadBalancerArn}0` }),
  ],
  [
    'a name in place of an ARN',
    'ValidationError',
    ({ elbv2 }) => elbv2.deleteLoadBalancer({ LoadBalancerArn: 'web' }),
  ],
  [
    'one unknown name in a list',
    'LoadBalancerNotFound',
    ({ elbv2 }) => elbv2.describeLoadBalancers({ Names: ['web', 'gone'] }),
  ],
  [
    'the tags of 21 resources',
    'ValidationError',
    ({ elbv2, ListenerArn }) => elbv2.describeTags({ ResourceArns: Array(21).fill(ListenerArn) }),
  ],
];

const LISTENERS: Case<NetworkFixture>[] = [
  ['the same listener again', 'ok', ({ listen }) => listen()],
  [
    'a turn to TLS with no policy',
    'ValidationError',
    ({ cloud, elbv2, ListenerArn }) =>
      elbv2.modifyListener({
        ListenerArn,
        Protocol: 'TLS',
        Certificates: [{ CertificateArn: cloud.addCertificate().id }],
      }),
  ],
  [
    'a further certificate on TCP',
    'ValidationError',
    ({ cloud, elbv2, ListenerArn }) =>
      elbv2.addListenerCertificates({
        ListenerArn,
        Certificates: [{ CertificateArn: cloud.addCertificate().id }],
      }),
  ],
  [
    'UDP on the port of a TCP listener',
    'DuplicateListener',
    async ({ listen, createGroup }) =>
      listen({ Protocol: 'UDP', ...forwardTo(await createGroup(UDP_GROUP)) }),
  ],
  [
    'TCP_UDP in front of a TCP group',
    'IncompatibleProtocols',
    ({ listen }) => listen({ Protocol: 'TCP_UDP', Port: 53 }),
  ],
  [
    "another balancer's target group",
    'TargetGroupAssociationLimit',
    async ({ listen, create }) =>
      listen({ LoadBalancerArn: (await create({ Name: 'other' })).LoadBalancerArn }),
  ],
  [
    'a listener over the quota',
    'TooManyListeners',
    withQuota({ listenersPerNetworkBalancer: 1 }, ({ listen }) => listen({ Port: 81 })),
  ],
  [
    'an unknown certificate',
    'CertificateNotFound',
    (fixture) => secure(fixture, { Certificates: [{ CertificateArn: 'none' }] }),
  ],
  ['an unknown TLS policy', 'SSLPolicyNotFound', (fixture) => secure(fixture, { SslPolicy: 'strong' })],
  ['a certificate on TCP', 'ValidationError', (fixture) => secure(fixture, { Protocol: 'TCP' })],
  [
    'dualstack under a UDP listener',
    MISCONFIGURED,
    async ({ elbv2, LoadBalancerArn, listen, createGroup }) => {
      await listen({ Protocol: 'UDP', Port: 53, ...forwardTo(await createGroup(UDP_GROUP)) });
      return elbv2.setIpAddressType({ LoadBalancerArn, IpAddressType: 'dualstack' });
    },
  ],
];

const TARGET_GROUPS: Case<NetworkFixture>[] = [
  ['the same target group again', 'ok', ({ createGroup }) => createGroup()],
  [
    'its name with another port',
    'DuplicateTargetGroupName',
    ({ createGroup }) => createGroup({ Port: 30081 }),
  ],
  [
    'a target group over the quota',
    'TooManyTargetGroups',
    withQuota({ targetGroups: 1 }, ({ createGroup }) => createGroup(UDP_GROUP)),
  ],
  [
    'a path in a TCP health check',
    'ValidationError',
    ({ elbv2, TargetGroupArn }) => elbv2.modifyTargetGroup({ TargetGroupArn, HealthCheckPath: '/healthz' }),
  ],
  [
    'a turn to an HTTP probe with no status codes',
    'ValidationError',
    ({ elbv2, TargetGroupArn }) => elbv2.modifyTargetGroup({ TargetGroupArn, HealthCheckProtocol: 'HTTP' }),
  ],
  [
    'draining unhealthy targets whose connections are ended',
    MISCONFIGURED,
    ({ setGroupAttribute }) =>
      setGroupAttribute('target_health_state.unhealthy.draining_interval_seconds', '30'),
  ],
  [
    'UDP without client addresses',
    MISCONFIGURED,
    async ({ createGroup, setGroupAttribute }) =>
      setGroupAttribute('preserve_client_ip.enabled', 'false', await createGroup(UDP_GROUP)),
  ],
  [
    'deleting a target group in use',
    'ResourceInUse',
    ({ elbv2, TargetGroupArn }) => elbv2.deleteTargetGroup({ TargetGroupArn }),
  ],
  [
    'a batch with one stopped instance',
    'InvalidTarget',
    ({ cluster, register }) => register(cluster.launch(), cluster.launch({ state: 'stopped' })),
  ],
  ['deregistering a stranger', 'ok', ({ cluster, deregister }) => deregister(cluster.launch())],
  ["a target over the group's quota", 'TooManyTargets', withQuota({ targetsPerGroup: 2 }, registerOneMore)],
  [
    "a target over the balancer's quota",
    'TooManyTargets',
    withQuota({ targetsPerNetworkBalancer: 2 }, registerOneMore),
  ],
  ["a target over the zone's quota", 'TooManyTargets', withQuota({ targetsPerZone: 1 }, registerOneMore)],
];

describe('the emulated network balancing API', () => {
  checkOutcomes('aws', createNetworkFixture, [...BALANCERS, ...LISTENERS, ...TARGET_GROUPS]);

  it('provisions a balancer before it is active', async () => {
    const { cloud, elbv2, host } = await createNetworkFixture();
    const stateNow = async () => (await elbv2.describeLoadBalancers({})).LoadBalancers[0].State.Code;
    cloud.behaviour.provisioningMs = 60_000;
    assert.equal(await stateNow(), 'provisioning');
    assert.match(cloud.obstacle(host, 80), /still provisioning/);
    cloud.behaviour.provisioningMs = 0;
    assert.equal(await stateNow(), 'active');
  });

  it('gains a zone, and must be told its Elastic IP again', async () => {
    const fixture = await createNetworkFixture();
    const { cloud, ec2, elbv2, Subnets } = fixture;
    const { id: AllocationId, address } = cloud.addPublicIp();
    const { LoadBalancerArn } = await mapped(fixture, { AllocationId });
    assert.ok((await ec2.describeAddresses({ AllocationIds: [AllocationId] })).Addresses[0].AssociationId);
    assert.equal(await outcomeOf(elbv2.setSubnets({ LoadBalancerArn, Subnets })), MISCONFIGURED);
    const SubnetMappings = [{ SubnetId: Subnets[0], AllocationId }, { SubnetId: Subnets[1] }];
    const { AvailabilityZones } = await elbv2.setSubnets({ LoadBalancerArn, SubnetMappings });
    assert.deepEqual(
      AvailabilityZones.map(({ LoadBalancerAddresses }) => LoadBalancerAddresses),
      [[{ AllocationId, IpAddress: address }], []],
    );
  });

  it('leaves the target groups of a deleted balancer, and holds them while it lingers', async () => {
    const { cloud, ec2, elbv2, front, LoadBalancerArn, TargetGroupArn, ListenerArn } =
      await createNetworkFixture({ hasGroup: true });
    const sweep = async () => [
      await outcomeOf(elbv2.deleteTargetGroup({ TargetGroupArn })),
      await outcomeOf(ec2.deleteSecurityGroup({ GroupId: front.id })),
    ];
    cloud.behaviour.balancerReleaseMs = 60_000;
    await elbv2.deleteLoadBalancer({ LoadBalancerArn });
    assert.equal(await outcomeOf(elbv2.deleteListener({ ListenerArn })), 'ListenerNotFound');
    assert.deepEqual((await elbv2.describeTargetGroups({})).TargetGroups[0].LoadBalancerArns, []);
    assert.deepEqual(await sweep(), ['ResourceInUse', 'DependencyViolation']);
    cloud.state.deletedNetworkBalancers.clear();
    assert.deepEqual(await sweep(), ['ok', 'ok']);
  });

  it('drops the certificate and the policy of a listener that leaves TLS', async () => {
    const fixture = await createNetworkFixture();
    const [{ ListenerArn, SslPolicy }] = (await secure(fixture)).Listeners;
    assert.equal(SslPolicy, 'ELBSecurityPolicy-2016-08');
    const [plain] = (await fixture.elbv2.modifyListener({ ListenerArn, Protocol: 'TCP' })).Listeners;
    assert.deepEqual([plain.Port, plain.Certificates, plain.SslPolicy], [443, undefined, undefined]);
  });

  it('lists a deregistered target as draining, until it is registered again', async () => {
    const { elbv2, TargetGroupArn, instances, register, deregister } = await createNetworkFixture();
    const states = async () =>
      (await elbv2.describeTargetHealth({ TargetGroupArn })).TargetHealthDescriptions.map(
        ({ TargetHealth }) => TargetHealth.State,
      );
    await deregister(instances[1]);
    assert.deepEqual(await states(), ['unhealthy', 'draining']);
    await register(instances[1]);
    assert.deepEqual(await states(), ['unhealthy', 'unhealthy']);
  });

  it('tags each kind of resource separately', async () => {
    const { elbv2, LoadBalancerArn, TargetGroupArn, ListenerArn } = await createNetworkFixture();
    const ResourceArns = [LoadBalancerArn, TargetGroupArn, ListenerArn];
    for (const arn of ResourceArns) await elbv2.addTags({ ResourceArns: [arn], Tags: [{ Key: 'team' }] });
    await elbv2.removeTags({ ResourceArns: [TargetGroupArn], TagKeys: ['team'] });
    const { TagDescriptions } = await elbv2.describeTags({ ResourceArns });
    assert.deepEqual(
      TagDescriptions.map(({ Tags }) => Tags.length),
      [1, 0, 1],
    );
  });

  it('paginates a listing', async () => {
    const { cloud, cluster, elbv2 } = await createNetworkFixture();
    for (const name of ['api', 'shop']) cloud.addTargetGroup({ name, vpcId: cluster.vpc.id, port: 30000 });
    const pages = [];
    for await (const { TargetGroups } of paginateDescribeTargetGroups({ client: elbv2 }, { PageSize: 2 })) {
      pages.push(TargetGroups.map(({ TargetGroupName }) => TargetGroupName));
    }
    assert.deepEqual(pages, [['api', 'shop'], ['web']]);
  });

  it('has token buckets apart from those of the classic API', async () => {
    const { cloud, create, createBalancer } = await createNetworkFixture();
    cloud.faults.rateLimit();
    const outcomes = await Promise.all(Array.from({ length: 11 }, () => outcomeOf(create())));
    assert.deepEqual(
      outcomes.filter((outcome) => outcome !== 'ok'),
      ['Throttling'],
    );
    assert.equal(await outcomeOf(createBalancer()), 'ok');
  });
});
