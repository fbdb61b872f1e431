import { hasTaint, isReady, type Node, type Taint } from '../kube/objects.ts';

export const SHUTDOWN_TAINT = 'node.cloudprovider.kubernetes.io/shutdown';

/** The cloud may not list an instance during its first minutes. */
export const YOUNG_NODE_MS = 5 * 60_000;
const CONFIRMATION_MS = 60_000;

export const HOLD_REASONS = [
  'CloudError',
  'Unmatched',
  'ForeignProviderID',
  'NoInstanceVisible',
  'YoungNode',
  'Unconfirmed',
] as const;
export type HoldReason = (typeof HOLD_REASONS)[number];

/** What the cloud says about the machine of a Node that is not Ready. */
export type Finding =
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
  | { readonly kind: 'hold'; readonly reason: HoldReason; readonly why: string };

/** What the lifecycle controller would do. The cloud is not asked about a Ready Node. */
export function planLifecycle(node: Node, finding?: Finding): LifecycleStep | undefined {
  const { taints } = node.spec;
  const isTainted = hasTaint(node, SHUTDOWN_TAINT);
  if (isReady(node)) {
    return isTainted ? setTaints(taints.filter(({ key }) => key !== SHUTDOWN_TAINT)) : undefined;
  }
  switch (finding?.kind) {
    case undefined:
    case 'exists':
      return undefined;
    case 'stopped':
      return isTainted ? undefined : setTaints([...taints, { key: SHUTDOWN_TAINT, effect: 'NoSchedule' }]);
    case 'terminated':
      return { kind: 'delete', why: 'its instance is terminated' };
    case 'error':
      return hold('CloudError', `The cloud did not say whether its instance exists. ${finding.why}`);
    case 'unmatched':
      return hold('Unmatched', `${finding.why} ${BY_HAND}`);
    case 'unlisted':
      return judgeAbsence(finding);
  }
}

const UNLISTED = 'The cloud does not list its instance, but';
const BY_HAND = 'If the machine is gone, delete the Node with kubectl.';

function judgeAbsence(absence: Extract<Finding, { kind: 'unlisted' }>): LifecycleStep {
  if (!absence.isLocalProviderId) {
    return hold(
      'ForeignProviderID',
      `${UNLISTED} its providerID does not show that it is in this cloud and region. ${BY_HAND}`,
    );
  }
  if (!absence.seesOthers) {
    return hold(
      'NoInstanceVisible',
      `${UNLISTED} it lists that of no other Node either. Check the account of the credentials. ${BY_HAND}`,
    );
  }
  // Written so that an age which is not a number holds too.
  if (!(absence.nodeAgeMs > YOUNG_NODE_MS)) {
    return hold(
      'YoungNode',
      `${UNLISTED} the Node is under five minutes old, and new instances can show late.`,
    );
  }
  if (absence.missingForMs < CONFIRMATION_MS) {
    return hold('Unconfirmed', `${UNLISTED} a second read, a minute after the first, has yet to confirm it.`);
  }
  return { kind: 'delete', why: 'the cloud no longer lists its instance' };
}

function setTaints(taints: readonly Taint[]): LifecycleStep {
  return { kind: 'set-taints', taints };
}

function hold(reason: HoldReason, why: string): LifecycleStep {
  return { kind: 'hold', reason, why };
}
