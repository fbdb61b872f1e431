import { isDeepStrictEqual } from 'node:util';
import type { Context } from '../../base/context.ts';
import { changedNothing, CloudError } from '../calls/cloud-error.ts';
import { Absences } from './absences.ts';
import { Batcher } from './batcher.ts';
import { type KeyOf, Partition } from './partition.ts';
import type { ReadLag } from './read-lag.ts';
import type { Effect, GuardedPart, Store } from './stores.ts';

const MAX_GAP_MS = 400;

/** For `maxAgeMs`: a read that starts after the request, or whatever was read last. */
export const FRESH = 0;
export const CACHED = Infinity;

interface Write<T> {
  readonly effect: Effect<T>;
  readonly at: number;
  /** For a write that must not be forgotten: whether a read lacks it. Dropped once one has shown it. */
  isMissingFrom?: (seen: T | undefined) => boolean;
}

/**
 * All resources of one kind, read in bulk. Cloud reads lag behind writes, so each write of ours is laid
 * over what is read for a while afterwards, and a late read never causes a second write. A resource that
 * a read leaves out stays until its absence is confirmed.
 */
export class ListCache<T> implements Store<T> {
  #items = new Map<string, T>();
  #readAt = -Infinity;
  #firstReadAt = Infinity;
  /** By ID, the oldest first. */
  readonly #recentWrites = new Map<string, Write<T>[]>();
  readonly #absences: Absences;
  // An earlier process may have written a moment before this one started.
  #unknownWriteAt = performance.now();
  #invalidatedAt = performance.now();
  readonly #reads: Batcher;
  readonly #partitions = new Map<KeyOf<T>, Partition<T>>();

  constructor(
    list: (ctx: Context) => Promise<Iterable<readonly [id: string, item: T]>>,
    private readonly lag: ReadLag,
  ) {
    this.#absences = new Absences(lag.maxMs);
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

  /**
   * How long until reads prove that something which they have never shown does not exist. They must be
   * `lag.maxMs` apart, and the last that long after any write whose outcome we do not know.
   */
  get unsureForMs(): number {
    const since = Math.max(this.#unknownWriteAt, this.#firstReadAt);
    return Math.min(this.lag.maxMs, Math.max(0, since + this.lag.maxMs - this.#readAt));
  }

  /** Whether the last read left out a resource that is kept until that is confirmed. */
  isUnlisted(id: string): boolean {
    return this.#absences.isUnconfirmed(id);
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

  record(id: string, effect: Effect<T>, guarded?: GuardedPart<T>): void {
    const existed = this.#items.has(id);
    this.#apply(id, effect);
    const write: Write<T> = { effect, at: performance.now() };
    if (existed !== this.#items.has(id)) {
      this.#absences.forget(id);
      write.isMissingFrom = (seen) => (seen === undefined) !== (effect(seen) === undefined);
    } else if (guarded) {
      write.isMissingFrom = (seen) => {
        const written = this.#withWrites(id, seen);
        return !isDeepStrictEqual(seen && guarded(seen), written && guarded(written));
      };
    }
    this.#recentWrites.set(id, [...(this.#recentWrites.get(id) ?? []), write]);
  }

  /** Whether a read has lost something that we knew of. */
  protected isMissing(...[listed]: [listed: T | undefined, known: T]): boolean {
    return listed === undefined;
  }

  #replace(entries: Iterable<readonly [string, T]>, startedAt: number): void {
    const known = this.#items;
    this.#items = new Map(entries);
    this.#partitions.clear();
    this.#readAt = startedAt;
    this.#firstReadAt = Math.min(this.#firstReadAt, startedAt);
    const beforeWrites = new Map([...this.#recentWrites.keys()].map((id) => [id, this.#items.get(id)]));
    for (const [id, writes] of this.#recentWrites) this.#overlay(id, writes, startedAt);

    for (const [id, item] of known) {
      // A write of one tag must not hide that the read has lost all the others.
      const listed = this.#items.has(id) ? (beforeWrites.get(id) ?? this.#items.get(id)) : undefined;
      if (!this.isMissing(listed, item)) this.#absences.forget(id);
      else if (!this.#absences.confirm(id, startedAt)) this.#items.set(id, item);
    }
  }

  #overlay(id: string, writes: readonly Write<T>[], readAt: number): void {
    const lagging: Write<T>[] = [];
    for (const write of writes) {
      if (!write.isMissingFrom?.(this.#items.get(id))) write.isMissingFrom = undefined;
      const lagMs = write.isMissingFrom ? this.lag.trustUnseenWritesMs : this.lag.trustWritesMs;
      // A read that lacks one write lacks those after it too.
      if (lagging.length === 0 && write.at + lagMs <= readAt) continue;
      lagging.push(write);
      this.#apply(id, write.effect);
    }
    if (lagging.length > 0) this.#recentWrites.set(id, lagging);
    else this.#recentWrites.delete(id);
  }

  #withWrites(id: string, seen: T | undefined): T | undefined {
    return (this.#recentWrites.get(id) ?? []).reduce((before, { effect }) => effect(before), seen);
  }

  #apply(id: string, effect: Effect<T>): void {
    const seen = this.#items.get(id);
    const item = effect(seen);
    for (const partition of this.#partitions.values()) partition.move(id, seen, item);
    if (item === undefined) this.#items.delete(id);
    else this.#items.set(id, item);
  }
}
