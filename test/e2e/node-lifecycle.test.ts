import assert from 'node:assert/strict';
import { createWorld, eachCloud, eventually, type World } from '../support/rig.ts';
import { eventAbout, MINUTE_MS, taintsOf } from './node-fixture.ts';

const SHUTDOWN = 'node.cloudprovider.kubernetes.io/shutdown';
const ARGS = ['--controllers=cloud-node-lifecycle', '--node-monitor-period=30ms'];
const DOWN = { tainted: false, ready: 'unknown' } as const;

/** Waits for a check of the Node that began after this call, and that ends with this finding. */
async function checked(world: World, name: string, finding: string | undefined) {
  const count = () =>
    world.controller
      .logged('node lifecycle checked')
      .filter((line) => line.key === name && line.finding === finding).length;
  const target = count() + 2;
  await eventually(() => assert.ok(count() >= target, `${name} was not found ${finding}`));
  assert.ok(await world.kube.find('nodes', name), `${name} was deleted`);
}

function deleted(world: World, name: string) {
  return eventually(async () => assert.equal(await world.kube.find('nodes', name), undefined));
}

function untilDeletionHeld(world: World, joined, reason: string) {
  return eventAbout(world, joined, 'NodeDeletionHeld', new RegExp(`\\(${reason}\\)`));
}

describe('Node lifecycle', () => {
  eachCloud((dialect) => {
    it('taints the Node of a stopped machine, and deletes it only once that is terminated', async () => {
      const world = await createWorld({ dialect });
      const joined = await world.joinNode({
        ...DOWN,
        spec: { taints: [{ key: 'dedicated', effect: 'NoSchedule' }] },
        instance: { state: 'stopping' },
      });
      const { name, instance } = joined;
      const stillReady = await world.joinNode({ tainted: false, instance: { state: 'terminated' } });
      const isTainted = async () => (await taintsOf(world, name)).includes(SHUTDOWN);
      await world.start({ args: ARGS });

      await checked(world, name, 'exists');
      assert.ok(!(await isTainted()));
      instance.state = 'stopped';
      await eventually(isTainted);
      instance.state = 'running';
      await checked(world, name, 'exists');
      assert.ok(await isTainted());
      await world.setNodeReady(name, true);
      await eventually(async () => !(await isTainted()));
      assert.deepEqual(await taintsOf(world, name), ['dedicated']);

      instance.state = 'shutting-down';
      await world.setNodeReady(name, false);
      await checked(world, name, 'exists');
      instance.state = 'terminated';
      await deleted(world, name);
      await eventAbout(world, joined, 'DeletingNode', /terminated/);
      assert.ok(await world.kube.find('nodes', stillReady.name));
    });

    it('deletes a Node for a missing instance only if it is old, in this region, and missing from two reads a minute apart', async () => {
      const world = await createWorld({ dialect });
      const purge = (joined) => {
        world.cloud.state.instances.delete(joined.instance.id);
        return joined;
      };
      const alive = await world.joinNode(DOWN);
      const gone = purge(await world.joinNode(DOWN));
      const abroad = purge(
        await world.joinNode({ ...DOWN, providerID: `aws:///us-east-2a/${gone.instance.id}` }),
      );
      const nameless = purge(await world.joinNode({ ready: false }));
      const controller = await world.start({ args: ARGS });

      await untilDeletionHeld(world, gone, 'YoungNode');
      await checked(world, nameless.name, undefined);
      await controller.advanceClock(2 * MINUTE_MS);
      await checked(world, gone.name, 'unlisted');
      await controller.advanceClock(4 * MINUTE_MS);
      await deleted(world, gone.name);
      await untilDeletionHeld(world, abroad, 'ForeignProviderID');
      await untilDeletionHeld(world, nameless, 'Unmatched');

      // Being seen in between starts the minute afresh.
      await world.joinNode({ tainted: false });
      for (let round = 0; round < 2; round++) {
        const show = world.cloud.lag.hide(alive.instance.id);
        await checked(world, alive.name, 'unlisted');
        await controller.advanceClock(35_000);
        await checked(world, alive.name, 'unlisted');
        show();
        await checked(world, alive.name, 'exists');
      }
      await untilDeletionHeld(world, alive, 'Unconfirmed');
      await checked(world, abroad.name, 'unlisted');
      await checked(world, nameless.name, 'unmatched');
    });
  });

  it('deletes nothing while reads are denied, cut short or empty', async () => {
    const world = await createWorld({ dialect: 'aws' });
    const { faults, quotas } = world.cloud;
    await world.joinNode(DOWN);
    const last = await world.joinNode(DOWN);
    const controller = await world.start({ args: ARGS });
    quotas.pageSize = 1;

    const troubles = [
      [() => faults.deny('DescribeInstances'), 'error'],
      [() => faults.failSecondPage('DescribeInstances', 'InvalidPaginationToken'), 'error'],
      [() => faults.fail('DescribeInstances', 'InvalidInstanceID.NotFound'), 'error'],
      [() => world.cloud.state.instances.clear(), 'unlisted'],
    ] as const;
    for (const [begin, finding] of troubles) {
      const end = begin();
      await checked(world, last.name, finding);
      await controller.advanceClock(10 * MINUTE_MS);
      await checked(world, last.name, finding);
      if (end) end();
    }
    await eventAbout(world, last, 'NodeDeletionHeld', /CloudError.*Allow ec2:DescribeInstances/);
    await untilDeletionHeld(world, last, 'NoInstanceVisible');
    assert.equal((await world.kube.list('nodes')).length, 2);
  });

  it('keeps a Node that was replaced, or became Ready, during the cloud call', async () => {
    const world = await createWorld({ dialect: 'osc' });
    const dead = { ...DOWN, instance: { state: 'terminated' } } as const;
    await world.joinNode({ ...dead, name: 'replaced' });
    await world.joinNode({ ...dead, name: 'revived' });
    await world.joinNode({ ...dead, name: 'dead' });
    const answer = world.cloud.faults.hold(({ params }) => 'Filters.VmIds.2' in params);
    await world.start({ args: ARGS });
    await eventually(() => world.cloud.calls.some(({ status }) => status === undefined));

    await world.kube.delete('nodes', 'replaced');
    await world.joinNode({ ...DOWN, name: 'replaced' });
    await world.setNodeReady('revived', true);
    answer();
    await deleted(world, 'dead');
    await checked(world, 'replaced', 'exists');
    assert.ok(await world.kube.find('nodes', 'revived'));
  });
});
