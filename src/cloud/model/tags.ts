import type { TagChange, Tags } from './resources.ts';

/** Every tag key of our own starts with this. */
export const OWN_TAG_PREFIX = 'outrigger.ccm/';

export function fromWireTags(tags: readonly { Key?: string; Value?: string }[] = []): Tags {
  return new Map(tags.map(({ Key = '', Value = '' }) => [Key, Value]));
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

/**
 * Our own tags remember which other keys we set. So those keys go before the memory is rewritten, and a
 * spare tag of our own goes after: stopping between two calls then forgets nothing.
 */
export async function changeTags(
  { set, remove }: TagChange,
  calls: { set(tags: Tags): Promise<void>; remove(keys: readonly string[]): Promise<void> },
): Promise<void> {
  const own = remove.filter((key) => key.startsWith(OWN_TAG_PREFIX));
  const others = remove.filter((key) => !key.startsWith(OWN_TAG_PREFIX));
  if (others.length > 0) await calls.remove(others);
  if (set.size > 0) await calls.set(set);
  if (own.length > 0) await calls.remove(own);
}
