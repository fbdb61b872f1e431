import { sameMembers, without } from '../../base/lists.ts';
import type { AnyBalancer } from '../../cloud/model/network-balancers.ts';
import type { TagChange, Tags } from '../../cloud/model/resources.ts';
import { withTags } from '../../cloud/model/tags.ts';
import { keyOf } from '../../kube/objects.ts';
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
  rawEntriesInStatus,
  RETAINED_TAG,
  retainedEntry,
  tagKeyEntry,
  targetGroupEntry,
  userTagsEntry,
  writeEntries,
} from '../adoption/state-codec.ts';
import { MISSING_RIGHT, remedyIfOff, stateOf } from '../observe/capabilities.ts';
import { mayHaveFixedTags } from '../observe/group-proof.ts';
import type { Inputs } from '../observe/inputs.ts';
import { derivedNames } from '../observe/names.ts';
import { SERVICE_TAG } from '../observe/ownership.ts';
import { notice, type Planning } from '../spec/diagnostics.ts';
import { changeOwnTags, isEmpty, storeState } from '../steps/builders.ts';
import type { Step } from '../steps/steps.ts';
import { isReused } from './backends.ts';
import type { Desired, ManagedGroup, PlanContext, UserTagDiff } from './context.ts';
import { isAnnounced } from './ingress.ts';
import { creationTags, ownTagChange, planTags, planUserTags } from './tags.ts';

// Where a Service's state is stored: in the first place that can be both read and written.

type Storage = 'balancer-tags' | 'group-tags' | 'status';

/**
 * Plans the Service's own group, its tags and its stored state. These steps come before all others, since state
 * is stored before the write that it is about. `planned` are those others.
 */
export function* planStoredState(
  context: PlanContext,
  { groups: { own }, userTags, tagDiffs, balancers }: Desired,
  entries: readonly string[],
  planned: readonly Step[],
): Planning<Step[]> {
  const { observed, serving } = context;
  const groupDiff = tagDiffs.find(({ resource }) => resource === own?.live);
  const balancerDiffs = tagDiffs.filter(({ resource }) => serving.some((live) => live === resource));
  const partDiffs = without(tagDiffs, [...balancerDiffs, ...(groupDiff ? [groupDiff] : [])]);
  const storage = chooseStorage(context, balancerDiffs, entries, own !== undefined);
  const unread = canReadTags(context) ? undefined : yield* planUnreadTags(context, userTags);

  const keys = balancerDiffs.flatMap(({ ourKeys, remove }) => [...ourKeys, ...remove]).map(tagKeyEntry);
  const state = [FORMAT, ...entries, ...keys, ...(unread?.entries ?? [])];
  const members = [...balancers, ...observed.owned.balancers].map(balancerEntry);
  // Until it has backends, such a balancer cannot be told from one that an earlier Service retained.
  const looksRetained = !own && mayHaveFixedTags(context.cloud) && !isAnnounced(context);
  const proofs =
    storage === 'balancer-tags' && !looksRetained
      ? []
      : proofsFor(context, planned, own !== undefined, looksRetained);
  const inGroup = storage === 'group-tags' ? [...state, ...members, ...unseen(context, PREFIX.balancer)] : [];
  const inStatus = [...proofs, ...(storage === 'status' ? state : [])];
  const record = writeEntries(own?.live?.tags ?? new Map(), inGroup, BALANCER_STATE_TAG);

  const ownGroup = (change?: TagChange): Step[] => {
    if (groupDiff) return planTags(context, groupDiff, [], change);
    return own ? [createGroup(own, new Map([...creationTags(context, userTags), ...record.set]))] : [];
  };
  const status = planStatusState(context, inStatus);
  const parts = partDiffs.flatMap((diff) => planTags(context, diff));
  if (storage === 'balancer-tags') {
    // The other places are emptied only once the balancers hold the state.
    const emptying = [...(own?.live ? changeOwnTags(own.live, record) : []), ...status];
    return [
      ...ownGroup(),
      ...parts,
      ...balancerDiffs.flatMap((diff) => planTags(context, diff, entries)),
      ...emptying,
    ];
  }

  const written = userTagsEntry(userTags);
  const group =
    own && withTags({ ...own, rules: [], tags: own.live?.tags ?? new Map() }, record.set, record.remove);
  const confirmation = group
    ? changeOwnTags(group, writeEntries(group.tags, [...inGroup, written], BALANCER_STATE_TAG))
    : planStatusState(context, [...inStatus, written]);
  const dependsOn = unread?.steps.map(({ action }) => action) ?? [];
  return [
    ...ownGroup(record),
    ...status,
    ...parts,
    ...balancerDiffs.flatMap((diff) => planUserTags(context, diff.resource, diff)),
    ...(unread?.steps ?? []),
    ...(dependsOn.length > 0 ? confirmation : []).map((step): Step => ({
      ...step,
      role: 'extra',
      dependsOn,
    })),
  ];
}

