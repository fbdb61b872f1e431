// The reference model: generated Service specs and their expected results. It shares no code with the
// product.
import fc from 'fast-check';
import { POLICY_NUMBERS } from './policy.ts';

export const BALANCER_TYPES = ['CLB', 'NLB', 'LBU'];
export const NAMES = ['web', 'shop'];
export const PORTS = [80, 443];
export const IP_POOL = 'front';
/** The balancer name that both Services ask for in some histories. */
export const SHARED_NAME = 'contested';
export const CLIENTS = {
  office: '192.0.2.7',
  partner: '198.51.100.7',
  stranger: '203.0.113.9',
  insider: '172.16.0.7',
};
/** How long a balancer that is replaced must go on serving. */
export const OVERLAP_MS = 30_000;

const RANGES = {
  all: { cidrs: [], clients: ['office', 'partner', 'stranger', 'insider'] },
  office: { cidrs: ['192.0.2.0/24'], clients: ['office'] },
  campus: { cidrs: ['192.0.0.0/16'], clients: ['office'] },
  both: { cidrs: ['192.0.2.0/25', '198.51.100.0/24'], clients: ['office', 'partner'] },
};

export const PLAIN = {
  ports: [80],
  nodePorts: 0,
  ranges: 'all',
  certificate: undefined,
  local: false,
  proxy: false,
  crossZone: false,
  tags: undefined,
  userGroup: false,
  pool: undefined,
  tlsToNodes: false,
  subnets: undefined,
  pooledIp: false,
  retain: false,
  invalid: false,
};

const rarely = fc.nat(4).map((roll) => roll === 4);

export const specs = fc.record({
  ports: fc.constantFrom([80], [443], [80, 443], [443, 80]),
  nodePorts: fc.nat(1),
  ranges: fc.constantFrom(...Object.keys(RANGES)),
  certificate: fc.constantFrom(undefined, 0, 1),
  local: rarely,
  proxy: rarely,
  crossZone: rarely,
  tags: fc.constantFrom(undefined, 'a=1,b=2', 'a=3'),
  userGroup: rarely,
  pool: fc.constantFrom(undefined, undefined, 'edge', 'core'),
  tlsToNodes: fc.boolean(),
  subnets: fc.constantFrom(undefined, undefined, ['a'], ['a', 'b'], ['spareA', 'b']),
  pooledIp: rarely,
  retain: rarely,
  invalid: fc.nat(7).map((roll) => roll === 7),
});

const name = fc.constantFrom(...NAMES);
const event = (kind, fields = {}) =>
  fc.record({
    kind: fc.constant(kind),
    ...fields,
    thenMs: fc.constantFrom(2000, 0, 120, 400, 20_000, 70_000),
  });

const events = fc.oneof(
  { weight: 8, arbitrary: event('apply', { name, spec: specs }) },
  { weight: 2, arbitrary: event('remove', { name, how: fc.constantFrom('delete', 'retype', 'replace') }) },
  { weight: 1, arbitrary: event('pause', { name }) },
  { weight: 1, arbitrary: event('switchPolicy') },
  { weight: 1, arbitrary: event('runOrphans') },
  {
    weight: 5,
    arbitrary: event('badRead', {
      what: fc.constantFrom('emptyList', 'emptyList', 'staleRead', 'errorInOk'),
      nth: fc.nat(9),
      restarts: fc.boolean(),
    }),
  },
  { weight: 2, arbitrary: event('refuse', { nth: fc.nat(5) }) },
  { weight: 1, arbitrary: event('delayWrite', { nth: fc.nat(6) }) },
  { weight: 2, arbitrary: event('join', { zone: fc.constantFrom('a', 'b', 'c'), ownGroup: rarely }) },
  {
    weight: 3,
    arbitrary: event('leave', { how: fc.constantFrom('delete', 'exclude', 'terminate', 'stop', 'notReady') }),
  },
  {
    weight: 2,
    arbitrary: event('tamper', {
      name,
      what: fc.constantFrom('listener', 'rule', 'backend', 'balancer', 'openGroup'),
    }),
  },
  {
    weight: 4,
    arbitrary: event('fault', {
      what: fc.constantFrom('throttle', 'error', 'lostReply', 'hang', 'page', 'lag', 'hideInstances'),
      count: fc.integer({ min: 1, max: 8 }),
    }),
  },
  {
    weight: 3,
    arbitrary: event('crash', { afterWrites: fc.nat(6), when: fc.constantFrom('before', 'after', 'late') }),
  },
);

