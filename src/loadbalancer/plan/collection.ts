import type { TargetGroup } from '../../cloud/model/network-balancers.ts';
import type { SecurityGroup } from '../../cloud/model/resources.ts';
import { allBalancers } from '../../cloud/model/snapshot.ts';
import { symbolFor } from '../desired/symbols.ts';
import { isKnownToUs, isMarkedForCollection, ownerOf, ownerOfGroup } from '../ownership/ownership.ts';
import { isManaged } from '../ownership/rules.ts';
import type { SharedGroupInputs } from './shared-group.ts';

/** Whether the group is one of ours that nothing uses or is about to. */
export function isCollectable(inputs: SharedGroupInputs, group: SecurityGroup): boolean {
  const { cloud, claimIndex, isReconciled } = inputs;
  if (claimIndex.needsGroup(group.id) || !isManaged(cloud, group)) return false;
  const owner = ownerOfGroup(cloud, group);
  const isAwaited =
    claimIndex.needsGroup(symbolFor(group.name)) || (owner !== undefined && isReconciled(owner));
  if (isAwaited && !isMarkedForCollection(cloud, group)) return false;
  return !allBalancers(inputs).some(({ groupIds }) => groupIds.includes(group.id));
}

/** The same for a target group. One that a predecessor leaked is not ours to collect. */
export function isCollectableTargetGroup(
  { cloud, isReconciled }: SharedGroupInputs,
  group: TargetGroup,
): boolean {
  const owner = ownerOf(cloud, group);
  if (owner === undefined || group.balancerArns.length > 0) return false;
  return isMarkedForCollection(cloud, group) || (isKnownToUs(group) && !isReconciled(owner));
}
