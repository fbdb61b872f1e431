import type { BalancingProfile } from '../cloud/profiles/balancing.ts';
import type { Service } from '../kube/objects.ts';
import { isForAnotherController } from './desired/flavour.ts';
import type { BalancerOptions } from './inputs.ts';
import { peekSettings } from './settings/settings.ts';

export const FINALIZER = 'service.kubernetes.io/load-balancer-cleanup';

/**
 * - `serve`: keep a balancer for it.
 * - `remove`: delete what it has, and release it.
 * - `yield`: it names another controller. If we built nothing for it, release it, and else go on serving it.
 */
export type Duty = 'serve' | 'remove' | 'yield' | 'none';

export function dutyFor(service: Service | undefined, profile: BalancingProfile): Duty {
  if (!service) return 'none';
  const { metadata, spec } = service;
  const isHeld = metadata.finalizers.includes(FINALIZER);
  if (metadata.deletionTimestamp || spec.type !== 'LoadBalancer' || spec.loadBalancerClass !== undefined) {
    return isHeld ? 'remove' : 'none';
  }
  if (!isForAnotherController(peekSettings(service, profile))) return 'serve';
  return isHeld ? 'yield' : 'none';
}

export function isOnDuty(service: Service | undefined, profile: BalancingProfile): boolean {
  return dutyFor(service, profile) !== 'none';
}

/** Whether the addresses in its status are another controller's to write. */
export function isOthers(service: Service, profile: BalancingProfile): boolean {
  return (
    service.spec.loadBalancerClass !== undefined || isForAnotherController(peekSettings(service, profile))
  );
}

/** Whoever wrote this annotation wrongly still meant to stop the controller. */
export function isPaused(
  service: Service,
  profile: BalancingProfile,
  options: Pick<BalancerOptions, 'paused'>,
): boolean {
  const { paused, doubted } = peekSettings(service, profile);
  return options.paused || (paused ?? doubted.has('paused'));
}

/** A deletion cannot be undone, so a policy that is written wrongly counts as `retain`. */
export function keepsBalancer(service: Service, profile: BalancingProfile): boolean {
  const { deletionPolicy, doubted } = peekSettings(service, profile);
  return (
    dutyFor(service, profile) !== 'serve' &&
    (deletionPolicy ? deletionPolicy === 'retain' : doubted.has('deletionPolicy'))
  );
}
