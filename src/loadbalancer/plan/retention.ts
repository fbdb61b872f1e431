import { formatList, without } from '../../base/lists.ts';
import type { AnyBalancer } from '../../cloud/model/network-balancers.ts';
import type { SecurityGroup } from '../../cloud/model/resources.ts';
import { MISSING_RIGHT, remedyIfOff, stateOf } from '../capabilities.ts';
import type { PlanContext } from '../desired/context.ts';
import type { Diagnostic } from '../diagnostics.ts';
import { namesBalancer } from '../ownership/find-owned.ts';
import { isRetained, mayHideRetention, recordingGroup } from '../ownership/group-proof.ts';
import { derivedNames } from '../ownership/names.ts';
import { isPublished, RETAINED_TAG } from '../ownership/ownership.ts';
import {
  BALANCER_STATE_TAG,
  balancerEntry,
  entriesInGroup,
  entriesInStatus,
  writeEntries,
} from '../ownership/state-codec.ts';
import type { Step } from './steps.ts';
import { mergeChanges, missingOwnerTags, planOwnTags } from './tags.ts';

// How a balancer that outlives its Service is marked, so that nothing deletes it and a Service can adopt it.

export const RETAINED = 'RetainedLoadBalancer';

/** Whether an earlier Service of this name left the balancer behind on purpose, or may have. */
export function wasRetainedEarlier({ cloud, service, observed }: PlanContext, live: AnyBalancer): boolean {
  if (recordingGroup(live, observed.groups)) return isRetained(live, observed.groups);
  if (namesBalancer(entriesInStatus(service), live)) return false;
  const wasServing =
    isPublished(service, live, observed) ||
    derivedNames(service, cloud.profile.balancing).includes(live.name);
  return isRetained(live, observed.groups) || (!wasServing && mayHideRetention(cloud, live, observed.groups));
}

export function markRetained(context: PlanContext, live: AnyBalancer): Step[] {
  if (!usesOwnTags(context, live)) return [];
  const set = new Map(missingOwnerTags(context, live.tags));
  if (!live.tags.has(RETAINED_TAG)) set.set(RETAINED_TAG, 'true');
  return planOwnTags(live, { set, remove: [] });
}

/** Tags the group for the Service, and has it record the balancers whose own tags cannot say what becomes of them. */
export function markOwnGroup(
  context: PlanContext,
  group: SecurityGroup,
  kept: readonly AnyBalancer[],
): Step[] {
  const recorded = context.observed.owned.balancers.filter(
    (live) =>
      live.groupIds.includes(group.id) &&
      (kept.includes(live) ? !usesOwnTags(context, live) : live.tagsUnknown),
  );
  const set = new Map(missingOwnerTags(context, group.tags));
  if (recorded.some((live) => kept.includes(live)) && !group.tags.has(RETAINED_TAG))
    set.set(RETAINED_TAG, 'true');
  const record = writeEntries(
    group.tags,
    [...entriesInGroup(group), ...recorded.map(balancerEntry)],
    BALANCER_STATE_TAG,
  );
  return planOwnTags(group, mergeChanges({ set, remove: [] }, record));
}

export function retentionNotices(context: PlanContext, kept: readonly AnyBalancer[]): Diagnostic[] {
  const { observed } = context;
  const isMarked = (live: AnyBalancer): boolean =>
    usesOwnTags(context, live) || observed.owned.groups.some(({ id }) => live.groupIds.includes(id));
  const names = (balancers: readonly AnyBalancer[]): string => formatList(balancers.map(({ name }) => name));
  const marked = kept.filter(isMarked);
  const unmarked = without(kept, marked);
  const remedy = remedyIfOff(observed, 'read-balancer-tags') ?? remedyIfOff(observed, 'change-balancer-tags');
  const notices: Diagnostic[] = [];
  if (marked.length > 0) {
    const message = `Retained ${names(marked)}: a new Service in this namespace can have it through outrigger.ccm/adopt.`;
    notices.push({ reason: RETAINED, message });
  }
  if (unmarked.length > 0) {
    const message =
      `Retained ${names(unmarked)}, but it has no security group of its own to record that, so it cannot be adopted: ` +
      `delete it by hand when it is no longer needed.${remedy ? ` For other Services, ${remedy}.` : ''}`;
    notices.push({ reason: MISSING_RIGHT, message });
  }
  return notices;
}

function usesOwnTags({ observed }: PlanContext, live: AnyBalancer): boolean {
  const isChangeable = stateOf(observed, 'change-balancer-tags') !== 'off';
  return isChangeable && !live.tagsUnknown && !recordingGroup(live, observed.groups);
}
