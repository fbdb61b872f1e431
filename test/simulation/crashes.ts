import { BALANCER_TYPES, PLAIN } from './model.ts';
import { Policy, POLICY_NUMBERS } from './policy.ts';
import { PLAIN_POOL } from './pools.ts';
import { Simulation } from './simulation.ts';
import { assertConverges, assertLeavesNothing } from './convergence.ts';

const SETTLE_MS = 20_000;
const FULL = {
  ...PLAIN,
  ports: [80, 443],
  ranges: 'both',
  certificate: 0,
  proxy: true,
  crossZone: true,
  tags: 'a=1,b=2',
};
const LATE_EDIT = { ...PLAIN, ports: [443], nodePorts: 1, ranges: 'office', tags: 'a=3' };

const SHARING = { sharedGroup: true, twoLbus: true };

const edit = (from, to) => ({
  from: { ...PLAIN, ...from },
  act: (sim) => sim.apply('web', { ...PLAIN, ...to }),
});

const shaped = (shape, more) => ({
  ...PLAIN,
  ranges: 'both',
  ...more,
  shape: { otherKind: false, internal: false, ...shape },
});
/**
 * `to` is a shape. Before the last write come the wait for a backend, the overlap and, where denials are limited,
 * the wait to try the right to read health.
 */
const replace = (to, more) => ({
  from: shaped({}, more),
  act: (sim) => sim.apply('web', shaped(to, more)),
  replaces: true,
  settleMs: 200_000,
});

/** One Machine shows every write. */
const ONE_MACHINE = { ...PLAIN_POOL, minSize: 1 };
const ofPool = (firstPool, act) => ({
  from: PLAIN,
  firstPool,
  act,
  hasPool: true,
  balancerTypes: ['CLB', 'LBU'],
  settleMs: 150_000,
});

/** Each kind of change, with the state that it starts from. */
const CHANGES = {
  create: { act: (sim) => sim.apply('web', FULL) },
  'create, sharing groups': { act: (sim) => sim.apply('web', PLAIN), ...SHARING },
  ports: edit({ ports: [80] }, { ports: [443] }),
  'node ports': edit({ proxy: true }, { proxy: true, nodePorts: 1 }),
  ranges: edit({ ranges: 'office' }, { ranges: 'both' }),
  'TLS on': edit({ ports: [443] }, { ports: [443], certificate: 0 }),
  certificate: edit({ ports: [443], certificate: 0 }, { ports: [443], certificate: 1 }),
  settings: edit({ tags: 'a=1,b=2' }, { tags: 'a=3', local: true, crossZone: true }),
  "to a user's group": { ...edit({}, { userGroup: true }), managedNlbs: true },
  "from a user's group": { ...edit({ userGroup: true }, {}), managedNlbs: true },
  'subnets or public IP': {
    ...edit({ subnets: ['a'] }, { subnets: ['spareA', 'b'], pooledIp: true }),
    balancerTypes: ['CLB', 'LBU'],
    lbuNeeds: 'publicIps',
  },
  'a Node joins': { from: PLAIN, act: (sim) => sim.join({ zone: 'c', ownGroup: true }) },
  'a Node leaves': { from: PLAIN, act: (sim) => sim.leave('exclude') },
  'replace by the other kind': { ...replace({ otherKind: true }), balancerTypes: ['CLB', 'NLB'] },
  'replace by an internal one': replace({ internal: true }),
  'replace and retain': replace({ otherKind: true, named: true }, { retain: true }),
  delete: { from: FULL, act: (sim) => sim.remove('web') },
  retain: { from: { ...PLAIN, retain: true }, act: (sim) => sim.remove('web') },
  'delete, sharing groups': { from: PLAIN, act: (sim) => sim.remove('web'), ...SHARING },
  'a pool grows': ofPool({ ...ONE_MACHINE, minSize: 0 }, (sim) => sim.nodePool.apply(ONE_MACHINE)),
  'a pool rolls': ofPool(ONE_MACHINE, (sim) => sim.nodePool.apply({ ...ONE_MACHINE, revision: 'b' })),
  'a pool is deleted': ofPool(ONE_MACHINE, (sim) => sim.nodePool.remove()),
};

const AFTER_CRASH = {
  unchanged: () => undefined,
  // After a replacement has begun, this undoes it.
  edited: (sim) =>
    sim.nodePool?.apply({ ...ONE_MACHINE, revision: 'c' }) ??
    sim.apply('web', sim.replaces ? shaped({}, LATE_EDIT) : LATE_EDIT),
  deleted: (sim) => sim.nodePool?.remove() ?? sim.remove('web'),
};

export const SCENARIOS = POLICY_NUMBERS.flatMap((policyNumber) =>
  BALANCER_TYPES.flatMap((balancerType) =>
    Object.entries(CHANGES)
      .filter(([, { balancerTypes = BALANCER_TYPES }]) => balancerTypes.includes(balancerType))
      .filter(
        ([, { lbuNeeds }]) =>
          !(balancerType === 'LBU' && lbuNeeds && new Policy('osc', policyNumber).mayLack(lbuNeeds)),
      )
      .map(([change]) => ({ balancerType, change, policyNumber })),
  ),
);

/**
 * Lists every crash point of the change. The writes come from a run without a crash, so new steps are covered
 * automatically.
 */
export async function listCrashPoints(harness, scenario) {
  const writes = await runChange(harness, scenario, async (sim, earlier) => {
    await sim.advance(sim.settleMs);
    return sim.process.writes.slice(earlier);
  });
  return writes.flatMap((write, index) =>
    ['before', 'after'].flatMap((when) =>
      Object.keys(AFTER_CRASH).map((afterCrash) => ({ ...scenario, write, index, when, afterCrash })),
    ),
  );
}

export function assertRecoversFromCrash(harness, crash) {
  const { index, when, afterCrash } = crash;
  return runChange(harness, crash, async (sim, earlier) => {
    const { process } = sim;
    process.crashAt = { index: earlier + index, when };
    await sim.clock.advance(sim.settleMs, () => process.isDead);
    if (!process.isDead) throw new Error('The controller never reached the write at which it should crash.');
    await AFTER_CRASH[afterCrash](sim);
    await assertConverges(sim);
    await assertLeavesNothing(sim);
  }).catch((error) => {
    error.message = `${JSON.stringify(crash)}\n${error.message}`;
    throw error;
  });
}

function runChange(harness, { balancerType, change, policyNumber }, body) {
  const { from, firstPool, act, ...options } = CHANGES[change];
  return Simulation.with(
    harness,
    { balancerType, policyNumber, settleMs: SETTLE_MS, ...options },
    async (sim) => {
      if (from) await sim.apply('web', from);
      await sim.nodePool?.apply(firstPool);
      await sim.nodePool?.assertSettles();
      await sim.advance(SETTLE_MS);
      const earlier = sim.process.writes.length;
      await act(sim);
      return body(sim, earlier);
    },
  );
}
