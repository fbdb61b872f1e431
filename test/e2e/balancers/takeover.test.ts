// The plain shapes are taken over in the interop suite. These are the awkward ones.
import assert from 'node:assert/strict';
import { buildAsPredecessor } from '../../interop/outscale-predecessors.ts';
import { snapshot } from '../../interop/snapshot.ts';
import { addressOf, eventually } from '../../support/rig.ts';
import { annotated, createBalancingWorld, nodePortOf, rulesOf, tcp } from './fixture.ts';

const EARLY = 'cloud-provider-osc 0.2.8';
const CURRENT = 'cloud-provider-osc 1';
const osc = (settings) => annotated(settings, 'osc');

/** Builds the predecessor's plain shape for a Service, and gives its parts to be adjusted. */
async function inherit(world, generation, { settings = {}, names, ...options }) {
  const service = await world.createService({ annotations: annotated(settings), ...options });
  const instanceIds = world.nodes.map(({ instance }) => instance.id);
  await buildAsPredecessor(world, generation, service, instanceIds, { names: names && (() => names) });
  const balancer = [...world.cloud.state.balancers.values()].at(-1);
  return { service, balancer, group: world.cloud.state.groups.get(balancer.groupIds[0]) };
}

/** Turns the group that the predecessor made into one of the user's, with the same rules in it and for it. */
function handOver(group) {
  Object.assign(group, { name: `users-${group.id}`, description: 'Made by hand', tags: {} });
}

/** The second reconcile is by a new process, which has only the tags as stored state. */
async function takeOverQuietly(world, keys) {
  const before = snapshot(world.cloud);
  const first = await world.start();
  for (const key of keys) await world.ready(key);
  await first.kill();
  assert.deepEqual(
    world.takeWrites().filter((action) => !/^(Add|Create|CreateLoadBalancer)Tags$/.test(action)),
    [],
  );
  assert.deepEqual(snapshot(world.cloud), before);

  await world.startSweeping();
  await world.sweeps(1);
  assert.deepEqual(world.takeWrites(), []);
}

describe(`taking over from ${EARLY}`, () => {
  it('reports the annotations that it ignored, and applies each once its value changes', async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    const { cloud } = world;
    cloud.addBucket('logs');
    const ignored = {
      'target-node-labels': 'tier=edge',
      'healthcheck-port': '10256',
      'access-log-enabled': 'true',
      'access-log-s3-bucket-name': 'logs',
      ...osc({ 'connection-idle-timeout': '90' }),
    };
    const { service, balancer } = await inherit(world, EARLY, { settings: ignored });
    // It probes with TLS even where it passes TLS through.
    const passing = await inherit(world, EARLY, { name: 'passing', settings: { 'backend-protocol': 'ssl' } });
    passing.balancer.healthCheck.target = `SSL:${nodePortOf(passing.service)}`;

    await takeOverQuietly(world, ['web', 'passing']);
    const reported = await world.eventsOf(service, 'InheritedSetting');
    for (const name of ['target-node-labels', 'healthcheck-port', 'access-log-enabled', 'idle-timeout']) {
      assert.match(reported, RegExp(name));
    }

    await world.annotate(osc({ 'connection-idle-timeout': '91' }));
    await eventually(() => assert.equal(balancer.attributes.idleTimeout, 91));
    assert.deepEqual(
      [balancer.instanceIds.length, balancer.healthCheck.target],
      [2, `TCP:${nodePortOf(service)}`],
    );
  });

  it("keeps a user's group and a scheme set by an ambiguous value, and deletes the unused group with the Service", async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    const { cloud, cluster } = world;
    const { balancer, group } = await inherit(world, EARLY, {});
    // It makes a group of its own even when it attaches the user's.
    const spare = cloud.addGroup({ ...structuredClone(group), id: 'sg-00005a5e', rules: [] });
    handOver(group);
    await world.annotate({ 'security-groups': group.id });
    const unclear = await inherit(world, EARLY, { name: 'unclear', settings: { internal: 'no' } });
    unclear.balancer.scheme = 'internal';

    await takeOverQuietly(world, ['web', 'unclear']);
    assert.deepEqual(balancer.groupIds, [group.id]);
    assert.match(await world.eventsOf(unclear.service, 'UnclearScheme'), /stays internal/);

    await Promise.all(['web', 'unclear'].map((key) => world.deleteService(key)));
    assert.deepEqual([cloud.state.groups.has(group.id), cloud.state.groups.has(spare.id)], [true, false]);
    assert.deepEqual(cluster.nodeGroup.rules, []);
  });
});

