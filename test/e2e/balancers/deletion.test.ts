import assert from 'node:assert/strict';
import { eachCloud, eventually } from '../../support/rig.ts';
import { createBalancingWorld, rulesOf, tcp } from './fixture.ts';

const FINALIZER = 'service.kubernetes.io/load-balancer-cleanup';
const TWO_MINUTES_MS = 120_000;

describe('deleting a Service', () => {
  eachCloud((dialect) => {
    it('removes the group of one that never got its balancer', async () => {
      const world = await createBalancingWorld({ dialect });
      const before = world.inventory();
      world.cloud.quotas.balancers = 0;
      await world.startSweeping();
      await world.refused('QuotaExceeded');
      assert.equal(world.groupsOf().length, 1);

      await world.deleteService();
      assert.deepEqual(world.inventory(), before);
    });

    it('reports what blocks deleting its group, delays no other Service, and leaves the group to the garbage collector', async () => {
      const world = await createBalancingWorld({ dialect });
      const { cloud, cluster, kube } = world;
      const database = world.addGroup({ name: 'database' });
      const before = world.inventory();
      const first = await world.start({ args: ['--concurrent-service-syncs=1'] });
      const service = await world.serve();
      const [group] = world.groupsOf();
      database.rules.push(tcp(5432, group.id));

      await kube.delete('services', 'web');
      assert.match(await world.notReady('WaitingForGroup'), RegExp(database.id));
      assert.deepEqual([world.balancersOf(), rulesOf(cluster.nodeGroup)], [[], []]);
      await world.serve({ name: 'next' });
      await world.deleteService('next');
      assert.deepEqual((await kube.service('web')).metadata.finalizers, [FINALIZER]);

      await first.advanceClock(TWO_MINUTES_MS);
      await eventually(async () => !(await kube.find('services', 'web')));
      assert.match(await world.eventsOf(service, 'GroupLeftBehind'), RegExp(database.id));
      await first.kill();
      assert.ok(cloud.state.groups.has(group.id));
      assert.deepEqual(database.rules, [tcp(5432, group.id)]);

      database.rules.length = 0;
      await world.start();
      await eventually(() => assert.deepEqual(world.inventory(), before));
    });
  });

  it("keeps the finalizer while the deleted balancer's interfaces still use its group", async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    const { cloud, kube } = world;
    const before = world.inventory();
    cloud.behaviour.balancerReleaseMs = Infinity;
    await world.start();
    await world.serve();

    await kube.delete('services', 'web');
    assert.match(await world.notReady('WaitingForGroup'), /network interface/);
    cloud.state.deletedBalancers.clear();
    await eventually(async () => !(await kube.find('services', 'web')));
    assert.deepEqual(world.inventory(), before);
  });

  it('builds nothing more while another finalizer keeps it, and a change of type cleans up too', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const { kube } = world;
    const before = world.inventory();
    const finalizersOf = async (name) => (await kube.service(name)).metadata.finalizers;
    await world.startSweeping();
    await Promise.all([world.serve(), world.serve({ name: 'demoted' })]);
    await kube.patch('services', 'web', { metadata: { finalizers: [FINALIZER, 'example.com/keep'] } });

    await kube.delete('services', 'web');
    await kube.patch('services', 'demoted', { spec: { type: 'NodePort' } });
    await world.joinNode({ tainted: false });
    await eventually(async () => assert.deepEqual(await finalizersOf('web'), ['example.com/keep']));
    await eventually(async () => assert.equal(await finalizersOf('demoted'), undefined));
    assert.deepEqual(world.inventory(), before);

    await kube.delete('nodes', world.nodes[0].name);
    await world.assertAtRest();
    assert.deepEqual(await finalizersOf('web'), ['example.com/keep']);
    for (const name of ['web', 'demoted'])
      assert.deepEqual((await kube.service(name)).status, { loadBalancer: {} });
  });
});

describe('the collector', () => {
  it("finishes what Outscale's controller marked, for this cluster only", async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    const { cloud, cluster } = world;
    world.addGroup({ tags: { 'OscK8sClusterID/neighbour': 'owned', OscK8sToDelete: '' } });
    world.addGroup({ name: 'k8s-elb-unmarked', tags: { ...cluster.clusterTags } });
    const before = world.inventory();
    const marked = world.addGroup({
      name: 'k8s-elb-old',
      tags: { ...cluster.clusterTags, OscK8sToDelete: '' },
    });
    cluster.nodeGroup.rules.push(tcp(30080, marked.id), tcp(30443, marked.id));

    await world.startSweeping();
    await eventually(() => !cloud.state.groups.has(marked.id));
    await world.sweeps(1);
    assert.deepEqual(world.inventory(), before);
  });

  it('removes a group that first appears in reads after its Service is deleted, even an untagged one', async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    const { cloud } = world;
    const before = world.inventory();
    cloud.lag.newGroupsHiddenMs = Infinity;
    cloud.faults.hangMidBody('CreateSecurityGroup', { count: 1 });
    const first = await world.start();
    await world.createService();
    await eventually(() => cloud.state.groups.size > before.groups.length);
    await first.kill();

    await world.kube.delete('services', 'web');
    await world.startSweeping();
    await eventually(async () => !(await world.kube.find('services', 'web')));
    const late = [...cloud.state.groups.values()].at(-1);
    assert.deepEqual([late.name.slice(0, 8), late.tags], ['k8s-elb-', {}]);
    cloud.lag.hide(late.id, 0);
    await eventually(() => assert.deepEqual(world.inventory(), before));
  });
});
