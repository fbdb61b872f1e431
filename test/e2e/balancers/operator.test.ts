import assert from 'node:assert/strict';
import { addressOf, eachCloud, eventually, readyConditionOf } from '../../support/rig.ts';
import { annotated, createBalancingWorld } from './fixture.ts';

const RETAIN = { 'outrigger.ccm/deletion-policy': 'retain' };
const EXCLUDE = 'node.kubernetes.io/exclude-from-external-load-balancers';

const drainedOf = (node) => node.status.conditions.find(({ type }) => type === 'LoadBalancersDrained');

describe('retaining a balancer', () => {
  for (const [title, dialect, settings] of [
    ['two LBUs', 'osc', { instances: '2' }],
    ['an NLB', 'aws', { type: 'nlb' }],
  ]) {
    it(`keeps ${title} empty, for one new Service of the same namespace`, async () => {
      const world = await createBalancingWorld({ dialect });
      const empty = world.inventory();
      await world.startSweeping();
      const service = await world.serve({ settings: { ...settings, ...RETAIN } });
      const [{ name }] = world.balancersOf();
      const adopting = { ...settings, 'outrigger.ccm/adopt': name };
      const ask = (service) => world.createService({ ...service, annotations: annotated(adopting) });

      await ask({ name: 'early' });
      await world.notReady('NotAdoptable', 'early');
      await world.deleteService('early');
      await world.deleteService();
      assert.match(await world.eventsOf(service, 'RetainedLoadBalancer'), new RegExp(name));
      await ask({ namespace: 'other' });
      await world.notReady('NotAdoptable', 'other/web');
      await world.sweeps();
      const backends = [...world.balancersOf(), ...world.targetGroupsOf()].flatMap(
        (it) => it.instanceIds ?? it.targets ?? [],
      );
      assert.deepEqual([backends, world.cluster.nodeGroup.rules], [[], []]);

      await ask({ name: 'heir', ports: [8080] });
      await ask({ name: 'late' });
      const heir = await world.ready('heir');
      assert.deepEqual(heir.status.loadBalancer, service.status.loadBalancer);
      assert.equal((await world.cloud.fetch(addressOf(heir), 8080)).status, 200);
      await world.notReady('NotAdoptable', 'late');

      for (const key of ['late', 'other/web', 'heir']) await world.deleteService(key);
      assert.deepEqual(world.inventory(), empty);
    });
  }

  it('treats a misspelt policy as retain, and reuses the balancer for a new Service of the same name', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    await world.startSweeping();
    const address = addressOf(await world.serve());
    await world.annotate({ 'outrigger.ccm/deletion-policy': 'retian' });
    await world.notReady('InvalidAnnotation');
    await world.deleteService();
    assert.equal(addressOf(await world.serve()), address);
    assert.ok(world.cloud.hasPath(address, 80));
    await world.deleteService();
    assert.deepEqual(world.balancersOf(), []);
  });
});

describe('pausing', () => {
  const untilPaused = (world) =>
    eventually(async () => assert.equal(readyConditionOf(await world.kube.service('web'))?.reason, 'Paused'));

  it('leaves one Service alone, even when it is deleted, and reconciles it once unpaused', async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    await world.startSweeping();
    await Promise.all([world.serve(), world.serve({ name: 'other' })]);
    await world.annotate({ 'outrigger.ccm/paused': 'true' });
    await untilPaused(world);
    world.balancerOf().listeners = [];
    const byHand = structuredClone([world.balancerOf(), world.groupsOf(), world.cluster.nodeGroup.rules]);

    const { instance } = await world.joinNode();
    await world.kube.delete('services', 'web');
    await eventually(() => assert.ok(world.balancerOf('other').instanceIds.includes(instance.id)));
    await world.sweeps();
    assert.deepEqual([world.balancerOf(), world.groupsOf(), world.cluster.nodeGroup.rules], byHand);

    await world.annotate({ 'outrigger.ccm/paused': null });
    await eventually(async () => assert.ok(!(await world.kube.find('services', 'web'))));
    assert.deepEqual([world.balancersOf(), world.groupsOf()], [[], []]);
  });

  it('stops all writes by flag, while Nodes still initialise', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const tags = { ...world.cluster.clusterTags, 'outrigger.ccm/collect': 'true' };
    world.cloud.addGroup({ vpcId: world.cluster.vpc.id, tags });
    await world.startSweeping({ args: ['--pause-load-balancers'] });
    await world.createService();
    await untilPaused(world);
    await world.initialised((await world.joinNode()).name);
    await world.sweeps();
    assert.deepEqual(world.takeWrites(), []);
  });
});

describe('a leaving Node', () => {
  it("waits, after a restart too, for a deleted Service's balancer that is emptied by hand", async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const { kube } = world;
    const [{ name }] = world.nodes;
    const until = (reason) =>
      eventually(async () => assert.equal(drainedOf(await kube.node(name))?.reason, reason));
    const first = await world.start();
    await world.serve({ settings: { type: 'nlb' } });
    await first.stop();
    await world.annotate({ 'outrigger.ccm/paused': 'true' });
    await kube.delete('services', 'web');
    await kube.patch('nodes', name, { metadata: { labels: { [EXCLUDE]: '' } } });

    await world.start({ args: ['--cloud-resync-period=100ms', '--use-service-account-credentials'] });
    await until('Deregistering');
    world.targetGroupsOf()[0].targets.length = 0;
    await until('Draining');
  });

  eachCloud((dialect) => {
    it('is deregistered at once, and marked as drained when draining has finished', async () => {
      const world = await createBalancingWorld({ dialect });
      const { cloud, kube } = world;
      const [leaving, staying] = world.nodes;
      const controller = await world.start();
      await world.serve({
        settings: { 'connection-draining-enabled': 'true', 'connection-draining-timeout': '30' },
      });
      const until = (reason) =>
        eventually(async () => assert.equal(drainedOf(await kube.node(leaving.name))?.reason, reason));
      const { resourceVersion } = (await kube.node(staying.name)).metadata;

      const release = cloud.faults.hold('Deregister*');
      await kube.patch('nodes', leaving.name, { metadata: { labels: { [EXCLUDE]: '' } } });
      const named = RegExp(`${world.balancerOf().name} \\(default/web\\)`);
      const message = async () => drainedOf(await kube.node(leaving.name)).message;
      await until('Deregistering');
      assert.match(await message(), named);
      release();
      await until('Draining');
      assert.match(await message(), named);
      assert.deepEqual(world.balancerOf().instanceIds, [staying.instance.id]);
      await controller.advanceClock(30_000);
      await until('Drained');
      assert.equal(drainedOf(await kube.node(leaving.name)).status, 'True');

      await kube.patch('nodes', leaving.name, { metadata: { labels: { [EXCLUDE]: null } } });
      await until(undefined);
      await eventually(() => assert.equal(world.balancerOf().instanceIds.length, 2));
      assert.equal((await kube.node(staying.name)).metadata.resourceVersion, resourceVersion);
    });
  });
});
