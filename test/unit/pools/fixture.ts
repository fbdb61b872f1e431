import { Cluster } from '../../../src/cloud/identity/cluster.ts';
import { PROFILES } from '../../../src/cloud/profile.ts';
import { MACHINE_FINALIZER, POOL_FINALIZER } from '../../../src/pools/api/types.ts';

export const NOW = Date.parse('2026-01-01T12:00:00Z');
export const MINUTE_MS = 60_000;
export const CLUSTER = new Cluster(PROFILES.aws.clusterTags, { id: 'demo' });
export const TEMPLATE = {
  instanceTypes: ['big', 'small'],
  image: { name: 'worker' },
  userData: { secretName: 'join' },
};
export const REFERENCES = {
  templateHash: 'hash',
  image: { id: 'ami-1', name: 'worker', rootDevice: '/dev/sda1' },
  subnets: [
    { id: 'subnet-a', zone: 'a' },
    { id: 'subnet-b', zone: 'b' },
  ],
  securityGroupIDs: ['sg-1'],
};

export const ago = (minutes: number) => new Date(NOW - minutes * MINUTE_MS).toISOString();

export function poolWith(spec = {}, metadata = {}) {
  return {
    kind: 'NodePool',
    metadata: {
      name: 'w',
      namespace: 'ns',
      uid: 'pool',
      generation: 1,
      finalizers: [POOL_FINALIZER],
      ...metadata,
    },
    spec: {
      minSize: 0,
      maxSize: 10,
      maxSurge: 1,
      joinTimeout: '15m',
      repairAfter: '10m',
      template: TEMPLATE,
      ...spec,
    },
  };
}

/** Such as `0-1 Running old unready`: slot and generation, a phase, and any of old, unready, due, untagged, full and deleted. */
export function machineFrom(text: string) {
  const [name, phase, ...marks] = text.split(' ');
  const [slot, generation] = name.split('-').map(Number);
  const isReady = phase === 'Running' && !['unready', 'due', 'untagged'].some((mark) => marks.includes(mark));
  const launch = {
    attempt: 1,
    at: ago(20),
    clientToken: 'token',
    template: marks.includes('old') ? { ...TEMPLATE, revision: 'old' } : TEMPLATE,
    instanceType: 'big',
    zone: 'a',
    subnetID: 'subnet-a',
    ...(phase !== 'Launching' && { instanceID: `i-${slot}${generation}` }),
  };
  return {
    kind: 'Machine',
    marks,
    metadata: {
      name: `w-${name}`,
      namespace: 'ns',
      uid: name,
      creationTimestamp: ago(100 - generation),
      finalizers: [MACHINE_FINALIZER],
      ...(marks.includes('deleted') && { deletionTimestamp: ago(1) }),
    },
    spec: { pool: 'w', slot },
    status: {
      phase,
      ...(phase !== 'Pending' && { launch }),
      conditions: [
        {
          type: 'Ready',
          status: isReady ? 'True' : 'False',
          reason: marks.includes('full') ? 'NoCapacity' : phase,
        },
      ],
    },
  };
}

export function poolInputs(machines: string[], spec = {}, references: object = REFERENCES) {
  return {
    pool: poolWith(spec),
    machines: machines.map(machineFrom),
    references,
    unreadyForMs: ({ marks }) =>
      marks.includes('due') ? 11 * MINUTE_MS : marks.includes('unready') ? 0 : undefined,
  };
}
