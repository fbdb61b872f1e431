import assert from 'node:assert/strict';
import { createWorld, eventually } from '../../support/rig.ts';
import { taintsOf } from '../node-fixture.ts';

describe('a Node that works', () => {
  it("loses a predecessor's shutdown taint, and no other, while its instance cannot be read", async () => {
    const world = await createWorld({ dialect: 'aws' });
    await world.start();
    const { name } = await world.joinNode({ tainted: false });
    world.cloud.faults.fail('DescribeInstances', 'InternalError');
    const taints = ['node.cloudprovider.kubernetes.io/shutdown', 'example.com/dedicated'].map((key) => ({
      key,
      effect: 'NoSchedule',
    }));
    await world.kube.patch('nodes', name, { spec: { taints } });
    await eventually(async () => assert.deepEqual(await taintsOf(world, name), ['example.com/dedicated']));
  });
});
