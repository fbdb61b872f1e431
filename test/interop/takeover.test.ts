import assert from 'node:assert/strict';
import { needsPeer, startPeer, untilEnsured, warningsOf } from '../support/peer.ts';
import { eventually, FAST_SWEEPS } from '../support/rig.ts';
import { applyCatalogue, assertServed, createCatalogueWorld } from './catalogue.ts';
import { OUR_TAG_PREFIX, snapshot } from './snapshot.ts';

// Reads that cost a call for each balancer may be spread over ten sweeps.
const SWEEPS_TO_SEE_EVERYTHING = 12;

async function builtByPeer(world) {
  const keys = await applyCatalogue(world, 'go');
  const peer = await startPeer(world);
  for (const key of keys) await untilEnsured(peer, key);
  // Its event goes out before the status does.
  await eventually(() => assertServed(world, keys));
  await peer.kill();
  return keys;
}

async function takeOver(world, keys) {
  const controller = await world.start({ args: [FAST_SWEEPS] });
  for (const key of keys) await world.ready(key);
  return controller;
}

function onlyAddsOurTags({ action, params }) {
  const keys = Object.entries(params).filter(([name]) => name.endsWith('.Key'));
  return /^(Add|Create)Tags$/.test(action) && keys.every(([, key]) => key.startsWith(OUR_TAG_PREFIX));
}

async function ingressOf(world) {
  const services = await world.kube.list('services');
  return services.map(({ metadata, status }) => [metadata.namespace, metadata.name, status.loadBalancer]);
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
    const [cloudBefore, ingressBefore] = [snapshot(world.cloud), await ingressOf(world)];
    world.cloud.calls.length = 0;

    await takeOver(world, keys);
    await world.sweeps(SWEEPS_TO_SEE_EVERYTHING);

    const otherWrites = world.cloud.writes().filter((call) => !onlyAddsOurTags(call));
    assert.deepEqual(
      otherWrites.map(({ action, params }) => ({ action, params })),
      [],
    );
    assert.deepEqual(snapshot(world.cloud), cloudBefore);
    assert.deepEqual(await ingressOf(world), ingressBefore);
    const warnings = await world.kube.list('events', { fieldSelector: 'type=Warning' });
    assert.deepEqual(
      warnings.map(({ involvedObject, message }) => `${involvedObject.name}: ${message}`),
      [],
    );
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
