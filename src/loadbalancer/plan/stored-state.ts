import { sameMembers, sortBy, unique, without } from '../../base/lists.ts';
import type { AnyBalancer } from '../../cloud/model/network-balancers.ts';
import type { TagChange, Tags } from '../../cloud/model/resources.ts';
import { withTags } from '../../cloud/model/tags.ts';
import { keyOf } from '../../kube/objects.ts';
import { MISSING_RIGHT, remedyIfOff, stateOf } from '../capabilities.ts';
import type { PlanContext } from '../desired/context.ts';
import type { Desired } from '../desired/desired.ts';
import type { ManagedGroup } from '../desired/groups.ts';
import { derivedNames } from '../ownership/names.ts';
import { RETAINED_TAG, SERVICE_TAG } from '../ownership/ownership.ts';
import {
  addressEntry,
  BALANCER_STATE_TAG,
  balancerEntry,
  creationEntry,
  entriesInGroup,
  entriesInStatus,
  FORMAT,
  ofKind,
  PREFIX,
  tagKeyEntry,
  targetGroupEntry,
  userTagsEntry,
  writeEntries,
} from '../ownership/state-codec.ts';
import { createGroup } from './groups.ts';
import type { Step } from './steps.ts';
import {
  creationTags,
  diffUserTags,
  isEmpty,
  ownTagChange,
  planOwnTags,
  planTags,
  planUserTags,
  type UserTagDiff,
} from './tags.ts';

// Where a Service's state is stored: in the first place that can be both read and written.

type Storage = 'balancer-tags' | 'group-tags' | 'status';

interface StateSteps {
  /** They come before all else, since state is stored before the write that it is about. */
  readonly first: readonly Step[];
  /** The balancers' tags. They follow those of the target groups, which an adoption finds by the old ones. */
  readonly tags: readonly Step[];
  readonly last: readonly Step[];
}

/**
 * Plans the Service's own group, its balancers' tags and its stored state. It comes last in planning, when
 * `planned` and all that is to be stored are known.
 */
export function planStoredState(
  context: PlanContext,
  desired: Desired,
  planned: readonly Step[],
): StateSteps {
  const { settings, observed, serving, stored } = context;
  const {
    userTags,
    groups: { own },
  } = desired;
  const groupDiff = own?.live && diffUserTags(context, userTags, own.live);
  // Retag the balancer named by `adopt` last: after a crash, its old tags are how we find the others.
  const diffs = sortBy(serving, ({ name }) => [name !== settings.adopt])
    .filter(({ tagsUnknown }) => !tagsUnknown)
    .map((live) => diffUserTags(context, userTags, live));
  const storage = chooseStorage(context, diffs, own !== undefined);
  const unread = canReadTags(context) ? undefined : planUnreadTags(context, userTags);

  const keys = diffs.flatMap(({ ourKeys, remove }) => [...ourKeys, ...remove]).map(tagKeyEntry);
  const state = [FORMAT, ...stored.entries, ...keys, ...(unread?.entries ?? [])];
  const members = [...desired.balancers, ...observed.owned.balancers].map(balancerEntry);
  const proofs = storage === 'balancer-tags' ? [] : proofsFor(context, planned, own !== undefined);
  const inGroup = storage === 'group-tags' ? [...state, ...members, ...unseen(context, PREFIX.balancer)] : [];
  const inStatus = [...proofs, ...(storage === 'status' ? state : [])];
  const record = writeEntries(own?.live?.tags ?? new Map(), inGroup, BALANCER_STATE_TAG);

  const ownGroup = (change?: TagChange): Step[] => {
    if (groupDiff) return planTags(context, groupDiff, [], change);
    return own ? [createGroup(own, new Map([...creationTags(context, userTags), ...record.set]))] : [];
  };
  const status = planStatusState(context, inStatus);
  if (storage === 'balancer-tags') {
    // The older places are emptied only once the balancers hold the state.
    const emptying = [...(own?.live ? planOwnTags(own.live, record) : []), ...status];
    const tags = diffs.flatMap((diff) => planTags(context, diff, stored.entries));
    return { first: ownGroup(), tags: [...tags, ...emptying], last: [] };
  }

  const tags = [
    ...diffs.flatMap((diff) => planUserTags(context, diff.resource, diff)),
    ...(unread?.steps ?? []),
  ];
  const written = [userTagsEntry(userTags)];
  const confirmation =
    own && storage === 'group-tags'
      ? planOwnTags(
          { ...own, rules: [], tags: new Map() },
          writeEntries(afterChange(own, record), [...inGroup, ...written], BALANCER_STATE_TAG),
        )
      : planStatusState(context, [...inStatus, ...written]);
  const dependsOn = unread?.steps.map(({ action }) => action) ?? [];
  return {
    first: [...ownGroup(record), ...status],
    tags,
    last: dependsOn.length > 0 ? confirmation.map((step) => ({ ...step, role: 'extra', dependsOn })) : [],
  };
}

