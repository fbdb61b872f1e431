import type { BalancingProfile } from '../../cloud/profiles/balancing.ts';
import type { Profile } from '../../cloud/profiles/profile.ts';
import type { Condition, Service } from '../../kube/objects.ts';
import { peekSettings, type Settings } from './settings.ts';

export const FINALIZER = 'service.kubernetes.io/load-balancer-cleanup';
export const READY = 'LoadBalancerReady';
export const BACKENDS_HEALTHY = 'BackendsHealthy';
export const REPLACING = 'LoadBalancerReplacing';

/**
 * - `ensure`: keep a balancer for it.
 * - `delete`: delete what it has, and release it.
 * - `handOff`: it names another controller. If we built nothing for it, release it, and else go on serving it.
 */
export type Mode = 'ensure' | 'delete' | 'handOff' | 'none';

export function modeOf(service: Service | undefined, profile: BalancingProfile): Mode {
  if (!service) return 'none';
  const { metadata, spec } = service;
  // A write that replaces the Service can drop the finalizer, but never our condition.
  const hasCondition = spec.loadBalancerClass === undefined && readyConditionOf(service) !== undefined;
  const isOurs = metadata.finalizers.includes(FINALIZER) || hasCondition;
  if (metadata.deletionTimestamp || spec.type !== 'LoadBalancer' || spec.loadBalancerClass !== undefined) {
    return isOurs ? 'delete' : 'none';
  }
  if (!isForAnotherController(peekSettings(service, profile))) return 'ensure';
  return isOurs ? 'handOff' : 'none';
}

export function isForAnotherController({ type }: Settings): boolean {
  return type === 'external' || type === 'nlb-ip';
}

/** Any other word gives a classic balancer, as it does under the Go controller. */
export function isKnownType({ type = 'classic' }: Settings): boolean {
  return ['classic', 'elb', 'clb', 'nlb'].includes(type);
}

export function isReconciled(service: Service | undefined, profile: BalancingProfile): boolean {
  return modeOf(service, profile) !== 'none';
}

/** Whether the addresses in its status are another controller's to write. */
export function isManagedElsewhere(service: Service, profile: BalancingProfile): boolean {
  return (
    service.spec.loadBalancerClass !== undefined || isForAnotherController(peekSettings(service, profile))
  );
}

/** Whoever wrote this annotation wrongly still meant to stop the controller. */
export function isPaused(service: Service, profile: BalancingProfile, areAllPaused: boolean): boolean {
  const { paused, invalid } = peekSettings(service, profile);
  return areAllPaused || (paused ?? invalid.has('paused'));
}

/** A deletion cannot be undone, so a policy that is written wrongly counts as `retain`. */
export function asksToRetain(service: Service, profile: BalancingProfile): boolean {
  const { deletionPolicy, invalid } = peekSettings(service, profile);
  return deletionPolicy ? deletionPolicy === 'retain' : invalid.has('deletionPolicy');
}

/** Why nothing happens, for a Service that names a controller which this cloud does not have. */
export function whyUnserved(service: Service, profile: Profile): string | undefined {
  const { metadata, spec } = service;
  if (profile.balancing.balancerTypes.includes('NLB') || spec.type !== 'LoadBalancer') return undefined;
  const settings = peekSettings(service, profile.balancing);
  if (metadata.deletionTimestamp || spec.loadBalancerClass !== undefined || !isForAnotherController(settings))
    return undefined;
  return (
    `${settings.keyOf('type')} is ${settings.type}, which leaves the Service to the AWS Load Balancer Controller. That ` +
    `does not run on ${profile.title}, so no balancer is built: remove the annotation to get one.`
  );
}

export function readyConditionOf(service: Service): Condition | undefined {
  return conditionOf(service, READY);
}

export function conditionOf({ status }: Service, type: string): Condition | undefined {
  return status.conditions.find((condition) => condition.type === type);
}
