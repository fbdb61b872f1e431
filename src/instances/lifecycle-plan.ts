import { hasTaint, isReady, type Node, type Taint } from '../kube/objects.ts';

export const SHUTDOWN_TAINT = 'node.cloudprovider.kubernetes.io/shutdown';

/** The cloud may not list an instance during its first minutes. */
export const YOUNG_NODE_MS = 5 * 60_000;
const CONFIRMATION_MS = 60_000;

export const KEEP_REASONS = [
  'CloudError',
  'Unmatched',
  'ForeignProviderID',
  'NoInstanceVisible',
  'YoungNode',
  'Unconfirmed',
] as const;
export type KeepReason = (typeof KEEP_REASONS)[number];

/** What the cloud says about the instance of a Node that is not Ready. */
export type InstanceCheck =
  | { readonly kind: 'exists' | 'stopped' | 'terminated' }
  | { readonly kind: 'error' | 'unmatched'; readonly why: string }
  | {
      readonly kind: 'unlisted';
      readonly isLocalProviderId: boolean;
      /** Whether the same read showed the instance of another Node. */
      readonly seesOthers: boolean;
      readonly nodeAgeMs: number;
      /** From the end of the first read that missed it to the start of this one. */
      readonly missingForMs: number;
    };

export type LifecycleStep =
  | { readonly kind: 'set-taints'; readonly taints: readonly Taint[] }
  | { readonly kind: 'delete'; readonly why: string }
  | { readonly kind: 'keep'; readonly reason: KeepReason; readonly why: string };

/** What the lifecycle controller would do. The cloud is not asked about a Ready Node. */
export function planLifecycle(node: Node, check?: InstanceCheck): LifecycleStep | undefined {
  const { taints } = node.spec;
  const isTainted = hasTaint(node, SHUTDOWN_TAINT);
  if (isReady(node)) {
    return isTainted ? setTaints(taints.filter(({ key }) => key !== SHUTDOWN_TAINT)) : undefined;
  }
  switch (check?.kind) {
    case undefined:
    case 'exists':
      return undefined;
    case 'stopped':
      return isTainted ? undefined : setTaints([...taints, { key: SHUTDOWN_TAINT, effect: 'NoSchedule' }]);
    case 'terminated':
      return { kind: 'delete', why: 'its instance is terminated' };
    case 'error':
      return keep('CloudError', `The cloud did not say whether its instance exists. ${check.why}`);
    case 'unmatched':
      return keep('Unmatched', `${check.why} ${MANUAL_REMEDY}`);
    case 'unlisted':
      return planForUnlisted(check);
  }
}

const UNLISTED = 'The cloud does not list its instance, but';
const MANUAL_REMEDY = 'If the machine is gone, delete the Node with kubectl.';

function planForUnlisted(absence: Extract<InstanceCheck, { kind: 'unlisted' }>): LifecycleStep {
  if (!absence.isLocalProviderId) {
    return keep(
      'ForeignProviderID',
      `${UNLISTED} its providerID does not show that it is in this cloud and region. ${MANUAL_REMEDY}`,
    );
  }
  if (!absence.seesOthers) {
    return keep(
      'NoInstanceVisible',
      `${UNLISTED} it lists that of no other Node either. Check the account of the credentials. ${MANUAL_REMEDY}`,
    );
  }
  // Written so that an age of NaN also keeps the Node.
  if (!(absence.nodeAgeMs > YOUNG_NODE_MS)) {
    return keep(
      'YoungNode',
      `${UNLISTED} the Node is under five minutes old, and new instances can show late.`,
    );
  }
  if (absence.missingForMs < CONFIRMATION_MS) {
    return keep('Unconfirmed', `${UNLISTED} a second read, a minute after the first, has yet to confirm it.`);
  }
  return { kind: 'delete', why: 'the cloud no longer lists its instance' };
}

function setTaints(taints: readonly Taint[]): LifecycleStep {
  return { kind: 'set-taints', taints };
}

function keep(reason: KeepReason, why: string): LifecycleStep {
  return { kind: 'keep', reason, why };
}
