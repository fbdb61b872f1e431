import assert from 'node:assert/strict';
import { addressOf, afterTest, eventually } from '../../support/rig.ts';
import { createPoolWorld, keyed, MINUTE_MS } from './fixture.ts';

const BUDGETS = '/apis/policy/v1/namespaces/default/poddisruptionbudgets';

/** One Machine with a pod whose budget allows no eviction. */
async function guardedPool(spec = {}) {
  const world = await createPoolWorld('osc');
  const { kube } = world;
  await world.createPool(spec);
  await world.startPools();
  const [machine] = await world.settled(1);
  await world.runPod('database', machine.status.nodeName, { labels: { app: 'database' } });
  await kube.request('POST', BUDGETS, {
    metadata: { name: 'database' },
    spec: { minAvailable: 1, selector: { matchLabels: { app: 'database' } } },
  });
  afterTest(() => kube.request('DELETE', `${BUDGETS}/database`));
  const status = {
    observedGeneration: 1,
    disruptionsAllowed: 0,
    currentHealthy: 1,
    desiredHealthy: 1,
    expectedPods: 1,
  };
  await kube.request('PATCH', `${BUDGETS}/database/status`, { status });
  return { world, machine, instance: world.instanceOf(machine) };
}

describe('a drain', () => {
  it('P7: is left out for a stopped instance, whatever its budgets', async () => {
    const { world, instance } = await guardedPool({ repairAfter: '1m' });
    world.cloud.setInstanceState(instance.id, 'stopped');
    await world.says('machines', 'workers-0-1', 'NodeNotReady');
    await world.later(MINUTE_MS);
    await eventually(async () => assert.deepEqual(await world.machineNames(), ['workers-0-2']));
    assert.equal(instance.state, 'terminated');
  });

  it('waits for a budget on a healthy Node until the drainTimeout, and names the pod', async () => {
    const { world, machine, instance } = await guardedPool({ drainTimeout: '5h' });
    await world.kube.delete('machines', keyed('workers-0-1'));
    assert.match(
      await world.says('machines', 'workers-0-1', 'EvictionRefused'),
      /default\/database.*budget database needs 1/,
    );
    await world.later(4 * 60 * MINUTE_MS);
    await world.rounds();
    assert.equal(instance.state, 'running');

    await world.controller.advanceClock(61 * MINUTE_MS);
    await eventually(async () => {
      const warning = (await world.kube.events(machine)).find(({ reason }) => reason === 'DrainTimeout');
      assert.match(warning?.message ?? '', /default\/database/);
      assert.equal(instance.state, 'terminated');
    });
  });

  it('P8: evicts once the balancers drain, and terminates once they have and the volumes are detached', async () => {
    const world = await createPoolWorld('aws');
    const { cloud, kube } = world;
    await world.joinNode({ tainted: false });
    await world.createPool();
    const prefix = 'service.beta.kubernetes.io/aws-load-balancer-connection-draining';
    await world.createService({
      annotations: { [`${prefix}-enabled`]: 'true', [`${prefix}-timeout`]: '30' },
    });
    await world.startPools();
    const [machine] = await world.settled(1);
    const { nodeName } = machine.status;
    const instance = world.instanceOf(machine);
    const address = addressOf(await world.ready());
    const balancer = [...cloud.state.balancers.values()].find(({ dnsName }) => dnsName === address);
    await eventually(() => assert.ok(balancer.instanceIds.includes(instance.id)));

    const owner = { apiVersion: 'apps/v1', kind: 'DaemonSet', name: 'agent', uid: 'a', controller: true };
    await world.runPod('agent', nodeName, { ownerReferences: [owner] });
    await world.runPod('mirror', nodeName, { annotations: { 'kubernetes.io/config.mirror': 'x' } });
    await world.runPod('finished', nodeName);
    await kube.patchStatus('pods', 'finished', { phase: 'Succeeded' });
    await world.runPod('web', nodeName);
    await kube.patchStatus('nodes', nodeName, {
      volumesAttached: [{ name: 'data', devicePath: '/dev/xvdb' }],
    });
    const podNames = async () => (await kube.list('pods')).map(({ metadata }) => metadata.name);

    const release = cloud.faults.hold('DeregisterInstancesFromLoadBalancer');
    await kube.delete('machines', keyed('workers-0-1'));
    await world.says('machines', 'workers-0-1', 'WaitingForBalancers');
    await world.rounds();
    assert.deepEqual([(await kube.node(nodeName)).spec.unschedulable, (await podNames()).length], [true, 4]);

    release();
    await eventually(async () => assert.deepEqual(await podNames(), ['agent', 'finished', 'mirror']));
    await eventually(async () =>
      assert.match(await world.says('machines', 'workers-0-1', 'WaitingForBalancers'), /30 s/),
    );
    await world.rounds();
    assert.equal(instance.state, 'running');

    await world.controller.advanceClock(30_000);
    await world.says('machines', 'workers-0-1', 'WaitingForVolumes');
    await kube.patchStatus('nodes', nodeName, { volumesAttached: null });
    await eventually(async () => assert.equal(await kube.find('nodes', nodeName), undefined));
    assert.equal(instance.state, 'terminated');
  });
});
