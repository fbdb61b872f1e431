import type { Context, Priority } from '../../base/context.ts';
import { chunks } from '../../base/lists.ts';
import { MAX_FILTER_VALUES } from '../drivers/wire.ts';
import type { Instance } from '../model/resources.ts';
import { Batcher } from './batcher.ts';

/**
 * The longest that a lookup waits for its read to start. New Nodes arrive one by one, and waiting lets them
 * share a read. A resync asks for everything at once, and has its own queue so that it is not mistaken for
 * such a burst.
 */
const MAX_GAP_MS: Readonly<Record<Priority, number>> = { urgent: 2500, background: 100 };
/** A record that nobody has asked for in this long belongs to a Node that is gone. */
const FORGET_AFTER_MS = 30 * 60_000;
const PAGE_SIZE = 1000;
/** Reads by ID that follow each other this closely are taken for one burst of Nodes. */
const BURST_MS = 1000;

/** The two ways to read machines of one kind. */
export interface InstanceSource {
  inNetwork(ctx: Context): Promise<Instance[]>;
  withIds(ctx: Context, ids: readonly string[]): Promise<readonly Instance[]>;
}

interface CacheEntry {
  /** Undefined when the cloud was asked and knew no such instance. */
  readonly instance: Instance | undefined;
  readonly readAt: number;
  askedAt: number;
}

/** The lookups of one priority that wait for their next read. */
interface LookupQueue {
  readonly reads: Batcher;
  ids: Set<string>;
  wantsList: boolean;
  burst: { readonly calls: number; readonly lastAt: number };
}

/** The instances that Nodes run on. Lookups that come together are answered by one read. */
export class Instances {
  readonly #entries = new Map<string, CacheEntry>();
  readonly #queues = { urgent: this.#newQueue('urgent'), background: this.#newQueue('background') };
  readonly #recentWrites = new Map<string, { readonly change: Partial<Instance>; readonly at: number }>();
  #list: { readonly instances: readonly Instance[]; readonly readAt: number } = {
    instances: [],
    readAt: -Infinity,
  };

  constructor(
    private readonly source: InstanceSource,
    private readonly lagMs: number,
  ) {}

  /** An ID is missing from the result only if a complete read that asked for that ID did not find it. */
  async byId(ctx: Context, ids: readonly string[], maxAgeMs: number): Promise<ReadonlyMap<string, Instance>> {
    const now = performance.now();
    const stale = ids.filter((id) => {
      const entry = this.#entries.get(id);
      if (entry) entry.askedAt = now;
      return !entry || entry.readAt < now - maxAgeMs;
    });
    if (stale.length > 0) {
      const queue = this.#queues[ctx.priority];
      for (const id of stale) queue.ids.add(id);
      await queue.reads.next(ctx);
    }
    const found = ids.flatMap((id) => this.#entries.get(id)?.instance ?? []);
    return new Map(found.map((instance) => [instance.id, instance]));
  }

  /** Every instance in the cluster's network. */
  async all(ctx: Context, maxAgeMs: number): Promise<readonly Instance[]> {
    if (this.#list.readAt === -Infinity || this.#list.readAt < performance.now() - maxAgeMs) {
      const queue = this.#queues[ctx.priority];
      queue.wantsList = true;
      await queue.reads.next(ctx);
    }
    return this.#list.instances;
  }

  /** As last read, without a call. */
  cached(id: string): Instance | undefined {
    return this.#entries.get(id)?.instance;
  }

  /** Records one of our writes. For `lagMs` it overrides any read that does not show it yet. */
  record(id: string, change: Partial<Instance>): void {
    this.#recentWrites.set(id, { change, at: performance.now() });
    const entry = this.#entries.get(id);
    if (entry?.instance) this.#note(id, entry.instance, entry.readAt);
    this.#noteList(this.#list.instances, this.#list.readAt);
  }

  #newQueue(priority: Priority): LookupQueue {
    const reads = new Batcher((ctx, startedAt) => this.#read(ctx, queue, startedAt), MAX_GAP_MS[priority]);
    const queue: LookupQueue = {
      reads,
      ids: new Set(),
      wantsList: false,
      burst: { calls: 0, lastAt: -Infinity },
    };
    return queue;
  }

  async #read(ctx: Context, queue: LookupQueue, readAt: number): Promise<void> {
    const unseen = queue.ids;
    const listing = queue.wantsList || this.#isListCheaper(queue, readAt);
    [queue.ids, queue.wantsList] = [new Set(), false];
    this.#forgetOld(readAt);

    if (listing) {
      const listed = await this.source.inNetwork(ctx);
      this.#noteList(listed, readAt);
      for (const instance of listed) {
        this.#note(instance.id, instance, readAt);
        unseen.delete(instance.id);
      }
    }
    // The list lacks terminated instances, which have left the network, and those in other networks.
    const batches = chunks([...unseen], MAX_FILTER_VALUES);
    const pages = await Promise.all(batches.map((ids) => this.source.withIds(ctx, ids)));
    const found = new Map(pages.flat().map((instance) => [instance.id, instance]));
    for (const id of unseen) this.#note(id, found.get(id), readAt);
  }

  /**
   * Once a burst has made more calls by ID than a full list would take, the list is read, to serve the Nodes
   * still to come.
   */
  #isListCheaper(queue: LookupQueue, now: number): boolean {
    const listCalls = Math.max(1, Math.ceil(this.#list.instances.length / PAGE_SIZE));
    const spent = now - queue.burst.lastAt < BURST_MS ? queue.burst.calls : 0;
    const needed = Math.ceil(queue.ids.size / MAX_FILTER_VALUES);
    const isCheaper = needed > listCalls || spent > listCalls;
    queue.burst = { calls: isCheaper ? 0 : spent + needed, lastAt: now };
    return isCheaper;
  }

  #forgetOld(now: number): void {
    for (const [id, { at }] of this.#recentWrites) if (at < now - this.lagMs) this.#recentWrites.delete(id);
    for (const [id, { askedAt }] of this.#entries) {
      if (askedAt < now - FORGET_AFTER_MS) this.#entries.delete(id);
    }
  }

  // The two queues' reads can finish in either order, and the read that started later wins.
  #note(id: string, instance: Instance | undefined, readAt: number): void {
    if (readAt < (this.#entries.get(id)?.readAt ?? -Infinity)) return;
    this.#entries.set(id, { instance: instance && this.#withWrites(instance), readAt, askedAt: readAt });
  }

  #noteList(instances: readonly Instance[], readAt: number): void {
    if (readAt < this.#list.readAt) return;
    this.#list = { instances: instances.map((instance) => this.#withWrites(instance)), readAt };
  }

  #withWrites(instance: Instance): Instance {
    const write = this.#recentWrites.get(instance.id);
    return write ? { ...instance, ...write.change } : instance;
  }
}
