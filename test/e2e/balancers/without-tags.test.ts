import assert from 'node:assert/strict';
import { withdrawing } from '../../../sandbox/cloud/index.ts';
import { addressOf, eventually } from '../../support/rig.ts';
import { toolJson } from '../tools-fixture.ts';
import { tcp } from './fixture.ts';
import { createPolicyWorld } from './policy-fixture.ts';

const RETAIN = { 'outrigger.ccm/deletion-policy': 'retain' };

const deleteOrphans = (world) => toolJson(world, 'orphans', ['--delete', '--yes'], { env: world.env });

describe('without balancer tags', () => {
  for (const policy of ['aws-documented', 'osc-0.2', 'osc-1.x']) {
    it(`${policy}: a retained balancer is kept, adopted, and then the new Service's alone`, async () => {
      const world = await createPolicyWorld(policy);
      const before = world.leftovers();
      await world.startUnderPolicy();
      const address = addressOf(await world.serve({ settings: RETAIN }));
      const { name } = world.balancerOf();
      await world.deleteService();
      const { orphans, unproven } = await deleteOrphans(world);
      assert.deepEqual([orphans, unproven], [[], []]);

      const heir = await world.serve({ name: 'heir', settings: { 'outrigger.ccm/adopt': name } });
      assert.equal(addressOf(heir), address);
      // The balancer's own tag still names this one.
      assert.notEqual(addressOf(await world.serve()), address);
      await world.deleteService();
      assert.ok(world.cloud.hasPath(address, 80));

      await world.deleteService('heir');
      await eventually(() => assert.deepEqual(world.leftovers(), before));
    });
  }

  it('retains an NLB that has no group with a warning, and lists it as unproven', async () => {
    const world = await createPolicyWorld('aws-documented');
    await world.startUnderPolicy();
    const service = await world.serve({ settings: { type: 'nlb', ...RETAIN } });
    await world.deleteService();
    assert.match(await world.eventsOf(service, 'MissingRight'), /Retained.*cannot be adopted.*DescribeTags/);

    const { orphans, unproven } = await deleteOrphans(world);
    assert.deepEqual([orphans, unproven.map(({ id }) => id)], [[], [addressOf(service)]]);
    assert.deepEqual([world.balancersOf().length, world.targetGroupsOf().length], [1, 1]);

    world.cloud.policy = undefined;
    assert.deepEqual((await deleteOrphans(world)).orphans, [], 'granting a right lost the retention');
  });

  it("keeps an LBU that was retained in a user's group, whose tags could not record that", async () => {
    const world = await createPolicyWorld('osc-1.x');
    const settings = { 'security-groups': world.addGroup({ rules: [tcp(80, '0.0.0.0/0')] }).id };
    await world.startUnderPolicy();
    await world.serve({ settings: { ...settings, ...RETAIN } });
    await world.deleteService();

    await world.refused('InvalidAnnotation', {
      settings: { ...settings, 'connection-idle-timeout': 'soon' },
    });
    await world.deleteService();
    world.cloud.policy = undefined;
    await deleteOrphans(world);
    assert.equal(world.balancersOf().length, 1);
  });

  it('never takes a balancer whose group names another cluster, even if a restored status shows it', async () => {
    const world = await createPolicyWorld('aws-documented');
    const name = 'b'.repeat(32);
    const group = world.addGroup({
      name: `k8s-elb-${name}`,
      tags: { 'kubernetes.io/cluster/blue': 'owned' },
    });
    const foreign = world.cloud.addBalancer({
      name,
      subnetIds: [world.cluster.subnets[0].id],
      groupIds: [group.id],
      listeners: [{ port: 80, instancePort: 30000 }],
    });
    const before = structuredClone(foreign);
    await world.createService();
    await world.kube.patchStatus('services', 'web', {
      loadBalancer: { ingress: [{ hostname: foreign.dnsName }] },
    });

    await world.startUnderPolicy();
    assert.notEqual(addressOf(await world.ready()), foreign.dnsName);
    await world.deleteService();
    assert.deepEqual(world.cloud.state.balancers.get(name), before);
    assert.deepEqual((await deleteOrphans(world)).unproven, []);
  });

  it('builds nothing under a chosen name until it knows whether tags may be read', async () => {
    const world = await createPolicyWorld('aws-documented');
    const repair = world.cloud.faults.fail('DescribeTags', 'ServiceUnavailable');
    await world.startUnderPolicy();
    await world.refused('Provisioning', { settings: { type: 'nlb', name: 'shop' } });
    assert.deepEqual(world.balancersOf(), []);
    repair();
    await world.readySaying(/has the default name/);
  });

  it('lets orphans delete a balancer whose group proves ownership, along with its other resources', async () => {
    const world = await createPolicyWorld('aws-documented');
    const before = world.leftovers();
    await world.start({ config: '[Global]\nNLBSecurityGroupMode = Managed' });
    await Promise.all([world.serve(), world.serve({ name: 'nlb', settings: { type: 'nlb' } })]);
    await world.controller.stop();
    for (const name of ['web', 'nlb']) {
      await world.kube.patch('services', name, { metadata: { finalizers: null } });
      await world.deleteService(name);
    }
    assert.equal((await deleteOrphans(world)).code, 0);
    assert.deepEqual(world.leftovers(), before);
  });

  it('deletes nothing when the right to read tags is withdrawn, and goes on serving', async () => {
    const world = await createPolicyWorld('aws-documented');
    world.cloud.policy = undefined;
    await world.startUnderPolicy();
    const [named] = await Promise.all([
      world.serve({ settings: { type: 'nlb', name: 'shop' } }),
      world.serve({ name: 'kept', settings: RETAIN }),
    ]);
    await world.deleteService('kept');
    world.takeWrites();

    await world.setPolicy(withdrawing(undefined, 'DescribeTags'));
    await eventually(async () => assert.equal((await world.kube.service('web')).status.conditions.length, 2));
    const { orphans, unproven } = await deleteOrphans(world);
    assert.deepEqual([orphans, unproven.map(({ id }) => id)], [[], [world.balancerOf('kept').dnsName]]);
    assert.deepEqual(world.takeWrites(), []);
    assert.equal(addressOf(await world.ready()), addressOf(named));

    await world.kube.patch('services', 'web', { spec: { type: 'ClusterIP' } });
    await eventually(() => assert.deepEqual([world.balancersOf(), world.targetGroupsOf()], [[], []]));
  });

  it('finds an LBU with a chosen name and no group of its own after a lost reply, and never takes another', async () => {
    const world = await createPolicyWorld('osc-0.2');
    const { cloud, cluster } = world;
    const group = world.addGroup({ rules: [tcp(80, '0.0.0.0/0')] });
    const listeners = [{ port: 80, instancePort: 30000 }];
    const foreign = cloud.addBalancer({
      name: 'api',
      subnetIds: [cluster.subnets[0].id],

      listeners,
    });
    const [before, foreignBefore] = [world.leftovers(), structuredClone(foreign)];
    await world.startUnderPolicy();

    await world.refused('NameTaken', {
      name: 'thief',
      settings: { name: 'api', 'security-groups': group.id },
    });
    cloud.faults.loseReply('CreateLoadBalancer', { count: 1 });
    const service = await world.serve({ settings: { name: 'shop', 'security-groups': group.id } });
    assert.ok(cloud.hasPath(addressOf(service), 80));

    await world.controller.advanceClock(20_000);
    await Promise.all(['web', 'thief'].map((key) => world.deleteService(key)));
    assert.deepEqual(world.leftovers(), before);
    assert.deepEqual(foreign, foreignBefore);
  });
});
