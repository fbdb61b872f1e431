import { FLAVOURS, PLAIN } from './model.ts';
import { POLICY_NUMBERS } from './policy.ts';
import { Scene } from './scene.ts';
import { assertConverges, assertLeavesNothing } from './verdict.ts';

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
  act: (scene) => scene.apply('web', { ...PLAIN, ...to }),
});

/** Each kind of change, with the state that it starts from. */
const CHANGES = {
  create: { act: (scene) => scene.apply('web', FULL) },
  'create, sharing groups': { act: (scene) => scene.apply('web', PLAIN), ...SHARING },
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
    flavours: ['CLB', 'LBU'],
  },
  'a Node joins': { from: PLAIN, act: (scene) => scene.join({ zone: 'c', ownGroup: true }) },
  'a Node leaves': { from: PLAIN, act: (scene) => scene.leave('exclude') },
  delete: { from: FULL, act: (scene) => scene.remove('web') },
  retain: { from: { ...PLAIN, retain: true }, act: (scene) => scene.remove('web') },
  'delete, sharing groups': { from: PLAIN, act: (scene) => scene.remove('web'), ...SHARING },
};

const SEQUELS = {
  unchanged: () => undefined,
  edited: (scene) => scene.apply('web', LATE_EDIT),
  deleted: (scene) => scene.remove('web'),
};

export const SCENARIOS = POLICY_NUMBERS.flatMap((policyNumber) =>
  FLAVOURS.flatMap((flavour) =>
    Object.entries(CHANGES)
      .filter(([, { flavours = FLAVOURS }]) => flavours.includes(flavour))
      .map(([change]) => ({ flavour, change, policyNumber })),
  ),
);

/** Every way to crash during the change. The writes come from a run without a crash, so a new step is covered unasked. */
export async function crashesOf(stage, scenario) {
  const writes = await begin(stage, scenario, async (scene, earlier) => {
    await scene.pass(SETTLE_MS);
    return scene.process.writes.slice(earlier);
  });
  return writes.flatMap((write, index) =>
    ['before', 'after'].flatMap((when) =>
      Object.keys(SEQUELS).map((sequel) => ({ ...scenario, write, index, when, sequel })),
    ),
  );
}

export function survive(stage, crash) {
  const { index, when, sequel } = crash;
  return begin(stage, crash, async (scene, earlier) => {
    const { process } = scene;
    process.doom = { index: earlier + index, when };
    await scene.clock.pass(SETTLE_MS, () => process.isDead);
    if (!process.isDead) throw new Error('The write never came.');
    await SEQUELS[sequel](scene);
    await assertConverges(scene);
    await assertLeavesNothing(scene);
  }).catch((error) => {
    error.message = `${JSON.stringify(crash)}\n${error.message}`;
    throw error;
  });
}

function begin(stage, { flavour, change, policyNumber }, play) {
  const { from, act, ...options } = CHANGES[change];
  return Scene.with(stage, { flavour, policyNumber, ...options }, async (scene) => {
    if (from) await scene.apply('web', from);
    await scene.pass(SETTLE_MS);
    const earlier = scene.process.writes.length;
    await act(scene);
    return play(scene, earlier);
  });
}
