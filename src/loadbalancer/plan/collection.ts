import type { SecurityGroup } from '../../cloud/model.ts';
import type { TargetGroup } from '../../cloud/network-model.ts';
import { symbolFor } from '../desired/symbols.ts';
import { allBalancers, isKnownToUs, isLetGo, ownerOf, ownerOfGroup } from '../ownership/ownership.ts';
import { isManaged } from '../ownership/rules.ts';
import type { Commons } from './shared-group.ts';

/** Whether the group is one of ours that nothing uses or is about to. */
export function isCollectable(commons: Commons, group: SecurityGroup): boolean {
  const { site, ledger, isOnDuty } = commons;
  if (ledger.needsGroup(group.id) || !isManaged(site, group)) return false;
  const owner = ownerOfGroup(site, group);
  const isAwaited = ledger.needsGroup(symbolFor(group.name)) || (owner !== undefined && isOnDuty(owner));
  if (isAwaited && !isLetGo(site, group)) return false;
  return !allBalancers(commons).some(({ groupIds }) => groupIds.includes(group.id));
}

/** The same for a target group. One that a predecessor leaked is not ours to collect. */
export function isCollectableTargetGroup({ site, isOnDuty }: Commons, group: TargetGroup): boolean {
  const owner = ownerOf(site, group);
  if (owner === undefined || group.balancerArns.length > 0) return false;
  return isLetGo(site, group) || (isKnownToUs(group) && !isOnDuty(owner));
}
