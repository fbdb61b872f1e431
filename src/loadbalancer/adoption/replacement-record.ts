// What a Service's status stores while its balancer is replaced. docs/architecture.md gives the format.

import { sameMembers, unique, without } from '../../base/lists.ts';
import type { AnyBalancer, BalancerRef } from '../../cloud/model/network-balancers.ts';
import type { Service } from '../../kube/objects.ts';
import { addressEntry, ofKind, PREFIX, rawEntriesInStatus } from './state-codec.ts';

export type GenerationName = 'old' | 'next';

export interface StoredGeneration {
  readonly balancers: readonly BalancerRef[];
  /** Whether clients may know its address. */
  readonly wasPublished: boolean;
  /** Its own stored state, as the status would hold it if it were the only generation. */
  readonly entries: readonly string[];
}

export interface ReplacementRecord extends Readonly<Record<GenerationName, StoredGeneration>> {
  /** The generation whose removal has begun. That cannot be undone. */
  readonly leaving?: GenerationName;
}

const GENERATIONS = ['old', 'next'] as const;
const RECORD_ENTRY = /^(old|next|published|leaving):/;

export function readRecord(service: Service): ReplacementRecord | undefined {
  const raw = rawEntriesInStatus(service);
  if (!raw.some((entry) => RECORD_ENTRY.test(entry))) return undefined;
  const others = raw.filter((entry) => !RECORD_ENTRY.test(entry));
  const ofSuccessor = ofKind(new Set(others), PREFIX.ofSuccessor);
  const generation = (which: GenerationName, entries: string[]): StoredGeneration => ({
    balancers: raw.flatMap((entry): BalancerRef | [] => {
      const [prefix, kind, name = ''] = entry.split(':');
      return prefix === which && (kind === 'classic' || kind === 'network') ? { kind, name } : [];
    }),
    wasPublished: raw.includes(`published:${which}`),
    entries,
  });
  return {
    old: generation('old', without(others, ofSuccessor)),
    next: generation(
      'next',
      ofSuccessor.map((entry) => entry.slice(PREFIX.ofSuccessor.length)),
    ),
    leaving: GENERATIONS.find((which) => raw.includes(`leaving:${which}`)),
  };
}

export function writeRecord(record: ReplacementRecord): string[] {
  const entries = GENERATIONS.flatMap((which) => [
    ...record[which].balancers.map(({ kind, name }) => `${which}:${kind}:${name}`),
    ...(record[which].wasPublished ? [`published:${which}`] : []),
    ...(record.leaving === which ? [`leaving:${which}`] : []),
    ...record[which].entries.map((entry) => (which === 'next' ? PREFIX.ofSuccessor : '') + entry),
  ]);
  return unique(entries).sort();
}

export function otherThan(which: GenerationName): GenerationName {
  return which === 'old' ? 'next' : 'old';
}

export function isIn({ balancers }: StoredGeneration, { kind, name }: BalancerRef): boolean {
  return balancers.some((each) => each.kind === kind && each.name === name);
}

export function isStored(service: Service, record: ReplacementRecord): boolean {
  return sameMembers(rawEntriesInStatus(service), writeRecord(record));
}

export function withPublished(record: ReplacementRecord, which: GenerationName): ReplacementRecord {
  return { ...record, [which]: { ...record[which], wasPublished: true } };
}

/** Once the address has moved on, nothing else may prove whose a balancer with a chosen name is. */
export function withProofs(
  record: ReplacementRecord,
  which: GenerationName,
  balancers: readonly AnyBalancer[],
): ReplacementRecord {
  const { wasPublished, entries } = record[which];
  return wasPublished
    ? { ...record, [which]: { ...record[which], entries: [...entries, ...balancers.map(addressEntry)] } }
    : record;
}
