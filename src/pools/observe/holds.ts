import { isDeepStrictEqual } from 'node:util';
import type { Backoff } from '../../base/backoff.ts';
import { formatDuration } from '../../base/duration.ts';
import { CloudError } from '../../cloud/calls/cloud-error.ts';
import { NO_CAPACITY } from '../api/machines.ts';
import type { Launch, Machine, NodePool } from '../api/types.ts';
import type { Hold } from '../plan/machine-inputs.ts';
import { explain } from './scope.ts';

const NO_CAPACITY_MS = 3 * 60_000;
/** Short at first, since someone is probably mending the cause. */
const AFTER_REFUSAL: Backoff = { firstMs: 30_000, maxMs: 4 * 60_000 };
const AFTER_FAILED_JOIN: Backoff = { firstMs: 60_000, maxMs: 30 * 60_000 };
const FAILED_JOIN = 'failed join';

interface Entry {
  readonly hold: Hold;
  readonly until: number;
  /** How many times in a row it has been set, and when last, in epoch milliseconds. */
  readonly count: number;
  readonly at: number;
}

/**
 * Remembers what is not worth launching for a while: what the cloud has just refused, and what did not join. The
 * cause may lie in the template, so each pool has its own holds, and an edit lifts them.
 */
export class Holds {
  /** By the pool's UID. */
  readonly #pools = new Map<string, { readonly generation?: number; readonly entries: Map<string, Entry> }>();

  for(pool: NodePool): Hold[] {
    return [...this.#entriesOf(pool).values()]
      .filter(({ until }) => until > performance.now())
      .map(({ hold }) => hold);
  }

  noteRefusal(pool: NodePool, launch: Launch, error: CloudError): void {
    const { instanceType, zone, subnetID } = launch;
    const lacksRoom = error.kind === 'capacity' || error.kind === 'quota';
    const isAboutZone = error.kind === 'capacity' && error.code !== 'InsufficientFreeAddressesInSubnet';
    const scope = { instanceType, ...(error.kind !== 'quota' && (isAboutZone ? { zone } : { subnetID })) };
    const explanation = lacksRoom
      ? { reason: NO_CAPACITY, message: error.message }
      : explain(error, launch.credentialsSecret);
    const backoff = lacksRoom ? { firstMs: NO_CAPACITY_MS, maxMs: NO_CAPACITY_MS } : AFTER_REFUSAL;
    this.#add(pool, launch, JSON.stringify(scope), backoff, () => ({ ...scope, ...explanation }));
  }

  noteFailedJoin(pool: NodePool, { metadata }: Machine, launch: Launch, why: string): void {
    this.#add(pool, launch, FAILED_JOIN, AFTER_FAILED_JOIN, (delayMs) => ({
      reason: 'JoinBackoff',
      message: `Launches wait for ${formatDuration(delayMs)}, or for an edit of the pool, because ${metadata.name} did not join. ${why}`,
    }));
  }

  noteJoin(pool: NodePool): void {
    this.#entriesOf(pool).delete(FAILED_JOIN);
  }

  forget({ metadata }: NodePool): void {
    this.#pools.delete(metadata.uid);
  }

  /** Launches that began before the last failure fail for the same cause, and do not lengthen the delay. */
  #add(
    pool: NodePool,
    launch: Launch,
    key: string,
    { firstMs, maxMs }: Backoff,
    holdFor: (delayMs: number) => Hold,
  ): void {
    if (!isDeepStrictEqual(launch.template, pool.spec.template)) return;
    const entries = this.#entriesOf(pool);
    const last = entries.get(key);
    if (last && Date.parse(launch.at) < last.at) return;
    const count = (last?.count ?? 0) + 1;
    const delayMs = Math.min(maxMs, firstMs * 2 ** (count - 1));
    entries.set(key, { hold: holdFor(delayMs), until: performance.now() + delayMs, count, at: Date.now() });
  }

  #entriesOf({ metadata: { uid, generation } }: NodePool): Map<string, Entry> {
    const known = this.#pools.get(uid);
    if (known && (known.generation ?? 0) >= (generation ?? 0)) return known.entries;
    const entries = new Map<string, Entry>();
    this.#pools.set(uid, { generation, entries });
    return entries;
  }
}
