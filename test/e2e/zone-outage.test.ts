import assert from 'node:assert/strict';
import { eventually, providerIdOf } from '../support/rig.ts';
import { createBalancingWorld } from './balancers/fixture.ts';
import { eventAbout } from './node-fixture.ts';

describe('while a zone of AWS is down', () => {
  it('Nodes elsewhere are initialised, registered and deleted, and those in it are kept', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const { cloud, cluster } = world;
    const healthy = cluster.subnets[0];
    const down = cluster.subnets.find(({ zone }) => zone !== healthy.zone);
    const join = (subnet, options = {}) => {
      const instance = cluster.launch({ subnetId: subnet.id });
      return world.joinNode({ instance, providerID: providerIdOf(instance), ...options });
    };
    const [stranded, ending] = [await join(down), await join(healthy)];
    const args = ['--node-monitor-period=100ms'];
    await world.start({ args });
    await world.serve();
    const registered = ({ instance }) => world.balancerOf().instanceIds.includes(instance.id);
    await eventually(() => registered(stranded) && registered(ending));

    // A process that starts during the outage has read no instance before.
    await world.controller.kill();
    cloud.faults.zoneOutage(down.zone);
    await world.start({ args });
    const unknown = await join(healthy, { providerID: `aws:///${healthy.zone}/i-${'9'.repeat(17)}` });
    const late = await join(down);
    const namedById = cluster.launch({ subnetId: healthy.id });
    const fresh = [await join(healthy), await world.joinNode({ instance: namedById, name: namedById.id })];
    for (const { name } of fresh) await world.initialised(name);
    await eventually(() => fresh.every(registered));
    await eventAbout(world, late, 'SyncFailed', /InternalError/);
    await eventAbout(world, unknown, 'InstanceNotFound');

    ending.instance.state = 'terminated';
    for (const { name } of [stranded, ending]) await world.setNodeReady(name, false);
    await eventAbout(world, ending, 'DeletingNode');
    await eventAbout(world, stranded, 'NodeDeletionHeld', /CloudError/);
    await eventually(() => !registered(ending));
    assert.ok(registered(stranded));
  });
});
