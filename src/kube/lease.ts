import type { KubeObject, ObjectMeta } from './objects.ts';
import { type ApiResource, apiVersionOf } from './resource.ts';

export const LEASES: ApiResource = {
  group: 'coordination.k8s.io',
  version: 'v1',
  plural: 'leases',
  namespaced: true,
};

export interface LeaseSpec {
  readonly holderIdentity?: string;
  readonly leaseDurationSeconds?: number;
  readonly acquireTime?: string;
  readonly renewTime?: string;
  readonly leaseTransitions?: number;
}

/** As the API server sent it. It goes back whole, since the Go controllers' roles allow no patch. */
export interface Lease {
  readonly metadata: Pick<ObjectMeta, 'name' | 'namespace' | 'uid' | 'resourceVersion' | 'creationTimestamp'>;
  readonly spec?: LeaseSpec;
}

/** The record with which `identity` takes or renews a Lease that has the record `before`, or is new. */
export function acquiredBy(identity: string, durationMs: number, before: LeaseSpec | undefined): LeaseSpec {
  const now = microTime();
  const held = { ...before, leaseDurationSeconds: Math.ceil(durationMs / 1000), renewTime: now };
  if (before?.holderIdentity === identity) return held;
  const leaseTransitions = before ? (before.leaseTransitions ?? 0) + 1 : 0;
  return { ...held, holderIdentity: identity, acquireTime: now, leaseTransitions };
}

/** The form of release that Go candidates honour. */
export function released(before: LeaseSpec | undefined): LeaseSpec {
  const now = microTime();
  return { ...before, holderIdentity: '', leaseDurationSeconds: 1, acquireTime: now, renewTime: now };
}

export function asEventSubject({ metadata }: Lease): KubeObject {
  return {
    apiVersion: apiVersionOf(LEASES),
    kind: 'Lease',
    metadata: { ...metadata, labels: {}, annotations: {}, finalizers: [] },
  };
}

/** The API server insists on six fractional digits. */
function microTime(): string {
  return new Date().toISOString().replace('Z', '000Z');
}
