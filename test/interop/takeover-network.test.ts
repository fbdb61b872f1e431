import assert from 'node:assert/strict';
import { annotated } from '../e2e/balancers/fixture.ts';
import { needsPeer, startPeer, untilEnsured, warningsOf } from '../support/peer.ts';
import { addressOf, eventually } from '../support/rig.ts';
import { assertTakeoverChangesNothing, ingressOf } from './adoption.ts';
import { createCatalogueWorld } from './catalogue.ts';
import { applyNetworkCatalogue, assertNetworkServed } from './catalogue-network.ts';
import { snapshot } from './snapshot.ts';

/** This release of the peer adds rules for its probes even where everyone is let in. Later ones do not. */
function withoutProbeRules({ groups, ...rest }) {
  const kept = (rules) => new Set(rules.filter(({ description }) => !description?.includes('/nlb/health=')));
  return { ...rest, groups: Object.values(groups).map((group) => ({ ...group, rules: kept(group.rules) })) };
}

describe('takeover from and rollback to the Go peer, with network balancers', () => {
  needsPeer();

  it('takes them over with no write beyond our own tags, and hands them back with ours', async () => {
    const world = await createCatalogueWorld();
    const emptyCloud = snapshot(world.cloud);
    const theirs = await applyNetworkCatalogue(world, 'go');
    const builder = await startPeer(world);
    for (const key of theirs) await untilEnsured(builder, key);
    await eventually(() => assertNetworkServed(world, theirs));
    await builder.kill();

    await assertTakeoverChangesNothing(world, theirs, [
      /^internal: An internal NLB that preserves client IPs/,
    ]);
    const keys = [...theirs, ...(await applyNetworkCatalogue(world, 'ours'))];
    world.nodes.push(await world.joinNode({ tainted: false }));
    for (const key of keys) await world.ready(key);
    await eventually(() => assertNetworkServed(world, keys));
    await world.controller.stop();
    const [cloudBefore, ingressBefore] = [snapshot(world.cloud), await ingressOf(world)];
    world.cloud.calls.length = 0;

    const peer = await startPeer(world);
    for (const key of keys) await untilEnsured(peer, key);
    assert.deepEqual(withoutProbeRules(snapshot(world.cloud)), withoutProbeRules(cloudBefore));
    assert.deepEqual(await ingressOf(world), ingressBefore);
    assert.deepEqual(warningsOf(peer), []);
    assert.ok(!world.cloud.writes().some(({ action }) => /^(Revoke|Delete|Deregister)/.test(action)));

    await Promise.all(keys.map((key) => world.deleteService(key)));
    assert.deepEqual(snapshot(world.cloud), emptyCloud);
  });

  it('keeps the probe of a UDP port, which cannot pass, until the Service names another', async () => {
    const world = await createCatalogueWorld();
    const annotations = annotated({ type: 'nlb', 'backend-protocol': 'udp' });
    await world.createService({ ports: [{ port: 53, protocol: 'UDP' }], annotations });
    const peer = await startPeer(world);
    await untilEnsured(peer, 'default/web');
    await peer.kill();

    await assertTakeoverChangesNothing(
      world,
      ['web'],
      [/backend-protocol is "udp"/, /No probe of UDP port 53/],
    );
    const address = addressOf(await world.ready());
    assert.match(world.cloud.obstacle(address, 53, undefined, 'udp'), /serves only UDP/);
    await world.kube.patch('services', 'web', {
      metadata: { annotations: annotated({ 'healthcheck-port': '10256' }) },
    });
    await eventually(() => world.cloud.hasPath(address, 53, undefined, 'udp'));
  });

  it('does not apply an annotation that the peer ignored, until its value changes', async () => {
    const world = await createCatalogueWorld();
    const emptyCloud = snapshot(world.cloud);
    const annotate = (settings) =>
      world.kube.patch('services', 'web', { metadata: { annotations: annotated(settings) } });
    await world.createService({ annotations: annotated({ type: 'nlb', 'proxy-protocol': '*' }) });
    const builder = await startPeer(world);
    const address = await eventually(async () => addressOf(await world.kube.service('web')));
    await builder.kill();

    await assertTakeoverChangesNothing(
      world,
      ['web'],
      [/^web: aws-load-balancer-proxy-protocol was not in effect/],
    );
    assert.equal((await world.cloud.fetch(address, 80)).proxyHeader, undefined);

    await annotate({ 'proxy-protocol': null });
    await world.sweeps();
    await annotate({ 'proxy-protocol': '*' });
    await eventually(async () => assert.ok((await world.cloud.fetch(address, 80)).proxyHeader));

    await world.deleteService();
    assert.deepEqual(snapshot(world.cloud), emptyCloud);
  });
});
