import { formatList } from '../../base/lists.ts';
import type { TagChange, Tags } from '../../cloud/model/resources.ts';
import { OWN_TAG_PREFIX } from '../../cloud/model/tags.ts';
import { keyOf } from '../../kube/objects.ts';
import type { PlanContext } from '../desired/context.ts';
import { ownerTags, RETAINED_TAG, SERVICE_TAG } from '../ownership/ownership.ts';
import { digest, readEntries, writeEntries } from '../ownership/state-codec.ts';
import type { Action, Step } from './steps.ts';

/** In every memory, so that it is never empty and a later release can tell the format. */
const FORMAT = 'v1';

interface Tagged {
  /** Its title in messages, which also tells it from the Service's other resources. */
  readonly resource: string;
  readonly tags: Tags;
  readonly retag: (change: TagChange) => Action;
}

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
  { resource, tags, retag }: Tagged,
  entries?: () => Iterable<string>,
): Step[] {
  const memory = readEntries(tags);
  const unset = [...userTags].filter(([key, value]) => tags.get(key) !== value);
  const stale = [...tags.keys()].filter((key) => !userTags.has(key) && memory.has(tagKeyEntry(key)));
  // No predecessor keeps every resource's tags up to date.
  const isInherited =
    unset.length > 0 &&
    context.stored.inherits(
      `tags of ${resource}`,
      unset.map(([key]) => tags.get(key)),
      [...userTags],
    );
  if (isInherited) {
    context.diagnostics.notice(
      'InheritedSetting',
      `The tags ${formatList(unset.map(([key]) => key))} were not on ${resource} when it was taken over: change ` +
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

  const hint = `Check ${context.settings.keyOf('tags')}.`;
  return [
    ...tagStep('path', resource, tags, own, retag),
    ...tagStep('extra', resource, tags, user, retag).map((step) => ({ ...step, hint })),
  ];
}

export function tagStep(
  role: Step['role'],
  resource: string,
  tags: Tags,
  change: TagChange,
  retag: Tagged['retag'],
): Step[] {
  const keys = [...change.set.keys(), ...change.remove];
  if (keys.length === 0) return [];
  // Only ownership and memory are ever on the path.
  const userKeys = role === 'path' ? [] : keys.filter((key) => !key.startsWith(OWN_TAG_PREFIX));
  const show = (values: Tags): string | undefined =>
    formatList(
      (userKeys.length > 0 ? userKeys : keys).flatMap((key) =>
        values.has(key) ? `${key}=${values.get(key)}` : [],
      ),
    ) || undefined;
  const part = userKeys.length > 0 ? 'tags' : OWN_TAGS;
  return [
    { role, action: retag(change), change: { resource, part, before: show(tags), after: show(change.set) } },
  ];
}

/** The `part` of a step that touches nothing but our bookkeeping. */
export const OWN_TAGS = "Outrigger's own tags";

export function isOwnTagging({ role, change }: Step): boolean {
  return role === 'path' && change.part === OWN_TAGS;
}

function tagKeyEntry(key: string): string {
  return `t:${digest(key)}`;
}
