import assert from 'node:assert/strict';
import { PROFILES } from '../../../src/cloud/profile.ts';
import { checkUserData } from '../../../src/pools/observe/template-checks.ts';
import { planMachine } from '../../../src/pools/plan/machine-plan.ts';
import { choosePlacement } from '../../../src/pools/plan/placement.ts';
import { ago, CLUSTER, machineFrom, MINUTE_MS, NOW, poolWith, REFERENCES, TEMPLATE } from './fixture.ts';

const COMMON = { cluster: CLUSTER, pool: poolWith(), now: NOW, leadingForMs: 60 * MINUTE_MS };
const summaryOf = ({ status, reason, steps }) =>
  [status.phase, reason, ...steps.map(({ kind }) => kind)].join(' ');

describe('an open attempt', () => {
  const unclear = (minutes: number, more = {}) => ({
    missingForMs: minutes * MINUTE_MS,
    mayRepeat: true,
    ...more,
  });
  for (const [what, attempt, expected, marks = ''] of [
    ['is sent', {}, 'Launching Launching launch-instance'],
    ['is closed by a refusal', { refusal: 'No.' }, 'Pending Preparing'],
    [
      'waits until reads could show its instance',
      { unclear: unclear(0, { mayRepeat: false }) },
      'Launching LaunchUnclear',
    ],
    ['is repeated after that', { unclear: unclear(1) }, 'Launching Launching launch-instance'],
    [
      'is not closed by a refused repeat',
      { refusal: 'No.', unclear: unclear(1) },
      'Launching Launching launch-instance',
    ],
    ['is closed by one after two minutes', { refusal: 'No.', unclear: unclear(2) }, 'Pending Preparing'],
    [
      'of a deleted Machine sends nothing, and watches',
      { unclear: unclear(1) },
      'Terminating WatchingForInstance',
      ' deleted',
    ],
    [
      'of a deleted Machine ends after two minutes',
      { unclear: unclear(2) },
      'Terminating NoInstance remove-finalizer',
      ' deleted',
    ],
  ] as const) {
    it(what, () => {
      const machine = machineFrom(`0-1 Launching${marks}`);
      machine.status.launch.at = ago(3);
      assert.equal(summaryOf(planMachine({ ...COMMON, machine, attempt, machines: [] })), expected);
    });
  }
});

describe('a successor', () => {
  for (const [what, maxSurge, predecessors, launches] of [
    ['of a roll waits with maxSurge 0', 0, ['0-1 Running old'], false],
    ['of a repair does not', 0, ['0-1 Running due'], true],
    ['launches while one predecessor leaves', 1, ['0-1 Failed deleted'], true],
    ['waits while two will not go', 1, ['0-1 Failed deleted', '0-2 Failed deleted'], false],
  ] as const) {
    it(what, () => {
      const means = { references: REFERENCES, holds: [], publicIps: [] };
      const inputs = { ...COMMON, pool: poolWith({ maxSurge }), machine: machineFrom('0-3 Pending'), means };
      assert.equal(
        planMachine({ ...inputs, machines: predecessors.map(machineFrom) }).reason,
        launches ? 'Launching' : 'WaitingForPredecessor',
      );
    });
  }
});

describe('a placement', () => {
  const noRoom = (scope) => ({ ...scope, reason: 'NoCapacity', message: 'Sold out.' });
  for (const [what, others, holds, preferredZone, expected] of [
    ['is in the zone with the fewest Machines', ['1-1 Running'], [], undefined, 'b big'],
    ['counts none that is being deleted', ['1-1 Running deleted'], [], undefined, 'a big'],
    ["is in the predecessor's zone first", ['1-1 Running'], [], 'a', 'a big'],
    [
      'tries the next type before the next zone',
      [],
      [noRoom({ zone: 'a', instanceType: 'big' })],
      undefined,
      'a small',
    ],
    [
      'avoids a type at its quota everywhere',
      ['1-1 Running'],
      [noRoom({ instanceType: 'big' })],
      undefined,
      'b small',
    ],
    ['has none left', [], [noRoom({ zone: 'a' }), noRoom({ zone: 'b' })], undefined, 'NoCapacity'],
    [
      'names what a person can mend',
      [],
      [noRoom({ zone: 'a' }), { zone: 'b', reason: 'AccessDenied' }],
      undefined,
      'AccessDenied',
    ],
  ] as const) {
    it(what, () => {
      const { zone, instanceType, reason } = choosePlacement(
        poolWith(),
        { references: REFERENCES, holds },
        others.map(machineFrom),
        preferredZone,
      );
      assert.equal(reason ?? `${zone} ${instanceType}`, expected);
    });
  }
});

