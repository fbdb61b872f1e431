import assert from 'node:assert/strict';
import { PUBLISHED_POLICIES, publishedPolicy } from '../../sandbox/cloud/index.ts';
import { needsPeer, startPeer, untilEnsured, warningsOf } from '../support/peer.ts';
import { eventually } from '../support/rig.ts';
import { assertTakeoverChangesNothing, ingressOf, takeOver } from './adoption.ts';
import { applyNetworkCatalogue, assertNetworkServed } from './catalogue-network.ts';
import { applyCatalogue, assertServed, createCatalogueWorld } from './catalogue.ts';
import { snapshot } from './snapshot.ts';

async function builtByPeer(world) {
  const keys = await applyCatalogue(world, 'go');
  const peer = await startPeer(world);
  for (const key of keys) await untilEnsured(peer, key);
  // Its event goes out before the status does.
  await eventually(() => assertServed(world, keys));
  await peer.kill();
  return keys;
}

/**
 * Checks that the running controller manages the Services: a new Node is registered, and deletion is
 * complete.
 */
async function assertManagesServices(world, keys, emptyCloud) {
  world.nodes.push(await world.joinNode({ tainted: false }));
  await eventually(() => assertServed(world, keys));
  await Promise.all(keys.map((key) => world.deleteService(key)));
  await eventually(() => assert.deepEqual(snapshot(world.cloud), emptyCloud));
}

describe('takeover from and rollback to the Go peer', () => {
  needsPeer();

  it('takes over its balancers with no write beyond our own tags', async () => {
    const world = await createCatalogueWorld();
    const emptyCloud = snapshot(world.cloud);
    const keys = await builtByPeer(world);
    await assertTakeoverChangesNothing(world, keys);
    await assertManagesServices(world, keys, emptyCloud);
  });

  for (const policy of PUBLISHED_POLICIES.aws) {
    it(`takes over its classic and network balancers under ${policy}`, async () => {
      const world = await createCatalogueWorld({ kops: policy === 'aws-kops' });
      const emptyCloud = snapshot(world.cloud);
      const [classic, network] = [
        await applyCatalogue(world, 'go'),
        await applyNetworkCatalogue(world, 'go-nlb'),
      ];
      const peer = await startPeer(world);
      for (const key of [...classic, ...network]) await untilEnsured(peer, key);
      await eventually(() =>
        Promise.all([assertServed(world, classic), assertNetworkServed(world, network)]),
      );
      await peer.kill();

      world.cloud.policy = publishedPolicy(policy);
      await assertTakeoverChangesNothing(
        world,
        [...classic, ...network],
        [/^internal: An internal NLB that preserves client IPs/],
      );
      world.nodes.push(await world.joinNode({ tainted: false }));
      await eventually(() => assertNetworkServed(world, network));
      await Promise.all(network.map((key) => world.deleteService(key)));
      await assertManagesServices(world, classic, emptyCloud);
    });
  }

  it('lets the peer take back its balancers and ours, under the same names and addresses', async () => {
    const world = await createCatalogueWorld();
    const emptyCloud = snapshot(world.cloud);
    const keys = [...(await builtByPeer(world)), ...(await applyCatalogue(world, 'ours'))];
    const controller = await takeOver(world, keys);
    await assertServed(world, keys);
    await controller.stop();
    const [cloudBefore, ingressBefore] = [snapshot(world.cloud), await ingressOf(world)];

    const peer = await startPeer(world);
    for (const key of keys) await untilEnsured(peer, key);

    assert.deepEqual(snapshot(world.cloud), cloudBefore);
    assert.deepEqual(await ingressOf(world), ingressBefore);
    assert.deepEqual(warningsOf(peer), []);
    await assertManagesServices(world, keys, emptyCloud);
  });
});
