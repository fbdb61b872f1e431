import { formatList } from '../../base/lists.ts';
import type { AnyBalancer, TargetGroup } from '../../cloud/model/network-balancers.ts';
import type { SecurityGroup, TagChange, Tags } from '../../cloud/model/resources.ts';
import { keyOf } from '../../kube/objects.ts';
import type { PlanContext } from '../desired/context.ts';
import { ownerTags, RETAINED_TAG, SERVICE_TAG } from '../ownership/ownership.ts';
import { digest, encodeTagsOf, readEntries, writeEntries } from '../ownership/state-codec.ts';
import { type Action, handleOf, type Step } from './steps.ts';

/** In every memory, so that it is never empty and a later release can tell the format. */
const FORMAT = 'v1';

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

/**
 * Our own tags come first and user tags apart, so that a tag which the cloud refuses blocks nothing else. A
 * key is remembered from before it is set until after it is removed.
 */
export function planTags(
  context: PlanContext,
  userTags: Tags,
  resource: Tagged,
  entries?: () => Iterable<string>,
): Step[] {
  const { tags } = resource;
  const memory = readEntries(tags);
  const unset = [...userTags].filter(([key, value]) => tags.get(key) !== value);
  const stale = [...tags.keys()].filter((key) => !userTags.has(key) && memory.has(tagKeyEntry(key)));
  // No predecessor keeps every resource's tags up to date.
  const isInherited =
    unset.length > 0 &&
    context.stored.inherits(
      encodeTagsOf(resource),
      unset.map(([key]) => tags.get(key)),
      [...userTags],
    );
  if (isInherited) {
    context.diagnostics.notice(
      'InheritedSetting',
      `The tags ${formatList(unset.map(([key]) => key))} were not on ${resource.name} when it was taken over: change ` +
        `${context.settings.keyOf('tags')} to set them.`,
    );
  }
  const set = new Map(isInherited ? [] : unset);
  const ourKeys = [...userTags.keys()].filter((key) => set.has(key) || tags.get(key) === userTags.get(key));

  const remembering = (keys: readonly string[], given: Tags): TagChange =>
    writeEntries(given, [FORMAT, ...(entries?.() ?? []), ...keys.map(tagKeyEntry)]);
  const first = remembering([...ourKeys, ...stale], tags);
  const own = {
    set: new Map([...missingOwnerTags(context, tags), ...first.set]),
    remove: [...first.remove, ...(tags.has(RETAINED_TAG) ? [RETAINED_TAG] : [])],
  };
  const last = remembering(
    ourKeys,
    new Map([...tags, ...first.set].filter(([key]) => !first.remove.includes(key))),
  );
  const user = { set: new Map([...set, ...last.set]), remove: [...stale, ...last.remove] };

  return [...planOwnTags(resource, own), ...planUserTags(context, resource, user)];
}

export function planOwnTags(resource: Tagged, change: TagChange): Step[] {
  return isEmpty(change) ? [] : [{ role: 'path', action: retag(resource, change), bookkeeping: true }];
}

function planUserTags({ settings }: PlanContext, resource: Tagged, change: TagChange): Step[] {
  const hint = `Check ${settings.keyOf('tags')}.`;
  return isEmpty(change) ? [] : [{ role: 'extra', action: retag(resource, change), hint }];
}

function isEmpty({ set, remove }: TagChange): boolean {
  return set.size + remove.length === 0;
}

function retag(resource: Tagged, change: TagChange): Action {
  if ('rules' in resource) return { kind: 'tag-group', groupId: resource.id, change };
  if (!('kind' in resource)) return { kind: 'tag-target-group', group: handleOf(resource), change };
  return resource.kind === 'classic'
    ? { kind: 'tag-balancer', name: resource.name, change }
    : { kind: 'tag-network-balancer', balancer: handleOf(resource), change };
}

function tagKeyEntry(key: string): string {
  return `t:${digest(key)}`;
}