describe('a launched Machine', () => {
  const tags = new Map([
    ['Name', 'w'],
    ['kubernetes.io/cluster/demo', 'owned'],
    ['outrigger.ccm/machine', 'ns/w-0-1'],
  ]);
  const labels = { 'node.kubernetes.io/exclude-from-external-load-balancers': 'true' };
  const nodeWith = (reason?: string) => ({
    metadata: { name: 'node', labels },
    spec: { taints: [] },
    status: {
      conditions: reason
        ? [{ type: 'LoadBalancersDrained', reason, status: reason === 'Drained' ? 'True' : 'False' }]
        : [],
    },
  });
  const pod = (createdAgo: number, more = {}) => ({
    isEvictable: true,
    metadata: { name: 'pod', creationTimestamp: ago(createdAgo), ...more },
  });

  function planOf(
    text: string,
    { cordonedAgo = 1, state = 'running', drain = {}, hasToken = false, ...inputs },
  ) {
    const machine = machineFrom(text);
    Object.assign(machine.spec, { providerID: 'aws:///a/i-01' });
    Object.assign(machine.status, { cordonedAt: ago(cordonedAgo), bootstrap: { hasToken } });
    return summaryOf(
      planMachine({
        ...COMMON,
        machine,
        instanceId: 'i-01',
        instance: { id: 'i-01', state, tags },
        node: nodeWith('Drained'),
        drain: {
          isUnschedulable: true,
          pods: [],
          attachedVolumes: 0,
          podsGoneForMs: 0,
          hasBalancers: true,
          ...drain,
        },
        ...inputs,
      }),
    );
  }

  const TERMINATES = 'Terminating Terminating terminate-instance';
  for (const [what, inputs, expected] of [
    [
      'is cordoned again if someone has undone that',
      { drain: { isUnschedulable: false } },
      'Draining Cordoning cordon-node',
    ],
    [
      'keeps its pods while it is a backend',
      { node: nodeWith('Deregistering'), drain: { pods: [pod(5)] } },
      'Draining WaitingForBalancers',
    ],
    [
      'gives up on balancers after ten minutes',
      { node: nodeWith(), cordonedAgo: 10 },
      'Terminating DrainTimeout terminate-instance',
    ],
    [
      'waits for none without the Service controller',
      { node: nodeWith(), drain: { hasBalancers: false } },
      TERMINATES,
    ],
    [
      'evicts for ever without a drainTimeout',
      { cordonedAgo: 9000, drain: { pods: [pod(9999)] } },
      'Draining WaitingForPods evict-pod',
    ],
    [
      'waits for a pod that is leaving',
      { drain: { pods: [pod(5, { deletionTimestamp: ago(0) })] } },
      'Draining WaitingForPods',
    ],
    ['leaves a pod that came after the cordon', { drain: { pods: [pod(0)] } }, TERMINATES],
    [
      'waits two minutes at most for volumes',
      { drain: { attachedVolumes: 1, podsGoneForMs: 2 * MINUTE_MS } },
      TERMINATES,
    ],
    [
      'still drains a Node that has just become unready',
      { unreadyForMs: 9 * MINUTE_MS, drain: { pods: [pod(5)] } },
      'Draining WaitingForPods evict-pod',
    ],
    [
      'does not drain one that is unready for ten minutes',
      { unreadyForMs: 10 * MINUTE_MS, drain: { pods: [pod(5)] } },
      TERMINATES,
    ],
    ['waits while its instance is merely unlisted', { instance: undefined }, 'Draining InstanceUnlisted'],
    [
      'evicts even if the balancers have used up the drainTimeout',
      {
        pool: poolWith({ drainTimeout: '5m' }),
        node: nodeWith(),
        cordonedAgo: 10,
        drain: { pods: [pod(15)] },
      },
      'Draining WaitingForPods evict-pod',
    ],
    [
      'is terminated beside the deletion of its token',
      { pool: poolWith({ joinTimeout: '1h' }), hasToken: true },
      `${TERMINATES} delete-bootstrap-token`,
    ],
    [
      'goes without that once the token has expired',
      { hasToken: true, state: 'terminated', node: undefined },
      'Terminating Terminated remove-finalizer',
    ],
    [
      "leaves another cluster's instance, whatever its status says",
      { instance: { id: 'i-01', state: 'running', tags: new Map() } },
      'Terminating ForeignInstance remove-finalizer',
    ],
    ['deletes its Node before its finalizer', { state: 'terminated' }, 'Terminating Terminated delete-node'],
  ] as const)
    it(`that is deleted ${what}`, () => assert.equal(planOf('0-1 Draining deleted', inputs), expected));

  it('is drained after all if its Node joins while it is Terminating', () => {
    assert.equal(
      planOf('0-1 Terminating deleted', { drain: { isUnschedulable: false } }),
      'Draining Cordoning cordon-node',
    );
  });

  it('has not joined while its Node has no pod network', () => {
    const conditions = ['Ready', 'NetworkUnavailable'].map((type) => ({ type, status: 'True' }));
    const node = {
      metadata: { name: 'node', labels: { 'outrigger.ccm/pool': 'w' } },
      spec: { taints: [] },
      status: { conditions },
    };
    assert.equal(planOf('0-1 Booting', { node }), 'Failed JoinTimeout');
  });

  it("fails after its joinTimeout, but not in a leader's first two minutes", () => {
    const plans = [119_000, 121_000].map((leadingForMs) =>
      planOf('0-1 Booting', { node: undefined, leadingForMs }),
    );
    assert.deepEqual(plans, ['Booting WaitingForNode', 'Failed JoinTimeout']);
  });
});

describe('user data that is run as a script', () => {
  const template = { ...TEMPLATE, userData: { secretName: 'join', delivery: 'Verified' } };
  for (const [what, entries, complaint] of [
    ['Windows line ends', { userData: '#!/bin/sh\r\ntrue\r\n' }, /Unix line ends/],
    ['a byte-order mark', { userData: '\ufeff#!/bin/sh\n' }, /byte-order mark/],
    ['UTF-16', { userData: Buffer.from('#!/bin/sh\n', 'utf16le') }, /UTF-8/],
    ['a cloud-config', { userData: '#cloud-config\n' }, /delivery Direct/],
    ['a key that would be overwritten', { userData: 'true', 'machine.env': '' }, /machine\.env/],
  ] as const) {
    it(`is refused with ${what}`, () => {
      const bytes = new Map(Object.entries(entries).map(([key, value]) => [key, Buffer.from(value)]));
      assert.throws(() => checkUserData({ profile: PROFILES.osc }, template, bytes), complaint);
    });
  }
});
