import { formatList, without } from '../../base/lists.ts';
import type { TagChange, Tags } from '../../cloud/model/resources.ts';
import { withTags } from '../../cloud/model/tags.ts';
import { keyOf } from '../../kube/objects.ts';
import { type Difference, inherit } from '../adoption/inherit.ts';
import {
  encodeTagsOf,
  FORMAT,
  readEntries,
  RETAINED_TAG,
  tagKeyEntry,
  writeEntries,
} from '../adoption/state-codec.ts';
import { fallbackEntries } from '../adoption/stored-state.ts';
import { MISSING_RIGHT, remedyIfOff } from '../observe/capabilities.ts';
import { ownerTags, SERVICE_TAG } from '../observe/ownership.ts';
import { notice, type Planning, quote } from '../spec/diagnostics.ts';
import { changeOwnTags, isEmpty, retag, type Tagged } from '../steps/builders.ts';
import { titleOfResource } from '../steps/describe.ts';
import type { Step } from '../steps/steps.ts';
import type { PlanContext, UserTagDiff } from './context.ts';

/** The tags that the operator and the Service ask for, less any that would steer a controller. */
export function* desireUserTags({ cloud, options, settings }: PlanContext): Planning<Tags> {
  const all = [...new Map([...options.extraTags, ...(settings.tags ?? [])])];
  const reserved = all.filter(
    ([key]) => cloud.profile.balancing.reservedTags.test(key) || cloud.cluster.ownerTags().has(key),
  );
  if (reserved.length > 0) {
    const keys = formatList(reserved.map(([key]) => quote(key)));
    yield notice(
      'IgnoredSetting',
      `The tags ${keys} are reserved and were not set: remove them from ${settings.keyOf('tags')}.`,
    );
  }
  return new Map(without(all, reserved));
}

export function creationTags(context: PlanContext, userTags: Tags, entries: readonly string[] = []): Tags {
  const state = writeEntries(new Map(), [FORMAT, ...entries, ...[...userTags.keys()].map(tagKeyEntry)]).set;
  return new Map([...userTags, ...ownerTags(context.cloud, context.service), ...state]);
}

/** The tags to add so that a resource that is adopted, or that we had no time to tag, names the Service. */
export function missingOwnerTags({ cloud, service }: PlanContext, { tags }: Tagged): Tags {
  const { shortNameTag = '' } = cloud.profile.balancing;
  const wanted = new Map(
    cloud.cluster.owns(tags) ? [[SERVICE_TAG, keyOf(service)]] : ownerTags(cloud, service),
  );
  if (tags.has(shortNameTag)) wanted.set(shortNameTag, service.metadata.name);
  return new Map([...wanted].filter(([key, value]) => tags.get(key) !== value));
}

/** How a resource's readable tags must change to match the user's. */
export function* diffUserTags(context: PlanContext, userTags: Tags, resource: Tagged): Planning<UserTagDiff> {
  const { service, settings, observed, stored } = context;
  const { tags, name } = resource;
  const isGroup = 'rules' in resource;
  const fallback = isGroup ? undefined : fallbackEntries(service, observed.owned.groups);
  const entries = new Set([...readEntries(tags), ...(fallback ?? [])]);
  const missing = [...userTags].filter(([key, value]) => tags.get(key) !== value);
  const stale = [...tags.keys()].filter((key) => !userTags.has(key) && entries.has(tagKeyEntry(key)));
  const missingKeys = formatList(missing.map(([key]) => key));

  // No predecessor keeps every resource's tags up to date.
  const difference: Difference<typeof missing> = {
    field: encodeTagsOf(resource),
    observed: missing.map(([key]) => tags.get(key)),
    desired: [...userTags],
    isPredecessorsWay: true,
    accept: () => [],
    notice: `The tags ${missingKeys} were not on ${titleOfResource(resource)} when it was taken over: change ${settings.keyOf('tags')} to set them.`,
  };
  const wanted = yield* inherit(stored, missing, missing.length > 0 ? [difference] : []);
  const toSet = isGroup ? undefined : remedyIfOff(observed, 'change-balancer-tags');
  const toRemove = remedyIfOff(observed, isGroup ? 'remove-group-tags' : 'remove-balancer-tags');
  if (toSet && wanted.length > 0)
    yield notice(MISSING_RIGHT, `The tags ${missingKeys} cannot be set on ${name}: ${toSet}.`);
  if (toRemove && stale.length > 0)
    yield notice(
      MISSING_RIGHT,
      `The tags ${formatList(stale)} stay on ${name}: remove them by hand, or ${toRemove}.`,
    );

  const set = new Map(toSet ? [] : wanted);
  const isOurs = (key: string): boolean =>
    set.has(key) ||
    tags.get(key) === userTags.get(key) ||
    (toSet !== undefined && entries.has(tagKeyEntry(key)));
  const ourKeys = [...[...userTags.keys()].filter(isOurs), ...(toRemove ? stale : [])];
  return { resource, set, remove: toRemove ? [] : stale, ourKeys };
}

/** The change that makes a resource's own tags name the Service and hold these entries. */
export function ownTagChange(
  context: PlanContext,
  { resource, ourKeys, remove }: UserTagDiff,
  entries: readonly string[],
): TagChange {
  const state = writeEntries(resource.tags, [
    FORMAT,
    ...entries,
    ...[...ourKeys, ...remove].map(tagKeyEntry),
  ]);
  const retained = resource.tags.has(RETAINED_TAG) ? [RETAINED_TAG] : [];
  return mergeChanges(state, { set: missingOwnerTags(context, resource), remove: retained });
}

/**
 * Our own tags come first and user tags apart, so that a tag which the cloud refuses blocks nothing else. A
 * key is stored from before it is set until after it is removed.
 */
export function planTags(
  context: PlanContext,
  diff: UserTagDiff,
  entries: readonly string[] = [],
  more?: TagChange,
): Step[] {
  const { resource } = diff;
  const own = mergeChanges(ownTagChange(context, diff, entries), more);
  const { tags } = withTags(resource, own.set, own.remove);
  const after = writeEntries(tags, [FORMAT, ...entries, ...diff.ourKeys.map(tagKeyEntry)]);
  return [...changeOwnTags(resource, own), ...planUserTags(context, resource, mergeChanges(diff, after))];
}

export function planUserTags({ settings }: PlanContext, resource: Tagged, change: TagChange): Step[] {
  const hint = `Check ${settings.keyOf('tags')}.`;
  return isEmpty(change) ? [] : [{ role: 'extra', action: retag(resource, mergeChanges(change)), hint }];
}

export function mergeChanges(a: TagChange, b?: TagChange): TagChange {
  return { set: new Map([...a.set, ...(b?.set ?? [])]), remove: [...a.remove, ...(b?.remove ?? [])] };
}
