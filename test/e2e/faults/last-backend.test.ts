import assert from 'node:assert/strict';
import { addressOf, eventually } from '../../support/rig.ts';
import { createBalancingWorld } from '../balancers/fixture.ts';

const WAITING = 'WaitingForHealthyBackend';
const NEVER_MS = 3_600_000;

/** A Service whose one backend is the Node of the pool `old`. */
async function serveOldPool(dialect, settings) {
  const world = await createBalancingWorld({ dialect });
  for (const [index, pool] of ['old', 'new'].entries())
    await world.kube.patch('nodes', world.nodes[index].name, { metadata: { labels: { pool } } });
  // The old pool's group must stay open for as long as its Node stays in.
  world.nodes[1].instance.groupIds = [world.addGroup({ tags: { ...world.cluster.clusterTags } }).id];
  await world.startSweeping();
  const service = await world.serve({ settings: { ...settings, 'target-node-labels': 'pool=old' } });
  const [oldId, newId] = world.nodes.map(({ instance }) => instance.id);
  const backendIds = () =>
    world.balancerOf().instanceIds ??
    world.targetGroupsOf().flatMap(({ targets }) => targets.map(({ id }) => id));
  return Object.assign(world, {
    service,
    oldId,
    newId,
    outages: world.watchPath(addressOf(service), 80),
    untilBackends: (...ids) => eventually(() => assert.deepEqual(backendIds().toSorted(), ids.toSorted())),
    moveToNewPool: () => world.annotate({ 'target-node-labels': 'pool=new' }),
  });
}

describe('the last backend that serves', () => {
  for (const [kind, dialect, settings] of [
    ['a classic balancer', 'aws', {}],
    ['an NLB', 'aws', { type: 'nlb' }],
    ['an LBU', 'osc', {}],
  ])
    it(`stays in ${kind} until its successor is registered and healthy`, async () => {
      const world = await serveOldPool(dialect, settings);
      const { cloud, oldId, newId } = world;
      const accept = cloud.faults.fail(/^Register/, dialect === 'osc' ? '4047' : 'ValidationError');
      await world.moveToNewPool();
      await world.eventsOf(world.service, WAITING);
      await world.untilBackends(oldId);

      cloud.behaviour.backendWarmupMs = NEVER_MS;
      accept();
      await world.untilBackends(oldId, newId);
      await world.sweeps();
      await world.untilBackends(oldId, newId);

      cloud.behaviour.backendWarmupMs = 0;
      await world.untilBackends(newId);
      assert.deepEqual(world.outages, []);
    });

  for (const settings of [{}, { type: 'nlb' }])
    it(`stays while it is reported unhealthy, until its successor is probed: ${JSON.stringify(settings)}`, async () => {
      const world = await serveOldPool('aws', settings);
      const { cloud, nodes, oldId, newId } = world;
      for (const { instance } of nodes) instance.failsProbes = true;
      cloud.behaviour.backendWarmupMs = NEVER_MS;
      await world.moveToNewPool();
      await world.untilBackends(oldId, newId);
      await world.sweeps();
      await world.untilBackends(oldId, newId);

      cloud.behaviour.backendWarmupMs = 0;
      await world.untilBackends(newId);
    });

  it('stays behind its listener until a new target group is healthy', async () => {
    const world = await serveOldPool('aws', { type: 'nlb', 'ssl-ports': '80' });
    const { cloud } = world;
    const [serving] = world.targetGroupsOf();
    const { arn } = serving;
    const listeners = () =>
      world.balancerOf().listeners.map(({ port, targetGroupArn }) => [port, targetGroupArn === arn]);
    cloud.behaviour.backendWarmupMs = NEVER_MS;
    await world.annotate({
      'ssl-cert': [1, 2].map(() => cloud.addCertificate().id).join(),
      'backend-protocol': 'ssl',
    });
    await world.eventsOf(world.service, WAITING);
    assert.deepEqual(listeners(), [
      [80, true],
      [65535, false],
    ]);
    await world.annotate({ 'target-node-labels': null });
    await eventually(() => assert.equal(serving.targets.length, 2));
    await world.ready();

    cloud.behaviour.backendWarmupMs = 0;
    await eventually(() =>
      assert.deepEqual([listeners(), world.targetGroupsOf().length], [[[80, false]], 1]),
    );
    assert.deepEqual(world.outages, []);
  });

  for (const [when, end] of Object.entries({
    'after ten minutes': ({ controller }) => controller.advanceClock(600_000),
    'once its Node is deleted': ({ kube, nodes }) => kube.delete('nodes', nodes[0].name),
    'once its instance is terminated': ({ cloud, oldId }) => cloud.setInstanceState(oldId, 'terminated'),
  }))
    it(`goes without a healthy successor ${when}`, async () => {
      const world = await serveOldPool('aws', { type: 'nlb' });
      world.cloud.behaviour.backendWarmupMs = NEVER_MS;
      await world.moveToNewPool();
      await world.eventsOf(world.service, WAITING);
      await end(world);
      await world.untilBackends(world.newId);
    });

  it('stays while the read of health fails, and the Service is told why', async () => {
    const world = await serveOldPool('aws', {});
    world.cloud.faults.fail('DescribeInstanceHealth', 'ValidationError');
    await world.moveToNewPool();
    assert.match(await world.notReady('CloudRefused'), /DescribeInstanceHealth/);
    await world.untilBackends(world.oldId, world.newId);
  });

  it('goes once its successor is registered, where health cannot be read', async () => {
    const world = await serveOldPool('aws', {});
    world.cloud.faults.deny('elasticloadbalancing:DescribeInstanceHealth');
    world.cloud.behaviour.backendWarmupMs = NEVER_MS;
    await world.moveToNewPool();
    await world.untilBackends(world.newId);
  });
});

