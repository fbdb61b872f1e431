import assert from 'node:assert/strict';
import fc from 'fast-check';
import {
  assertConverges,
  assertLeavesNothing,
  assertRangesLand,
  assertStopsWriting,
  assertTakeoverChangesNothing,
  checkProgress,
} from './convergence.ts';
import { histories, NAMES } from './model.ts';
import { Simulation } from './simulation.ts';

/** The read lag, which is shorter than the lag that the controller allows for. */
const LAG_MS = 5000;
const FAULT_MS = 40_000;
/** How old a stale read can be. */
const STALE_MS = 12_000;
const TOOL_MS = 600_000;
/** A right that was denied is tried again within this time, and using it may take writes. */
const NEW_RIGHTS_MS = 360_000;
/** A third of the resync period, so that a resync cannot hide a change that the controller missed. */
const REACTION_MS = 20_000;

/** Runs random histories, and shrinks the first one that fails. */
export function runHistories(
  harness,
  { seed, count, of = histories, shrinks = true, onFinished = () => undefined },
) {
  const property = fc.asyncProperty(of, (history) => runHistory(harness, history).then(onFinished));
  return fc.assert(property, { seed, numRuns: count, endOnFailure: !shrinks, includeErrorInReport: true });
}

export function runHistory(harness, { first, firstPool, events, endsInTakeover, ...options }) {
  const specs = [first, ...events.flatMap(({ spec }) => spec ?? [])];
  const managedNlbs = specs.some(({ userGroup }) => userGroup);
  // Only tags can show whose a contested name is.
  const contest = options.sameName && { policyNumber: 0, twoLbus: false };
  return Simulation.with(
    harness,
    { ...options, ...contest, managedNlbs, hasPool: Boolean(firstPool) },
    async (sim) => {
      await sim.apply('web', first);
      if (sim.sameName) await sim.apply('shop', first);
      await sim.nodePool?.apply(firstPool);
      let isUndisturbed = !sim.sameName && !sim.slowCloud && !sim.replaces && !sim.hasPool;
      for (const event of events) {
        await sim.advance(event.thenMs);
        await checkProgress(sim, isUndisturbed && event.thenMs >= REACTION_MS);
        await EVENT_HANDLERS[event.kind](sim, event);
        isUndisturbed &&= takesEffectAtOnce(event);
      }
      await sim.advance(FAULT_MS);
      await checkProgress(sim, isUndisturbed);
      if (sim.instancesHiddenUntil > Date.now()) await sim.advance(sim.instancesHiddenUntil - Date.now());
      sim.cloud.faults.clear();
      // Whichever permissions were missing earlier, the controller must converge once it has them all.
      if (sim.policy.wasSwitched) sim.cloud.policy = undefined;
      Object.assign(sim.process, { crashAt: undefined, hangs: 0, atRead: new Map(), atWrite: new Map() });
      for (const name of NAMES) await sim.setPaused(name, false);
      await sim.clock.runIo(() => sim.nodePool?.mend());
      if (sim.tools.size > 0) await sim.advance(TOOL_MS, () => sim.tools.size === 0);
      assert.equal(sim.tools.size, 0, 'orphans --delete does not end.');
      assert.ifError(sim.toolBug);

      const endRefusals = [...sim.refusals].map((action) => sim.refuse(action));
      if (endRefusals.length > 0 || specs.some(({ invalid }) => invalid)) await assertRangesLand(sim);
      for (const end of endRefusals) end();

      if (sim.policy.wasSwitched && sim.policy.name) await sim.advance(NEW_RIGHTS_MS);
      await assertConverges(sim);
      await assertStopsWriting(sim);
      if (endsInTakeover && canBeTakenOver(sim)) await assertTakeoverChangesNothing(sim);
      await assertLeavesNothing(sim);
    },
  );
}

/** A predecessor retains nothing, and builds nothing from an invalid Service. */
function canBeTakenOver({ specHistory, retainedServices }) {
  const latest = [...specHistory.values()].map((versions) => versions.at(-1));
  return retainedServices.size === 0 && !latest.some((spec) => spec?.invalid || spec?.retain);
}

function takesEffectAtOnce({ kind, how }) {
  return ['apply', 'remove', 'join', 'leave'].includes(kind) && how !== 'terminate';
}

