// The reference model: generated Service specs and their expected results. It shares no code with the
// product.
import fc from 'fast-check';
import { POLICY_NUMBERS } from './policy.ts';

export const BALANCER_TYPES = ['CLB', 'NLB', 'LBU'];
export const NAMES = ['web', 'shop'];
export const PORTS = [80, 443];
export const IP_POOL = 'front';
export const CLIENTS = { office: '192.0.2.7', partner: '198.51.100.7', stranger: '203.0.113.9' };

const RANGES = {
  all: { cidrs: [], clients: ['office', 'partner', 'stranger'] },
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
  selective: false,
  subnets: undefined,
  pooledIp: false,
  retain: false,
  invalid: false,
};

const rarely = fc.nat(4).map((roll) => roll === 4);

const specs = fc.record({
  ports: fc.constantFrom([80], [443], [80, 443], [443, 80]),
  nodePorts: fc.nat(1),
  ranges: fc.constantFrom(...Object.keys(RANGES)),
  certificate: fc.constantFrom(undefined, 0, 1),
  local: rarely,
  proxy: rarely,
  crossZone: rarely,
  tags: fc.constantFrom(undefined, 'a=1,b=2', 'a=3'),
  userGroup: rarely,
  selective: rarely,
  subnets: fc.constantFrom(undefined, undefined, ['a'], ['a', 'b'], ['spareA', 'b']),
  pooledIp: rarely,
  retain: rarely,
  invalid: fc.nat(9).map((roll) => roll === 9),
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
  { weight: 2, arbitrary: event('remove', { name, how: fc.constantFrom('delete', 'retype') }) },
  { weight: 1, arbitrary: event('pause', { name }) },
  { weight: 1, arbitrary: event('switchPolicy') },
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
    arbitrary: event('crash', { afterWrites: fc.nat(6), when: fc.constantFrom('before', 'after') }),
  },
);

export const histories = fc.record({
  balancerType: fc.constantFrom(...BALANCER_TYPES),
  policyNumber: fc.constantFrom(...POLICY_NUMBERS),
  sharedGroup: rarely,
  twoLbus: rarely,
  lingers: rarely,
  endsInTakeover: rarely,
  first: specs,
  events: fc.array(events, { maxLength: 10, size: 'max' }),
});

export function allows({ ports, ranges, userGroup }, port, client) {
  // The user's group admits the office, by a rule made by hand.
  return ports.includes(port) && (userGroup ? client === 'office' : RANGES[ranges].clients.includes(client));
}

/** The settings of a listener that cannot change without replacing it. */
export function listenerIdentity({ ports, nodePorts, certificate }, port) {
  return ports.includes(port) ? `${nodePorts} ${port === 443 && certificate !== undefined}` : undefined;
}

/** Only a classic balancer on AWS can move. */
export function subnetIdsOf(spec, { balancerType, subnets }) {
  return balancerType === 'CLB' ? spec.subnets?.map((key) => subnets[key].id) : undefined;
}

export function manifestOf(serviceName, spec, sim) {
  const { balancerType, twoLbus, certificates, userGroup, firstNodePort } = sim;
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
    'target-node-labels': spec.selective ? 'pool=edge' : null,
    subnets: subnetIdsOf(spec, sim)?.join() ?? null,
    'ip-pool': spec.pooledIp && balancerType === 'LBU' ? IP_POOL : null,
    'healthcheck-interval': spec.invalid ? 'often' : null,
  };
  const annotations = Object.entries(settings).map(([key, value]) => [
    `service.beta.kubernetes.io/aws-load-balancer-${key}`,
    value,
  ]);
  annotations.push(['outrigger.ccm/deletion-policy', spec.retain ? 'retain' : null]);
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
