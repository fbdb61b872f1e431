import assert from 'node:assert/strict';
import { addressOf, eventually, readyConditionOf } from '../../support/rig.ts';
import { annotated, createBalancingWorld, rulesOf } from '../balancers/fixture.ts';
import { toolJson } from '../tools-fixture.ts';

const KEYS = ['red/web', 'blue/web'];

describe('two parties that want one thing', () => {
  for (const [dialect, settings] of [
    ['aws', { type: 'nlb', name: 'shop' }],
    ['aws', { name: 'shop' }],
    ['osc', { name: 'shop' }],
  ])
    it(`give a name to one Service and refuse the other, on ${dialect} ${settings.type ?? ''}`, async () => {
      const world = await createBalancingWorld({ dialect });
      for (const namespace of ['red', 'blue'])
        await world.createService({ namespace, annotations: annotated(settings) });
      world.cloud.faults.delay('CreateLoadBalancer', 300);
      await world.start();

      const [owner, loser] = await eventually(async () => {
        const services = await Promise.all(KEYS.map((key) => world.kube.service(key)));
        const reasons = services.map((service) => readyConditionOf(service)?.reason);
        assert.deepEqual(reasons.toSorted(), ['NameTaken', 'Ready']);
        return reasons[0] === 'Ready' ? KEYS : KEYS.toReversed();
      });
      assert.equal((await world.kube.service(loser)).status.loadBalancer.ingress, undefined);
      const outages = world.watchPath(addressOf(await world.kube.service(owner)), 80);
      const balancer = structuredClone(world.balancerOf(owner));
      await world.deleteService(loser);
      assert.deepEqual([structuredClone(world.balancerOf(owner)), outages], [balancer, []]);
    });

  it('leave alone an NLB that another cluster made under the name just before', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const { cloud, cluster } = world;
    await world.start();
    let theirs;
    const isCreation = ({ action }) => action === 'CreateLoadBalancer';
    cloud.faults.delay((call) => {
      const subnetIds = cluster.subnets.map(({ id }) => id);
      if (isCreation(call)) theirs ??= cloud.addNetworkBalancer({ name: 'shop', mappings: subnetIds });
      return false;
    }, 0);
    await world.refused('NameTaken', { settings: { type: 'nlb', name: 'shop' } });
    await world.deleteService();
    assert.deepEqual([cloud.state.networkBalancers.get('shop'), theirs.listeners], [theirs, []]);
  });

  it("keep a paused NLB's Node rules when a classic balancer takes its name", async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    await world.start();
    const address = addressOf(await world.serve({ settings: { type: 'nlb', name: 'shop' } }));
    await world.annotate({ 'outrigger.ccm/paused': 'true' });
    await world.controller.stop();
    const rules = rulesOf(world.cluster.nodeGroup);
    const outages = world.watchPath(address, 80);

    await world.startSweeping();
    await world.serve({ namespace: 'blue', settings: { name: 'shop' } });
    await world.sweeps(5);
    await world.deleteService('blue/web');
    await world.sweeps();
    assert.deepEqual([rulesOf(world.cluster.nodeGroup), outages], [rules, []]);
  });

  it('spare an orphan whose Service is restored while another is being deleted', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const { cloud, cluster } = world;
    for (const name of ['one', 'two']) {
      const tags = { ...cluster.clusterTags, 'kubernetes.io/service-name': `default/${name}` };
      cloud.addBalancer({ name, subnetIds: [cluster.subnets[0].id], tags });
    }
    const release = cloud.faults.hold('DeleteLoadBalancer', { count: 1 });
    const run = toolJson(world, 'orphans', ['--delete', '--yes']);
    const first = await eventually(
      () => cloud.calls.find(({ action }) => action === 'DeleteLoadBalancer') ?? false,
    );
    const restored = first.params.LoadBalancerName === 'one' ? 'two' : 'one';
    await world.createService({ name: restored });
    release();

    assert.deepEqual((await run).orphans.map(({ outcome }) => outcome).sort(), ['deleted', 'kept']);
    assert.deepEqual([...cloud.state.balancers.keys()], [restored]);
  });
});
