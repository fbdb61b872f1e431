import assert from 'node:assert/strict';
import { registerNode } from '../../../sandbox/kubelet.ts';
import { eventually, providerIdOf } from '../../support/rig.ts';
import { conditionOf, createPoolWorld, keyed, MINUTE_MS } from './fixture.ts';

async function runningPool(size: number, spec = {}) {
  const world = await createPoolWorld('aws');
  await world.createPool({ size, ...spec });
  await world.startPools();
  return { world, machines: await world.settled(size) };
}

describe('rolling and repair', () => {
  it("P3: deletes only the dead instance's Node when a new instance has its IP and name", async () => {
    const { world, machines } = await runningPool(2);
    const { cloud, kube } = world;
    const [reused, dead] = machines.map(world.instanceOf);
    await world.controller.stop();
    world.kubelets.isWorking = () => true;
    await kube.delete('nodes', reused.privateDnsName);
    for (const { id } of [reused, dead]) cloud.setInstanceState(id, 'terminated');
    await eventually(async () =>
      assert.equal(conditionOf(await kube.node(dead.privateDnsName)).status, 'Unknown'),
    );
    const heir = world.cluster.launch({ subnetId: reused.subnetId, privateIp: reused.privateIp });
    const node = await registerNode(kube, {
      name: reused.privateDnsName,
      providerID: providerIdOf(heir),
      tainted: false,
    });

    await world.startPools({ args: ['--controllers=-cloud-node-lifecycle'] });
    await eventually(async () =>
      assert.deepEqual(await world.machineNames(), ['workers-0-2', 'workers-1-2']),
    );
    const { metadata, spec } = await kube.node(reused.privateDnsName);
    assert.deepEqual(
      [metadata.uid, spec.unschedulable, heir.state],
      [node.metadata.uid, undefined, 'running'],
    );
    assert.equal(await kube.find('nodes', dead.privateDnsName), undefined);
  });

  it('P4: keeps all three Nodes through a roll to an image that never joins, with ever longer delays', async () => {
    const { world, machines } = await runningPool(3);
    const broken = world.cloud.addImage({ name: 'broken' });
    world.kubelets.isWorking = ({ imageId }) => imageId !== broken.id;
    await world.editPool({ template: { image: { name: 'broken' } } });

    for (const [generation, delay] of [
      [2, 1],
      [3, 2],
    ]) {
      await world.says('machines', `workers-0-${generation}`, 'WaitingForNode');
      await world.controller.advanceClock(16 * MINUTE_MS);
      const message = await world.says('machines', `workers-0-${generation + 1}`, 'JoinBackoff');
      assert.match(message, new RegExp(`wait for ${delay}m.*did not join.*no Node has its ID`));
      await world.controller.advanceClock(delay * MINUTE_MS);
    }
    await world.says('machines', 'workers-0-4', 'WaitingForNode');
    assert.equal(conditionOf(await world.pool()).status, 'True');
    await eventually(async () =>
      assert.match(await world.says('nodepools', 'workers', 'Rolling', 'UpToDate'), /workers-0-4/),
    );

    await world.editPool({ template: { image: { name: 'worker-*' } } });
    await world.settled(3);
    assert.deepEqual(
      world.workers(),
      machines.map(world.instanceOf).sort((a, b) => a.id.localeCompare(b.id)),
    );
    assert.deepEqual(
      (await world.kube.list('nodes')).map(({ spec }) => spec.unschedulable),
      Array(3).fill(undefined),
    );
  });

  it('P5: rolls nothing for a default that is spelt out, an added type or subnet, or an edited Secret', async () => {
    const { world } = await runningPool(1, {
      template: { instanceTypes: ['m5.large'], subnets: ['workers-a'] },
    });
    await world.putSecret('join', { userData: 'another token' });
    await world.editPool({
      template: {
        instanceTypes: ['m6i.large', 'm5.large'],
        subnets: ['workers-b', world.subnets[0].id],
        image: { owner: 'self' },
        userData: { key: 'userData', delivery: 'Direct' },
        labels: {},
        rootVolume: {},
      },
    });
    await world.settled(1);
    await world.rounds();
    assert.deepEqual(await world.machineNames(), ['workers-0-1']);
  });

  it('P6: pauses repair while two of six Nodes are silent, and repairs the one that stays so', async () => {
    const { world, machines } = await runningPool(6);
    let silent = machines.slice(0, 2).map(world.instanceOf);
    world.kubelets.isWorking = (instance) => !silent.includes(instance);
    assert.match(await world.says('nodepools', 'workers', 'ManyUnready', 'RepairPaused'), /2 of 6/);
    await world.later(60 * MINUTE_MS);
    await world.rounds();
    assert.deepEqual([(await world.machines()).length, world.terminations()], [6, []]);

    silent = silent.slice(1);
    await eventually(async () => assert.ok((await world.machineNames()).includes('workers-1-2')));
    await world.settled(6);
    assert.deepEqual(
      world.terminations().map(({ params }) => params['InstanceId.1']),
      [silent[0].id],
    );
  });

  it('destroys nothing while reads fail or show nothing, and replaces an instance that alone stays missing', async () => {
    const { world, machines } = await runningPool(2, { repairAfter: '0s' });
    const { cloud } = world;
    const lost = world.instanceOf(machines[0]);
    world.kubelets.isWorking = (instance) => instance !== lost;
    await world.says('machines', 'workers-0-1', 'NodeNotReady');
    for (const fault of ['fail', 'emptyList']) {
      const end = cloud.faults[fault](
        'DescribeInstances',
        ...(fault === 'fail' ? ['UnauthorizedOperation'] : []),
      );
      for (let round = 0; round < 2; round++) {
        const reads = cloud.calls.length;
        await world.controller.advanceClock(20 * MINUTE_MS);
        await eventually(() => assert.ok(cloud.calls.length > reads + 8));
      }
      end();
      await world.controller.advanceClock(MINUTE_MS);
      assert.deepEqual(
        [await world.machineNames(), world.terminations()],
        [['workers-0-1', 'workers-1-1'], []],
      );
    }

    cloud.state.instances.delete(lost.id);
    await eventually(async () => {
      await world.controller.advanceClock(20_000);
      assert.deepEqual(await world.machineNames(), ['workers-0-2', 'workers-1-1']);
    });
    assert.equal(await world.kube.find('nodes', lost.privateDnsName), undefined);
  });

  it("keeps the instance of a Machine that is restored without its status, and never touches one that is another's", async () => {
    const {
      world,
      machines: [machine],
    } = await runningPool(1, { maxSize: 2 });
    const { kube } = world;
    await world.controller.stop();
    await kube.patch('machines', keyed('workers-0-1'), { metadata: { finalizers: null } });
    await kube.delete('machines', keyed('workers-0-1'));
    const other = await world.joinNode({ tainted: false });
    const restore = (name, spec) =>
      kube.create('machines', {
        apiVersion: machine.apiVersion,
        kind: 'Machine',
        metadata: { name, namespace: 'kube-system' },
        spec,
      });
    await restore('workers-0-1', machine.spec);
    await restore('workers-1-1', { pool: 'workers', slot: 1, providerID: providerIdOf(other.instance) });

    await world.startPools();
    await world.says('machines', 'workers-1-1', 'ForeignInstance');
    await kube.delete('machines', keyed('workers-1-1'));
    await world.settled(1);
    assert.deepEqual([world.launches().length, world.terminations()], [1, []]);
    const { metadata, spec } = await kube.node(other.name);
    assert.deepEqual([metadata.labels['outrigger.ccm/pool'], spec.unschedulable], [undefined, undefined]);

    await world.editPool({ template: { revision: 'second' } });
    await eventually(() => assert.equal(world.instanceOf(machine).state, 'terminated'));
  });
});
