import { mention } from '../../base/lists.ts';
import type { TagChange, Tags } from '../../cloud/model.ts';
import { OWN_TAG_PREFIX } from '../../cloud/tags.ts';
import { keyOf } from '../../kube/objects.ts';
import type { Draft } from '../desired/draft.ts';
import { digest, recall, remember } from '../ownership/memory.ts';
import { ownerTags, RETAINED_TAG, SERVICE_TAG } from '../ownership/ownership.ts';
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
export function birthTags(draft: Draft, userTags: Tags, words: Iterable<string> = []): Tags {
  const memory = remember(new Map(), [FORMAT, ...words, ...[...userTags.keys()].map(keyWord)]).set;
  return new Map([...userTags, ...ownerTags(draft.site, draft.service), ...memory]);
}

/** The tags to add so that a resource that is adopted, or that we had no time to tag, is plainly the Service's. */
export function missingOwnerTags({ site, service }: Pick<Draft, 'site' | 'service'>, tags: Tags): Tags {
  const { shortNameTag = '' } = site.profile.balancing;
  const wanted = new Map(
    site.cluster.owns(tags) ? [[SERVICE_TAG, keyOf(service)]] : ownerTags(site, service),
  );
  if (tags.has(shortNameTag)) wanted.set(shortNameTag, service.metadata.name);
  return new Map([...wanted].filter(([key, value]) => tags.get(key) !== value));
}

/**
 * Our own tags come first and user tags apart, so that a tag which the cloud refuses blocks nothing else. A
 * key is remembered from before it is set until after it is removed.
 */
export function planTags(
  draft: Draft,
  userTags: Tags,
  { resource, tags, retag }: Tagged,
  words?: () => Iterable<string>,
): Step[] {
  const memory = recall(tags);
  const unset = [...userTags].filter(([key, value]) => tags.get(key) !== value);
  const stale = [...tags.keys()].filter((key) => !userTags.has(key) && memory.has(keyWord(key)));
  // No predecessor keeps every resource's tags up to date.
  const isInherited =
    unset.length > 0 &&
    draft.past.inherits(
      `tags of ${resource}`,
      unset.map(([key]) => tags.get(key)),
      [...userTags],
    );
  if (isInherited) {
    draft.findings.notice(
      'InheritedSetting',
      `The tags ${mention(unset.map(([key]) => key))} were not on ${resource} when it was taken over: change ` +
        `${draft.settings.keyOf('tags')} to set them.`,
    );
  }
  const set = new Map(isInherited ? [] : unset);
  const ourKeys = [...userTags.keys()].filter((key) => set.has(key) || tags.get(key) === userTags.get(key));

  const remembering = (keys: readonly string[], given: Tags): TagChange =>
    remember(given, [FORMAT, ...(words?.() ?? []), ...keys.map(keyWord)]);
  const first = remembering([...ourKeys, ...stale], tags);
  const own = {
    set: new Map([...missingOwnerTags(draft, tags), ...first.set]),
    remove: [...first.remove, ...(tags.has(RETAINED_TAG) ? [RETAINED_TAG] : [])],
  };
  const last = remembering(
    ourKeys,
    new Map([...tags, ...first.set].filter(([key]) => !first.remove.includes(key))),
  );
  const user = { set: new Map([...set, ...last.set]), remove: [...stale, ...last.remove] };

  const hint = `Check ${draft.settings.keyOf('tags')}.`;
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
    mention(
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

function keyWord(key: string): string {
  return `t:${digest(key)}`;
}
