import assert from 'node:assert/strict';
import { addressOf, eventually, readyConditionOf } from '../../support/rig.ts';
import { annotated, createBalancingWorld } from './fixture.ts';

const NLB = { type: 'nlb' };
const OFFICE = { range: '192.0.2.0/24', ip: '192.0.2.7' };
const STRANGER_IP = '203.0.113.9';

const createWorld = (cloud = {}) => createBalancingWorld({ dialect: 'aws', cloud });
const targetIds = (group) => group.targets.map(({ id }) => id).sort();
const descriptionsOf = ({ rules }) => rules.map(({ description }) => description).sort();

describe('a network load balancer', () => {
  it('moves the probe of its TLS targets from HTTP to HTTPS in place', async () => {
    const world = await createWorld();
    const { id } = world.cloud.addCertificate();
    const tls = { ...NLB, 'ssl-cert': id, 'backend-protocol': 'ssl', 'healthcheck-path': '/up' };
    await world.start();
    await world.serve({ ports: [443], settings: { ...tls, 'healthcheck-protocol': 'HTTP' } });
    const [group] = world.targetGroupsOf();

    await world.annotate({ 'healthcheck-protocol': null });
    await eventually(() =>
      assert.deepEqual([group.healthCheck.protocol, group.healthCheck.path], ['HTTPS', '/up']),
    );
    assert.deepEqual(world.targetGroupsOf(), [group]);
  });

  it('serves TCP, TLS and UDP, follows edits without a gap, and leaves nothing behind', async () => {
    const world = await createWorld({ behaviour: { balancerReleaseMs: 300 } });
    const { cloud, cluster } = world;
    const [first, second] = [cloud.addCertificate(), cloud.addCertificate()];
    const empty = world.inventory();
    await world.startSweeping();
    const service = await world.serve({
      ports: [80, 443, { port: 53, name: 'dns-tcp' }, { port: 53, name: 'dns-udp', protocol: 'UDP' }],
      settings: { ...NLB, 'ssl-cert': first.id, 'ssl-ports': '443', 'additional-resource-tags': 'a=1,b=2' },
      spec: { loadBalancerSourceRanges: [OFFICE.range] },
    });
    const [address, balancer, sourceIp] = [addressOf(service), world.balancerOf(), OFFICE.ip];
    assert.deepEqual(balancer.listeners.map(({ protocol }) => protocol).sort(), ['TCP', 'TCP_UDP', 'TLS']);
    assert.equal((await cloud.fetch(address, 80, { sourceIp })).seenIp, sourceIp);
    assert.equal((await cloud.fetch(address, 443, { sourceIp, tls: true })).certificate, first.name);
    assert.ok(cloud.hasPath(address, 53, sourceIp, 'udp'));
    assert.ok(!cloud.hasPath(address, 80, STRANGER_IP));
    assert.deepEqual(
      new Set(descriptionsOf(cluster.nodeGroup)),
      new Set([
        `kubernetes.io/rule/nlb/client=${balancer.name}`,
        `kubernetes.io/rule/nlb/health=${balancer.name}`,
        'kubernetes.io/rule/nlb/mtu',
      ]),
    );

    const stopChecking = cloud.onCall(({ action }) =>
      assert.equal(cloud.obstacle(address, 443, sourceIp), undefined, action),
    );
    await world.annotate({
      'ssl-cert': second.id,
      'additional-resource-tags': 'a=3',
      'healthcheck-interval': '10',
    });
    await world.setPorts('web', [{ port: 443, nodePort: 32001 }]);
    await eventually(() => {
      assert.deepEqual(
        world.targetGroupsOf().map(({ port }) => port),
        [32001],
      );
      assert.ok(
        cluster.nodeGroup.rules.every(({ protocol, fromPort }) => protocol === 'icmp' || fromPort === 32001),
      );
    });
    stopChecking();
    const [group] = world.targetGroupsOf();
    assert.equal((await cloud.fetch(address, 443, { sourceIp, tls: true })).certificate, second.name);
    assert.deepEqual(
      [group.healthCheck.interval, group.tags.a, balancer.tags.a, balancer.tags.b],
      [10, '3', '3', undefined],
    );

    await world.sweeps();
    world.takeWrites();
    await world.sweeps(11);
    assert.deepEqual(world.takeWrites(), []);
    await world.deleteService();
    assert.deepEqual(world.inventory(), empty);
  });

  it('fills a new target group from the old one while reads leave the instances out', async () => {
    const world = await createWorld();
    await world.startSweeping();
    const address = addressOf(await world.serve({ settings: NLB }));
    for (const { instance } of world.nodes) world.cloud.lag.hide(instance.id);
    // The API server refuses a new node port that races with a status write, so that write is awaited.
    await eventually(async () =>
      assert.match(readyConditionOf(await world.kube.service('web')).message, /no available nodes/),
    );
    await world.setPorts('web', [{ port: 80, nodePort: 32001 }]);
    await eventually(() =>
      assert.deepEqual(
        world.targetGroupsOf().map(({ port }) => port),
        [32001],
      ),
    );
    assert.equal(world.cloud.obstacle(address, 80), undefined);
  });

  it('keeps its old node port open while its listeners cannot be read', async () => {
    const world = await createWorld();
    const builder = await world.start();
    const service = await world.serve({ settings: NLB });
    await builder.stop();
    const outages = world.watchPath(addressOf(service), 80);
    const heal = world.cloud.faults.fail('DescribeListeners', 'InternalError');
    await world.setPorts('web', [{ port: 80, nodePort: 32001 }]);
    await world.start();
    await world.notReady('CloudUnavailable');
    heal();
    await eventually(() =>
      assert.deepEqual(
        world.targetGroupsOf().map(({ port }) => port),
        [32001],
      ),
    );
    assert.deepEqual(outages, []);
  });

  it('changes attributes and health checks in place, and restores their defaults', async () => {
    const world = await createWorld();
    const bucket = world.cloud.addBucket('logs');
    await world.startSweeping();
    const service = await world.serve({ settings: NLB });
    const [balancer, [group]] = [world.balancerOf(), world.targetGroupsOf()];
    const defaults = structuredClone([
      balancer.attributes['load_balancing.cross_zone.enabled'],
      group.attributes,
      group.healthCheck,
    ]);
    assert.deepEqual(group.healthCheck, {
      protocol: 'TCP',
      port: 'traffic-port',
      interval: 30,
      timeout: 10,
      healthyThreshold: 3,
      unhealthyThreshold: 3,
    });

    const settings = {
      'cross-zone-load-balancing-enabled': 'true',
      'access-log-enabled': 'true',
      'access-log-s3-bucket-name': bucket.name,
      'proxy-protocol': '*',
      'target-group-attributes': 'deregistration_delay.timeout_seconds=30',
    };
    // kube-proxy cannot read the header that goes with the probes, so all targets are unhealthy.
    world.cloud.behaviour.failsOpen = true;
    await world.annotate(settings);
    const { spec } = await world.kube.patch('services', 'web', { spec: { externalTrafficPolicy: 'Local' } });
    await eventually(async () => {
      assert.equal(balancer.attributes['load_balancing.cross_zone.enabled'], 'true');
      assert.equal(balancer.attributes['access_logs.s3.bucket'], bucket.name);
      assert.equal(group.attributes['deregistration_delay.timeout_seconds'], '30');
      assert.deepEqual(
        [group.healthCheck.port, group.healthCheck.path],
        [String(spec.healthCheckNodePort), '/healthz'],
      );
      assert.ok((await world.cloud.fetch(addressOf(service), 80)).proxyHeader);
    });

    await world.annotate(Object.fromEntries(Object.keys(settings).map((name) => [name, null])));
    await world.kube.patch('services', 'web', { spec: { externalTrafficPolicy: 'Cluster' } });
    await eventually(() => {
      assert.deepEqual(
        [balancer.attributes['load_balancing.cross_zone.enabled'], group.attributes, group.healthCheck],
        defaults,
      );
      assert.equal(balancer.attributes['access_logs.s3.enabled'], 'false');
    });
    assert.deepEqual(world.targetGroupsOf(), [group]);
  });

  it('repairs drift, gains a zone, and registers running instances only', async () => {
    const world = await createWorld();
    const { cloud, cluster } = world;
    await world.startSweeping();
    const service = await world.serve({ settings: NLB });
    const [balancer, [group]] = [world.balancerOf(), world.targetGroupsOf()];
    [balancer.listeners, group.targets, cluster.nodeGroup.rules] = [[], [], []];
    await eventually(() => assert.equal(cloud.obstacle(addressOf(service), 80), undefined));
    await world.eventsOf(service, 'DriftRepaired');

    const { id: subnetId } = cluster.addSubnet({ zone: `${cloud.region}c` });
    await world.joinNode({ tainted: false, instance: { state: 'stopped' } });
    const joined = await world.joinNode({ tainted: false, instance: { subnetId } });
    await eventually(() => {
      assert.deepEqual(targetIds(group), [...world.nodes, joined].map(({ instance }) => instance.id).sort());
      assert.ok(balancer.mappings.some((mapping) => mapping.subnetId === subnetId));
    });
    assert.deepEqual(
      cloud.calls.filter(({ errorCode }) => errorCode === 'InvalidTarget'),
      [],
    );
  });

  it('takes Elastic IPs, private addresses and IPv6, and reports what cannot change', async () => {
    const world = await createWorld();
    const { cloud, cluster } = world;
    const ips = [cloud.addPublicIp(), cloud.addPublicIp(), cloud.addPublicIp()];
    const privateIps = cluster.subnets.map(({ cidr }) => cidr.replace(/0\/19$/, '200'));
    await world.startSweeping();
    await world.serve({ settings: { ...NLB, 'eip-allocations': `${ips[0].id}, ${ips[1].id}` } });
    assert.deepEqual(
      world.balancerOf().mappings.map(({ publicIp }) => publicIp),
      [ips[0].address, ips[1].address],
    );
    await world.annotate({ 'eip-allocations': `${ips[0].id},${ips[2].id}` });
    assert.match(await world.notReady('ImmutableSetting'), /eip-allocations/);

    await world.serve({
      name: 'inner',
      settings: { ...NLB, scheme: 'internal', 'private-ipv4-addresses': privateIps.join() },
    });
    assert.deepEqual(
      world.balancerOf('inner').mappings.map(({ privateIp }) => privateIp),
      privateIps,
    );

    const dual = { ...NLB, 'ip-address-type': 'dualstack' };
    await world.createService({
      name: 'dual',
      annotations: annotated(dual),
      spec: { loadBalancerSourceRanges: [OFFICE.range, '2001:db8::/32'] },
    });
    assert.match(await world.notReady('NoSuitableSubnet', 'dual'), /no IPv6 range/);
    cluster.subnets.forEach((subnet, index) => (subnet.ipv6Cidr = `2001:db8:ff:${index}::/64`));
    const address = addressOf(await world.ready('dual'));
    assert.equal(world.balancerOf('dual').ipAddressType, 'dualstack');
    const reaches = (ip) => cloud.hasPath(address, 80, ip);
    assert.deepEqual([OFFICE.ip, '2001:db8::7', STRANGER_IP, '2001:db9::7'].map(reaches), [
      true,
      true,
      false,
      false,
    ]);
  });

  it('explains a full node group before it builds anything, and needs one rule with a managed group', async () => {
    const world = await createWorld();
    const spec = {
      loadBalancerSourceRanges: Array.from({ length: 15 }, (_, index) => `10.${100 + index}.0.0/16`),
    };
    const plain = await world.startSweeping();
    await world.serve({ name: 'fits', ports: [80, 443], settings: NLB, spec });
    const rules = structuredClone(world.cluster.nodeGroup.rules);
    await world.createService({ ports: [80, 443], annotations: annotated(NLB), spec });
    assert.match(await world.notReady('QuotaExceeded'), /holds 49 rules and needs 34 more/);
    assert.deepEqual([world.balancersOf(), world.cluster.nodeGroup.rules], [[], rules]);

    await plain.kill();
    await world.startSweeping({ config: '[Global]\nNLBSecurityGroupMode = Managed' });
    const address = addressOf(await world.ready());
    assert.deepEqual(
      world.balancerOf().groupIds,
      world.groupsOf().map(({ id }) => id),
    );
    assert.equal(world.cluster.nodeGroup.rules.length, rules.length + 1);
    assert.deepEqual(
      ['10.100.0.1', STRANGER_IP].map((ip) => world.cloud.hasPath(address, 80, ip)),
      [true, false],
    );
    assert.deepEqual(world.balancerOf('fits').groupIds, []);
  });

  it('keeps the rules that NLBs share until the last one goes', async () => {
    const world = await createWorld();
    const empty = world.inventory();
    await world.startSweeping({ config: '[Global]\nClusterServiceLoadBalancerHealthProbeMode = Shared' });
    await world.serve({ name: 'first', settings: NLB });
    await world.serve({ settings: NLB });
    await world.deleteService('first');
    const ports = world.cluster.nodeGroup.rules.map(({ fromPort }) => fromPort);
    assert.deepEqual(ports.filter((port) => port < 30000).sort(), [10256, 10256, 3]);
    await world.deleteService();
    assert.deepEqual(world.inventory(), empty);
  });

  it('takes a stable share of each zone when the Nodes exceed its quota on targets', async () => {
    const world = await createWorld({ quotas: { targetsPerNetworkBalancer: 8 } });
    for (let count = 0; count < 6; count++) await world.joinNode({ tainted: false });
    await world.startSweeping();
    await world.serve({ settings: NLB });
    assert.equal(world.targetGroupsOf()[0].targets.length, 8);

    await world.setPorts('web', [80, 443]);
    await eventually(async () =>
      assert.match(readyConditionOf(await world.ready()).message, /room for 4 of 8 Nodes/),
    );
    const [first, second] = world.targetGroupsOf().map(targetIds);
    const zones = first.map((id) => world.cloud.state.instances.get(id).zone.at(-1));
    assert.deepEqual([second, zones.sort()], [first, ['a', 'a', 'b', 'b']]);

    await world.joinNode({ tainted: false });
    await eventually(async () =>
      assert.match(readyConditionOf(await world.ready()).message, /room for 4 of 9 Nodes/),
    );
    assert.deepEqual(world.targetGroupsOf().map(targetIds), [first, first]);
  });

  it('never changes kind, and keeps its backends current while protection blocks its deletion', async () => {
    const world = await createWorld();
    const empty = world.inventory();
    await world.startSweeping();
    await Promise.all([world.serve({ settings: NLB }), world.serve({ name: 'classic' })]);
    await Promise.all([world.annotate({ type: null }), world.annotate(NLB, 'classic')]);
    await Promise.all(['web', 'classic'].map((key) => world.notReady('ImmutableSetting', key)));
    assert.equal(world.inventory().balancers.length, 2);

    const { attributes } = world.balancerOf();
    attributes['deletion_protection.enabled'] = 'true';
    await world.kube.delete('services', 'web');
    assert.match(await world.notReady('CloudRefused'), /deletion protection/);
    const { instance } = await world.joinNode({ tainted: false });
    await eventually(() => assert.ok(targetIds(world.targetGroupsOf()[0]).includes(instance.id)));

    attributes['deletion_protection.enabled'] = 'false';
    await eventually(async () => assert.ok(!(await world.kube.find('services', 'web'))));
    await world.deleteService('classic');
    assert.deepEqual(world.inventory(), empty);
  });

  it("removes its finalizer from another controller's Services and changes none of their resources", async () => {
    const world = await createWorld();
    const { cloud, cluster, kube } = world;
    const tags = { ...cluster.clusterTags, 'service.k8s.aws/stack': 'default/web' };
    const { dnsName } = cloud.addNetworkBalancer({ name: 'theirs', mappings: [cluster.subnets[0].id], tags });
    await world.createService({ annotations: annotated({ type: 'external' }) });
    await world.createService({ name: 'classy', spec: { loadBalancerClass: 'example.com/lb' } });
    for (const key of ['web', 'classy']) {
      await kube.patch('services', key, {
        metadata: { finalizers: ['service.kubernetes.io/load-balancer-cleanup'] },
      });
      await kube.patchStatus('services', key, { loadBalancer: { ingress: [{ hostname: dnsName }] } });
    }

    await world.startSweeping();
    for (const key of ['web', 'classy']) {
      await eventually(async () => assert.equal((await kube.service(key)).metadata.finalizers, undefined));
      assert.deepEqual((await kube.service(key)).status, {
        loadBalancer: { ingress: [{ hostname: dnsName }] },
      });
    }
    await world.sweeps();
    assert.deepEqual(world.takeWrites(), []);
  });

  it('is an LBU on Outscale, where UDP is refused and no other controller takes a Service', async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    const early = await world.createService({ name: 'early', annotations: annotated({ type: 'external' }) });
    await world.start();
    const late = await world.createService({ name: 'late', annotations: annotated({ type: 'nlb-ip' }) });
    await world.createService({ name: 'dns', ports: [{ port: 53, protocol: 'UDP' }] });
    assert.match(await world.notReady('UnsupportedService', 'dns'), /Outscale has no load balancer for UDP/);
    for (const service of [early, late])
      assert.match(
        await world.eventsOf(service, 'LeftToAnotherController'),
        /does not run on Outscale.*remove/,
      );
    assert.deepEqual(world.takeWrites(), []);
    assert.equal((await world.kube.service('late')).metadata.finalizers, undefined);

    const service = await world.serve({ settings: NLB });
    assert.ok(world.cloud.hasPath(world.balancerOf().dnsName, 80));
    assert.match(await world.eventsOf(service, 'IgnoredSetting'), /no network load balancer.*Outscale LBU/);
  });
});
