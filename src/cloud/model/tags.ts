import type { Tags } from './resources.ts';

/** Every tag key of our own starts with this. */
export const OWN_TAG_PREFIX = 'outrigger.ccm/';

/** A tag of our own is emptied where it may not be removed, and then counts as absent. */
export function fromWireTags(tags: readonly { Key?: string; Value?: string }[] = []): Tags {
  const present = tags.filter(({ Key = '', Value = '' }) => Value !== '' || !Key.startsWith(OWN_TAG_PREFIX));
  return new Map(present.map(({ Key = '', Value = '' }) => [Key, Value]));
}

export function toWireTags(tags: Tags): { Key: string; Value: string }[] {
  return Array.from(tags, ([Key, Value]) => ({ Key, Value }));
}

/** Tags that cannot be read stay empty, whatever we write. */
export function withTags<T extends { readonly tags: Tags; readonly tagsUnknown?: boolean }>(
  resource: T,
  set: Tags,
  remove: readonly string[] = [],
): T {
  if (resource.tagsUnknown) return resource;
  const tags = new Map([...resource.tags, ...set]);
  for (const key of remove) tags.delete(key);
  return { ...resource, tags };
}
