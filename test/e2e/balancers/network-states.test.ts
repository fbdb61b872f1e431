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

  it('follows edits to its probe, attributes and certificates, and keeps what was set by hand', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const { cloud, kube } = world;
    const [first, second, third, byHand] = [1, 2, 3, 4].map(() => cloud.addCertificate().id);
    const ENDS = 'deregistration_delay.connection_termination.enabled';
    const ZONES = 'load_balancing.cross_zone.enabled';
    await world.start({ args: ['--allowed-probe-ports=10250'] });
    const settings = { ...NLB, 'ssl-cert': `${first}, ${second}`, 'target-group-attributes': `${ENDS}=true` };
    const address = addressOf(await world.serve({ settings }));
    const [group] = world.targetGroupsOf();
    const listener = () => world.balancerOf().listeners[0];
    const state = () => [listener().certificateId, listener().listedCertificateIds, group.attributes[ENDS]];
    assert.deepEqual(state(), [first, [second], 'true']);

    listener().listedCertificateIds.push(byHand);
    group.attributes[ZONES] = 'true';
    await world.annotate({ 'ssl-cert': `${third},${first}` });
    await eventually(() => assert.deepEqual(state(), [third, [byHand, first], 'true']));
    await world.annotate({ 'ssl-cert': third, 'target-group-attributes': null });
    await eventually(() => assert.deepEqual(state(), [third, [byHand], 'false']));

    await kube.patch('services', 'web', { spec: { externalTrafficPolicy: 'Local' } });
    await eventually(() => group.healthCheck.protocol === 'HTTP' && cloud.hasPath(address, 80));
    assert.deepEqual([listener().listedCertificateIds, group.attributes[ZONES]], [[byHand], 'true']);

    const opens = (port) => world.cluster.nodeGroup.rules.some(({ fromPort }) => fromPort === port);
    await world.annotate({ 'healthcheck-port': '22' });
    await world.notReady('ProbePortClosed');
    assert.ok(!opens(22));
    await world.annotate({ 'healthcheck-port': '10250' });
    await eventually(() => opens(10250));

    cloud.policy = {
      Statement: [
        { Effect: 'Allow', Action: '*', Resource: '*' },
        { Effect: 'Deny', Action: '*:*ListenerCertificates', Resource: '*' },
      ],
    };
    const denied = await world.serve({ name: 'denied', settings });
    assert.match(readyConditionOf(denied).message, /certificates after the first.*ListenerCertificates/);
    assert.equal(world.balancerOf('denied').listeners[0].certificateId, first);
  });
});
