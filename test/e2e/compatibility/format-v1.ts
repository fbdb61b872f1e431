// The stored format of release 0.1.0. Clusters hold these values in their tags, so a test that fails against
// this file shows a bug in the product: do not change the file to match.
import { createHash } from 'node:crypto';

export const FINALIZER = 'service.kubernetes.io/load-balancer-cleanup';
export const SERVICE_TAG = 'kubernetes.io/service-name';
export const MEMORY_TAG = 'outrigger.ccm/memory';

export function digest(...parts: unknown[]) {
  const hash = createHash('sha256').update(JSON.stringify(parts)).digest();
  return hash.readBigUInt64BE().toString(36).padStart(10, '0').slice(-10);
}

/** The word for a difference that a predecessor left, and that is not to be repaired. */
export function inherited(what: string, live: unknown, wanted: unknown) {
  return `i:${digest(what, live, wanted)}`;
}

/** A tag's value, for words that fit in one. */
export function tagValue(words: string[]) {
  return words.toSorted().join(' ');
}

/** The end of the name of an NLB's target group or security group. */
export function nameSuffix(algorithm: 'sha1' | 'sha256', ...parts: (string | number)[]) {
  return createHash(algorithm).update(parts.join('')).digest('hex').slice(0, 10);
}