// Edits are queued with the controller's requests, because the API server can reject an edit that races with
// them.
const EVENT_HANDLERS = {
  apply: (sim, { name, spec }) => sim.clock.runIo(() => sim.apply(name, spec)),
  remove: (sim, { name, how }) => sim.clock.runIo(() => sim.remove(name, how)),
  pause: (sim, { name }) => sim.clock.runIo(() => sim.setPaused(name, !sim.isPaused(name))),
  switchPolicy: ({ policy }) => policy.switch(),
  editPool: (sim, { pool }) => sim.clock.runIo(() => sim.nodePool.apply(pool)),
  removePool: (sim) => sim.clock.runIo(() => sim.nodePool.remove()),
  addMachine: (sim) => sim.clock.runIo(() => sim.nodePool.addMachine()),
  deleteMachine: (sim, { nth }) => sim.clock.runIo(() => sim.nodePool.deleteMachine(nth)),
  breakWorker: ({ nodePool }, { nth, how }) => nodePool.breakWorker(nth, how),
  sellOut: ({ nodePool }, { zoneIndex }) => nodePool.sellOut(zoneIndex),
  hideNextInstance: ({ nodePool }, { ms }) => (nodePool.nextHiddenMs = ms),
  join: (sim, event) => sim.join(event),
  leave: (sim, { how }) => sim.leave(how),
  tamper(sim, { name, what }) {
    const [balancer] = sim.balancersOf(name);
    sim.wasTampered = true;
    if (balancer) TAMPERING[what](sim, balancer, name);
  },
  fault: (sim, { what, count }) => FAULTS[what](sim, count),
  /** One of the next reads, of whatever kind it is, goes wrong. After a restart the controller knows no better. */
  async badRead(sim, { what, nth, restarts }) {
    const { faults } = sim.cloud;
    let isDue = false;
    const isChosen = ({ write }) => !write && isDue && !(isDue = false);
    const remove = faults[what](isChosen, { count: 1 });
    if (what === 'staleRead') setTimeout(remove, STALE_MS);
    const prepare = (process) => process.atRead.set(process.reads + nth, () => (isDue = true));
    if (restarts) await sim.restart(prepare);
    else prepare(sim.process);
  },
  refuse: ({ process }, { nth }) => process.atWrite.set(process.cloudWrites + nth, 'refuse'),
  delayWrite: ({ process }, { nth }) => process.atWrite.set(process.cloudWrites + nth, 'delay'),
  /** As `orphans --delete --yes`. It may fail on a fault, but must never touch what is needed. */
  runOrphans(sim) {
    const { CloudError, OrphanSearch, readNodeSet, UserError } = sim.product;
    sim
      .runTool(async (ctx, { cloud, log, nodes, listServices }) => {
        const search = new OrphanSearch(cloud, await readNodeSet(ctx, cloud, nodes, 0), listServices);
        const { orphans } = await search.find(ctx);
        for await (const { outcome } of search.delete(ctx, orphans, 0, log)) log.info(`orphan ${outcome}`);
      })
      .catch((error) => {
        sim.log.push(`orphans failed: ${error.message}\n`);
        if (!(error instanceof CloudError || error instanceof UserError)) sim.toolBug = error;
      });
  },
  async crash(sim, { afterWrites, when }) {
    if (sim.process.crashAt) await sim.restart();
    sim.process.crashAt = { index: sim.process.writes.length + afterWrites, when };
  },
};

/** Manual changes made in the cloud console. */
const TAMPERING = {
  listener: (_, balancer) => balancer.listeners.pop(),
  rule({ cluster, invariants }) {
    const seeded = invariants.original.at(-1).get(cluster.nodeGroup.id).rules.length;
    cluster.nodeGroup.rules.splice(seeded, 1);
  },
  backend: (sim, balancer, name) =>
    (balancer.instanceIds ?? sim.ownedBy(name, 'targetGroups')[0]?.targets)?.pop(),
  balancer(sim, balancer, name) {
    const { state } = sim.cloud;
    // Without tags, only a retained NLB shows whose its target groups are, so they must go with it.
    if (sim.retainedServices.has(name) && sim.policy.mayLack('readingTags'))
      for (const group of sim.targetGroupsBehind(balancer))
        if (balancer.arn) state.targetGroups.delete(group.name);
    state[balancer.arn ? 'networkBalancers' : 'balancers'].delete(balancer.name);
  },
  openGroup(sim, _, name) {
    sim.manuallyOpened.add(name);
    sim.ownedBy(name, 'groups')[0]?.rules.push({ protocol: '-1', source: '0.0.0.0/0' });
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
  hideInstances(sim, count) {
    sim.instancesHiddenUntil = Date.now() + count * 60_000;
    for (const { instance } of sim.machines) sim.cloud.lag.hide(instance.id, count * 60_000);
  },
};
