import type { Context } from '../../base/context.ts';
import { changedNothing, CloudError } from '../calls/cloud-error.ts';
import { Batcher } from './batcher.ts';
import { type KeyOf, Partition } from './partition.ts';
import type { Effect, Store } from './stores.ts';

const MAX_GAP_MS = 400;

/** For `maxAgeMs`: a read that starts after the request, or whatever was read last. */
export const FRESH = 0;
export const CACHED = Infinity;

/**
 * All resources of one kind, read in bulk. Cloud reads are eventually consistent, so each of our writes is
 * applied on top of reads for `lagMs` afterwards. A stale read therefore never causes a second write.
 */
export class ListCache<T> implements Store<T> {
  #items = new Map<string, T>();
  #readAt = -Infinity;
  #recentWrites: { readonly id: string; readonly effect: Effect<T>; readonly at: number }[] = [];
  // An earlier process may have written a moment before this one started.
  #unknownWriteAt = performance.now();
  #invalidatedAt = performance.now();
  readonly #reads: Batcher;
  readonly #partitions = new Map<KeyOf<T>, Partition<T>>();

  constructor(
    list: (ctx: Context) => Promise<Iterable<readonly [id: string, item: T]>>,
    private readonly lagMs: number,
  ) {
    this.#reads = new Batcher(
      async (ctx, startedAt) => this.#replace(await list(ctx), startedAt),
      MAX_GAP_MS,
    );
  }

  /** The last read, with our writes since. */
  get items(): ReadonlyMap<string, T> {
    return this.#items;
  }

  /** The same, or undefined before the first read. */
  get lastRead(): ReadonlyMap<string, T> | undefined {
    return this.#readAt === -Infinity ? undefined : this.#items;
  }

  /** The items with this key, found without a search. Pass the same `keyOf` each time. */
  where(keyOf: KeyOf<T>, key: string | undefined): ReadonlyMap<string, T> {
    const partition = this.#partitions.get(keyOf) ?? new Partition(keyOf, this.#items);
    this.#partitions.set(keyOf, partition);
    return partition.get(key);
  }

  /** Since the last read began. Infinite before the first. */
  get ageMs(): number {
    return performance.now() - this.#readAt;
  }

  /** How long until a read is sure to show the writes whose outcome we do not know; 0 if the last one was. */
  get unsureForMs(): number {
    return Math.max(0, this.#unknownWriteAt + this.lagMs - this.#readAt);
  }

  async read(ctx: Context, maxAgeMs: number): Promise<ReadonlyMap<string, T>> {
    const oldestAllowed = Math.max(performance.now() - maxAgeMs, this.#invalidatedAt);
    if (this.#readAt < oldestAllowed) await this.#reads.since(ctx, oldestAllowed);
    return this.#items;
  }

  /** Makes the next `read` ask the cloud. */
  invalidate(): void {
    this.#invalidatedAt = performance.now();
  }

  /**
   * Call on becoming leader: another process may have written until now. A read younger than `maxAgeMs` is
   * kept, and treated as possibly stale.
   */
  takeOver(maxAgeMs: number): void {
    this.#unknownWriteAt = performance.now();
    this.#invalidatedAt = Math.max(this.#invalidatedAt, performance.now() - maxAgeMs);
  }

  /** A failure may mean that the cache was wrong, or that the write took effect and its response was lost. */
  noteFailedWrite(error: unknown): void {
    if (error instanceof CloudError && (error.kind === 'denied' || changedNothing(error))) return;
    if (!(error instanceof CloudError) || error.kind === 'unavailable')
      this.#unknownWriteAt = performance.now();
    this.invalidate();
  }

  /** Awaits a write to an existing resource, and records what it changed. */
  async update(id: string, write: Promise<unknown>, change: (seen: T) => T): Promise<void> {
    await write.catch((error: unknown) => {
      this.noteFailedWrite(error);
      throw error;
    });
    this.record(id, (seen) => seen && change(seen));
  }

  record(id: string, effect: Effect<T>): void {
    this.#recentWrites.push({ id, effect, at: performance.now() });
    this.#apply(id, effect);
  }

  #replace(entries: Iterable<readonly [string, T]>, startedAt: number): void {
    this.#items = new Map(entries);
    this.#partitions.clear();
    this.#readAt = startedAt;
    this.#recentWrites = this.#recentWrites.filter(({ at }) => at + this.lagMs > startedAt);
    for (const { id, effect } of this.#recentWrites) this.#apply(id, effect);
  }

  #apply(id: string, effect: Effect<T>): void {
    const seen = this.#items.get(id);
    const item = effect(seen);
    for (const partition of this.#partitions.values()) partition.move(id, seen, item);
    if (item === undefined) this.#items.delete(id);
    else this.#items.set(id, item);
  }
}
