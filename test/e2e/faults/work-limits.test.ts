import assert from 'node:assert/strict';
import { eventually, readyConditionOf } from '../../support/rig.ts';
import { createBalancingWorld } from '../balancers/fixture.ts';

describe('the work that a tenant can cause in the cluster and the cloud', () => {
  it('does not grow with edits of annotations that another tool keeps changing', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    await world.start({ args: ['--cloud-resync-period=0'] });
    await world.serve();
    world.takeWrites();
    const edits = 40;
    for (let count = 0; count < edits; count++) await world.annotate({ 'example.com/seen': String(count) });
    await world.annotate({ 'connection-idle-timeout': '90' });
    await eventually(() => world.cloud.writes().length > 0);
    assert.ok(world.cloud.calls.length < edits / 2, `${world.cloud.calls.length} calls`);
  });

  it('is a short condition and a few events for a thousand ports without a node port', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    await world.start();
    const ports = [
      { port: 80, nodePort: 31999 },
      ...Array.from({ length: 1000 }, (_, index) => 2000 + index),
    ];
    const service = await world.serve({ ports, spec: { allocateLoadBalancerNodePorts: false } });
    await world.eventsOf(service, 'EnsuredLoadBalancer');
    const { length } = readyConditionOf(service).message;
    const events = await world.kube.events(service);
    assert.ok(length < 5000 && events.length < 30, `${length} characters, ${events.length} events`);
  });
});
