import type { Service } from '../../kube/objects.ts';
import type { NodeSet, Observed } from './inputs.ts';

// The account's quotas for network balancers, by the names that DescribeAccountLimits gives them.

export const LISTENERS = 'listeners-per-network-load-balancer';
export const TARGETS = 'targets-per-network-load-balancer';
export const TARGETS_PER_ZONE = 'targets-per-availability-zone-per-network-load-balancer';
/** AWS does not report this one for NLBs. */
export const TARGETS_PER_GROUP = 1000;

/** AWS's published defaults, for a policy that does not let us read the account's own. */
export const DEFAULT_LIMITS: ReadonlyMap<string, number> = new Map([
  [LISTENERS, 50],
  [TARGETS, 3000],
  [TARGETS_PER_ZONE, 500],
]);

/** Errs on the side of yes, since it is asked before the backends are chosen. */
export function mayNeedPodHosts(
  { spec }: Service,
  { members }: NodeSet,
  limits: Observed['limits'],
): boolean {
  if (spec.externalTrafficPolicy !== 'Local' || !limits) return false;
  const quota = Math.min(...[TARGETS, TARGETS_PER_ZONE].map((name) => limits.get(name) ?? Infinity));
  return members.length > Math.min(TARGETS_PER_GROUP, quota / spec.ports.length);
}
