import assert from 'node:assert/strict';
import { addressOf, eachCloud, eventually } from '../../support/rig.ts';
import { createBalancingWorld, rulesOf, tcp } from './fixture.ts';

/** By Service: what someone does at the console, and what the event must name. */
const DAMAGE = {
  listener: [({ balancer }) => balancer.listeners.pop(), /listener TCP 443/],
  backend: [({ balancer }) => balancer.instanceIds.pop(), /backend i-/],
  probe: [({ balancer }) => (balancer.healthCheck.interval = 55), /health check/],
  tag: [({ balancer }) => (balancer.tags.team = 'other'), /team=shop/],
  'lost-rule': [({ group }) => group.rules.shift(), /add rule tcp/],
  'added-rule': [({ group }) => group.rules.push(tcp(22, '0.0.0.0/0')), /remove rule tcp 22/],
  'node-rule': [
    ({ nodeGroup, group }) => (nodeGroup.rules = nodeGroup.rules.filter(({ source }) => source !== group.id)),
    /all traffic from sg-/,
  ],
};

function shapeOf({ balancer, group, nodeGroup }) {
  const rules = [rulesOf(group), rulesOf(nodeGroup)];
  return structuredClone({ ...balancer, instanceIds: balancer.instanceIds.toSorted(), rules });
}

describe('drift in the cloud', () => {
  eachCloud((dialect) => {
    it('is repaired, with an event that names what was put back', async () => {
      const world = await createBalancingWorld({ dialect });
      const { cloud, cluster } = world;
      const settings = { 'additional-resource-tags': 'team=shop' };
      await world.startSweeping();
      const services = await Promise.all(
        Object.keys(DAMAGE).map((name) => world.serve({ name, ports: [80, 443], settings })),
      );
      const partsOf = ({ metadata: { name } }) => ({
        balancer: world.balancerOf(name),
        group: world.groupsOf(name)[0],
        nodeGroup: cluster.nodeGroup,
      });
      const intact = services.map(partsOf).map(shapeOf);

      for (const service of services) DAMAGE[service.metadata.name][0](partsOf(service));
      await eventually(() => assert.deepEqual(services.map(partsOf).map(shapeOf), intact));
      for (const service of services) {
        assert.match(await world.eventsOf(service, 'DriftRepaired'), DAMAGE[service.metadata.name][1]);
      }

      const { name, dnsName } = world.balancerOf('listener');
      cloud.state.balancers.delete(name);
      await eventually(async () => {
        const address = addressOf(await world.kube.service('listener'));
        assert.ok(address !== dnsName && cloud.hasPath(address, 443));
      });
    });
  });

  it('is repaired in attributes too, which are read once in ten sweeps', async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    await world.start({ args: ['--cloud-resync-period=50ms'] });
    const service = await world.serve();

    world.balancerOf().attributes.idleTimeout = 5;
    assert.match(await world.eventsOf(service, 'DriftRepaired'), /idleTimeout/);
    assert.equal(world.balancerOf().attributes.idleTimeout, 60);
  });

  it('gives a balancer the subnet of a new zone, having named the Nodes that it could not reach', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const { cloud, cluster } = world;
    const zone = `${cloud.region}c`;
    const hidden = cloud.addSubnet({ vpcId: cluster.vpc.id, zone });
    await world.startSweeping();
    const service = await world.serve();

    const { name } = await world.joinNode({ tainted: false, instance: { subnetId: hidden.id } });
    assert.match(await world.eventsOf(service, 'NodesUnreachable'), RegExp(name));

    const { id } = cluster.addSubnet({ zone });
    await eventually(() =>
      assert.deepEqual(world.balancerOf().subnetIds, [...cluster.subnets.map((each) => each.id), id]),
    );
  });
});
