import assert from 'node:assert/strict';
import { inspectLines } from '../../../src/cli/tools/inspect-report.ts';
import { ENDPOINT_SLICES, NODES } from '../../../src/kube/objects.ts';
import { STATE_CONDITION } from '../../../src/loadbalancer/adoption/state-codec.ts';
import { inspectService } from '../../../src/loadbalancer/tools/inspect/walk.ts';
import { findReplaced } from '../../../src/loadbalancer/tools/summary.ts';
import { allFrom, built, group, inputsOf, member, tcp } from './fixture.ts';

const FAILING = { isHealthy: false, reason: 'Timed out' };
const LOCAL = { externalTrafficPolicy: 'Local', healthCheckNodePort: 32000 };
const PAUSED = { type: 'LoadBalancerReady', status: 'Unknown', reason: 'Paused', message: 'It is paused.' };
const TO_NLB = { type: 'nlb', 'outrigger.ccm/replace': 'true' };
const probing = (target) => ({ healthCheck: { ...built('aws').balancers[0].healthCheck, target } });

/** The walk over `built`. By default every Node is registered and healthy, and `node-i-1` has a ready pod. */
function inspect({
  cloud = 'aws',
  state = {},
  members = [member('i-1')],
  health = {},
  slice,
  nodes = [],
  groups = [],
  conditions = [],
  intent = 'ensure',
  ...given
} = {}) {
  const balancer = { instanceIds: members.map(({ name }) => name.slice('node-'.length)), ...state.balancer };
  const base = built(cloud, { adopted: false, ...state, balancer });
  const inputs = inputsOf({ ...base, groups: [...base.groups, ...groups], members, ...given });
  const byId = new Map(
    balancer.instanceIds.map((id) => [id, health[id] ?? health.all ?? { isHealthy: true }]),
  );
  const slices = [
    ENDPOINT_SLICES.trim({
      metadata: { name: 'web-1' },
      addressType: 'IPv4',
      ports: [{ name: 'port-80' }],
      endpoints: [{ nodeName: 'node-i-1' }],
      ...slice,
    }),
  ];
  return inspectService(
    {
      ...inputs,
      intent,
      service: { ...inputs.service, status: { ...inputs.service.status, conditions } },
      observed: { ...inputs.observed, health: new Map([['web.example', byId]]) },
    },
    {
      slices,
      nodes: [...members.map(({ name, labels }) => ({ metadata: { name, labels } })), ...nodes].map((node) =>
        NODES.trim(node),
      ),
    },
  );
}

