import type { CloudInfo } from '../../cloud/cloud.ts';
import type { AnyBalancer, TargetGroup } from '../../cloud/model/network-balancers.ts';
import type { SecurityGroup, Tags } from '../../cloud/model/resources.ts';
import { allBalancers, type CloudSnapshot } from '../../cloud/model/snapshot.ts';
import { OWN_TAG_PREFIX } from '../../cloud/model/tags.ts';
import { keyOf, type Service } from '../../kube/objects.ts';
import {
  BACKEND_GROUP_DESCRIPTION,
  classicGroupName,
  derivedNames,
  isChildName,
  isSigned,
  serviceInDescription,
} from './names.ts';
import { STATE_TAG } from './state-codec.ts';

// This file alone decides what is ours. A name or an annotation never does.

export const SERVICE_TAG = 'kubernetes.io/service-name';
/** On a group that its Service has let go, for the collector. */
export const COLLECT_TAG = `${OWN_TAG_PREFIX}collect`;

/** On a balancer that its Service has left behind on purpose. */
export const RETAINED_TAG = `${OWN_TAG_PREFIX}retained`;

/** What the cloud holds for one Service. */
export interface Owned {
  readonly balancers: readonly AnyBalancer[];
  readonly targetGroups: readonly TargetGroup[];
  readonly groups: readonly SecurityGroup[];
}

export function ownerTags({ cluster }: CloudInfo, service: Service): Tags {
  return new Map([...cluster.ownerTags(), [SERVICE_TAG, keyOf(service)]]);
}

/** The `namespace/name` of the Service that a resource is tagged for, if it is this cluster's. */
export function ownerOf({ cluster }: CloudInfo, { tags }: { readonly tags: Tags }): string | undefined {
  const key = tags.get(SERVICE_TAG);
  return key !== undefined && cluster.owns(tags) ? key : undefined;
}

/** `allServices` is asked only about a predecessor's balancer that names no Service. */
export function findOwned(
  cloud: CloudInfo,
  service: Service,
  snapshot: CloudSnapshot,
  allServices: () => Service[],
): Owned {
  const key = keyOf(service);
  const balancers: AnyBalancer[] = [];
  for (const balancer of allBalancers(snapshot)) {
    const named = balancer.tags.get(SERVICE_TAG);
    if ((named !== undefined && named !== key) || !cloud.cluster.owns(balancer.tags)) continue;
    const matches = (other: Service): boolean => wasBuiltFor(cloud, other, balancer, snapshot);
    const isOnlyMatch = (): boolean =>
      allServices().every((other) => keyOf(other) === key || !matches(other));
    if (named === key || (matches(service) && isOnlyMatch())) balancers.push(balancer);
  }

  // A tenant chooses its balancer's name, and an NLB may bear that of someone else's classic balancer.
  const classicNames = balancers.flatMap(({ kind, name }) => (kind === 'classic' ? name : []));
  const names = [...classicNames, ...derivedNames(service, cloud.profile.balancing)];
  const predecessorNames = new Set(names.map(classicGroupName));
  const isNlbGroup = ({ id, name }: SecurityGroup): boolean =>
    balancers.some(({ kind, groupIds }) => kind === 'network' && groupIds.includes(id)) &&
    isChildName(service, name);
  const groups: SecurityGroup[] = [];
  for (const group of snapshot.groups.values()) {
    const named = group.tags.get(SERVICE_TAG);
    if ((named !== undefined && named !== key) || isMarkedForCollection(cloud, group)) continue;
    const wasPredecessors =
      predecessorNames.has(group.name) ||
      serviceInDescription(group.description) === key ||
      isNlbGroup(group);
    const isOurs = ownerOfGroup(cloud, group) === key || (wasPredecessors && cloud.cluster.owns(group.tags));
    if (isOurs && group.id !== cloud.config.elbSecurityGroup && !isBackendGroup(cloud, group))
      groups.push(group);
  }

  const arns = balancers.flatMap((balancer) => (balancer.kind === 'network' ? balancer.arn : []));
  const targetGroups = [...snapshot.targetGroups.values()].filter((group) => {
    const named = group.tags.get(SERVICE_TAG);
    const isMeant =
      named === undefined ? group.balancerArns.some((arn) => arns.includes(arn)) : named === key;
    return isMeant && cloud.cluster.owns(group.tags) && !isMarkedForCollection(cloud, group);
  });
  return { balancers, targetGroups, groups };
}

/** Like `ownerOf`, and it also knows a group that we made and had no time to tag. */
export function ownerOfGroup(cloud: CloudInfo, group: SecurityGroup): string | undefined {
  if (cloud.cluster.namesAnyCluster(group.tags) || cloud.cluster.owns(group.tags))
    return ownerOf(cloud, group);
  return isSigned(cloud, group.description) ? serviceInDescription(group.description) : undefined;
}

export function isBackendGroup(cloud: CloudInfo, { description, tags }: SecurityGroup): boolean {
  return (
    description.startsWith(BACKEND_GROUP_DESCRIPTION) &&
    (cloud.cluster.owns(tags) || isSigned(cloud, description))
  );
}

/** Whether we or a predecessor marked the group for collection. */
export function isMarkedForCollection(
  { profile, cluster }: CloudInfo,
  { tags }: { readonly tags: Tags },
): boolean {
  const { collectTag = COLLECT_TAG } = profile.balancing;
  return (tags.has(COLLECT_TAG) || tags.has(collectTag)) && cluster.owns(tags);
}

export function isRetained({ tags }: { readonly tags: Tags }): boolean {
  return tags.has(RETAINED_TAG);
}

/** Whether the resource has been through our hands, as opposed to a predecessor's alone. */
export function isKnownToUs({ tags }: { readonly tags: Tags }): boolean {
  return tags.has(STATE_TAG);
}

export function isPublished(service: Service, balancer: AnyBalancer, { addresses }: CloudSnapshot): boolean {
  const { publicIp, privateIp } = addresses?.get(balancer.name) ?? {};
  return service.status.loadBalancer.ingress.some(
    ({ hostname, ip }) =>
      hostname?.toLowerCase() === balancer.dnsName.toLowerCase() ||
      (ip !== undefined && (ip === publicIp || ip === privateIp)),
  );
}

function wasBuiltFor(
  { profile }: CloudInfo,
  service: Service,
  balancer: AnyBalancer,
  snapshot: CloudSnapshot,
): boolean {
  const shortName = balancer.tags.get(profile.balancing.shortNameTag ?? SERVICE_TAG);
  if (shortName !== undefined && shortName !== service.metadata.name) return false;
  if (derivedNames(service, profile.balancing).includes(balancer.name)) return true;
  // A status that another controller wrote shows that controller's balancer.
  const isOthers = [...balancer.tags.keys()].some((key) => key.includes('.k8s.aws/'));
  return (
    !isOthers && service.spec.loadBalancerClass === undefined && isPublished(service, balancer, snapshot)
  );
}
