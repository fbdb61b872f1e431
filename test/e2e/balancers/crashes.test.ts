import assert from 'node:assert/strict';
import { addressOf, eachCloud, eventually } from '../../support/rig.ts';
import { annotated, createBalancingWorld } from './fixture.ts';

/**
 * One fault for each write of a creation, which blocks a Service just after that write. With each Service
 * blocked at a different write, one SIGKILL tests a crash at all of them.
 */
function crashPointFaults({ cloud, cluster }) {
  const is =
    (...actions) =>
    (call) =>
      actions.includes(call.action);
  const opensOwnGroup = (call) =>
    is('AuthorizeSecurityGroupIngress', 'CreateSecurityGroupRule')(call) &&
    !Object.values(call.params).includes(cluster.nodeGroup.id);
  return [
    { name: 'group', isCut: is('CreateSecurityGroup') },
    ...(cloud.dialect === 'osc' ? [{ name: 'tags', isCut: is('CreateTags') }] : []),
    // Hanging on the Nodes' rule itself would hold up all the others, so the next write is stopped instead.
    { name: 'node-rule', isCut: opensOwnGroup, fault: 'hang' },
    { name: 'own-rules', isCut: opensOwnGroup },
    { name: 'balancer', isCut: is('CreateLoadBalancer') },
    { name: 'probe', isCut: is('ConfigureHealthCheck', 'UpdateLoadBalancer') },
    { name: 'backends', isCut: is('RegisterInstancesWithLoadBalancer', 'RegisterVmsInLoadBalancer') },
  ];
}

describe('a controller that is killed', () => {
  eachCloud((dialect) => {
    it('at any write of a creation leaks nothing, whether the Service is then edited or deleted', async () => {
      const world = await createBalancingWorld({ dialect });
      const { cloud, kube } = world;
      const before = world.inventory();
      const crashPoints = crashPointFaults(world);
      const first = await world.start();
      // The first use of each right goes alone, which would slow this test down.
      await world.serve();
      await world.deleteService();
      for (const { name, isCut, fault = 'hangMidBody' } of crashPoints) {
        for (const fate of ['edited', 'deleted']) {
          cloud.calls.length = 0;
          cloud.faults[fault](isCut, { count: 1 });
          await world.createService({
            name: `${fate}-${name}`,
            annotations: annotated({ name: `${fate}-${name}` }),
          });
          await eventually(() => cloud.calls.some(isCut));
        }
      }
      await first.kill();

      for (const { name } of crashPoints) {
        await kube.delete('services', `deleted-${name}`);
        await world.annotate({ name: null }, `edited-${name}`);
        await world.setPorts(`edited-${name}`, [8080]);
      }
      await world.startSweeping();
      for (const { name } of crashPoints) {
        assert.ok(cloud.hasPath(addressOf(await world.ready(`edited-${name}`)), 8080), name);
      }
      await eventually(() => {
        const { balancers, groups } = world.inventory();
        const counts = [
          balancers.length,
          groups.length - before.groups.length,
          world.cluster.nodeGroup.rules.length,
        ];
        assert.deepEqual(counts, [crashPoints.length, crashPoints.length, crashPoints.length]);
      });

      await Promise.all(crashPoints.map(({ name }) => world.deleteService(`edited-${name}`)));
      assert.deepEqual(world.inventory(), before);
    });
  });

  it('at any write of a deletion finishes it after the restart', async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    const { cloud, kube } = world;
    const before = world.inventory();
    const actions = ['DeleteLoadBalancer', 'DeleteSecurityGroup', 'DeleteSecurityGroupRule'];
    const names = actions.map((action) => action.toLowerCase());
    const first = await world.start();
    await Promise.all(names.map((name) => world.serve({ name })));
    for (const action of actions) {
      cloud.calls.length = 0;
      cloud.faults.hangMidBody(action, { count: 1 });
      await kube.delete('services', action.toLowerCase());
      await eventually(() => cloud.calls.some((call) => call.action === action));
    }
    await first.kill();

    await world.start();
    for (const name of names) await eventually(async () => !(await kube.find('services', name)));
    assert.deepEqual(world.inventory(), before);
  });
});

describe('a cloud that loses its replies', () => {
  eachCloud((dialect) => {
    it('ends up with no duplicate resources, and with none after deletion', async () => {
      const world = await createBalancingWorld({ dialect });
      const { cloud } = world;
      const before = world.inventory();
      for (const action of [
        'CreateSecurityGroup',
        /^Authorize|^CreateSecurityGroupRule/,
        'CreateLoadBalancer',
        'DeleteLoadBalancer',
        /^Revoke|^DeleteSecurityGroupRule/,
      ]) {
        cloud.faults.loseReply(action, { count: 1 });
      }
      await world.startSweeping();

      assert.ok(cloud.hasPath(addressOf(await world.serve()), 80));
      assert.deepEqual([cloud.state.balancers.size, cloud.state.groups.size], [1, before.groups.length + 1]);
      await world.deleteService();
      assert.deepEqual(world.inventory(), before);
    });
  });
});
