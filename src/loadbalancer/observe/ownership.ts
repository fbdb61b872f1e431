import type { CloudInfo } from '../../cloud/cloud.ts';
import type {
  AnyBalancer,
  BalancerRef,
  NetworkBalancer,
  TargetGroup,
} from '../../cloud/model/network-balancers.ts';
import type { SecurityGroup, Tags } from '../../cloud/model/resources.ts';
import type { CloudSnapshot } from '../../cloud/model/snapshot.ts';
import { OWN_TAG_PREFIX } from '../../cloud/model/tags.ts';
import { keyOf, type Service } from '../../kube/objects.ts';
import { BACKEND_GROUP_DESCRIPTION, isSigned, serviceInDescription } from './names.ts';

// The tags that mark a resource as ours, and what they say. A chosen name or an annotation never does.

export const SERVICE_TAG = 'kubernetes.io/service-name';
/** On a group that its Service has let go, for the collector. */
export const COLLECT_TAG = `${OWN_TAG_PREFIX}collect`;

/** What the cloud holds for one Service. */
export interface Owned {
  readonly balancers: readonly AnyBalancer[];
  readonly targetGroups: readonly TargetGroup[];
  readonly groups: readonly SecurityGroup[];
  /** Those that the Service has replaced and retained. They, and what they use, are not in the lists above. */
  readonly replaced?: readonly AnyBalancer[];
  /** During a replacement each generation is planned apart. These are the other's balancers, built yet or not. */
  readonly otherGeneration?: readonly BalancerRef[];
}

/** The Service's balancers that the plan is not about. */
export function siblingsOf({ replaced = [], otherGeneration = [] }: Owned): BalancerRef[] {
  return [...replaced, ...otherGeneration];
}

export function ownerTags({ cluster }: CloudInfo, service: Service): Tags {
  return new Map([...cluster.ownerTags(), [SERVICE_TAG, keyOf(service)]]);
}

/** The `namespace/name` of the Service that a resource is tagged for, if it is this cluster's. */
export function ownerOf({ cluster }: CloudInfo, { tags }: { readonly tags: Tags }): string | undefined {
  const key = tags.get(SERVICE_TAG);
  return key !== undefined && cluster.owns(tags) ? key : undefined;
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

export function isPublished(service: Service, balancer: AnyBalancer, { addresses }: CloudSnapshot): boolean {
  const { publicIp, privateIp } = addresses?.get(balancer.name) ?? {};
  return service.status.loadBalancer.ingress.some(
    ({ hostname, ip }) =>
      hostname?.toLowerCase() === balancer.dnsName.toLowerCase() ||
      (ip !== undefined && (ip === publicIp || ip === privateIp)),
  );
}

export function showsOnlyIps({ status }: Service): boolean {
  return status.loadBalancer.ingress.some(({ hostname }) => !hostname);
}

export function isBeingDeleted(balancer: AnyBalancer): boolean {
  return 'isDeleting' in balancer && balancer.isDeleting === true;
}

export function networkBalancersIn(balancers: readonly AnyBalancer[]): NetworkBalancer[] {
  return balancers.filter((balancer) => balancer.kind === 'network');
}
