import type { CloudInfo } from '../../cloud/cloud.ts';
import type { AnyBalancer } from '../../cloud/model/network-balancers.ts';
import type { SecurityGroup } from '../../cloud/model/resources.ts';
import type { CloudSnapshot } from '../../cloud/model/snapshot.ts';
import { balancerEntry, entriesInGroup, REPLACED, RETAINED_TAG } from '../adoption/state-codec.ts';
import { balancerInDescription, classicGroupName, serviceInDescription } from './names.ts';
import { ownerOf, ownerOfGroup, SERVICE_TAG } from './ownership.ts';
import { isManaged } from './rule-ownership.ts';

// What a balancer's security groups prove about it. Their tags can be read and changed under every policy.

type Groups = CloudSnapshot['groups'];

/** The attached group whose stored state lists the balancer. Its tags outrank the balancer's own. */
export function recordingGroup(balancer: AnyBalancer, groups: Groups): SecurityGroup | undefined {
  return attachedGroups(balancer, groups).find((group) => {
    const entries = entriesInGroup(group);
    return entries.size > 0 && entries.has(balancerEntry(balancer));
  });
}

/** The attached group that was made for this very balancer. One that it merely borrows proves nothing. */
function groupMadeFor(cloud: CloudInfo, balancer: AnyBalancer, groups: Groups): SecurityGroup | undefined {
  return attachedGroups(balancer, groups).find(
    (group) => serviceOfGroup(cloud, group) !== undefined && isMadeFor(balancer, group),
  );
}

/** The `namespace/name` of the Service that the balancer's groups or tags name, if it is this cluster's. */
export function ownerOfBalancer(cloud: CloudInfo, balancer: AnyBalancer, groups: Groups): string | undefined {
  const group =
    recordingGroup(balancer, groups) ??
    (balancer.tagsUnknown ? groupMadeFor(cloud, balancer, groups) : undefined);
  return group ? serviceOfGroup(cloud, group) : ownerOf(cloud, balancer);
}

export function isRetained(balancer: AnyBalancer, groups: Groups): boolean {
  return (recordingGroup(balancer, groups) ?? balancer).tags.has(RETAINED_TAG);
}

export function isRetainedAsReplaced(balancer: AnyBalancer, groups: Groups): boolean {
  return (recordingGroup(balancer, groups) ?? balancer).tags.get(RETAINED_TAG) === REPLACED;
}

/** Why the balancer may have been retained although nothing readable says so. Undefined if it cannot have been. */
export function whyMayBeRetained(
  cloud: CloudInfo,
  balancer: AnyBalancer,
  groups: Groups,
): string | undefined {
  if (recordingGroup(balancer, groups)) return undefined;
  if (balancer.tagsUnknown) {
    const isPredecessors = groupMadeFor(cloud, balancer, groups)?.tags.has(SERVICE_TAG) === false;
    return isPredecessors
      ? undefined
      : 'its tags cannot be read, and no security group records whose it is or whether it was retained';
  }
  // Retaining empties a balancer, and without a group of its own only its tags could have recorded that.
  const isEmpty = 'instanceIds' in balancer && balancer.instanceIds.length === 0;
  const hasOwnGroup = attachedGroups(balancer, groups).some(
    (group) => isManaged(cloud, group) || group.name === classicGroupName(balancer.name),
  );
  return isEmpty && !hasOwnGroup && mayHaveFixedTags(cloud)
    ? 'it has no backends, so it may have been retained while its tags could not be changed'
    : undefined;
}

/** Whether a published policy of this cloud denies changing a balancer's tags. */
export function mayHaveFixedTags({ profile }: CloudInfo): boolean {
  return profile.rights.capabilities.includes('change-balancer-tags');
}

/** Where the balancer's tags cannot be read, the group that was made for it may still name another cluster. */
export function mayBeThisClusters({ cluster }: CloudInfo, balancer: AnyBalancer, groups: Groups): boolean {
  if (!balancer.tagsUnknown) return cluster.owns(balancer.tags);
  return !attachedGroups(balancer, groups).some(
    (group) => isMadeFor(balancer, group) && cluster.namesAnyCluster(group.tags) && !cluster.owns(group.tags),
  );
}

function isMadeFor({ kind, name }: AnyBalancer, group: SecurityGroup): boolean {
  return (
    balancerInDescription(group.description) === name ||
    (kind === 'classic' && group.name === classicGroupName(name))
  );
}

export function attachedGroups({ groupIds }: AnyBalancer, groups: Groups): SecurityGroup[] {
  return groupIds.flatMap((id) => groups.get(id) ?? []);
}

/** A predecessor names the Service in the description of its cluster-tagged group, and not in a tag. */
function serviceOfGroup(cloud: CloudInfo, group: SecurityGroup): string | undefined {
  const described = cloud.cluster.owns(group.tags) ? serviceInDescription(group.description) : undefined;
  return ownerOfGroup(cloud, group) ?? described;
}