describe(`taking over from ${CURRENT}`, () => {
  it('keeps its listeners, probes and addresses, and later goes on opening the Nodes port by port', async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    const { cloud, cluster } = world;
    const before = world.inventory();
    const { balancer, group, service } = await inherit(world, CURRENT, {
      settings: osc({ 'backend-protocol': 'ssl' }),
    });
    balancer.listeners[0].instanceProtocol = 'SSL';
    const pooled = await inherit(world, CURRENT, { name: 'pooled', settings: osc({ 'ip-pool': 'front' }) });
    cloud.addPublicIp({ tags: { OscK8sIPPool: 'front' } });
    cloud.addPublicIp({ address: pooled.balancer.publicIp, tags: { OscK8sIPPool: 'front' } });
    // It never changes a live LBU's tags or address.
    const late = osc({ 'additional-resource-tags': 'team=shop', 'ip-id': cloud.addPublicIp().id });
    await inherit(world, CURRENT, { name: 'late', settings: late });
    // It leaves the probe's port to the installer's rules.
    const local = await inherit(world, CURRENT, { name: 'local', spec: { externalTrafficPolicy: 'Local' } });
    local.balancer.healthCheck.target = `HTTP:${local.service.spec.healthCheckNodePort}/healthz`;
    const installers = { protocol: 'tcp', fromPort: 30000, toPort: 32767, source: cluster.vpc.cidr };
    cluster.nodeGroup.rules.push(installers);
    const keys = ['web', 'pooled', 'late', 'local'];

    await takeOverQuietly(world, keys);

    const nodePort = nodePortOf(await world.setPorts('web', [8080]));
    assert.notEqual(nodePort, nodePortOf(service));
    const fromWeb = () => cluster.nodeGroup.rules.filter(({ source }) => source === group.id);
    await eventually(() => assert.deepEqual(fromWeb(), [tcp(nodePort, group.id)]));
    assert.ok(cloud.hasPath(balancer.dnsName, 8080));

    await Promise.all(keys.map((key) => world.deleteService(key)));
    assert.deepEqual(cluster.nodeGroup.rules, [installers]);
    cluster.nodeGroup.rules.pop();
    assert.deepEqual(world.inventory(), before);
  });

  it("claims the Service's rules in a user's group, and revokes only those", async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    const { group, balancer } = await inherit(world, CURRENT, {});
    handOver(group);
    group.rules.push(tcp(22, '192.0.2.0/24'));
    await world.annotate(osc({ 'security-group': group.id }));

    await takeOverQuietly(world, ['web']);
    await world.setPorts('web', [8080]);
    await eventually(() => assert.deepEqual(rulesOf(group), ['tcp 22 192.0.2.0/24', 'tcp 8080 0.0.0.0/0']));
    assert.ok(world.cloud.hasPath(balancer.dnsName, 8080));

    await world.deleteService();
    assert.deepEqual(
      [rulesOf(group), group.tags, world.cluster.nodeGroup.rules],
      [['tcp 22 192.0.2.0/24'], {}, []],
    );
  });

  it('gives an LBU to the same-named Service whose status shows it, and deletes the LBU of a terminating Service', async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    const { cloud, kube } = world;
    const settings = osc({ name: 'shop' });
    const { balancer } = await inherit(world, CURRENT, { namespace: 'a', settings, names: ['shop'] });
    await world.createService({ namespace: 'b', ports: [81], annotations: settings });
    const expected = snapshot(cloud);
    await inherit(world, CURRENT, { name: 'leaving', ports: [80, 443] });
    await kube.delete('services', 'leaving');

    await world.startSweeping();
    assert.equal(addressOf(await world.ready('a/web')), balancer.dnsName);
    await world.notReady('NameTaken', 'b/web');
    await world.deleteService('b/web');
    await eventually(async () => !(await kube.find('services', 'leaving')));
    assert.deepEqual(snapshot(cloud), expected);
  });
});
