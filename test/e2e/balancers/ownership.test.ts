import assert from 'node:assert/strict';
import { eachCloud, eventually, readyConditionOf } from '../../support/rig.ts';
import { annotated, createBalancingWorld, tcp } from './fixture.ts';

describe('what is not ours', () => {
  eachCloud((dialect) => {
    it('is not modified just because it has the wanted name', async () => {
      const world = await createBalancingWorld({ dialect });
      const { cloud, cluster } = world;
      const [ourTag] = Object.keys(cluster.clusterTags);
      const strangers = {
        untagged: {},
        neighbours: { [`${ourTag}-2`]: 'owned', 'kubernetes.io/service-name': 'default/neighbours' },
        // Outscale's current controller would adopt either of these.
        installers: { ...cluster.clusterTags },
        namesake: { ...cluster.clusterTags, OscK8sService: 'namesake' },
      };
      for (const [name, tags] of Object.entries(strangers)) {
        const listeners = [{ port: 6443, instancePort: 6443 }];
        cloud.addBalancer({ name, tags, listeners, subnetIds: [cluster.subnets[0].id] });
      }
      await world.startSweeping();
      await world.serve({ namespace: 'a', settings: { name: 'shop' } });
      world.takeWrites();

      assert.match(
        await world.refused('NameTaken', { namespace: 'b', ports: [81], settings: { name: 'shop' } }),
        /a\/web/,
      );
      const names = Object.keys(strangers);
      await Promise.all(names.map((name) => world.refused('NameTaken', { name, settings: { name } })));
      await Promise.all(['b/web', ...names].map((key) => world.deleteService(key)));
      assert.deepEqual(world.takeWrites(), []);
    });

    it("stays as it is when it is a user's group, whichever annotation names it and how", async () => {
      const world = await createBalancingWorld({ dialect });
      const rules = [tcp(80, '0.0.0.0/0'), tcp(22, '192.0.2.0/24')];
      const group = world.addGroup({ name: 'edge', rules, tags: { Name: 'Front door' } });
      const before = world.inventory();
      await world.start();

      const services = {
        'by-id': { 'security-groups': group.id },
        'by-name': { 'security-groups': 'edge' },
        'by-tag': { 'extra-security-groups': 'Front door' },
      };
      await Promise.all(Object.entries(services).map(([name, settings]) => world.serve({ name, settings })));
      assert.deepEqual(world.balancerOf('by-id').groupIds, [group.id]);
      assert.deepEqual(world.balancerOf('by-name').groupIds, [group.id]);
      assert.deepEqual(world.balancerOf('by-tag').groupIds, [world.groupsOf('by-tag')[0].id, group.id]);

      // The two share the Nodes' rule for that group, which must stay until the last of them goes.
      const outages = world.watchPath(world.balancerOf('by-name').dnsName, 80);
      await Promise.all(['by-id', 'by-tag'].map((key) => world.deleteService(key)));
      assert.deepEqual(outages, []);
      await world.deleteService('by-name');
      assert.deepEqual(world.inventory(), before);
      assert.ok(!world.cloud.writes().some(({ params }) => params.GroupId === group.id));
    });
  });

  it('includes what another cluster has claimed since the last sweep', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const builder = await world.start();
    await world.serve({ name: 'classic' });
    await world.serve({ name: 'network', settings: { type: 'nlb' } });
    // The builder would trust its own recent tags over any read.
    await builder.stop();
    await world.start();
    await world.serve({ name: 'marker' });
    const claimed = [world.balancerOf('classic'), ...world.targetGroupsOf('network')];
    for (const resource of claimed) resource.tags = { 'kubernetes.io/cluster/neighbour': 'owned' };
    claimed[0].listeners.push({ ...claimed[0].listeners[0], port: 6443 });
    const before = structuredClone(claimed[0]);

    // By the cache, this edit would change only the group.
    await world.setRanges(['192.0.2.0/24'], 'classic');
    await eventually(async () =>
      assert.equal(readyConditionOf(await world.kube.service('classic')).status, 'False'),
    );
    await world.deleteService('network');
    assert.deepEqual(world.cloud.state.balancers.get(before.name), before);
    assert.ok(world.cloud.state.targetGroups.has(claimed[1].name));
  });

  it('includes a Service with a class or another type, and the balancer of a Service that is absent', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const { kube } = world;
    const first = await world.start();
    await world.serve();
    const { dnsName } = world.balancerOf();
    await first.kill();
    await kube.patch('services', 'web', { metadata: { finalizers: null } });
    await world.deleteService();
    await world.createService({ name: 'classed', spec: { loadBalancerClass: 'example.com/other' } });
    await world.createService({ name: 'external', annotations: annotated({ type: 'external' }) });

    world.takeWrites();
    await world.startSweeping();
    await world.sweeps(3);
    assert.deepEqual(world.takeWrites(), []);
    for (const name of ['classed', 'external']) {
      assert.deepEqual((await kube.service(name)).status, { loadBalancer: {} });
    }

    // As when a backup is restored: the same name with a new UID.
    const restored = await world.serve();
    assert.deepEqual(restored.status.loadBalancer.ingress, [{ hostname: dnsName }]);
    await eventually(() => world.cloud.hasPath(dnsName, 80));
    assert.deepEqual([world.balancersOf().length, world.groupsOf().length], [1, 1]);
  });
});
