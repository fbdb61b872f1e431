import assert from 'node:assert/strict';
import { addressOf, eventually } from '../../support/rig.ts';
import { annotated, createBalancingWorld, rulesOf, tcp } from '../balancers/fixture.ts';
import { toolJson } from '../tools-fixture.ts';

const NLB = { type: 'nlb' };
const LAG_MS = 120_000;
/** No absence is confirmed until a test moves the clock. */
const PATIENT = { args: [`--cloud-read-lag=${LAG_MS}ms`] };
const BALANCER_LISTS = /^(Describe|Read)LoadBalancers$/;

async function passLag(world) {
  await world.sweeps();
  await world.controller.advanceClock(LAG_MS);
}

/** Balancers are unlisted for half of the lag, from the first read on. */
async function deleteOrphansOnEmptyReads(world) {
  let firstAt;
  world.cloud.faults.emptyList(
    ({ action }) => BALANCER_LISTS.test(action) && Date.now() - (firstAt ??= Date.now()) < 1500,
  );
  return (await toolJson(world, 'orphans', ['--delete', '--yes', '--cloud-read-lag=3s'])).orphans;
}

describe('a read that lists nothing', () => {
  for (const [dialect, settings] of [
    ['aws', {}],
    ['aws', NLB],
    ['osc', {}],
  ])
    it(`does not release a Service deleted before a restart, on ${dialect} ${settings.type ?? ''}`, async () => {
      const world = await createBalancingWorld({ dialect });
      const before = world.inventory();
      await world.start();
      await world.serve({ settings });
      await world.controller.kill();
      await world.kube.delete('services', 'web');

      const showAgain = world.cloud.faults.emptyList(BALANCER_LISTS);
      await world.startSweeping(PATIENT);
      await world.sweeps(3);
      assert.ok(await world.kube.find('services', 'web'), 'the finalizer was removed');
      showAgain();
      await passLag(world);
      await eventually(async () => !(await world.kube.find('services', 'web')));
      await eventually(() => assert.deepEqual(world.inventory(), before));
    });

  it('changes nothing in the cloud or in status, whatever it was a read of', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const retain = { 'outrigger.ccm/deletion-policy': 'retain' };
    await world.start();
    await world.serve({ settings: retain });
    await world.deleteService();
    await world.serve({ settings: retain });
    await world.serve({ name: 'network', settings: NLB });
    await world.controller.stop();
    await world.startSweeping(PATIENT);
    await passLag(world);
    await world.sweeps();
    const statuses = () =>
      Promise.all(['web', 'network'].map(async (name) => (await world.kube.service(name)).status));
    const before = await statuses();
    world.takeWrites();

    for (const action of [
      'DescribeLoadBalancers',
      'DescribeTags',
      'DescribeSecurityGroups',
      'DescribeSubnets',
      'DescribeTargetGroups',
      'DescribeListeners',
      'DescribeTargetHealth',
    ]) {
      const count = () => world.cloud.calls.filter((call) => call.action === action).length;
      const [earlier, showAgain] = [count(), world.cloud.faults.emptyList(action)];
      await eventually(() => count() > earlier);
      await world.sweeps();
      assert.deepEqual(await statuses(), before, action);
      showAgain();
      assert.deepEqual(world.cloud.writes(), [], action);
    }
  });

  it("does not let another Service's reconcile revoke an NLB's Node rules", async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    await world.startSweeping(PATIENT);
    const outages = world.watchPath(addressOf(await world.serve({ settings: NLB })), 80);
    await passLag(world);
    const rules = rulesOf(world.cluster.nodeGroup);

    world.cloud.faults.emptyList('DescribeSecurityGroups', { count: 1 });
    await world.sweeps();
    await world.serve({ name: 'other' });
    await world.sweeps();
    assert.deepEqual(outages, []);
    assert.ok(rules.every((rule) => rulesOf(world.cluster.nodeGroup).includes(rule)));
  });

  it('does not make a hand-off delete the balancer that the Service shows', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const { cloud, cluster, kube } = world;
    await world.start();
    await world.serve({ name: 'other' });
    const { dnsName, name } = cloud.addBalancer({
      name: 'restored',
      subnetIds: [cluster.subnets[0].id],
      tags: { ...cluster.clusterTags, 'kubernetes.io/service-name': 'default/web' },
    });
    await world.createService({ annotations: annotated({ type: 'external' }) });
    await kube.patchStatus('services', 'web', { loadBalancer: { ingress: [{ hostname: dnsName }] } });
    const finalizers = ['service.kubernetes.io/load-balancer-cleanup'];
    await kube.patch('services', 'web', { metadata: { finalizers } });

    await world.serve({ name: 'later' });
    await world.controller.advanceClock(LAG_MS);
    await world.serve({ name: 'last' });
    assert.ok(cloud.state.balancers.has(name));
    assert.equal(addressOf(await kube.service('web')), dnsName);
  });

  it('does not hold up the deletion of an NLB that has no targets', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    await world.start();
    await world.serve({ settings: { ...NLB, 'target-node-labels': 'pool=none' } });
    await world.controller.stop();
    const earlier = world.cloud.calls.length;
    await world.start(PATIENT);
    await eventually(() =>
      world.cloud.calls.slice(earlier).some(({ action }) => action === 'DescribeTargetHealth'),
    );
    await world.kube.delete('services', 'web');
    await eventually(() => assert.deepEqual(world.balancersOf(), []));
  });

  it("does not make `orphans --delete` revoke a live Service's rule", async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const { cloud } = world;
    await world.start();
    const { id } = world.addGroup({ rules: [tcp(80, '0.0.0.0/0')] });
    const address = addressOf(await world.serve({ settings: { 'security-groups': id } }));
    await world.controller.stop();
    assert.deepEqual(await deleteOrphansOnEmptyReads(world), []);
    assert.ok(cloud.hasPath(address, 80));
  });

  it('does not make `orphans --delete` close a balancer that no Service shows', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    await world.start();
    const address = addressOf(await world.serve());
    await world.controller.stop();
    await world.forceOut();
    // Somebody keeps the balancer as their own, with the group that was made for the Service.
    world.balancerOf().tags = {};

    const orphans = await deleteOrphansOnEmptyReads(world);
    assert.deepEqual(
      orphans.map(({ kind, outcome }) => [kind, outcome]),
      [
        ['rule', 'kept'],
        ['security_group', 'kept'],
      ],
    );
    assert.ok(world.cloud.hasPath(address, 80));
  });

  it('is believed once a read a lag later agrees', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    await world.startSweeping(PATIENT);
    await world.serve();
    await passLag(world);
    await world.sweeps();
    world.cloud.state.balancers.clear();
    await world.assertAtRest();
    await passLag(world);
    await eventually(async () => world.cloud.hasPath(addressOf(await world.kube.service('web')), 80));
  });
});
