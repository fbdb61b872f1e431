import { digest } from '../../base/digest.ts';
import { notice, type Planning } from '../spec/diagnostics.ts';
import { UNREAD_ATTRIBUTES } from './state-codec.ts';
import type { StoredState } from './stored-state.ts';

/** One way in which the cloud differs from a desired `T`. Its first three fields are hashed into stored state. */
export interface Difference<T> {
  readonly field: string;
  readonly observed: unknown;
  readonly desired: unknown;
  /** Whether a predecessor leaves a sound balancer this way. */
  readonly isPredecessorsWay: boolean;
  /** Attributes that could not be read at adoption are adopted once they can be. */
  readonly isAttribute?: boolean;
  /** The desired value, changed to agree with the cloud in this field. */
  accept(desired: T): T;
  /** What to tell the Service while the difference is accepted. */
  readonly notice?: string;
}

/**
 * Accepts the differences that a predecessor left, so that taking over changes nothing. Each stays accepted
 * until either of its sides changes. No planner has any other say in what is inherited.
 */
export function* inherit<T>(
  stored: StoredState,
  desired: T,
  differences: Iterable<Difference<T>>,
): Planning<T> {
  let accepted = desired;
  for (const difference of inheritedAmong(stored, differences)) {
    accepted = difference.accept(accepted);
    yield { store: entryOf(difference) };
    if (difference.notice) yield notice('InheritedSetting', difference.notice);
  }
  return accepted;
}

export function inheritedAmong<T>(
  stored: StoredState,
  differences: Iterable<Difference<T>>,
): Difference<T>[] {
  return [...(stored.adopted ? differences : [])].filter((difference) => {
    const isFirstSight = stored.adopting || (difference.isAttribute && stored.entries.has(UNREAD_ATTRIBUTES));
    return stored.entries.has(entryOf(difference)) || (isFirstSight && difference.isPredecessorsWay);
  });
}

function entryOf<T>({ field, observed, desired }: Difference<T>): string {
  return `i:${digest(field, observed, desired)}`;
}
