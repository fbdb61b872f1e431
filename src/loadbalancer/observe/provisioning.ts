import type { Service } from '../../kube/objects.ts';
import { readyConditionOf } from '../spec/mode.ts';
import { networkBalancersIn, type Owned } from './ownership.ts';

const FIRST_POLL_MS = 250;
const LONGEST_POLL_MS = 15_000;

/**
 * How long until a balancer that is provisioning is worth another look, or undefined if there is none. It
 * grows with the time that the Service has waited, so it backs off with nothing to remember.
 */
export function nextPollMs(service: Service, { balancers }: Owned): number | undefined {
  if (!networkBalancersIn(balancers).some(({ isProvisioning }) => isProvisioning)) return undefined;
  const ready = readyConditionOf(service);
  const since = ready?.status === 'False' ? ready.lastTransitionTime : undefined;
  const waitedMs = since ? Date.now() - Date.parse(since) : 0;
  return Math.min(LONGEST_POLL_MS, Math.max(FIRST_POLL_MS, waitedMs / 3));
}
