import { sortBy } from '../../base/lists.ts';
import type { AnyBalancer } from '../../cloud/model/network-balancers.ts';
import type { SecurityGroup } from '../../cloud/model/resources.ts';
import type { Service } from '../../kube/objects.ts';
import type { Planning } from '../spec/diagnostics.ts';
import {
  ADOPTED,
  entriesInGroup,
  entriesInStatus,
  FORMAT,
  isKnownToUs,
  ofKind,
  PREFIX,
  readEntries,
  REPLACED,
  RETAINED_TAG,
  type Entries,
} from './state-codec.ts';

/** What is stored about a Service's balancers. An entry that planning does not yield again is dropped. */
export interface StoredState {
  readonly entries: Entries;
  /** Whether a balancer is still as a predecessor left it. */
  readonly adopting: boolean;
  readonly adopted: boolean;
  /** How many balancers the Service was given. */
  readonly count?: number;
}

/** The state that is stored outside the balancers' tags, if any. It is newer than theirs, or it would be gone. */
export function fallbackEntries(service: Service, ownGroups: readonly SecurityGroup[]): Entries | undefined {
  const groups = sortBy(ownGroups, ({ tags }) => [tags.get(RETAINED_TAG) !== REPLACED]);
  return [entriesInStatus(service), ...groups.map(entriesInGroup)].find((entries) => entries.has(FORMAT));
}

export function storedStateOf(balancers: readonly AnyBalancer[], fallback?: Entries): StoredState {
  // State ends with the balancers that it is about.
  const entries = new Set(balancers.flatMap(({ tags }) => [...(fallback ?? readEntries(tags))]));
  const adopting = !fallback && !balancers.every(isKnownToUs);
  const [count] = ofKind(entries, PREFIX.count).map((entry) => Number(entry.slice(PREFIX.count.length)));
  return { entries, adopting, adopted: adopting || entries.has(ADOPTED), count };
}

/** Whether something was true when the balancer was adopted. If so, it stays stored. */
export function* wasTrueAtAdoption(
  stored: StoredState,
  entry: string,
  isTrueNow: boolean,
): Planning<boolean> {
  const wasTrue = stored.entries.has(entry) || (stored.adopting && isTrueNow);
  if (wasTrue) yield { store: entry };
  return wasTrue;
}
