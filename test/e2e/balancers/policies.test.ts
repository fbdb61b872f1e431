import assert from 'node:assert/strict';
import { PUBLISHED_POLICIES } from '../../../sandbox/cloud/index.ts';
import { addressOf, eventually } from '../../support/rig.ts';
import { createPolicyWorld } from './policy-fixture.ts';

const [OFFICE, STRANGER] = ['192.0.2.7', '203.0.113.9'];

describe('under a published policy', () => {
  for (const policy of Object.values(PUBLISHED_POLICIES).flat()) {
    it(`${policy}: balancers are built, changed and deleted with no Warning`, async () => {
      const world = await createPolicyWorld(policy);
      const { cloud } = world;
      const before = world.leftovers();
      await world.startUnderPolicy();
      const services = [
        { name: 'web' },
        ...(cloud.dialect === 'aws' ? [{ name: 'nlb', settings: { type: 'nlb' } }] : []),
      ];
      const addresses = await Promise.all(services.map(async (each) => addressOf(await world.serve(each))));

      const { name: joined, instance } = await world.joinNode();
      await world.initialised(joined);
      for (const { name } of world.nodes) await world.kube.delete('nodes', name);
      for (const [index, { name }] of services.entries()) {
        await world.setPorts(name, [{ port: 80, nodePort: 31080 + index }, 443]);
        await world.setRanges(['192.0.2.0/24'], name);
      }
      for (const address of addresses) {
        await eventually(async () => {
          assert.match(
            (await cloud.fetch(address, 80, { sourceIp: OFFICE })).body,
            RegExp(`${instance.id}.*3108`),
          );
          assert.ok(cloud.hasPath(address, 443, OFFICE) && !cloud.hasPath(address, 80, STRANGER));
        });
      }
      await world.sweeps();
      const denied = cloud.calls.flatMap(({ denied }) => denied ?? []);
      assert.ok(denied.length <= 8, `denied: ${denied.join()}`);

      await world.controller.stop();
      world.takeWrites();
      await world.startUnderPolicy();
      await world.sweeps();
      assert.deepEqual(world.takeWrites(), []);

      // The API server clears the address of the first, so only stored state or its name can find its balancer.
      await world.kube.patch('services', 'web', {
        spec: { type: 'ClusterIP', loadBalancerSourceRanges: null },
      });
      await world.controller.advanceClock(20_000);
      await Promise.all(services.slice(1).map(({ name }) => world.deleteService(name)));
      await eventually(() => assert.deepEqual(world.leftovers(), before));
      await eventually(async () =>
        assert.equal((await world.kube.service('web')).status.conditions, undefined),
      );
      assert.deepEqual(await world.warnings(), []);
    });
  }

  it("tags an NLB's listeners for the cluster", async () => {
    const world = await createPolicyWorld('aws-kops');
    await world.startUnderPolicy();
    await world.serve({ settings: { type: 'nlb' } });
    assert.deepEqual(world.balancerOf().listeners[0].tags, {
      ...world.cluster.clusterTags,
      'kubernetes.io/service-name': 'default/web',
    });
  });
});
