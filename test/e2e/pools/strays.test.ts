import assert from 'node:assert/strict';
import { eventually } from '../../support/rig.ts';
import { rule, tokenWith } from '../kube-accounts.ts';
import { tool, toolJson } from '../tools-fixture.ts';
import { createPoolWorld, keyed, MINUTE_MS } from './fixture.ts';

const WITH_POOLS = ['--controllers=*,nodepool'];

/** Instances without a Machine, of which only `leaked` may be terminated. None of them joins. */
function seedStrays({ cloud, cluster, subnets, kubelets }) {
  const seed = (number, more) =>
    cloud.addInstance({
      subnetId: subnets[0].id,
      clientToken: `or-pz8mw6sx2x-${String(number).repeat(32)}-1`,
      launchedAt: Date.now() - 11 * MINUTE_MS,
      ...more,
    });
  const strays = {
    leaked: seed(1),
    young: seed(2, { launchedAt: Date.now() }),
    joined: seed(3, { tags: { ...cluster.clusterTags, 'outrigger.ccm/memory': 'joined' } }),
    neighbours: seed(4, { clientToken: `or-0123456789-${'4'.repeat(32)}-1` }),
  };
  kubelets.isWorking = (instance) => !Object.values(strays).includes(instance);
  return strays;
}

const terminatedAmong = (instances) =>
  Object.keys(instances).filter((name) => instances[name].state === 'terminated');

describe('instances without a Machine', () => {
  for (const dialect of ['aws', 'osc']) {
    it(`P9, ${dialect}: stay if they have joined, when Machines are first unreadable and then empty`, async () => {
      const world = await createPoolWorld(dialect, { cloud: { behaviour: { timestamps: 'offset' } } });
      const strays = seedStrays(world);
      const token = await tokenWith(world, rule('list watch', 'nodes services'));
      const env = { OSC_ENDPOINT_API: undefined };
      const blind = await world.startPools({ kubeconfig: world.kubeconfig({ token }), env });
      await blind.untilLogged(/Node pools are not served.*Grant.*"machines"/);
      await world.sweeps();
      await blind.kill();
      assert.deepEqual(terminatedAmong(strays), []);

      await world.startPools({ env });
      await world.rounds();
      assert.deepEqual(terminatedAmong(strays), ['leaked']);
      await world.controller.advanceClock(11 * MINUTE_MS);
      await world.rounds();
      assert.deepEqual(terminatedAmong(strays), ['leaked', 'young']);
    });
  }
});

describe('the commands, with node pools', () => {
  it('preview, check, list and remove them', async () => {
    const world = await createPoolWorld('osc');
    const { cloud } = world;
    await world.createPool({ size: 2 });
    const created = await tool(world, 'plan', WITH_POOLS);
    assert.match(
      created.stdout,
      /NodePool kube-system\/workers\n {2}\+ Machine workers-0-1: the pool is below its minSize of 2/,
    );
    assert.deepEqual([created.code, await world.machines(), cloud.writes()], [2, [], []]);

    await world.startPools();
    await world.settled(2);
    await world.rounds();
    await world.controller.stop();
    await world.editPool({ template: { revision: 'second' } });
    await world.createPool({ name: 'typo', size: 0, template: { image: { name: 'wroker' } } });
    const strays = seedStrays(world);
    const writes = cloud.writes().length;

    const [plan, doctor, status, orphans] = await Promise.all([
      toolJson(world, 'plan', WITH_POOLS),
      toolJson(world, 'doctor', WITH_POOLS),
      tool(world, 'status', WITH_POOLS),
      toolJson(world, 'orphans', WITH_POOLS),
    ]);
    assert.deepEqual(
      plan.items.find(({ name }) => name === keyed('workers')).steps.map(({ action }) => action),
      [{ kind: 'create-machine', name: 'workers-0-2' }],
    );
    const errors = doctor.findings.filter(({ level }) => level === 'error');
    assert.deepEqual(
      errors.map(({ check }) => check),
      ['node pools'],
    );
    assert.match(errors[0].message, /kube-system\/typo: No available image/);
    assert.match(
      status.stdout,
      /kube-system\/typo +0 \(0 to 0\) +0 +0 +ImageNotFound\nkube-system\/workers +2 \(2 to 2\) +2 +0 +Rolling/,
    );
    assert.equal(status.code, 2);
    assert.deepEqual(
      [orphans.orphans, orphans.unproven].map((listed) => listed.map(({ id }) => id)),
      [[strays.leaked.id], [strays.young.id, strays.joined.id]],
    );
    assert.equal(cloud.writes().length, writes);

    await tool(world, 'orphans', [...WITH_POOLS, '--delete', '--yes']);
    assert.deepEqual(terminatedAmong(strays), ['leaked']);

    const teardown = (...args) =>
      tool(world, 'teardown', ['--cluster-id=demo', `--region=${cloud.region}`, '--yes', ...args]);
    assert.match(
      (await teardown('--terminate-workers')).stderr,
      RegExp(`runs on ${world.cluster.controlPlane.id}, so nothing`),
    );
    cloud.setInstanceState(world.cluster.controlPlane.id, 'stopped');
    assert.match((await teardown()).stderr, /still runs on.*add --terminate-workers/);
    assert.equal((await teardown('--terminate-workers')).code, 0);
    await eventually(() => assert.deepEqual(world.workers(), [strays.neighbours]));
    assert.equal(world.cluster.controlPlane.state, 'stopped');
  });
});
