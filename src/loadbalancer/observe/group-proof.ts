import type { CloudInfo } from '../../cloud/cloud.ts';
import type { AnyBalancer } from '../../cloud/model/network-balancers.ts';
import type { SecurityGroup } from '../../cloud/model/resources.ts';
import type { CloudSnapshot } from '../../cloud/model/snapshot.ts';
import { balancerInDescription, classicGroupName, serviceInDescription } from './names.ts';
import { ownerOf, ownerOfGroup, RETAINED_TAG, SERVICE_TAG } from './ownership.ts';
import { balancerEntry, entriesInGroup } from '../adoption/state-codec.ts';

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
    (group) =>
      serviceOfGroup(cloud, group) !== undefined &&
      (balancerInDescription(group.description) === balancer.name ||
        (balancer.kind === 'classic' && group.name === classicGroupName(balancer.name))),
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

/** Whether the balancer's unreadable tags could say that it is retained. A predecessor's never do. */
export function mayHideRetention(cloud: CloudInfo, balancer: AnyBalancer, groups: Groups): boolean {
  if (!balancer.tagsUnknown || recordingGroup(balancer, groups)) return false;
  return groupMadeFor(cloud, balancer, groups)?.tags.has(SERVICE_TAG) ?? true;
}

export function attachedGroups({ groupIds }: AnyBalancer, groups: Groups): SecurityGroup[] {
  return groupIds.flatMap((id) => groups.get(id) ?? []);
}

/** A predecessor names the Service in the description of its cluster-tagged group, and not in a tag. */
function serviceOfGroup(cloud: CloudInfo, group: SecurityGroup): string | undefined {
  const described = cloud.cluster.owns(group.tags) ? serviceInDescription(group.description) : undefined;
  return ownerOfGroup(cloud, group) ?? described;
}
