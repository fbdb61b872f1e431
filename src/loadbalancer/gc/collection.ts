import type { TargetGroup } from '../../cloud/model/network-balancers.ts';
import type { SecurityGroup } from '../../cloud/model/resources.ts';
import { allBalancers } from '../../cloud/model/snapshot.ts';
import { isKnownToUs } from '../adoption/state-codec.ts';
import { COLLECT_TAG, isMarkedForCollection, ownerOf, ownerOfGroup } from '../observe/ownership.ts';
import { isManaged } from '../observe/rule-ownership.ts';
import type { SharedGroupInputs } from '../security-groups/shared-group.ts';
import { addOwnTags, deleteGroup, deleteTargetGroup, symbolFor } from '../steps/builders.ts';
import type { Step } from '../steps/steps.ts';

/** Deletes our groups and target groups that nothing uses or is about to. They are keyed by ID and by name. */
export function planCollection(inputs: SharedGroupInputs): Map<string, Step> {
  const groups = [...inputs.groups.values()].filter((group) => isCollectable(inputs, group));
  const targetGroups = [...inputs.targetGroups.values()].filter((group) =>
    isCollectableTargetGroup(inputs, group),
  );
  return new Map([
    ...groups.map((group) => [group.id, deleteGroup(group)] as const),
    ...targetGroups.map((group) => [group.name, deleteTargetGroup(group)] as const),
  ]);
}

/** Marks what its Service has waited for long enough, so that it is collected later. */
export function planHandOver(resource: SecurityGroup | TargetGroup | undefined): Step[] {
  return resource ? addOwnTags(resource, [[COLLECT_TAG, 'true']]) : [];
}

function isCollectable(inputs: SharedGroupInputs, group: SecurityGroup): boolean {
  const { cloud, claimIndex, isReconciled } = inputs;
  if (claimIndex.needsGroup(group.id) || !isManaged(cloud, group)) return false;
  const owner = ownerOfGroup(cloud, group);
  const isAwaited =
    claimIndex.needsGroup(symbolFor(group.name)) || (owner !== undefined && isReconciled(owner));
  if (isAwaited && !isMarkedForCollection(cloud, group)) return false;
  return !allBalancers(inputs).some(({ groupIds }) => groupIds.includes(group.id));
}

/** One that a predecessor leaked is not ours to collect. */
function isCollectableTargetGroup({ cloud, isReconciled }: SharedGroupInputs, group: TargetGroup): boolean {
  const owner = ownerOf(cloud, group);
  if (owner === undefined || group.balancerArns.length > 0) return false;
  return isMarkedForCollection(cloud, group) || (isKnownToUs(group) && !isReconciled(owner));
}
