import assert from 'node:assert/strict';
import { addressOf, eventually, readyConditionOf } from '../../support/rig.ts';
import { annotated, createBalancingWorld } from '../balancers/fixture.ts';

const NLB = { type: 'nlb' };

describe('an answer that AWS gives and the emulator does not', () => {
  it('is outlasted without a sweep when it says that something just made does not exist', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const { cloud } = world;
    const lags = {
      CreateLoadBalancer: 'InvalidSecurityGroup',
      RegisterTargets: 'TargetGroupNotFound',
      CreateListener: 'LoadBalancerNotFound',
    };
    const before = world.inventory();
    await world.start({ args: ['--cloud-resync-period=0'] });
    for (const [action, code] of Object.entries(lags)) cloud.faults.fail(action, code, { count: 1 });
    await world.serve({ name: 'classic' });
    const service = await world.serve({ settings: NLB });
    assert.ok(cloud.hasPath(addressOf(service), 80));
    for (const code of Object.values(lags))
      assert.ok(
        cloud.calls.some(({ errorCode }) => errorCode === code),
        code,
      );
    await Promise.all([world.deleteService(), world.deleteService('classic')]);
    await eventually(() => assert.deepEqual(world.inventory(), before));
  });

  it('keeps out only the one instance that is in too many target groups', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const [full, other] = world.nodes.map(({ instance }) => instance.id);
    world.cloud.faults.fail(
      ({ action, params }) => action === 'RegisterTargets' && JSON.stringify(params).includes(full),
      'TooManyRegistrationsForTargetId',
    );
    await world.start();
    await world.createService({ annotations: annotated(NLB) });
    await eventually(() =>
      assert.deepEqual(
        world.targetGroupsOf()[0]?.targets.map(({ id }) => id),
        [other],
      ),
    );
  });

  it('is told, and leaves the NLB serving, when an endpoint service blocks its deletion', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const { cloud, kube } = world;
    const before = world.inventory();
    await world.startSweeping();
    const address = addressOf(await world.serve({ settings: NLB }));
    const message = 'Load balancer cannot be deleted because it is currently associated with another service';
    const detach = cloud.faults.fail('DeleteLoadBalancer', 'ResourceInUse', { message });
    await kube.delete('services', 'web');
    await eventually(async () =>
      assert.match(readyConditionOf(await kube.service('web')).message, /another service/),
    );
    await world.sweeps(2);
    assert.ok(cloud.hasPath(address, 80));
    detach();
    await eventually(() => assert.deepEqual(world.inventory(), before));
  });
});
