import assert from 'node:assert/strict';
import { addressOf, eventually } from '../../support/rig.ts';
import { annotated } from './fixture.ts';
import { createPolicyWorld } from './policy-fixture.ts';

const userTagsOf = ({ tags }) =>
  ['a', 'b'].flatMap((key) => (key in tags ? `${key}=${tags[key]}` : [])).join();

describe('a Service that asks for a capability which is off', () => {
  it('is served on AWS without it, reports the missing permission, and gets it once that is granted', async () => {
    const world = await createPolicyWorld('aws-documented');
    const { cloud, cluster } = world;
    const [first, second] = [cloud.addCertificate(), cloud.addCertificate()];
    await world.startUnderPolicy();
    await Promise.all([
      world.serve({ settings: { 'additional-resource-tags': 'a=1,b=2' } }),
      world.serve({ name: 'tls', ports: [443], settings: { 'ssl-cert': first.id } }),
      world.serve({ name: 'named', settings: { name: 'shop' } }),
      world.serve({
        name: 'nlb',
        settings: { type: 'nlb', 'proxy-protocol': '*', subnets: cluster.subnets[0].id },
      }),
    ]);
    await world.readySaying(/default name.*DescribeTags/, 'named');
    await world.readySaying(/PROXY protocol.*ModifyTargetGroupAttributes/, 'nlb');
    const { name } = world.balancerOf('named');
    assert.match(name, /^a[\da-f]{31}$/);

    await world.annotate({ 'additional-resource-tags': 'a=3' });
    await world.annotate({ 'ssl-cert': second.id }, 'tls');
    await world.annotate({ subnets: cluster.subnets.map(({ id }) => id).join() }, 'nlb');
    await world.readySaying(/no longer asks for stay.*RemoveTags/);
    await world.readySaying(/keeps its subnets.*SetSubnets/, 'nlb');
    await eventually(() => {
      assert.equal(userTagsOf(world.balancerOf()), 'a=3,b=2');
      assert.deepEqual(
        world.balancerOf('tls').listeners.map(({ certificateId }) => certificateId),
        [second.id],
      );
    });
    await world.sweeps();
    await world.assertAtRest();

    await world.setPolicy(undefined);
    for (const key of ['web', 'nlb']) await world.readySaying(/^The load balancer is ready\.$/, key);
    assert.deepEqual([world.balancerOf(), ...world.groupsOf()].map(userTagsOf), ['a=3', 'a=3']);
    assert.ok((await cloud.fetch(world.balancerOf('nlb').dnsName, 80)).proxyHeader);
    assert.equal(world.balancerOf('nlb').mappings.length, 2);
    await world.readySaying(/default name/, 'named');
    assert.equal(world.balancerOf('named').name, name);
  });

  it('gets no other address than the chosen one under the 0.2 policy', async () => {
    const world = await createPolicyWorld('osc-0.2');
    const { address } = world.cloud.addPublicIp();
    await world.startUnderPolicy();
    assert.match(await world.refused('MissingRight', { spec: { loadBalancerIP: address } }), /ReadPublicIps/);
    assert.deepEqual(world.takeWrites(), []);

    await world.controller.advanceClock(61_000);
    const service = await world.serve({ name: 'by-ip', settings: { 'ingress-address': 'ip' } });
    await world.readySaying(/IP cannot be read.*ReadLoadBalancers/, 'by-ip');
    assert.equal(addressOf(service), world.balancerOf('by-ip').dnsName);

    await world.setPolicy(undefined);
    await world.ready();
    assert.equal(world.balancerOf().publicIp, address);
  });

  it("keeps an LBU's tags under the 1.x policy, and goes by role tags without route tables", async () => {
    const world = await createPolicyWorld('osc-1.x-early');
    await world.startUnderPolicy();
    await world.serve({ settings: { 'additional-resource-tags': 'a=1' } });
    await world.controller.advanceClock(61_000);
    await world.annotate({ 'additional-resource-tags': 'a=2' });
    await world.readySaying(/tags a cannot be set.*CreateLoadBalancerTags/);
    assert.deepEqual([world.balancerOf(), ...world.groupsOf()].map(userTagsOf), ['a=1', 'a=2']);

    for (const subnet of world.cluster.subnets) subnet.tags['OscK8sRole/service.internal'] = '';
    const message = await world.refused('NoSuitableSubnet', { name: 'other' });
    assert.match(message, /has no public role tag.*ReadRouteTables/);
  });

  it("fails alone when kOps's conditions deny a write to its group", async () => {
    const world = await createPolicyWorld('aws-kops');
    const instance = { groupIds: [world.addGroup().id] };
    await world.joinNode({ tainted: false, labels: { pool: 'odd' }, instance });
    for (const { name } of world.nodes)
      await world.kube.patch('nodes', name, { metadata: { labels: { pool: 'usual' } } });
    await world.startUnderPolicy();
    await world.createService({ name: 'odd', annotations: annotated({ 'target-node-labels': 'pool=odd' }) });
    await world.notReady('AccessDenied', 'odd');
    const service = await world.serve({ settings: { 'target-node-labels': 'pool=usual' } });
    assert.ok(world.cloud.hasPath(addressOf(service), 80));
  });
});

describe('a balancer that Outscale is still changing or deleting', () => {
  it('is waited for with no Warning', async () => {
    const world = await createPolicyWorld('osc-1.x', { cloud: { behaviour: { balancerReleaseMs: 1500 } } });
    const { cloud } = world;
    const rules = [{ protocol: 'tcp', fromPort: 80, toPort: 80, source: '0.0.0.0/0' }];
    const settings = { name: 'shop', 'security-groups': world.addGroup({ rules }).id };
    await world.startUnderPolicy();
    cloud.faults.fail('UpdateLoadBalancer', '6031', { status: 409, count: 1 });
    await world.serve({ settings });
    assert.equal(world.balancerOf().healthCheck.interval, 10);

    const first = world.balancerOf();
    await world.deleteService();
    await world.serve({ settings });
    assert.notEqual(world.balancerOf(), first);
    assert.deepEqual(await world.warnings(), []);
  });
});
