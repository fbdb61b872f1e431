import assert from 'node:assert/strict';
import { seedClusterOutsideNet } from '../../../sandbox/cloud/index.ts';
import { LBU_SOURCE_GROUP } from '../../../sandbox/cloud/state.ts';
import { addressOf, eventually } from '../../support/rig.ts';
import { annotated, createBalancingWorld, rulesOf } from './fixture.ts';

const osc = (settings) => annotated(settings, 'osc');

describe('where LBUs go', () => {
  it('is one subregion for each of several, which share a group and come back one by one', async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    const { cloud, cluster } = world;
    const subnets = [...cluster.subnets, cluster.addSubnet({ zone: `${cloud.region}c` })];
    const before = world.inventory();
    await world.startSweeping();

    const service = await world.serve({ settings: osc({ instances: '3' }) });
    const stem = service.metadata.uid.replaceAll('-', '').slice(0, 30);
    const expected = ['a', 'b', 'c'].map((letter, index) => [
      `${stem}-${letter}`,
      subnets[index].id,
      world.groupsOf()[0].id,
    ]);
    const untilServedByAll = () =>
      eventually(async () => {
        const balancers = world.balancersOf().sort((a, b) => a.name.localeCompare(b.name));
        assert.deepEqual(
          balancers.map(({ name, subnetIds, groupIds }) => [name, ...subnetIds, ...groupIds]),
          expected,
        );
        const { ingress } = (await world.kube.service('web')).status.loadBalancer;
        assert.deepEqual(
          ingress,
          balancers.map(({ dnsName }) => ({ hostname: dnsName })),
        );
        assert.ok(ingress.every(({ hostname }) => cloud.hasPath(hostname, 80)));
      });
    await untilServedByAll();
    assert.equal(world.groupsOf()[0].name, `k8s-elb-${stem}-a`);

    cloud.state.balancers.delete(`${stem}-a`);
    await untilServedByAll();
    await world.deleteService();
    assert.deepEqual(world.inventory(), before);
  });

  it('follows the role tags of subnets and of node groups', async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    const { cloud, cluster } = world;
    const tagged = (role) => ({ ...cluster.clusterTags, [`OscK8sRole/${role}`]: '' });
    const front = cluster.addSubnet({ tags: tagged('service') });
    const back = cloud.addSubnet({ vpcId: cluster.vpc.id, tags: tagged('service.internal') });
    const ingressGroup = world.addGroup({ tags: tagged('ingress') });
    for (const { instance } of world.nodes) instance.groupIds.push(ingressGroup.id);
    await world.start();

    const outages = world.watchPath(addressOf(await world.serve()), 80);
    const inner = await world.serve({ name: 'inner', settings: osc({ internal: 'true' }) });
    assert.deepEqual(
      [world.balancerOf().subnetIds, world.balancerOf('inner').subnetIds],
      [[front.id], [back.id]],
    );
    assert.equal((await cloud.fetch(addressOf(inner), 80)).status, 200);
    await assert.rejects(cloud.fetch(addressOf(inner), 80, { sourceIp: '203.0.113.7' }));

    await world.annotate(osc({ 'target-role': 'ingress' }));
    const admitting = (key) => [`all ${world.groupsOf(key)[0].id}`];
    await eventually(() =>
      assert.deepEqual([ingressGroup, cluster.nodeGroup].map(rulesOf), [
        admitting('web'),
        admitting('inner'),
      ]),
    );
    assert.deepEqual(outages, []);
  });

  it("is the public cloud for a cluster outside a Net, where all share the Nodes' one rule", async () => {
    const world = await createBalancingWorld({ dialect: 'osc', seed: seedClusterOutsideNet });
    const { cloud, cluster } = world;
    const before = world.inventory();
    await world.start();

    const [service] = await Promise.all([world.serve(), world.serve({ name: 'other' })]);
    const { zones, subnetIds, groupIds } = world.balancerOf();
    assert.deepEqual([zones, subnetIds, groupIds], [[cluster.controlPlane.zone], [], []]);
    assert.deepEqual(rulesOf(cluster.nodeGroup), [`all ${LBU_SOURCE_GROUP}`]);

    await world.deleteService('other');
    assert.equal((await cloud.fetch(addressOf(service), 80)).status, 200);
    await world.setRanges(['192.0.2.0/24']);
    await world.notReady('SourceRangesNotEnforced');
    await world.deleteService();
    assert.deepEqual(world.inventory(), before);
  });
});