export function canReadTags({ observed }: PlanContext): boolean {
  const { balancers, targetGroups } = observed.owned;
  return (
    stateOf(observed, 'read-balancer-tags') !== 'off' &&
    ![...balancers, ...targetGroups].some(({ tagsUnknown }) => tagsUnknown)
  );
}

function chooseStorage(context: PlanContext, diffs: readonly UserTagDiff[], hasOwnGroup: boolean): Storage {
  const { service, observed, stored } = context;
  const changing = stateOf(observed, 'change-balancer-tags');
  const isStoredElsewhere =
    entriesInStatus(service).size > 0 ||
    observed.owned.groups.some((group) => entriesInGroup(group).size > 0);
  // Tags that cannot be changed still serve for as long as they say what they were created with.
  const needsNoChange = diffs.every((diff) => isEmpty(ownTagChange(context, diff, stored.entries)));
  // State moves back only once the right is known to be there, or every restart would try it.
  const fitsInTags = isStoredElsewhere ? changing === 'on' : changing !== 'off' || needsNoChange;
  if (canReadTags(context) && fitsInTags) return 'balancer-tags';
  return hasOwnGroup ? 'group-tags' : 'status';
}

function afterChange({ live }: ManagedGroup, { set, remove }: TagChange): Tags {
  return withTags({ tags: live?.tags ?? new Map<string, string>() }, set, remove).tags;
}

/** The entries for the status that prove what the resources' own tags and names do not. */
function proofsFor(context: PlanContext, planned: readonly Step[], hasOwnGroup: boolean): string[] {
  const { cloud, service, observed } = context;
  const derived = derivedNames(service, cloud.profile.balancing);
  const isProven = ({ name, tags, tagsUnknown }: AnyBalancer): boolean =>
    tagsUnknown
      ? derived.includes(name)
      : tags.get(SERVICE_TAG) === keyOf(service) && !tags.has(RETAINED_TAG);
  const creations = planned.flatMap(({ action }) => {
    if (action.kind === 'create-target-group') return targetGroupEntry(action.spec);
    const isUnproven = action.kind === 'create-balancer' && !hasOwnGroup && !derived.includes(action.name);
    return isUnproven ? creationEntry(action.spec) : [];
  });
  return [
    ...observed.owned.balancers.filter((live) => !isProven(live)).map(addressEntry),
    ...observed.owned.targetGroups.map(targetGroupEntry),
    ...(canReadTags(context) ? [] : creations),
    ...unseen(context, PREFIX.creation, PREFIX.targetGroup),
  ];
}

/** Stored entries that must stay, because a read may not show yet what they are about. */
function unseen({ service, observed }: PlanContext, ...prefixes: string[]): string[] {
  const stored = [entriesInStatus(service), ...observed.owned.groups.map(entriesInGroup)];
  return observed.showsAllWrites ? [] : stored.flatMap((entries) => ofKind(entries, ...prefixes));
}

export function planStatusState({ service }: PlanContext, wanted: readonly string[]): Step[] {
  if (sameMembers([...entriesInStatus(service)], wanted)) return [];
  return [
    { role: 'path', action: { kind: 'store-state', entries: unique(wanted).sort() }, bookkeeping: true },
  ];
}

/** Tags that cannot be read are written whole whenever the Service's differ from those last written. */
function planUnreadTags(context: PlanContext, userTags: Tags): { entries: string[]; steps: Step[] } {
  const { observed, serving, stored, diagnostics } = context;
  const keys = [...userTags.keys()].map(tagKeyEntry);
  const stale = without(ofKind(stored.existing, PREFIX.tagKey), keys);
  if (stale.length > 0) {
    const remedies = (['read-balancer-tags', 'remove-balancer-tags'] as const).flatMap(
      (name) => observed.capabilities.get(name)?.remedy ?? [],
    );
    diagnostics.notice(
      MISSING_RIGHT,
      `Tags that the Service no longer asks for stay on its balancer: to have them removed, ${remedies.join(' and ')}.`,
    );
  }
  const entries = [...keys, ...stale];
  if (userTags.size === 0) return { entries, steps: [] };

  // A new resource gets them at creation, and an adopted one is left as it is.
  const written = userTagsEntry(userTags);
  const live = [...serving, ...observed.owned.targetGroups];
  if (live.length === 0 || stored.adopting || stored.has(written))
    return { entries: [...entries, written], steps: [] };
  const remedy = remedyIfOff(observed, 'change-balancer-tags');
  if (remedy) diagnostics.notice(MISSING_RIGHT, `The balancer's tags cannot be changed: ${remedy}.`);
  const change = { set: userTags, remove: [] };
  return {
    entries,
    steps: remedy ? [] : live.flatMap((resource) => planUserTags(context, resource, change)),
  };
}
