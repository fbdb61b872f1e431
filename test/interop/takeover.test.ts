import assert from 'node:assert/strict';
import { needsPeer, startPeer, untilEnsured, warningsOf } from '../support/peer.ts';
import { eventually } from '../support/rig.ts';
import { assertQuietTakeover, ingressOf, takeOver } from './adoption.ts';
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

/** Shows that whoever runs now is really in charge: a new Node is registered, and deletion is complete. */
async function assertInCharge(world, keys, emptyCloud) {
  world.nodes.push(await world.joinNode({ tainted: false }));
  await eventually(() => assertServed(world, keys));
  await Promise.all(keys.map((key) => world.deleteService(key)));
  await eventually(() => assert.deepEqual(snapshot(world.cloud), emptyCloud));
}

describe('changing places with the Go peer', () => {
  needsPeer();

  it('takes over its balancers with no write beyond our own tags', async () => {
    const world = await createCatalogueWorld();
    const emptyCloud = snapshot(world.cloud);
    const keys = await builtByPeer(world);
    await assertQuietTakeover(world, keys);
    await assertInCharge(world, keys, emptyCloud);
  });

  it('hands back those and the ones that we built, under the same names and addresses', async () => {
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
    await assertInCharge(world, keys, emptyCloud);
  });
});