describe('the zone of the last backend that serves', () => {
  /** A Service in the first Node's zone. The second Node is in another. */
  async function serveOneZone(settings) {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const [from, to] = world.nodes.map(({ instance }) =>
      world.cluster.subnets.find(({ zone }) => zone === instance.zone),
    );
    for (const { name, instance } of world.nodes)
      await world.kube.patch('nodes', name, { metadata: { labels: { zone: instance.zone } } });
    const inZoneOf = ({ id, zone }) => ({ subnets: id, 'target-node-labels': `zone=${zone}` });
    await world.startSweeping();
    const service = await world.serve({ settings: { ...settings, ...inZoneOf(from) } });
    const subnetIds = () => {
      const balancer = world.balancerOf();
      return balancer.mappings?.map(({ subnetId }) => subnetId) ?? balancer.subnetIds;
    };
    const untilIn = (...subnets) =>
      eventually(() => assert.deepEqual(subnetIds().toSorted(), subnets.map(({ id }) => id).toSorted()));
    return {
      world,
      service,
      from,
      to,
      untilIn,
      move: (more = {}) => world.annotate({ ...inZoneOf(to), ...more }),
    };
  }

  for (const [kind, settings] of [
    ['a classic balancer', {}],
    ['an NLB', { type: 'nlb' }],
  ])
    it(`stays in ${kind} until a backend in the new zone is healthy`, async () => {
      const { world, service, from, to, untilIn, move } = await serveOneZone(settings);
      const outages = world.watchPath(addressOf(service), 80);
      world.cloud.behaviour.backendWarmupMs = NEVER_MS;
      await move();
      await untilIn(from, to);
      await world.eventsOf(service, WAITING);
      await world.sweeps();
      await untilIn(from, to);

      world.cloud.behaviour.backendWarmupMs = 0;
      await untilIn(to);
      assert.deepEqual(outages, []);
    });

  it('holds back IPv6, which its subnet lacks', async () => {
    const { world, service, to, untilIn, move } = await serveOneZone({ type: 'nlb' });
    to.ipv6Cidr = '2001:db8:1::/64';
    world.cloud.behaviour.backendWarmupMs = NEVER_MS;
    await move({ 'ip-address-type': 'dualstack' });
    await world.eventsOf(service, WAITING);
    assert.ok(!world.takeWrites().includes('SetIpAddressType'));

    world.cloud.behaviour.backendWarmupMs = 0;
    await untilIn(to);
    await eventually(() => assert.equal(world.balancerOf().ipAddressType, 'dualstack'));
  });

  it('goes without a healthy successor after ten minutes', async () => {
    const { world, service, to, untilIn, move } = await serveOneZone({});
    world.cloud.behaviour.backendWarmupMs = NEVER_MS;
    await move();
    await world.eventsOf(service, WAITING);
    await world.controller.advanceClock(600_000);
    await untilIn(to);
  });

  it('serves while the new subnet is refused, even if health cannot be read, but not on a deleted Node', async () => {
    const { world, service, move } = await serveOneZone({});
    const [old, successor] = world.nodes;
    const outages = world.watchPath(addressOf(service), 80);
    world.cloud.faults.deny('elasticloadbalancing:DescribeInstanceHealth');
    world.cloud.faults.fail('AttachLoadBalancerToSubnets', 'InvalidSubnet');
    await move();
    await eventually(() => assert.equal(world.balancerOf().instanceIds.length, 2));
    await world.sweeps(2);
    assert.deepEqual(outages, []);

    await world.kube.delete('nodes', old.name);
    await eventually(() => assert.deepEqual(world.balancerOf().instanceIds, [successor.instance.id]));
  });
});
