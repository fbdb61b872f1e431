import { formatList, without } from '../../base/lists.ts';
import type { AnyBalancer } from '../../cloud/model/network-balancers.ts';
import type { SecurityGroup } from '../../cloud/model/resources.ts';
import {
  BALANCER_STATE_TAG,
  balancerEntry,
  entriesInGroup,
  entriesInStatus,
  REPLACED,
  RETAINED_TAG,
  writeEntries,
} from '../adoption/state-codec.ts';
import { MISSING_RIGHT, remedyIfOff, stateOf } from '../observe/capabilities.ts';
import { namesBalancer } from '../observe/find-owned.ts';
import { isRetained, recordingGroup, whyMayBeRetained } from '../observe/group-proof.ts';
import { derivedNames } from '../observe/names.ts';
import { isPublished } from '../observe/ownership.ts';
import { notice, type Planning } from '../spec/diagnostics.ts';
import { addOwnTags, changeOwnTags } from '../steps/builders.ts';
import type { Step } from '../steps/steps.ts';
import type { PlanContext } from './context.ts';
import { mergeChanges, missingOwnerTags } from './tags.ts';

// How a balancer that outlives its Service is marked, so that nothing deletes it and a Service can adopt it.

export const RETAINED = 'RetainedLoadBalancer';

/** Whether an earlier Service of this name left the balancer behind on purpose, or may have. */
export function wasRetainedEarlier({ cloud, service, observed }: PlanContext, live: AnyBalancer): boolean {
  if (recordingGroup(live, observed.groups)) return isRetained(live, observed.groups);
  if (namesBalancer(entriesInStatus(service), live)) return false;
  const wasServing =
    isPublished(service, live, observed) ||
    derivedNames(service, cloud.profile.balancing).includes(live.name);
  return (
    isRetained(live, observed.groups) ||
    (!wasServing && whyMayBeRetained(cloud, live, observed.groups) !== undefined)
  );
}

export function markRetained(context: PlanContext, live: AnyBalancer, isReplaced: boolean): Step[] {
  const value = isReplaced ? REPLACED : (live.tags.get(RETAINED_TAG) ?? 'true');
  const tags = [...missingOwnerTags(context, live), [RETAINED_TAG, value] as const];
  if (usesOwnTags(context, live)) return addOwnTags(live, tags);
  // Nothing reads the tag today, but it protects the balancer once the right to read tags is granted.
  const isOnlyRecord =
    !hasOwnGroup(context, live) && stateOf(context.observed, 'change-balancer-tags') !== 'off';
  return isOnlyRecord ? addOwnTags(live, tags) : [];
}

/** Tags the group for the Service, and has it record the balancers whose own tags cannot say what becomes of them. */
export function markOwnGroup(
  context: PlanContext,
  group: SecurityGroup,
  kept: readonly AnyBalancer[],
  replaced: readonly AnyBalancer[],
): Step[] {
  const recorded = context.observed.owned.balancers.filter(
    (live) =>
      live.groupIds.includes(group.id) &&
      (kept.includes(live) ? !usesOwnTags(context, live) : live.tagsUnknown),
  );
  const set = new Map(missingOwnerTags(context, group));
  if (recorded.some((live) => kept.includes(live)) && !group.tags.has(RETAINED_TAG))
    set.set(RETAINED_TAG, 'true');
  if (recorded.some((live) => replaced.includes(live)) && group.tags.get(RETAINED_TAG) !== REPLACED)
    set.set(RETAINED_TAG, REPLACED);
  const record = writeEntries(
    group.tags,
    [...entriesInGroup(group), ...recorded.map(balancerEntry)],
    BALANCER_STATE_TAG,
  );
  return changeOwnTags(group, mergeChanges({ set, remove: [] }, record));
}

export function* reportRetention(context: PlanContext, kept: readonly AnyBalancer[]): Planning {
  const { observed } = context;
  const isMarked = (live: AnyBalancer): boolean => usesOwnTags(context, live) || hasOwnGroup(context, live);
  const names = (balancers: readonly AnyBalancer[]): string => formatList(balancers.map(({ name }) => name));
  const marked = kept.filter(isMarked);
  const unmarked = without(kept, marked);
  const remedy = remedyIfOff(observed, 'read-balancer-tags', 'change-balancer-tags');

  if (marked.length > 0) {
    const message = `Retained ${names(marked)}: a new Service in this namespace can have it through outrigger.ccm/adopt.`;
    yield notice(RETAINED, message);
  }
  if (unmarked.length > 0) {
    const message =
      `Retained ${names(unmarked)}, but it has no security group of its own to record that, so it cannot be adopted: ` +
      `delete it by hand when it is no longer needed.${remedy ? ` For other Services, ${remedy}.` : ''}`;
    yield notice(MISSING_RIGHT, message);
  }
}

function usesOwnTags({ observed }: PlanContext, live: AnyBalancer): boolean {
  const isChangeable = stateOf(observed, 'change-balancer-tags') !== 'off';
  return isChangeable && !live.tagsUnknown && !recordingGroup(live, observed.groups);
}

function hasOwnGroup({ observed }: PlanContext, live: AnyBalancer): boolean {
  return observed.owned.groups.some(({ id }) => live.groupIds.includes(id));
}