export const histories = fc.record({
  balancerType: fc.constantFrom(...BALANCER_TYPES),
  policyNumber: fc.constantFrom(...POLICY_NUMBERS),
  sharedGroup: rarely,
  twoLbus: rarely,
  lingers: rarely,
  /** New NLBs provision, and new backends take time to pass their probe. */
  slowCloud: fc.boolean(),
  routes: rarely,
  sameName: fc.nat(9).map((roll) => roll === 9),
  /** Decides how long each call and each watch event takes. */
  timing: fc.noShrink(fc.integer({ min: 1, max: 1_000_000 })),
  endsInTakeover: rarely,
  first: specs,
  events: fc.array(events, { maxLength: 10, size: 'max' }),
});

/** What only a new balancer can change. A spec that has a `shape` allows its balancer to be replaced. */
const shapes = fc.record({
  otherKind: fc.boolean(),
  internal: rarely,
  named: rarely,
  lbuSubnet: fc.constantFrom(undefined, 'a', 'b'),
});

/** Histories whose edits replace balancers, undo that, and overtake it. Few shapes make undoing likely. */
export const replacements = fc
  .tuple(
    histories,
    fc.array(shapes, { minLength: 3, maxLength: 3 }),
    fc.array(fc.nat(2), { minLength: 10, maxLength: 10 }),
    specs,
  )
  .map(([history, pool, picks, last]) => {
    const closing = { kind: 'apply', name: 'web', spec: { ...last, shape: pool[1] }, thenMs: 20_000 };
    const shaped = history.events.map((each, index) =>
      each.spec ? { ...each, spec: { ...each.spec, shape: pool[picks[index]] } } : each,
    );
    return {
      ...history,
      replaces: true,
      sameName: false,
      endsInTakeover: false,
      first: { ...history.first, shape: pool[0] },
      events: shaped.toSpliced(picks[0], 0, closing),
    };
  });

const pools = fc
  .record({
    minSize: fc.nat(3),
    room: fc.nat(1),
    maxSurge: fc.constantFrom(1, 1, 2, 0),
    image: fc.constantFrom('good', 'good', 'broken'),
    revision: fc.constantFrom('a', 'b'),
  })
  .map(({ room, ...pool }) => ({ ...pool, maxSize: pool.minSize + room }));

/** Machines take minutes, so the events of a pool are further apart. */
const poolEvent = (kind, fields = {}) =>
  fc.record({
    kind: fc.constant(kind),
    ...fields,
    thenMs: fc.constantFrom(0, 120, 400, 20_000, 70_000, 200_000),
  });

const poolEvents = fc.oneof(
  { weight: 6, arbitrary: poolEvent('editPool', { pool: pools }) },
  { weight: 1, arbitrary: poolEvent('removePool') },
  { weight: 2, arbitrary: poolEvent('addMachine') },
  { weight: 3, arbitrary: poolEvent('deleteMachine', { nth: fc.nat(3) }) },
  {
    weight: 3,
    arbitrary: poolEvent('breakWorker', {
      nth: fc.nat(2),
      how: fc.constantFrom('silent', 'stopped', 'terminated'),
    }),
  },
  { weight: 1, arbitrary: poolEvent('sellOut', { zoneIndex: fc.nat(1) }) },
  { weight: 3, arbitrary: poolEvent('hideNextInstance', { ms: fc.constantFrom(20_000, 100_000) }) },
  {
    weight: 12,
    arbitrary: events.filter(
      ({ kind, what }) => ['badRead', 'refuse', 'fault', 'crash'].includes(kind) && what !== 'hideInstances',
    ),
  },
);

/** Histories of a node pool behind one plain Service. */
export const poolHistories = fc.record({
  balancerType: fc.constantFrom('CLB', 'LBU', 'NLB', 'LBU'),
  policyNumber: fc.constantFrom(...POLICY_NUMBERS),
  slowCloud: fc.boolean(),
  timing: fc.noShrink(fc.integer({ min: 1, max: 1_000_000 })),
  first: fc.constant(PLAIN),
  firstPool: pools,
  events: fc.array(poolEvents, { maxLength: 10, size: 'max' }),
});

