import { formatList } from '../../base/lists.ts';
import type { AnyBalancer, TargetGroup } from '../../cloud/model/network-balancers.ts';
import type { SecurityGroup, TagChange, Tags } from '../../cloud/model/resources.ts';
import { withTags } from '../../cloud/model/tags.ts';
import { keyOf } from '../../kube/objects.ts';
import { MISSING_RIGHT, remedyIfOff } from '../capabilities.ts';
import type { PlanContext } from '../desired/context.ts';
import { ownerTags, RETAINED_TAG, SERVICE_TAG } from '../ownership/ownership.ts';
import { encodeTagsOf, FORMAT, readEntries, tagKeyEntry, writeEntries } from '../ownership/state-codec.ts';
import { fallbackEntries } from '../ownership/stored-state.ts';
import { type Action, handleOf, type Step } from './steps.ts';

const NO_CHANGE: TagChange = { set: new Map(), remove: [] };

export type Tagged = AnyBalancer | TargetGroup | SecurityGroup;

/** The tags that a new resource is made with. */
export function creationTags(context: PlanContext, userTags: Tags, entries: Iterable<string> = []): Tags {
  const memory = writeEntries(new Map(), [FORMAT, ...entries, ...[...userTags.keys()].map(tagKeyEntry)]).set;
  return new Map([...userTags, ...ownerTags(context.cloud, context.service), ...memory]);
}

/** The tags to add so that a resource that is adopted, or that we had no time to tag, is plainly the Service's. */
export function missingOwnerTags(
  { cloud, service }: Pick<PlanContext, 'cloud' | 'service'>,
  tags: Tags,
): Tags {
  const { shortNameTag = '' } = cloud.profile.balancing;
  const wanted = new Map(
    cloud.cluster.owns(tags) ? [[SERVICE_TAG, keyOf(service)]] : ownerTags(cloud, service),
  );
  if (tags.has(shortNameTag)) wanted.set(shortNameTag, service.metadata.name);
  return new Map([...wanted].filter(([key, value]) => tags.get(key) !== value));
}

/** How a resource's readable tags must change to match the user's. */
export interface UserTagDiff extends TagChange {
  readonly resource: Tagged;
  /** The keys that count as set by us once the change is made. */
  readonly ourKeys: readonly string[];
}

export function diffUserTags(context: PlanContext, userTags: Tags, resource: Tagged): UserTagDiff {
  const { settings, observed, stored, diagnostics } = context;
  const { tags, name } = resource;
  const isGroup = 'rules' in resource;
  const key = settings.keyOf('tags');
  const entries = new Set([
    ...readEntries(tags),
    ...(isGroup ? [] : (fallbackEntries(context.service, observed.owned) ?? [])),
  ]);
  const unset = [...userTags].filter(([key, value]) => tags.get(key) !== value);
  const stale = [...tags.keys()].filter((key) => !userTags.has(key) && entries.has(tagKeyEntry(key)));
  const unsetKeys = formatList(unset.map(([key]) => key));

  // No predecessor keeps every resource's tags up to date.
  const isInherited =
    unset.length > 0 &&
    stored.inherits(
      encodeTagsOf(resource),
      unset.map(([key]) => tags.get(key)),
      [...userTags],
    );
  const toSet = isGroup ? undefined : remedyIfOff(observed, 'change-balancer-tags');
  const toRemove = remedyIfOff(observed, isGroup ? 'remove-group-tags' : 'remove-balancer-tags');
  if (isInherited) {
    diagnostics.notice(
      'InheritedSetting',
      `The tags ${unsetKeys} were not on ${name} when it was taken over: change ${key} to set them.`,
    );
  } else if (toSet && unset.length > 0) {
    diagnostics.notice(MISSING_RIGHT, `The tags ${unsetKeys} cannot be set on ${name}: ${toSet}.`);
  }
  if (toRemove && stale.length > 0)
    diagnostics.notice(
      MISSING_RIGHT,
      `The tags ${formatList(stale)} stay on ${name}: remove them by hand, or ${toRemove}.`,
    );

  const set = new Map(isInherited || toSet ? [] : unset);
  const isOurs = (key: string): boolean =>
    set.has(key) ||
    tags.get(key) === userTags.get(key) ||
    (toSet !== undefined && entries.has(tagKeyEntry(key)));
  return {
    resource,
    set,
    remove: toRemove ? [] : stale,
    ourKeys: [...[...userTags.keys()].filter(isOurs), ...(toRemove ? stale : [])],
  };
}

/** The change that makes a resource's own tags name the Service and hold these entries. */
export function ownTagChange(
  context: PlanContext,
  diff: UserTagDiff,
  entries: Iterable<string> = [],
): TagChange {
  const { tags } = diff.resource;
  const state = writeEntries(tags, [
    FORMAT,
    ...entries,
    ...[...diff.ourKeys, ...diff.remove].map(tagKeyEntry),
  ]);
  return mergeChanges(state, {
    set: missingOwnerTags(context, tags),
    remove: tags.has(RETAINED_TAG) ? [RETAINED_TAG] : [],
  });
}

/**
 * Our own tags come first and user tags apart, so that a tag which the cloud refuses blocks nothing else. A
 * key is stored from before it is set until after it is removed.
 */
export function planTags(
  context: PlanContext,
  diff: UserTagDiff,
  entries: Iterable<string> = [],
  more: TagChange = NO_CHANGE,
): Step[] {
  const { resource } = diff;
  const own = mergeChanges(ownTagChange(context, diff, entries), more);
  const { tags } = withTags(resource, own.set, own.remove);
  const after = writeEntries(tags, [FORMAT, ...entries, ...diff.ourKeys.map(tagKeyEntry)]);
  return [...planOwnTags(resource, own), ...planUserTags(context, resource, mergeChanges(diff, after))];
}

export function mergeChanges(a: TagChange, b: TagChange): TagChange {
  return { set: new Map([...a.set, ...b.set]), remove: [...a.remove, ...b.remove] };
}

export function planOwnTags(resource: Tagged, change: TagChange): Step[] {
  return isEmpty(change) ? [] : [{ role: 'path', action: retag(resource, change), bookkeeping: true }];
}

export function planUserTags({ settings }: PlanContext, resource: Tagged, change: TagChange): Step[] {
  const hint = `Check ${settings.keyOf('tags')}.`;
  return isEmpty(change) ? [] : [{ role: 'extra', action: retag(resource, change), hint }];
}

export function isEmpty({ set, remove }: TagChange): boolean {
  return set.size + remove.length === 0;
}

function retag(resource: Tagged, change: TagChange): Action {
  if ('rules' in resource) return { kind: 'tag-group', groupId: resource.id, change };
  if (!('kind' in resource)) return { kind: 'tag-target-group', group: handleOf(resource), change };
  return resource.kind === 'classic'
    ? { kind: 'tag-balancer', name: resource.name, change }
    : { kind: 'tag-network-balancer', balancer: handleOf(resource), change };
}
