import { without } from '../../base/lists.ts';
import type { CloudInfo } from '../../cloud/cloud.ts';
import type { AnyBalancer, TargetGroup } from '../../cloud/model/network-balancers.ts';
import type { SecurityGroup } from '../../cloud/model/resources.ts';
import { allBalancers, type CloudSnapshot } from '../../cloud/model/snapshot.ts';
import { keyOf, type Service } from '../../kube/objects.ts';
import {
  addressEntry,
  creationEntry,
  entriesInStatus,
  retainedEntry,
  targetGroupEntry,
  type Entries,
} from '../adoption/state-codec.ts';
import { isManagedElsewhere } from '../spec/mode.ts';
import { attachedGroups, mayBeThisClusters, ownerOfBalancer, recordingGroup } from './group-proof.ts';
import { classicGroupName, derivedNames, isChildName, serviceInDescription } from './names.ts';
import {
  isBackendGroup,
  isBeingDeleted,
  isMarkedForCollection,
  isPublished,
  networkBalancersIn,
  type Owned,
  ownerOfGroup,
  SERVICE_TAG,
} from './ownership.ts';

// This file alone decides which resources are a Service's.

/** Of the AWS Load Balancer Controller's tag keys. */
const OTHER_CONTROLLERS_TAG = '.k8s.aws/';

interface Search {
  readonly cloud: CloudInfo;
  readonly service: Service;
  readonly snapshot: CloudSnapshot;
  /** Whether it is true of no other Service. This goes through them all, so it is asked last. */
  readonly isAlone: (isTrueOf: (other: Service) => boolean) => boolean;
}

/** `candidates` is the part of the snapshot that is worth searching. */
export function findOwned(
  cloud: CloudInfo,
  service: Service,
  snapshot: CloudSnapshot,
  allServices: () => Service[],
  candidates: CloudSnapshot = snapshot,
): Owned {
  const isAlone: Search['isAlone'] = (isTrueOf) =>
    !allServices().some((other) => isTrueOf(other) && keyOf(other) !== keyOf(service));
  const search = { cloud, service, snapshot, isAlone };
  const all = allBalancers(candidates).filter(ownsBalancer(search));
  const replaced = all.filter((balancer) => hasReplaced(service, balancer));
  const balancers = without(all, replaced);
  const isLeftBehind = ({ id }: SecurityGroup): boolean =>
    replaced.some(({ groupIds }) => groupIds.includes(id));
  return {
    balancers,
    replaced,
    targetGroups: [...candidates.targetGroups.values()]
      .filter(ownsTargetGroup(search, balancers))
      .filter((group) => !isAttachedTo(replaced, group)),
    groups: [...candidates.groups.values()]
      .filter(ownsGroup(search, balancers))
      .filter((group) => !isLeftBehind(group)),
  };
}

/** Whether the Service has replaced the balancer, and retained it. */
export function hasReplaced(service: Service, balancer: AnyBalancer): boolean {
  const entries = entriesInStatus(service);
  return entries.size > 0 && entries.has(retainedEntry(balancer));
}

/** Whether entries from a status, which tenants cannot edit, name the balancer. */
export function namesBalancer(entries: Entries, balancer: AnyBalancer): boolean {
  if (entries.size === 0) return false;
  return (
    entries.has(addressEntry(balancer)) ||
    (balancer.kind === 'classic' && entries.has(creationEntry(balancer)))
  );
}

/** The newest evidence decides: a group's record, then the state in a status, then the balancer's tags. */
function ownsBalancer(search: Search): (balancer: AnyBalancer) => boolean {
  const { cloud, service, snapshot, isAlone } = search;
  const key = keyOf(service);
  const derived = derivedNames(service, cloud.profile.balancing);
  return (balancer) => {
    if (isBeingDeleted(balancer)) return false;
    if (!mayBeThisClusters(cloud, balancer, snapshot.groups)) return false;
    const owner = ownerOfBalancer(cloud, balancer, snapshot.groups);
    if (recordingGroup(balancer, snapshot.groups)) return owner === key;

    const isStoredBy = (other: Service): boolean => namesBalancer(entriesInStatus(other), balancer);
    if (isStoredBy(service) && isAlone(isStoredBy)) return true;
    const isShown = isPublished(service, balancer, snapshot);
    const isDerived = derived.includes(balancer.name);
    const matches =
      owner === undefined ? (isShown || isDerived) && wasBuiltFor(search, balancer) : owner === key;
    return matches && (isShown || isAlone(isStoredBy));
  };
}

