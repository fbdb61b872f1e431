import type { TagLimits } from './dialects.ts';
import type { Tags } from './state.ts';
import type { Params } from './wire/params.ts';

export function tagValue(tags: Tags, key: string): string | undefined {
  return Object.hasOwn(tags, key) ? tags[key] : undefined;
}

export function withoutTags(tags: Tags, isRemoved: (key: string, value: string) => boolean): Tags {
  return Object.fromEntries(Object.entries(tags).filter(([key, value]) => !isRemoved(key, value)));
}

/** Reads a list of `Key` and `Value` pairs. */
export function readTags(members: Params[], { keyLength, valueLength, pattern }: TagLimits): Tags {
  const pairs = members.map((member): [string, string] => {
    const key = member.required('Key');
    const value = member.text('Value') ?? '';
    if (key.length > keyLength) member.invalid('Key', `is longer than ${keyLength} characters`);
    if (value.length > valueLength) member.invalid('Value', `is longer than ${valueLength} characters`);
    if (/^aws:/i.test(key)) member.invalid('Key', "starts with the reserved prefix 'aws:'");
    if (pattern && !pattern.test(key)) member.invalid('Key', `must match ${pattern.source}`);
    if (pattern && !pattern.test(value)) member.invalid('Value', `must match ${pattern.source}`);
    return [key, value];
  });
  return Object.fromEntries(pairs);
}

/** The cloud's own tags do not count toward the quota. */
export function countTags(tags: Tags): number {
  return Object.keys(tags).filter((key) => !key.startsWith('aws:')).length;
}
