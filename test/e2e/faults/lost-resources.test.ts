import assert from 'node:assert/strict';
import { eventually } from '../../support/rig.ts';
import { createBalancingWorld } from '../balancers/fixture.ts';
import { tool } from '../tools-fixture.ts';

const NLB = { type: 'nlb' };

async function createNlbWithoutService() {
  const world = await createBalancingWorld({ dialect: 'aws' });
  const before = world.inventory();
  await world.start();
  await world.serve({ settings: NLB });
  await world.controller.stop();
  await world.forceOut();
  return { world, before };
}

describe('a resource that nothing leads to any more', () => {
  for (const [kind, settings] of [
    ['classic', {}],
    ['network', NLB],
  ] as const)
    it(`goes when it is a ${kind} balancer's rule in the group of Nodes that have all left`, async () => {
      const world = await createBalancingWorld({ dialect: 'aws' });
      const group = world.addGroup({ name: 'batch', tags: { ...world.cluster.clusterTags } });
      const { name, instance } = await world.joinNode({ tainted: false, instance: { groupIds: [group.id] } });
      const before = world.inventory();
      await world.start();
      await world.serve({ settings });
      assert.notDeepEqual(group.rules, []);
      await world.controller.stop();

      instance.state = 'terminated';
      await world.kube.delete('nodes', name);
      await world.kube.delete('services', 'web');
      await world.startSweeping();
      await eventually(() => assert.deepEqual(world.inventory(), before));
    });

  it('goes when its NLB was deleted by hand and then its Service, while the controller was down', async () => {
    const { world, before } = await createNlbWithoutService();
    world.cloud.state.networkBalancers.clear();
    await world.startSweeping();
    await eventually(() => assert.deepEqual(world.inventory(), before));
  });

  it('is an orphan when its Service was forced out and made again as a ClusterIP one', async () => {
    const { world, before } = await createNlbWithoutService();
    await world.createService({ spec: { type: 'ClusterIP' } });
    const { code, output } = await tool(world, 'orphans', ['--delete', '--yes']);
    assert.equal(code, 0, output);
    const { balancers, targetGroups } = world.inventory();
    assert.deepEqual([balancers, targetGroups, world.cluster.nodeGroup.rules], [[], [], []]);
    // The tool leaves the tag that recorded the rules to the controller.
    await world.startSweeping();
    await eventually(() => assert.deepEqual(world.inventory(), before));
  });
});
