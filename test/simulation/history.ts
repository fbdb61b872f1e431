import fc from 'fast-check';
import { histories, NAMES } from './model.ts';
import { Scene } from './scene.ts';
import {
  assertAtRest,
  assertConverges,
  assertLeavesNothing,
  assertTakesOverQuietly,
  takeStock,
} from './verdict.ts';

/** Reads trail by less than the controller allows for. */
const LAG_MS = 5000;
const FAULT_MS = 40_000;
/** A third of the time between sweeps, so that they cannot hide a change which went unnoticed. */
const AT_ONCE_MS = 20_000;

/** Plays random histories, and shrinks the first that breaks a promise. */
export function playHistories(stage, { seed, count, shrinks = true, onPlayed = () => undefined }) {
  const property = fc.asyncProperty(histories, (history) => play(stage, history).then(onPlayed));
  return fc.assert(property, { seed, numRuns: count, endOnFailure: !shrinks, includeErrorInReport: true });
}

export function play(stage, { first, events, endsInTakeover, ...options }) {
  const wishes = [first, ...events.flatMap(({ spec }) => spec ?? [])];
  const managedNlbs = wishes.some(({ userGroup }) => userGroup);
  return Scene.with(stage, { ...options, managedNlbs }, async (scene) => {
    await scene.apply('web', first);
    let isCalm = true;
    for (const event of events) {
      await scene.pass(event.thenMs);
      await takeStock(scene, isCalm && event.thenMs >= AT_ONCE_MS);
      await HAPPENINGS[event.kind](scene, event);
      isCalm &&= takesEffectAtOnce(event);
    }
    await scene.pass(FAULT_MS);
    await takeStock(scene, isCalm);
    if (scene.blindUntil > Date.now()) await scene.pass(scene.blindUntil - Date.now());
    scene.cloud.faults.clear();
    // Whatever was lacking in between, full rights must make everything good.
    if (scene.policy.wasSwitched) scene.cloud.policy = undefined;
    Object.assign(scene.process, { doom: undefined, hangs: 0 });
    for (const name of NAMES) await scene.setPaused(name, false);

    await assertConverges(scene);
    await assertAtRest(scene);
    const isSound = [...scene.wishes.values()].every((versions) => !versions.at(-1)?.invalid);
    if (endsInTakeover && isSound && scene.retainers.size === 0) await assertTakesOverQuietly(scene);
    await assertLeavesNothing(scene);
  });
}

function takesEffectAtOnce({ kind, how }) {
  return ['apply', 'remove', 'join', 'leave'].includes(kind) && how !== 'terminate';
}

// Edits wait in line with the controller's requests, as the API server can refuse one that races with them.
const HAPPENINGS = {
  apply: (scene, { name, spec }) => scene.clock.real(() => scene.apply(name, spec)),
  remove: (scene, { name, how }) => scene.clock.real(() => scene.remove(name, how)),
  pause: (scene, { name }) => scene.clock.real(() => scene.setPaused(name, !scene.isPaused(name))),
  switchPolicy: ({ policy }) => policy.switch(),
  join: (scene, event) => scene.join(event),
  leave: (scene, { how }) => scene.leave(how),
  tamper: (scene, { name, what }) =>
    scene
      .balancersOf(name)
      .slice(0, 1)
      .forEach((balancer) => TAMPERING[what](scene, balancer, name)),
  fault: (scene, { what, count }) => FAULTS[what](scene, count),
  async crash(scene, { afterWrites, when }) {
    if (scene.process.doom) await scene.restart();
    scene.process.doom = { index: scene.process.writes.length + afterWrites, when };
  },
};

/** What somebody does at the console. */
const TAMPERING = {
  listener: (_, balancer) => balancer.listeners.pop(),
  rule({ cluster, referee }) {
    const seeded = referee.original.at(-1).get(cluster.nodeGroup.id).rules.length;
    cluster.nodeGroup.rules.splice(seeded, 1);
  },
  backend: (scene, balancer, name) =>
    (balancer.instanceIds ?? scene.ownedBy(name, 'targetGroups')[0]?.targets)?.pop(),
  balancer: ({ cloud: { state } }, { name }) =>
    state.balancers.delete(name) || state.networkBalancers.delete(name),
  opening(scene, _, name) {
    scene.opened.add(name);
    scene.ownedBy(name, 'groups')[0]?.rules.push({ protocol: '-1', source: '0.0.0.0/0' });
  },
};

const FAULTS = {
  throttle: ({ cloud }, count) => cloud.faults.throttle('*', { count }),
  error: ({ cloud }, count) => cloud.faults.fail('*', 'InternalError', { count }),
  lostReply: ({ cloud }, count) => cloud.faults.loseReply(({ write }) => write, { count }),
  hang: ({ process }, count) => (process.hangs = count),
  page({ cloud }, count) {
    const { pageSize } = cloud.quotas;
    cloud.quotas.pageSize = 2;
    cloud.faults.failSecondPage('*', 'InternalError', { count: 3 * count });
    if (pageSize > 2) setTimeout(() => (cloud.quotas.pageSize = pageSize), FAULT_MS);
  },
  lag({ cloud }) {
    cloud.lag.ms = LAG_MS;
    setTimeout(() => (cloud.lag.ms = 0), FAULT_MS);
  },
  /** Reads leave out every instance, as with a policy that is too narrow. */
  blind(scene, count) {
    scene.blindUntil = Date.now() + count * 60_000;
    for (const { instance } of scene.machines) scene.cloud.lag.hide(instance.id, count * 60_000);
  },
};
