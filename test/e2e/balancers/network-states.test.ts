import assert from 'node:assert/strict';
import { addressOf, eventually, readyConditionOf } from '../../support/rig.ts';
import { annotated, createBalancingWorld } from './fixture.ts';

const NLB = { type: 'nlb' };

describe('a network load balancer, as AWS answers for it', () => {
  it('is published while it provisions, polled by one listing, and Ready only while active', async () => {
    const world = await createBalancingWorld({
      dialect: 'aws',
      cloud: { behaviour: { provisioningMs: 600_000 } },
    });
    const { cloud, kube } = world;
    const names = ['web', 'second', 'third'];
    const reasonIs = (reason, name = 'web') =>
      eventually(async () => {
        const service = await kube.get('services', name);
        assert.equal(readyConditionOf(service)?.reason, reason);
        assert.ok(addressOf(service));
      });
    await world.start();
    for (const name of names) await world.createService({ name, annotations: annotated(NLB) });
    for (const name of names) await reasonIs('Provisioning', name);

    const before = cloud.calls.length;
    const polls = () => cloud.calls.slice(before).map(({ action }) => action);
    await eventually(() => polls().length >= 3);
    assert.deepEqual(new Set(polls()), new Set(['DescribeLoadBalancers']));
    cloud.behaviour.provisioningMs = 0;
    for (const name of names) await reasonIs('Ready', name);
    assert.deepEqual(
      (await kube.list('events')).filter(
        ({ type, involvedObject }) => type === 'Warning' && involvedObject.kind === 'Service',
      ),
      [],
    );

    world.balancerOf().impairment = 'No room to scale';
    await world.annotate({ 'healthcheck-interval': '10' });
    await reasonIs('BalancerImpaired');
  });

  it('follows edits to its probe', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const { cloud, kube } = world;
    await world.start();
    const address = addressOf(await world.serve({ settings: NLB }));
    const [group] = world.targetGroupsOf();

    await kube.patch('services', 'web', { spec: { externalTrafficPolicy: 'Local' } });
    await eventually(() => group.healthCheck.protocol === 'HTTP' && cloud.hasPath(address, 80));
  });
});
