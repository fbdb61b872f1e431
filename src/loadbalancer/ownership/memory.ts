import { createHash } from 'node:crypto';
import type { TagChange, Tags } from '../../cloud/model.ts';
import { OWN_TAG_PREFIX } from '../../cloud/tags.ts';

// What we must remember about a resource is a set of short words in its tags. Released versions have stored
// these keys and digests, so neither may change: docs/architecture.md gives the format.

/** On what we own. */
export const MEMORY_TAG = `${OWN_TAG_PREFIX}memory`;

const MAX_TAG_VALUE_LENGTH = 255;

export type Memory = ReadonlySet<string>;

export function digest(...parts: unknown[]): string {
  const hash = createHash('sha256').update(JSON.stringify(parts)).digest();
  return hash.readBigUInt64BE().toString(36).padStart(10, '0').slice(-10);
}

export function recall(tags: Tags, key = MEMORY_TAG): Memory {
  return new Set(keysOf(tags, key).flatMap((part) => tags.get(part)?.split(' ').filter(Boolean) ?? []));
}

/** The change that makes the tags hold exactly these words. They spill into `<key>.2`, `<key>.3` and so on. */
export function remember(tags: Tags, words: Iterable<string>, key = MEMORY_TAG): TagChange {
  const values: string[] = [];
  for (const word of [...new Set(words)].sort()) {
    const last = values.at(-1);
    if (last === undefined || last.length + 1 + word.length > MAX_TAG_VALUE_LENGTH) values.push(word);
    else values[values.length - 1] = `${last} ${word}`;
  }
  const wanted = new Map(values.map((value, index) => [index === 0 ? key : `${key}.${index + 1}`, value]));
  return {
    set: new Map([...wanted].filter(([part, value]) => tags.get(part) !== value)),
    remove: keysOf(tags, key).filter((part) => !wanted.has(part)),
  };
}

function keysOf(tags: Tags, key: string): string[] {
  return [...tags.keys()].filter((part) => part === key || part.startsWith(`${key}.`));
}
