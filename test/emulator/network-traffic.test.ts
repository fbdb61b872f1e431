import assert from 'node:assert/strict';
import { createNetworkFixture, forwardTo, NODE_PORT } from './network-fixture.ts';

const OFFICE = { range: '192.0.2.0/24', sourceIp: '192.0.2.7' };
const STRANGER_IP = '203.0.113.9';

const rule = (source: string, port = NODE_PORT, protocol = 'tcp') => ({
  protocol,
  fromPort: port,
  toPort: port,
  source,
});

/** The Nodes admit the office, and the VPC for the sake of health checks. */
async function setUp(overrides = {}) {
  const fixture = await createNetworkFixture(overrides);
  const { cloud, cluster, host } = fixture;
  cluster.nodeGroup.rules = [rule(OFFICE.range), rule(cluster.vpc.cidr)];
  return {
    ...fixture,
    health: () => Object.values(cloud.targetHealth('web')).map(({ state }) => state),
    /** The instances that four connections from the office reach. */
    async reached(address = host) {
      const pages = await Promise.all([1, 2, 3, 4].map(() => cloud.fetch(address, 80, OFFICE)));
      return [...new Set(pages.map(({ body }) => /i-\w+/.exec(body)[0]))].sort();
    },
  };
}

describe('emulated traffic through a network balancer', () => {
  it("keeps the client's address, so the Nodes' rules decide", async () => {
    const { cloud, host, instances, reached } = await setUp();
    assert.deepEqual(
      await reached(),
      instances.map(({ id }) => id),
    );
    assert.equal((await cloud.fetch(host, 80, OFFICE)).seenIp, OFFICE.sourceIp);
    await assert.rejects(
      cloud.fetch(host, 80, { sourceIp: STRANGER_IP }),
      /admits 203.0.113.9 to port 30080/,
    );
  });

  it('accepts any client and sends from its own address when client IP preservation is off', async () => {
    const { cloud, host, balancer, setGroupAttribute } = await setUp();
    await setGroupAttribute('preserve_client_ip.enabled', 'false');
    assert.equal(
      (await cloud.fetch(host, 80, { sourceIp: STRANGER_IP })).seenIp,
      balancer.mappings[0].privateIp,
    );
  });

  it('filters by its own group, which a node rule can name', async () => {
    const { cloud, cluster, host, front, health } = await setUp({ hasGroup: true });
    front.rules = [rule(OFFICE.range, 80)];
    cluster.nodeGroup.rules = [rule(front.id)];
    assert.deepEqual(health(), ['healthy', 'healthy']);
    assert.equal((await cloud.fetch(host, 80, OFFICE)).seenIp, OFFICE.sourceIp);
    assert.match(cloud.obstacle(host, 80, STRANGER_IP), /No group of the balancer/);
  });

  it('skips an unhealthy target, and fails open when all are, if asked to', async () => {
    const { cloud, host, cluster, instances, health, reached } = await setUp();
    cluster.nodeGroup.rules = [rule(OFFICE.range), rule(cluster.subnets[1].cidr)];
    assert.deepEqual([health(), await reached()], [['unhealthy', 'healthy'], [instances[1].id]]);
    cluster.nodeGroup.rules.pop();
    assert.match(cloud.obstacle(host, 80, OFFICE.sourceIp), /no healthy target: no group/);
    cloud.behaviour.failsOpen = true;
    assert.deepEqual([health(), (await reached()).length], [['unhealthy', 'unhealthy'], 2]);
  });

  it('sends nothing to a target that is new, or whose group a listener has just taken up', async () => {
    const { cloud, elbv2, host, balancer, instances, health, LoadBalancerArn } = await setUp();
    Object.assign(cloud.behaviour, { backendWarmupMs: 60_000, failsOpen: true });
    const TargetGroupArn = cloud.state.targetGroups.get('web').arn;
    const Targets = instances.map(({ id }) => ({ Id: id }));
    await elbv2.deregisterTargets({ TargetGroupArn, Targets: Targets.slice(1) });
    await elbv2.registerTargets({ TargetGroupArn, Targets });
    assert.deepEqual(health(), ['healthy', 'initial']);
    await elbv2.deleteListener({ ListenerArn: balancer.listeners[0].arn });
    const DefaultActions = [{ Type: 'forward' as const, TargetGroupArn }];
    await elbv2.createListener({ LoadBalancerArn, Protocol: 'TCP', Port: 80, DefaultActions });
    assert.match(cloud.obstacle(host, 80, OFFICE.sourceIp), /first probes/);
    cloud.behaviour.backendWarmupMs = 0;
    instances[0].failsProbes = true;
    assert.deepEqual(health(), ['unhealthy', 'healthy']);
  });

  it("fails an HTTP probe that brings a PROXY header to kube-proxy's port", async () => {
    const { cloud, cluster, health, setGroupAttribute } = await setUp();
    const { healthCheck } = cloud.state.targetGroups.get('web');
    cluster.nodeGroup.rules.push(rule(cluster.vpc.cidr, 10256));
    Object.assign(healthCheck, { protocol: 'HTTP', port: '10256' });
    assert.deepEqual(health(), ['healthy', 'healthy']);
    await setGroupAttribute('proxy_protocol_v2.enabled', 'true');
    assert.deepEqual(health(), ['unhealthy', 'unhealthy']);
    healthCheck.protocol = 'TCP';
    assert.deepEqual(health(), ['healthy', 'healthy']);
  });

  it("keeps to an address's zone, unless it is cross-zone", async () => {
    const { balancer, instances, reached, setAttribute } = await setUp();
    const [{ publicIp }] = balancer.mappings;
    assert.deepEqual(await reached(publicIp), [instances[0].id]);
    await setAttribute('load_balancing.cross_zone.enabled', 'true');
    assert.equal((await reached(publicIp)).length, 2);
  });

  it('never uses a target in a zone where it has no subnet', async () => {
    const { elbv2, LoadBalancerArn, Subnets, instances, health, reached, setAttribute } = await setUp();
    await setAttribute('load_balancing.cross_zone.enabled', 'true');
    await elbv2.setSubnets({ LoadBalancerArn, Subnets: [Subnets[0]] });
    assert.deepEqual([health(), await reached()], [['healthy', 'unused'], [instances[0].id]]);
  });

  it('needs a listener and a rule for UDP', async () => {
    const { cloud, cluster, elbv2, host, instances, createGroup, listen } = await setUp();
    const TargetGroupArn = await createGroup({ Name: 'dns', Protocol: 'TCP_UDP' });
    await elbv2.registerTargets({ TargetGroupArn, Targets: [{ Id: instances[0].id }] });
    await listen({ Protocol: 'TCP_UDP', Port: 53, ...forwardTo(TargetGroupArn) });
    const isOpen = (port, transport) => cloud.hasPath(host, port, OFFICE.sourceIp, transport);
    assert.deepEqual([isOpen(53, 'tcp'), isOpen(53, 'udp')], [true, false]);
    cluster.nodeGroup.rules.push(rule(OFFICE.range, NODE_PORT, 'udp'));
    assert.deepEqual([isOpen(53, 'udp'), isOpen(80, 'udp')], [true, false]);
  });

  it('terminates TLS, and sends the binary PROXY header', async () => {
    const { cloud, host, listen, setGroupAttribute } = await setUp();
    await listen({
      Protocol: 'TLS',
      Port: 443,
      Certificates: [{ CertificateArn: cloud.addCertificate({ name: 'shop' }).id }],
    });
    await setGroupAttribute('proxy_protocol_v2.enabled', 'true');
    const { certificate, proxyHeader } = await cloud.fetch(host, 443, { ...OFFICE, tls: true });
    assert.equal(certificate, 'shop');
    assert.match(proxyHeader, /^PROXYv2 TCP4 192\.0\.2\.7 10\.0\.\S+ \d+ 443$/);
  });

  it('serves an IPv6 client once it is dualstack, from its own IPv4 address', async () => {
    const { cloud, elbv2, LoadBalancerArn, host, balancer } = await setUp();
    const client = { sourceIp: '2001:db8:ffff::7' };
    await assert.rejects(cloud.fetch(host, 80, client), /no IPv6 address/);
    await elbv2.setIpAddressType({ LoadBalancerArn, IpAddressType: 'dualstack' });
    const [{ ipv6, privateIp }] = balancer.mappings;
    assert.equal((await cloud.fetch(ipv6, 80, client)).seenIp, privateIp);
  });

  it('does not support hairpin connections from an instance to itself', async () => {
    const { cloud, host, instances } = await setUp({ Scheme: 'internal' });
    assert.equal((await cloud.fetch(host, 80)).status, 200);
    assert.match(cloud.obstacle(host, 80, instances[0].privateIp), /cannot reach itself/);
  });
});
