import assert from 'node:assert/strict';
import { FAST_SWEEPS, type World } from '../support/rig.ts';
import { isOurTag, snapshot } from './snapshot.ts';

// Reads that cost a call for each balancer may be spread over ten sweeps.
const SWEEPS_TO_SEE_EVERYTHING = 12;

export async function takeOver(world: World, keys: string[]) {
  const controller = await world.start({ args: [FAST_SWEEPS] });
  for (const key of keys) await world.ready(key);
  return controller;
}

/** Starts our controller on a predecessor's Services, which must cost no write but our tags, and no other warning. */
export async function assertTakeoverChangesNothing(world: World, keys: string[], expected: RegExp[] = []) {
  const [cloudBefore, ingressBefore] = [snapshot(world.cloud), await ingressOf(world)];
  world.cloud.calls.length = 0;
  // The predecessor may have left warnings of its own.
  const earlier = new Set((await world.kube.list('events')).map(({ metadata }) => metadata.uid));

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
  const texts = warnings
    .filter(({ metadata }) => !earlier.has(metadata.uid))
    .map(({ involvedObject, message }) => `${involvedObject.name}: ${message}`);
  assert.deepEqual(
    new Set(texts.map((text) => expected.find((each) => each.test(text)) ?? text)),
    new Set(expected),
  );
}

export async function ingressOf(world: World) {
  const services = await world.kube.list('services');
  return services.map(({ metadata, status }) => [metadata.namespace, metadata.name, status.loadBalancer]);
}

function onlyAddsOurTags({ action, params }) {
  const keys = Object.entries(params).filter(([name]) => name.endsWith('.Key'));
  return /^(Add|Create|CreateLoadBalancer)Tags$/.test(action) && keys.every(([, key]) => isOurTag(key));
}
