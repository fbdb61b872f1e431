import { formatList, sameMembers, without } from '../../base/lists.ts';
import type { AnyBalancer } from '../../cloud/model/network-balancers.ts';
import type { Planning } from '../spec/diagnostics.ts';
import { awaitingSuccessor, hasHealthyBackend, registeredInstances } from './backends.ts';
import type { Backends, DesiredBalancer, Place, PlanContext } from './context.ts';
import { subnetIdsOf } from './placement.ts';

/**
 * A backend gets traffic only while its zone has a subnet. So while a balancer's subnets change, only a backend in a
 * zone that keeps its subnet can take over, and until one does, the zones with the last backends stay.
 */
export function* keepServingZones(
  context: PlanContext,
  balancer: DesiredBalancer,
): Planning<DesiredBalancer> {
  const { kind, observed } = context;
  const { live, places } = balancer;
  const present = live ? kind.placesOf(observed, live) : [];
  if (!live || sameMembers(subnetIdsOf(present), subnetIdsOf(places))) return balancer;

  const steadyZones = new Set(
    places.filter(({ subnetId }) => live.subnetIds.includes(subnetId ?? '')).map(({ zone }) => zone),
  );
  const unplaced = balancer.backends.instances.filter(({ zone }) => !steadyZones.has(zone));
  const backends = { ...balancer.backends, unplacedIds: new Set(unplaced.map(({ id }) => id)) };

  const lastZones = observed.isOverdue ? [] : zonesOfLastBackends(context, live, backends);
  // An address that moves to a new zone must leave its old one first.
  const mayStay = ({ zone, address }: Place): boolean =>
    lastZones.includes(zone) && !places.some((place) => address !== undefined && place.address === address);
  const kept = without(present, places, ({ zone }) => zone).filter(mayStay);
  if (kept.length > 0)
    yield awaitingSuccessor(
      `No backend is healthy yet in the zones that remain, so the balancer stays in ${formatList(kept.map(({ zone }) => zone))}`,
      'subnets',
    );
  return { ...balancer, backends, places: [...places, ...kept], keepsOldZones: kept.length > 0 };
}

/** The zones of the backends that may serve a port which has no healthy successor. */
function zonesOfLastBackends(context: PlanContext, live: AnyBalancer, backends: Backends): string[] {
  const { kind, observed } = context;
  const lastIds = new Set(
    kind.listenersOf(observed, live)?.flatMap(({ healthKey, backendIds }) => {
      const health = observed.health?.get(healthKey);
      if (hasHealthyBackend(backends, health)) return [];
      return backendIds.filter((id) => backends.runningIds.has(id) && health?.get(id)?.isHealthy !== false);
    }),
  );
  return registeredInstances(context).flatMap(({ id, zone }) => (lastIds.has(id) ? zone : []));
}
