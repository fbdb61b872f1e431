import { ranked } from '../../base/lists.ts';
import type { Site } from '../../cloud/cloud.ts';
import { keyOf, type Service } from '../../kube/objects.ts';
import { dutyFor } from '../duty.ts';
import { peekSettings } from '../settings/settings.ts';
import {
  allBalancers,
  type Estate,
  isLetGo,
  isPublished,
  isRetained,
  type Owned,
  ownerOf,
} from './ownership.ts';

/**
 * Adds the retained balancer that the Service asks to adopt, with all that belongs to it. The annotation
 * alone proves nothing: the balancer must be tagged as retained, from the Service's own namespace.
 */
export function withAdopted(
  site: Site,
  service: Service,
  owned: Owned,
  estate: Estate,
  allServices: () => Service[],
): Owned {
  const { balancing } = site.profile;
  const { adopt } = peekSettings(service, balancing);
  const wanted =
    adopt === undefined
      ? undefined
      : allBalancers(estate).find((balancer) => balancer.name === adopt && isRetained(balancer));
  const formerKey = wanted && ownerOf(site, wanted);
  if (!wanted || !formerKey?.startsWith(`${service.metadata.namespace}/`) || formerKey === keyOf(service))
    return owned;

  // Of several that ask, the oldest wins, and a Service of the former name wins over them all.
  const isNew = (other: Service): boolean =>
    other.status.loadBalancer.ingress.length === 0 || isPublished(other, wanted, estate);
  const asks = (other: Service): boolean =>
    other.metadata.namespace === service.metadata.namespace &&
    dutyFor(other, balancing) === 'serve' &&
    peekSettings(other, balancing).adopt === adopt &&
    isNew(other);
  const rivals = allServices().filter(
    (other) => asks(other) || (keyOf(other) === formerKey && dutyFor(other, balancing) !== 'none'),
  );
  const [heir] = ranked(rivals, (other) => [
    keyOf(other) === formerKey,
    other.metadata.creationTimestamp,
    keyOf(other),
  ]);
  if (!heir || keyOf(heir) !== keyOf(service)) return owned;

  const isHeirloom = (resource: Parameters<typeof ownerOf>[1]): boolean =>
    ownerOf(site, resource) === formerKey && !isLetGo(site, resource);
  return {
    balancers: [
      ...owned.balancers,
      ...allBalancers(estate).filter((balancer) => isHeirloom(balancer) && isRetained(balancer)),
    ],
    targetGroups: [...owned.targetGroups, ...[...estate.targetGroups.values()].filter(isHeirloom)],
    groups: [...owned.groups, ...[...estate.groups.values()].filter(isHeirloom)],
  };
}
