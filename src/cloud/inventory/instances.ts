import type { Context, Priority } from '../../base/context.ts';
import { chunks } from '../../base/lists.ts';
import { MAX_FILTER_VALUES } from '../drivers/wire.ts';
import type { Instance } from '../model/resources.ts';
import { Batcher } from './batcher.ts';

/**
 * The most that a lookup waits for its read to start. New Nodes trickle in, and share reads by waiting.
 * A sweep asks for everything at once, and has its own lane so that it does not pass for such a burst.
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

interface Sighting {
  /** Undefined when the cloud was asked and knew no such instance. */
  readonly instance: Instance | undefined;
  readonly readAt: number;
  askedAt: number;
}

/** The lookups of one priority that wait for their next read. */
interface Lane {
  readonly reads: Batcher;
  ids: Set<string>;
  wantsList: boolean;
  burst: { readonly calls: number; readonly lastAt: number };
}

/** The instances that Nodes run on. Lookups that come together are answered by one read. */
export class Instances {
  readonly #sightings = new Map<string, Sighting>();
  readonly #lanes = { urgent: this.#newLane('urgent'), background: this.#newLane('background') };
  readonly #recentWrites = new Map<string, { readonly change: Partial<Instance>; readonly at: number }>();
  #list: { readonly instances: readonly Instance[]; readonly readAt: number } = {
    instances: [],
    readAt: -Infinity,
  };

  constructor(
    private readonly source: InstanceSource,
    private readonly lagMs: number,
  ) {}

  /** An ID is missing from the result only if a whole read, asking for it by name, did not find it. */
  async byId(ctx: Context, ids: readonly string[], maxAgeMs: number): Promise<ReadonlyMap<string, Instance>> {
    const now = performance.now();
    const stale = ids.filter((id) => {
      const sighting = this.#sightings.get(id);
      if (sighting) sighting.askedAt = now;
      return !sighting || sighting.readAt < now - maxAgeMs;
    });
    if (stale.length > 0) {
      const lane = this.#lanes[ctx.priority];
      for (const id of stale) lane.ids.add(id);
      await lane.reads.next(ctx);
    }
    const found = ids.flatMap((id) => this.#sightings.get(id)?.instance ?? []);
    return new Map(found.map((instance) => [instance.id, instance]));
  }

  /** Every instance in the cluster's network. */
  async all(ctx: Context, maxAgeMs: number): Promise<readonly Instance[]> {
    if (this.#list.readAt === -Infinity || this.#list.readAt < performance.now() - maxAgeMs) {
      const lane = this.#lanes[ctx.priority];
      lane.wantsList = true;
      await lane.reads.next(ctx);
    }
    return this.#list.instances;
  }

  /** As last read, without a call. */
  cached(id: string): Instance | undefined {
    return this.#sightings.get(id)?.instance;
  }

  /** Notes a write of ours, which outranks for `lagMs` any read that does not show it. */
  record(id: string, change: Partial<Instance>): void {
    this.#recentWrites.set(id, { change, at: performance.now() });
    const sighting = this.#sightings.get(id);
    if (sighting?.instance) this.#note(id, sighting.instance, sighting.readAt);
    this.#noteList(this.#list.instances, this.#list.readAt);
  }

  #newLane(priority: Priority): Lane {
    const reads = new Batcher((ctx, startedAt) => this.#read(ctx, lane, startedAt), MAX_GAP_MS[priority]);
    const lane: Lane = { reads, ids: new Set(), wantsList: false, burst: { calls: 0, lastAt: -Infinity } };
    return lane;
  }

  async #read(ctx: Context, lane: Lane, readAt: number): Promise<void> {
    const unseen = lane.ids;
    const listing = lane.wantsList || this.#isListCheaper(lane, readAt);
    [lane.ids, lane.wantsList] = [new Set(), false];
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

  /** Once a burst has spent more on IDs than the list costs, the list is read for the Nodes still to come. */
  #isListCheaper(lane: Lane, now: number): boolean {
    const listCalls = Math.max(1, Math.ceil(this.#list.instances.length / PAGE_SIZE));
    const spent = now - lane.burst.lastAt < BURST_MS ? lane.burst.calls : 0;
    const needed = Math.ceil(lane.ids.size / MAX_FILTER_VALUES);
    const isCheaper = needed > listCalls || spent > listCalls;
    lane.burst = { calls: isCheaper ? 0 : spent + needed, lastAt: now };
    return isCheaper;
  }

  #forgetOld(now: number): void {
    for (const [id, { at }] of this.#recentWrites) if (at < now - this.lagMs) this.#recentWrites.delete(id);
    for (const [id, { askedAt }] of this.#sightings) {
      if (askedAt < now - FORGET_AFTER_MS) this.#sightings.delete(id);
    }
  }

  // The two lanes can finish in either order, and the read that started later wins.
  #note(id: string, instance: Instance | undefined, readAt: number): void {
    if (readAt < (this.#sightings.get(id)?.readAt ?? -Infinity)) return;
    this.#sightings.set(id, { instance: instance && this.#withWrites(instance), readAt, askedAt: readAt });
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