/** For a balancer that names no Service: one of a predecessor's, or one whose tags cannot be read. */
function wasBuiltFor({ cloud, service, snapshot, isAlone }: Search, balancer: AnyBalancer): boolean {
  const { balancing } = cloud.profile;
  const shortName = balancer.tags.get(balancing.shortNameTag ?? SERVICE_TAG);
  const bearsUidOf = (other: Service): boolean => derivedNames(other, balancing).includes(balancer.name);
  if (balancer.tagsUnknown && bearsUidOf(service)) return true;

  // A status that another controller wrote shows that controller's balancer.
  const tagged = balancer.tagsUnknown ? attachedGroups(balancer, snapshot.groups) : [balancer];
  const isAnotherControllers =
    tagged.some(({ tags }) => [...tags.keys()].some((key) => key.includes(OTHER_CONTROLLERS_TAG))) ||
    (balancer.tagsUnknown && (isManagedElsewhere(service, balancing) || isChildName(service, balancer.name)));
  const shows = (other: Service): boolean =>
    (balancer.tagsUnknown || other.spec.loadBalancerClass === undefined) &&
    isPublished(other, balancer, snapshot);
  const matches = (other: Service): boolean =>
    (shortName ?? other.metadata.name) === other.metadata.name &&
    (bearsUidOf(other) || (!isAnotherControllers && shows(other)));
  return matches(service) && isAlone(matches);
}

function ownsTargetGroup(
  { cloud, service }: Search,
  balancers: readonly AnyBalancer[],
): (group: TargetGroup) => boolean {
  const entries = entriesInStatus(service);
  return (group) => {
    const isStored = entries.size > 0 && entries.has(targetGroupEntry(group));
    if (group.tagsUnknown) return isStored || isBehind(balancers, group);
    if (!cloud.cluster.owns(group.tags) || isMarkedForCollection(cloud, group)) return false;
    const named = group.tags.get(SERVICE_TAG);
    return isStored || named === keyOf(service) || isBehind(balancers, group);
  };
}

/** Without tags, only a controller's way of naming tells its target groups from one that was added by hand. */
export function isBehind(balancers: readonly AnyBalancer[], group: TargetGroup): boolean {
  return (!group.tagsUnknown || group.name.startsWith('k8s-')) && isAttachedTo(balancers, group);
}

export function isAttachedTo(balancers: readonly AnyBalancer[], { balancerArns }: TargetGroup): boolean {
  return networkBalancersIn(balancers).some(({ arn }) => balancerArns.includes(arn));
}

function ownsGroup(
  { cloud, service }: Search,
  balancers: readonly AnyBalancer[],
): (group: SecurityGroup) => boolean {
  const key = keyOf(service);
  // A tenant chooses its balancer's name, and an NLB may bear that of someone else's classic balancer.
  const classicNames = balancers.flatMap(({ kind, name }) => (kind === 'classic' ? name : []));
  const names = [...classicNames, ...derivedNames(service, cloud.profile.balancing)];
  const predecessorNames = new Set(names.map(classicGroupName));
  const isNlbGroup = ({ id, name }: SecurityGroup): boolean =>
    balancers.some(({ kind, groupIds }) => kind === 'network' && groupIds.includes(id)) &&
    isChildName(service, name);
  return (group) => {
    const named = group.tags.get(SERVICE_TAG);
    if ((named !== undefined && named !== key) || isMarkedForCollection(cloud, group)) return false;
    const wasPredecessors =
      predecessorNames.has(group.name) ||
      serviceInDescription(group.description) === key ||
      isNlbGroup(group);
    const isOurs = ownerOfGroup(cloud, group) === key || (wasPredecessors && cloud.cluster.owns(group.tags));
    return isOurs && group.id !== cloud.config.elbSecurityGroup && !isBackendGroup(cloud, group);
  };
}
