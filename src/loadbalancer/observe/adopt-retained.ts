import { sortBy, unique } from '../../base/lists.ts';
import type { CloudInfo } from '../../cloud/cloud.ts';
import { allBalancers, type CloudSnapshot } from '../../cloud/model/snapshot.ts';
import { keyOf, type Service } from '../../kube/objects.ts';
import { isReconciled, modeOf } from '../spec/mode.ts';
import { peekSettings } from '../spec/settings.ts';
import { hasReplaced, isBehind } from './find-owned.ts';
import { isRetained, ownerOfBalancer } from './group-proof.ts';
import { isMarkedForCollection, isPublished, type Owned, ownerOf } from './ownership.ts';

/**
 * Adds the retained balancer that the Service asks to adopt, with all that belongs to it. The annotation
 * alone proves nothing: the balancer must be tagged as retained, from the Service's own namespace.
 */
export function withAdopted(
  cloud: CloudInfo,
  service: Service,
  owned: Owned,
  snapshot: CloudSnapshot,
  allServices: () => Service[],
): Owned {
  const { balancing } = cloud.profile;
  const { adopt } = peekSettings(service, balancing);
  const wanted =
    adopt === undefined
      ? undefined
      : allBalancers(snapshot).find(
          (balancer) => balancer.name === adopt && isRetained(balancer, snapshot.groups),
        );
  const formerKey = wanted && ownerOfBalancer(cloud, wanted, snapshot.groups);
  if (!wanted || !formerKey?.startsWith(`${service.metadata.namespace}/`) || formerKey === keyOf(service))
    return owned;

  // Of several that ask, the oldest wins, and a Service of the former name wins over them all.
  const isNew = (other: Service): boolean =>
    other.status.loadBalancer.ingress.length === 0 || isPublished(other, wanted, snapshot);
  const asks = (other: Service): boolean =>
    other.metadata.namespace === service.metadata.namespace &&
    modeOf(other, balancing) === 'ensure' &&
    peekSettings(other, balancing).adopt === adopt &&
    isNew(other);
  const former = allServices().find((other) => keyOf(other) === formerKey && isReconciled(other, balancing));
  const isReplaced = former !== undefined && hasReplaced(former, wanted);
  const rivals = [...allServices().filter(asks), ...(former && !isReplaced ? [former] : [])];
  const [winner] = sortBy(rivals, (other) => [
    keyOf(other) === formerKey,
    other.metadata.creationTimestamp,
    keyOf(other),
  ]);
  if (!winner || keyOf(winner) !== keyOf(service)) return owned;

  const wasFormerServices = (resource: Parameters<typeof ownerOf>[1]): boolean =>
    ownerOf(cloud, resource) === formerKey && !isMarkedForCollection(cloud, resource);
  const balancers = allBalancers(snapshot).filter(
    (balancer) =>
      isRetained(balancer, snapshot.groups) &&
      ownerOfBalancer(cloud, balancer, snapshot.groups) === formerKey,
  );
  // A Service that has replaced the balancer still uses its other groups and target groups.
  const targetGroups = [...snapshot.targetGroups.values()].filter((group) =>
    group.tagsUnknown
      ? isBehind(balancers, group)
      : wasFormerServices(group) && (!isReplaced || isBehind(balancers, group)),
  );
  const groups = [...snapshot.groups.values()].filter(
    (group) =>
      wasFormerServices(group) &&
      (!isReplaced || balancers.some(({ groupIds }) => groupIds.includes(group.id))),
  );
  return {
    ...owned,
    balancers: unique([...owned.balancers, ...balancers]),
    targetGroups: unique([...owned.targetGroups, ...targetGroups]),
    groups: [...owned.groups, ...groups],
  };
}
