import assert from 'node:assert/strict';
import { once } from 'node:events';
import { get, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { type DialectName, LBU_SOURCE_GROUP, seedClusterOutsideNet } from '../../sandbox/cloud/index.ts';
import { createFixture, eachDialect, WEB_LISTENER } from './fixture.ts';

const LoadBalancerName = 'web';

/** A working balancer with two instances, built through the API as a controller would. */
async function setUp(dialect: DialectName, overrides = {}) {
  const fixture = await createFixture(dialect);
  const { cloud, cluster, ec2, elb, createBalancer } = fixture;
  const { GroupId } = await ec2.createSecurityGroup({
    GroupName: 'web',
    Description: 'web',
    VpcId: cluster.vpc.id,
  });
  await ec2.authorizeSecurityGroupIngress({
    GroupId,
    IpPermissions: [{ IpProtocol: 'tcp', FromPort: 80, ToPort: 443, IpRanges: [{ CidrIp: '0.0.0.0/0' }] }],
  });
  await ec2.authorizeSecurityGroupIngress({
    GroupId: cluster.nodeGroup.id,
    IpPermissions: [{ IpProtocol: '-1', UserIdGroupPairs: [{ GroupId }] }],
  });
  const { DNSName: host } = await createBalancer({ SecurityGroups: [GroupId], ...overrides });
  const instances = [1, 2].map(() => cluster.launch({ subnetId: cluster.subnets[0].id }));
  await elb.registerInstancesWithLoadBalancer({
    LoadBalancerName,
    Instances: instances.map(({ id }) => ({ InstanceId: id })),
  });
  const balancer = cloud.state.balancers.get(LoadBalancerName);
  return { ...fixture, host, instances, balancer, group: cloud.state.groups.get(GroupId) };
}

type Setup = Awaited<ReturnType<typeof setUp>>;

const BLOCKED_CASES: [string, RegExp, (fixture: Setup) => unknown][] = [
  [
    'a deleted balancer',
    /No balancer has the address/,
    ({ elb }) => elb.deleteLoadBalancer({ LoadBalancerName }),
  ],
  ['a missing listener', /no listener on port 80/, ({ balancer }) => (balancer.listeners = [])],
  [
    'a source outside the ranges',
    /admits 203.0.113.10/,
    ({ group }) => (group.rules[0].source = '192.0.2.0/24'),
  ],
  ['a rule for UDP only', /admits 203.0.113.10/, ({ group }) => (group.rules[0].protocol = 'udp')],
  ['a private subnet', /no route to an internet gateway/, ({ cluster }) => cluster.routeTable.routes.pop()],
  ['no backends', /has no instances/, ({ balancer }) => (balancer.instanceIds = [])],
  [
    'a missing node rule',
    /admits the balancer to port 30080/,
    ({ cluster }) => (cluster.nodeGroup.rules = []),
  ],
  [
    'backends that fail their probes',
    /does not answer/,
    ({ cloud }) => cloud.state.instances.forEach((instance) => (instance.failsProbes = true)),
  ],
  [
    'backends that have just been registered',
    /still in progress/,
    async ({ cloud, elb, balancer }) => {
      cloud.behaviour.backendWarmupMs = 60_000;
      const Instances = balancer.instanceIds.splice(0).map((InstanceId) => ({ InstanceId }));
      await elb.registerInstancesWithLoadBalancer({ LoadBalancerName: balancer.name, Instances });
    },
  ],
  ['a closed node port', /port 30080 is closed/, ({ cloud }) => cloud.serveNodePorts(() => undefined)],
  [
    'a node rule that covers only the health check',
    /for healthy, but no group .* port 30080/,
    ({ balancer, cluster, group }) => {
      balancer.healthCheck.target = 'HTTP:10256/healthz';
      cluster.nodeGroup.rules = [{ protocol: 'tcp', fromPort: 10256, toPort: 10256, source: group.id }];
    },
  ],
];

describe('emulated traffic', () => {
  eachDialect((dialect) => {
    it('reaches the instances round-robin, by name or by address', async () => {
      const { cloud, host, balancer, instances } = await setUp(dialect);
      const pages = [await cloud.fetch(host, 80), await cloud.fetch(balancer.publicIp, 80)];
      assert.deepEqual(
        pages,
        instances.map(({ id }) => ({ status: 200, body: `Hello from ${id} on port 30080\n` })),
      );
    });

    it('skips a stopped instance, and reports it out of service', async () => {
      const { cloud, elb, host, instances } = await setUp(dialect);
      cloud.setInstanceState(instances[0].id, 'stopped');
      const pages = await Promise.all([1, 2, 3].map(() => cloud.fetch(host, 80)));
      for (const { body } of pages) assert.match(body, RegExp(instances[1].id));
      const { InstanceStates } = await elb.describeInstanceHealth({ LoadBalancerName });
      assert.deepEqual(
        InstanceStates.map(({ State }) => State),
        ['OutOfService', 'InService'],
      );
    });

    it('reaches another zone only from an LBU', async () => {
      const { cloud, cluster, host, balancer } = await setUp(dialect);
      balancer.instanceIds = [cluster.launch({ subnetId: cluster.subnets[1].id }).id];
      assert.equal(cloud.hasPath(host, 80), dialect === 'osc');
    });

    it('presents the current certificate of the listener', async () => {
      const { cloud, elb, host } = await setUp(dialect);
      const [first, second] = ['first', 'second'].map((name) => cloud.addCertificate({ name }).id);
      const secure = { ...WEB_LISTENER, Protocol: 'ssl', LoadBalancerPort: 443, SSLCertificateId: first };
      await elb.createLoadBalancerListeners({ LoadBalancerName, Listeners: [secure] });
      assert.equal((await cloud.fetch(host, 443, { tls: true })).certificate, 'first');
      await elb.setLoadBalancerListenerSSLCertificate({
        LoadBalancerName,
        LoadBalancerPort: 443,
        SSLCertificateId: second,
      });
      assert.equal((await cloud.fetch(host, 443, { tls: true })).certificate, 'second');
      await assert.rejects(cloud.fetch(host, 443));
      await assert.rejects(cloud.fetch(host, 80, { tls: true }));
    });

    it('sends a PROXY line while the policy is set', async () => {
      const { cloud, elb, host } = await setUp(dialect);
      await elb.createLoadBalancerPolicy({
        LoadBalancerName,
        PolicyName: 'proxy',
        PolicyTypeName: 'ProxyProtocolPolicyType',
        PolicyAttributes: [{ AttributeName: 'ProxyProtocol', AttributeValue: 'true' }],
      });
      const lineWith = async (PolicyNames: string[]) => {
        await elb.setLoadBalancerPoliciesForBackendServer({
          LoadBalancerName,
          InstancePort: 30080,
          PolicyNames,
        });
        return (await cloud.fetch(host, 80, { sourceIp: '192.0.2.7' })).proxyHeader;
      };
      assert.match(await lineWith(['proxy']), /^PROXY TCP4 192\.0\.2\.7 \S+ \d+ 80$/);
      assert.equal(await lineWith([]), undefined);
    });
  });

  for (const [what, reason, arrange] of BLOCKED_CASES) {
    it(`is stopped by ${what}`, async () => {
      const fixture = await setUp('aws');
      await arrange(fixture);
      assert.equal(fixture.cloud.hasPath(fixture.host, 80), false);
      await assert.rejects(fixture.cloud.fetch(fixture.host, 80), reason);
    });
  }

  it('blocks internet clients from an internal balancer', async () => {
    const { cloud, host } = await setUp('aws', { Scheme: 'internal' });
    assert.equal((await cloud.fetch(host, 80)).status, 200);
    assert.match(cloud.obstacle(host, 80, '192.0.2.7'), /is internal/);
  });

  it("needs Outscale's own source group outside a Net", async () => {
    const { cloud, ec2, elb, createBalancer } = await createFixture('osc');
    const { nodeGroup, launch } = seedClusterOutsideNet(cloud, { clusterId: 'bare' });
    const { DNSName } = await createBalancer({ Subnets: undefined, AvailabilityZones: [`${cloud.region}a`] });
    await elb.registerInstancesWithLoadBalancer({
      LoadBalancerName,
      Instances: [{ InstanceId: launch().id }],
    });
    assert.equal(cloud.hasPath(DNSName, 80), false);
    await ec2.authorizeSecurityGroupIngress({
      GroupId: nodeGroup.id,
      SourceSecurityGroupName: 'outscale-elb-sg',
      SourceSecurityGroupOwnerId: 'outscale-elb',
    });
    assert.deepEqual(nodeGroup.rules, [{ protocol: '-1', source: LBU_SOURCE_GROUP }]);
    assert.equal((await cloud.fetch(DNSName, 80)).status, 200);
  });

  describe('through the HTTP proxy', () => {
    it('relays a request, and says why when it cannot', async () => {
      const { cloud, host } = await setUp('osc');
      const visit = async (url: string) => {
        const [response] = await once(
          get(cloud.endpoints.httpProxy, { path: url, agent: false }),
          'response',
        );
        return `${response.statusCode} ${await text(response)}`;
      };
      assert.match(await visit(`http://${host}/`), /^200 Hello from i-/);
      assert.match(await visit(`http://${host}:81/`), /^502 .*no listener on port 81/);
      assert.match(await visit(cloud.endpoints.compute), /^502 No balancer has the address/);
    });

    it('opens a tunnel', async () => {
      const { cloud, host } = await setUp('osc');
      const opening = request(cloud.endpoints.httpProxy, {
        method: 'CONNECT',
        path: `${host}:80`,
        agent: false,
      });
      const [, tunnel] = await once(opening.end(), 'connect');
      tunnel.write('GET / HTTP/1.0\r\n\r\n');
      assert.match(await text(tunnel), /^HTTP\/1.1 200 .*Hello from i-/s);
    });
  });
});