export function createGroup({ name, description }: ManagedGroup, tags: Tags): Step {
  return { role: 'path', action: { kind: 'create-group', name, description, tags } };
}

export function canReadTags({ observed }: PlanContext): boolean {
  const { balancers, targetGroups } = observed.owned;
  return (
    stateOf(observed, 'read-balancer-tags') !== 'off' &&
    ![...balancers, ...targetGroups].some(({ tagsUnknown }) => tagsUnknown)
  );
}

function chooseStorage(
  context: PlanContext,
  diffs: readonly UserTagDiff[],
  entries: readonly string[],
  hasOwnGroup: boolean,
): Storage {
  const { service, observed } = context;
  const changing = stateOf(observed, 'change-balancer-tags');
  const isStoredElsewhere =
    entriesInStatus(service).has(FORMAT) ||
    observed.owned.groups.some((group) => entriesInGroup(group).size > 0);
  // Tags that cannot be changed still serve for as long as they say what they were created with.
  const needsNoChange = diffs.every((diff) => isEmpty(ownTagChange(context, diff, entries)));
  // State moves back only once the right is known to be there, or every restart would try it.
  const fitsInTags = isStoredElsewhere ? changing === 'on' : changing !== 'off' || needsNoChange;
  if (canReadTags(context) && fitsInTags) return 'balancer-tags';
  return hasOwnGroup ? 'group-tags' : 'status';
}

/** The entries for the status that prove what the resources' own tags and names do not. */
function proofsFor(
  context: PlanContext,
  planned: readonly Step[],
  hasOwnGroup: boolean,
  looksRetained: boolean,
): string[] {
  const { cloud, service, observed } = context;
  const derived = derivedNames(service, cloud.profile.balancing);
  const isProven = ({ name, tags, tagsUnknown }: AnyBalancer): boolean =>
    tagsUnknown || looksRetained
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
    ...(canReadTags(context) && !looksRetained ? [] : creations),
    ...unseen(context, PREFIX.creation, PREFIX.targetGroup),
  ];
}

/** Stored entries that must stay, because a read may not show yet what they are about. */
function unseen({ service, observed }: PlanContext, ...prefixes: string[]): string[] {
  const stored = [entriesInStatus(service), ...observed.owned.groups.map(entriesInGroup)];
  return observed.showsAllWrites ? [] : stored.flatMap((entries) => ofKind(entries, ...prefixes));
}

/** The entries of balancers that were replaced and retained stay for as long as those do. */
export function planStatusState({ service, observed }: Inputs, wanted: readonly string[]): Step[] {
  const present = rawEntriesInStatus(service);
  const listed = (observed.owned.replaced ?? []).map(retainedEntry);
  const retained = ofKind(new Set(present), PREFIX.retained).filter(
    (entry) => listed.includes(entry) || !observed.showsAllWrites,
  );
  return sameMembers(present, [...wanted, ...retained]) ? [] : [storeState([...wanted, ...retained])];
}

/** Tags that cannot be read are written whole whenever the Service's differ from those last written. */
function* planUnreadTags(
  context: PlanContext,
  userTags: Tags,
): Planning<{ entries: string[]; steps: Step[] }> {
  const { service, observed, serving, stored } = context;
  const keys = [...userTags.keys()].map(tagKeyEntry);
  // Of a retained balancer's state, the status keeps these alone.
  const earlier = stored.adopting ? entriesInStatus(service) : stored.entries;
  const stale = without(ofKind(earlier, PREFIX.tagKey), keys);
  if (stale.length > 0) {
    const remedies = (['read-balancer-tags', 'remove-balancer-tags'] as const).flatMap(
      (name) => observed.capabilities.get(name)?.remedy ?? [],
    );
    yield notice(
      MISSING_RIGHT,
      `Tags that the Service no longer asks for stay on its balancer: to have them removed, ${remedies.join(' and ')}.`,
    );
  }
  const entries = [...keys, ...stale];
  if (userTags.size === 0) return { entries, steps: [] };

  // A new resource gets them at creation, and one that is taken over in service is left as it is.
  const written = userTagsEntry(userTags);
  const live = [...serving, ...observed.owned.targetGroups];
  if (live.length === 0 || (stored.adopting && !isReused(context)) || stored.entries.has(written))
    return { entries: [...entries, written], steps: [] };
  const remedy = remedyIfOff(observed, 'change-balancer-tags');
  if (remedy) yield notice(MISSING_RIGHT, `The balancer's tags cannot be changed: ${remedy}.`);
  const change = { set: userTags, remove: [] };
  return {
    entries,
    steps: remedy ? [] : live.flatMap((resource) => planUserTags(context, resource, change)),
  };
}