describe('the walk of inspect', () => {
  const two = [member('i-1'), member('i-2', { groupIds: ['sg-other'] })];
  const other = (...rules) => [group('sg-other', { rules })];
  for (const [title, given, firstBroken, link, said] of [
    [
      'a probe that fails for want of pods',
      { health: { all: FAILING }, slice: { endpoints: null } },
      'endpoints',
      'backends',
      /^broken.*endpoints$/,
    ],
    [
      'a probe that no rule admits',
      { health: { all: FAILING }, state: { nodeRules: [] } },
      'node-rules',
      'backends',
      /^broken.*node-rules$/,
    ],
    [
      'rules that the controller may not write',
      { config: 'DisableSecurityGroupIngress = true', state: { nodeRules: [] } },
      'node-rules',
      'node-rules',
      /Admit the balancer on TCP 30080 in sg-nodes/,
    ],
    [
      'one Node that is closed to the probe too',
      { members: two, groups: other() },
      undefined,
      'node-rules',
      /^warning.*1 of 2/,
    ],
    [
      'one Node that passes the probe and is closed to traffic',
      {
        members: two,
        groups: other(tcp(32000, 'sg-web')),
        spec: LOCAL,
        state: { balancer: probing('HTTP:32000/healthz') },
        slice: { endpoints: [{ nodeName: 'node-i-1' }, { nodeName: 'node-i-2' }] },
      },
      'node-rules',
      'node-rules',
      /sg-other admits the balancer on TCP 30080/,
    ],
    [
      'one failing Node of two',
      { members: two, groups: other(allFrom('sg-web')), health: { 'i-2': FAILING } },
      undefined,
      'backends',
      /^warning 1 of 2/,
    ],
    [
      'a chosen probe port that nothing answers',
      {
        settings: { 'healthcheck-port': '8081' },
        state: { balancer: probing('TCP:8081') },
        health: { all: FAILING },
      },
      'probe',
      'probe',
      /change aws-load-balancer-healthcheck-port/,
    ],
    [
      'a changed probe that Nodes pass',
      { state: { balancer: probing('HTTP:30080/x') } },
      undefined,
      'probe',
      /^warning/,
    ],
    [
      'a changed probe that they fail',
      { state: { balancer: probing('HTTP:30080/x') }, health: { all: FAILING } },
      'probe',
      'backends',
      /probe$/,
    ],
    [
      'stopped instances, without the right to read health',
      {
        members: [member('i-1', { state: 'stopped' })],
        off: ['backend-health'],
        health: { all: { isHealthy: true, isAssumed: true } },
      },
      'backends',
      'backends',
      /start them/,
    ],
    [
      'a selector that matches no Node',
      { settings: { 'target-node-labels': 'pool=edge' }, state: { balancer: { instanceIds: [] } } },
      'backends',
      'backends',
      /target-node-labels/,
    ],
    [
      'a Service that is refused',
      { balancers: [], ingress: [], settings: { 'connection-idle-timeout': 'x' } },
      'address',
      'address',
      /held up.*idle-timeout is "x"/,
    ],
    [
      'an address that is not published',
      { ingress: [] },
      'address',
      'address',
      /shows no address.*web.example/,
    ],
    [
      'a port without a node port',
      { ports: [80, { port: 81, nodePort: undefined }] },
      'node-port',
      'node-port',
      /no node port for TCP 81/,
    ],
    [
      'a targetPort that no pod has',
      { slice: { ports: [] } },
      'endpoints',
      'endpoints',
      /none for TCP 80.*targetPort/,
    ],
    [
      'pods that are not on a backend, under Local',
      {
        spec: LOCAL,
        state: { balancer: probing('HTTP:32000/healthz') },
        health: { all: FAILING },
        slice: { endpoints: [{ nodeName: 'far' }] },
      },
      'endpoints',
      'endpoints',
      /none on a backend: they run on far/,
    ],
    [
      'a probe that passes where no pod is, under Local',
      {
        members: [member('i-1'), member('i-2')],
        spec: LOCAL,
        settings: { 'healthcheck-port': '10256' },
        state: { balancer: probing('HTTP:10256/healthz') },
      },
      'probe',
      'probe',
      /1 of 2 backends drop.*Remove aws-load-balancer-healthcheck-port/,
    ],
    [
      'a bare connection to kube-proxy, under Local and without the right to read health',
      {
        members: [member('i-1'), member('i-2')],
        spec: LOCAL,
        settings: { 'healthcheck-protocol': 'TCP' },
        state: { balancer: probing('TCP:32000') },
        health: { all: { isHealthy: true, isAssumed: true } },
      },
      'probe',
      'probe',
      /1 of 2 backends drop.*Remove aws-load-balancer-healthcheck-protocol/,
    ],
    [
      'closed rules on the only Node with a pod, under Local',
      {
        members: two,
        groups: other(),
        spec: LOCAL,
        state: { balancer: probing('HTTP:32000/healthz') },
        health: { all: FAILING },
        slice: { endpoints: [{ nodeName: 'node-i-2' }] },
      },
      'node-rules',
      'node-rules',
      /sg-other admits the balancer/,
    ],
    [
      'closed rules on a Node without a pod, under Local',
      {
        members: two,
        groups: other(tcp(32000, 'sg-web')),
        spec: LOCAL,
        state: { balancer: probing('HTTP:32000/healthz') },
        health: { 'i-2': FAILING },
      },
      undefined,
      'node-rules',
      /^warning/,
    ],
    [
      'a changed probe that has no backend to fail it',
      { state: { balancer: { ...probing('HTTP:30080/x'), instanceIds: [] } } },
      'backends',
      'probe',
      /^warning/,
    ],
    [
      "a user's group that admits only IPv6 to a balancer without it",
      {
        config: 'ElbSecurityGroup = sg-other',
        groups: other(tcp(80, '::/0')),
        state: { balancer: { groupIds: ['sg-other'] }, nodeRules: [allFrom('sg-other')] },
      },
      'balancer-rules',
      'balancer-rules',
      /sg-other admits clients on TCP 80/,
    ],
  ])
    it(`judges ${title}`, () => {
      const inspection = inspect(given);
      const { state, summary, remedy, causedBy } = inspection.links.find(({ name }) => name === link);
      assert.equal(inspection.firstBroken, firstBroken, JSON.stringify(inspection.links));
      assert.match([state, summary, remedy, causedBy].filter(Boolean).join(' '), said);
    });

  it('finds an address that leads nowhere, beside one that works or during a replacement', () => {
    const message = `old:classic:${built('aws').balancers[0].name} next:network:next published:old published:next`;
    for (const given of [
      { cloud: 'osc', ingress: [{ hostname: 'web.example' }, { hostname: 'gone.example' }] },
      {
        settings: TO_NLB,
        ingress: [{ hostname: 'gone.example' }],
        conditions: [{ type: STATE_CONDITION, status: 'True', message }],
      },
    ]) {
      const { firstBroken, links, addresses, backends } = inspect(given);
      assert.deepEqual([firstBroken, addresses.at(-1), backends.healthy], ['address', 'gone.example', 0]);
      assert.match(links[0].summary, /gone.example/);
    }
  });

  it('does not blame a balancer for what is asked of its successor', () => {
    const { firstBroken, links, remarks } = inspect({
      settings: { ...TO_NLB, 'healthcheck-protocol': 'HTTPS' },
      spec: LOCAL,
      state: { balancer: probing('HTTP:32000/healthz') },
      health: { all: { isHealthy: true, isAssumed: true } },
    });
    assert.equal(firstBroken, undefined, JSON.stringify(links));
    assert.ok(remarks.some(({ reason }) => reason === 'ProbeCannotPass'));
  });

  it('knows of a pause from the condition alone, and does not call the Service unready', () => {
    const { paused, ready, links } = inspect({ conditions: [PAUSED], state: { ownRules: [] } });
    assert.deepEqual([paused, ready], [true, undefined]);
    assert.match(links[2].remedy, /says: It is paused/);
  });

  it('promises no repair where lifting the pause deletes the balancer', () => {
    const { paused, deleting, links } = inspect({
      intent: 'pause',
      conditions: [PAUSED],
      deletionTimestamp: '2026-01-01T00:00:00Z',
      state: { ownRules: [] },
    });
    assert.deepEqual([paused, deleting], [true, true]);
    assert.match(links[2].remedy, /releases it and repairs nothing/);
  });

  it('passes on what only the controller has learnt', () => {
    const refused = { ...PAUSED, status: 'False', reason: 'CloudRefused', message: 'No such certificate.' };
    assert.match(
      inspectLines(inspect({ conditions: [refused] })).join('\n'),
      /is False: No such certificate.*No link is broken.*not ready all the same/s,
    );
  });

  it('says why each Node is no backend', () => {
    const labels = { pool: 'edge' };
    const { nodes } = inspect({
      settings: { 'target-node-labels': 'pool=edge' },
      state: { balancer: { instanceIds: ['i-1', 'i-9'] } },
      members: [
        member('i-1', { labels }),
        member('i-2'),
        member('i-3', { labels, tags: {} }),
        member('i-4', { labels, state: 'terminated' }),
        member('i-5', { labels, location: { kind: 'unmatched', why: 'two have its name' } }),
        member('i-6', { labels }),
      ],
      nodes: [
        {
          metadata: { name: 'young' },
          spec: { taints: [{ key: 'node.cloudprovider.kubernetes.io/uninitialized' }] },
        },
      ],
    });
    assert.deepEqual(
      nodes.map(({ name, instanceId, state, reason }) => `${name ?? instanceId}: ${reason ?? state}`),
      [
        'node-i-2: Its labels do not match aws-load-balancer-target-node-labels.',
        'node-i-3: Its instance lacks the tag kubernetes.io/cluster/demo.',
        'node-i-4: Its instance is terminated, or about to be.',
        'node-i-5: No instance matches it: two have its name.',
        'node-i-6: The controller has yet to register it.',
        'young: It is not initialised yet: see its events.',
        'i-9: healthy',
        'node-i-1: healthy',
      ],
    );
  });

  it("tells a predecessor's settings from annotations and defaults", () => {
    const { settings } = inspect({
      cloud: 'osc',
      state: { adopted: true },
      settings: { scheme: 'internal', 'connection-idle-timeout': '60' },
    });
    const of = (wanted) =>
      settings
        .filter(({ origin }) => origin === wanted)
        .map(({ name, value, note }) => `${name}=${value} ${note ?? ''}`);
    assert.deepEqual(of('annotation'), ['aws-load-balancer-connection-idle-timeout=60 ']);
    assert.match(
      of('predecessor').join('\n'),
      /^aws-load-balancer-scheme=internal not applied.*\nhealth check=.*6 down.*3 down\)$/,
    );
    assert.match(of('default').join('\n'), /healthcheck-interval=10 $/m);
    assert.doesNotMatch(of('default').join(), /idle-timeout|eip-allocations/);
  });

  it('stays short with 500 Nodes that each fail in their own words', () => {
    const members = Array.from({ length: 500 }, (_, index) => member(`i-${index}`));
    const health = Object.fromEntries(
      members.map((_, index) => [`i-${index}`, { isHealthy: false, reason: `i-${index} is down` }]),
    );
    const inspection = inspect({ members, health });
    const lines = inspectLines(inspection);
    assert.equal(inspection.nodes.length, 500);
    assert.ok(lines.length < 60, `${lines.length} lines`);
    assert.match(lines.join('\n'), /and 490 more/);
  });
});

describe('the retained balancers of status', () => {
  it('include one that a Service has replaced, until another Service uses it', () => {
    const user = inputsOf(built('aws'));
    const { balancers } = user.observed.owned;
    const former = { ...user, observed: { owned: { balancers: [], replaced: balancers } } };
    assert.deepEqual(findReplaced([former]), [
      { name: balancers[0].name, address: 'web.example', service: 'default/web' },
    ]);
    assert.deepEqual(findReplaced([former, user]), []);
  });
});
