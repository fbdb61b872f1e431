import type { Context, Priority } from '../../base/context.ts';
import { chunks, groupBy } from '../../base/lists.ts';
import { type CloudError, isCloudError } from '../calls/cloud-error.ts';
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

/** In a zone outage, up to this many instances whose zone we do not know get a call each. */
const MAX_LONE_READS = 20;

/** The ways to read machines of one kind. */
export interface InstanceSource {
  inNetwork(ctx: Context): Promise<Instance[]>;
  withIds(ctx: Context, ids: readonly string[]): Promise<readonly Instance[]>;
  /** Still works while another zone is down, which fails the other two. */
  readonly inOneZone?: InstanceSource['withIds'];
}

export interface Lookup {
  readonly found: ReadonlyMap<string, Instance>;
  /** Why the cloud could not be asked about an instance, though it may have answered for other zones. */
  readonly failures: ReadonlyMap<string, CloudError>;
}

type ReadIds = (ids: readonly string[]) => Promise<readonly Instance[]>;

interface CacheEntry {
  /** Undefined when the cloud was asked and knew no such instance. */
  readonly instance: Instance | undefined;
  readonly readAt: number;
  askedAt: number;
}

/** The lookups of one priority that wait for their next read. */
interface LookupQueue {
  readonly reads: Batcher;
  /** Each with its zone, if that is known. */
  ids: Map<string, string | undefined>;
  /** What the last read could not find out. */
  failures: Map<string, CloudError>;
  listFailure?: CloudError;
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
    const { found, failures } = await this.lookUp(ctx, new Map(ids.map((id) => [id, undefined])), maxAgeMs);
    const [failure] = failures.values();
    if (failure) throw failure;
    return found;
  }

  /** Like `byId`, but a zone that is down fails only its own instances. `zones` has each ID's likely zone. */
  async lookUp(
    ctx: Context,
    zones: ReadonlyMap<string, string | undefined>,
    maxAgeMs: number,
  ): Promise<Lookup> {
    const ids = [...zones.keys()];
    const now = performance.now();
    const stale = ids.filter((id) => {
      const entry = this.#entries.get(id);
      if (entry) entry.askedAt = now;
      return !entry || entry.readAt < now - maxAgeMs;
    });
    const failures = new Map<string, CloudError>();
    if (stale.length > 0) {
      const queue = this.#queues[ctx.priority];
      for (const id of stale) queue.ids.set(id, this.cached(id)?.zone ?? zones.get(id) ?? queue.ids.get(id));
      await queue.reads.next(ctx);
      for (const id of stale) {
        const failure = queue.failures.get(id);
        if (failure) failures.set(id, failure);
      }
    }
    const found = ids.flatMap((id) => (failures.has(id) ? [] : (this.cached(id) ?? [])));
    return { found: new Map(found.map((instance) => [instance.id, instance])), failures };
  }

  /** Every instance in the cluster's network. */
  async all(ctx: Context, maxAgeMs: number): Promise<readonly Instance[]> {
    if (this.#list.readAt === -Infinity || this.#list.readAt < performance.now() - maxAgeMs) {
      const queue = this.#queues[ctx.priority];
      queue.wantsList = true;
      await queue.reads.next(ctx);
      if (queue.listFailure) throw queue.listFailure;
    }
    return this.#list.instances;
  }

  /** As last read, without a call. */
  cached(id: string): Instance | undefined {
    return this.#entries.get(id)?.instance;
  }

  /** Takes the reply to a launch for a read. */
  recordLaunch(instance: Instance): void {
    this.#note(instance.id, instance, performance.now());
  }

  /** Records one of our writes. For `lagMs` it overrides any read that does not show it yet. */
  record(id: string, change: Partial<Instance>): void {
    const earlier = this.#recentWrites.get(id)?.change;
    this.#recentWrites.set(id, { change: { ...earlier, ...change }, at: performance.now() });
    const entry = this.#entries.get(id);
    if (entry?.instance) this.#note(id, entry.instance, entry.readAt);
    this.#noteList(this.#list.instances, this.#list.readAt);
  }

  #newQueue(priority: Priority): LookupQueue {
    const reads = new Batcher((ctx, startedAt) => this.#read(ctx, queue, startedAt), MAX_GAP_MS[priority]);
    const queue: LookupQueue = {
      reads,
      ids: new Map(),
      failures: new Map(),
      wantsList: false,
      burst: { calls: 0, lastAt: -Infinity },
    };
    return queue;
  }

  async #read(ctx: Context, queue: LookupQueue, readAt: number): Promise<void> {
    const unseen = queue.ids;
    const listing = queue.wantsList || this.#isListCheaper(queue, readAt);
    [queue.ids, queue.wantsList] = [new Map<string, string | undefined>(), false];
    this.#forgetOld(readAt);

    try {
      if (listing) await this.#readList(ctx, unseen, readAt);
      // The list lacks terminated instances, which have left the network, and those in other networks.
      await this.#readIds((ids) => this.source.withIds(ctx, ids), [...unseen.keys()], readAt);
      [queue.failures, queue.listFailure] = [new Map<string, CloudError>(), undefined];
    } catch (error) {
      const { inOneZone } = this.source;
      if (!inOneZone || !isCloudError(error, 'unavailable')) throw error;
      queue.failures = await this.#readByZone((ids) => inOneZone(ctx, ids), unseen, readAt);
      queue.listFailure = this.#list.readAt < readAt ? error : undefined;
    }
  }

  async #readList(ctx: Context, unseen: LookupQueue['ids'], readAt: number): Promise<void> {
    const listed = await this.source.inNetwork(ctx);
    this.#noteList(listed, readAt);
    for (const instance of listed) {
      this.#note(instance.id, instance, readAt);
      unseen.delete(instance.id);
    }
  }

  async #readIds(read: ReadIds, ids: readonly string[], readAt: number): Promise<void> {
    const pages = await Promise.all(chunks(ids, MAX_FILTER_VALUES).map(read));
    const found = new Map(pages.flat().map((instance) => [instance.id, instance]));
    for (const id of ids) this.#note(id, found.get(id), readAt);
  }

  async #readByZone(
    read: ReadIds,
    zones: LookupQueue['ids'],
    readAt: number,
  ): Promise<LookupQueue['failures']> {
    const areFew = [...zones.values()].filter((zone) => zone === undefined).length <= MAX_LONE_READS;
    const groups = groupBy([...zones.keys()], (id) => zones.get(id) ?? (areFew ? id : ''));
    const failures = new Map<string, CloudError>();
    const readZone = (ids: readonly string[]): Promise<void> =>
      this.#readIds(read, ids, readAt).catch((error: unknown) => {
        if (!isCloudError(error, 'unavailable')) throw error;
        for (const id of ids) failures.set(id, error);
      });
    await Promise.all(Array.from(groups.values(), readZone));
    return failures;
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