export function balancerTypeOf(spec, { balancerType }) {
  return (spec.shape?.otherKind && { CLB: 'NLB', NLB: 'CLB' }[balancerType]) || balancerType;
}

export function allows(spec, port, client) {
  return (
    spec.ports.includes(port) && isInRanges(spec, client) && (!spec.shape?.internal || client === 'insider')
  );
}

export function isInRanges({ ranges, userGroup }, client) {
  // The user's group admits the office, by a rule made by hand.
  return userGroup ? client === 'office' : RANGES[ranges].clients.includes(client);
}

/** The settings of a listener that cannot change without replacing it. */
export function listenerIdentity({ ports, nodePorts, certificate }, port) {
  return ports.includes(port) ? `${nodePorts} ${port === 443 && certificate !== undefined}` : undefined;
}

/** Only a classic balancer on AWS can move in place. */
export function subnetIdsOf(spec, sim) {
  const { subnets, twoLbus } = sim;
  const { lbuSubnet } = spec.shape ?? {};
  if (sim.balancerType === 'LBU') return lbuSubnet && !twoLbus ? [subnets[lbuSubnet].id] : undefined;
  return balancerTypeOf(spec, sim) === 'CLB' ? spec.subnets?.map((key) => subnets[key].id) : undefined;
}

/** Each shape has its own, since one name cannot be on a balancer and its successor. */
export function chosenNameOf(serviceName, { shape, userGroup }, sim) {
  if (sim.sameName) return SHARED_NAME;
  const isAllowed = sim.balancerType === 'LBU' ? !sim.twoLbus : !sim.policy.mayLack('readingTags');
  const parts = [serviceName, shape?.otherKind, shape?.internal, shape?.lbuSubnet ?? 'x', userGroup];
  return shape?.named && isAllowed ? parts.join('-') : null;
}

export function manifestOf(serviceName, spec, sim) {
  const { twoLbus, certificates, userGroup, firstNodePort } = sim;
  const balancerType = balancerTypeOf(spec, sim);
  const base = firstNodePort + 5 * NAMES.indexOf(serviceName);
  const hasTls = spec.certificate !== undefined && spec.ports.includes(443);
  const settings = {
    type: balancerType === 'NLB' ? 'nlb' : null,
    instances: balancerType === 'LBU' && twoLbus ? '2' : null,
    'ssl-cert': hasTls ? certificates[spec.certificate].id : null,
    'ssl-ports': hasTls ? '443' : null,
    'proxy-protocol': spec.proxy ? '*' : null,
    'cross-zone-load-balancing-enabled': spec.crossZone && balancerType !== 'LBU' ? 'true' : null,
    'additional-resource-tags': spec.tags ?? null,
    'security-groups': spec.userGroup ? userGroup.id : null,
    'target-node-labels': spec.pool ? `pool=${spec.pool}` : null,
    'backend-protocol': hasTls && spec.tlsToNodes && balancerType === 'NLB' ? 'ssl' : null,
    name: chosenNameOf(serviceName, spec, sim),
    internal: spec.shape ? String(spec.shape.internal) : null,
    subnets: subnetIdsOf(spec, sim)?.join() ?? null,
    'ip-pool': spec.pooledIp && balancerType === 'LBU' ? IP_POOL : null,
    'healthcheck-interval': spec.invalid ? 'often' : null,
  };
  const annotations = Object.entries(settings).map(([key, value]) => [
    `service.beta.kubernetes.io/aws-load-balancer-${key}`,
    value,
  ]);
  annotations.push(['outrigger.ccm/deletion-policy', spec.retain ? 'retain' : null]);
  if (spec.shape)
    annotations.push(['outrigger.ccm/replace', 'true'], ['outrigger.ccm/replace-overlap', `${OVERLAP_MS}ms`]);
  return {
    metadata: { name: serviceName, annotations: Object.fromEntries(annotations) },
    spec: {
      type: 'LoadBalancer',
      ports: spec.ports.map((port) => ({
        name: `p${port}`,
        port,
        nodePort: base + 2 * spec.nodePorts + PORTS.indexOf(port),
      })),
      loadBalancerSourceRanges: RANGES[spec.userGroup ? 'office' : spec.ranges].cidrs,
      externalTrafficPolicy: spec.local ? 'Local' : 'Cluster',
      healthCheckNodePort: spec.local ? base + 4 : null,
    },
  };
}
