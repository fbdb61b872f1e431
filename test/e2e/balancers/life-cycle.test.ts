import assert from 'node:assert/strict';
import { addressOf, eachCloud, eventually } from '../../support/rig.ts';
import { createBalancingWorld } from './fixture.ts';

describe('a Service of type LoadBalancer', () => {
  eachCloud((dialect) => {
    it('gets a working balancer that follows its ports and Nodes, and leaves nothing behind', async () => {
      const world = await createBalancingWorld({ dialect });
      const { cloud, kube } = world;
      const empty = world.inventory();
      await world.startSweeping();

      const service = await world.serve();
      const address = addressOf(service);
      assert.equal((await cloud.fetch(address, 80)).status, 200);
      assert.deepEqual(service.metadata.finalizers, ['service.kubernetes.io/load-balancer-cleanup']);
      assert.equal(world.balancerOf().healthCheck.target, `TCP:${service.spec.ports[0].nodePort}`);
      await world.eventsOf(service, 'EnsuringLoadBalancer');
      await world.eventsOf(service, 'EnsuredLoadBalancer');

      await world.setPorts('web', [8080]);
      await eventually(() => assert.ok(cloud.hasPath(address, 8080) && !cloud.hasPath(address, 80)));

      const { instance } = await world.joinNode();
      await kube.delete('nodes', world.nodes[0].name);
      const backends = [world.nodes[1].instance.id, instance.id].sort();
      await eventually(() => assert.deepEqual(world.balancerOf().instanceIds.toSorted(), backends));
      await world.eventsOf(service, 'UpdatedLoadBalancer');

      await world.assertAtRest();

      await world.deleteService();
      assert.deepEqual(world.inventory(), empty);
      await world.eventsOf(service, 'DeletedLoadBalancer');
    });
  });
});
