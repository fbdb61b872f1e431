import type { Context } from '../../base/context.ts';
import { chunks } from '../../base/lists.ts';
import { MergedRead } from '../inventory/merged-read.ts';
import type { Instance } from '../model.ts';
import { MAX_FILTER_VALUES } from './ec2.ts';
import type { InstanceSource } from './instance-sources.ts';

/** In a long burst of new Nodes, this is the most that one of them waits for its read to start. */
const MAX_GAP_MS = 2500;
/** A record that nobody has asked for in this long belongs to a Node that is gone. */
const FORGET_AFTER_MS = 30 * 60_000;
const PAGE_SIZE = 1000;
/** Reads by ID that follow each other this closely are taken for one burst of Nodes. */
const BURST_MS = 1000;

interface Sighting {
  /** Undefined when the cloud was asked and knew no such instance. */
  readonly instance: Instance | undefined;
  readonly readAt: number;
  askedAt: number;
}

/** The instances that Nodes run on. Lookups that come together are answered by one read. */
export class Instances {
  readonly #sightings = new Map<string, Sighting>();
  readonly #reads = new MergedRead((ctx, startedAt) => this.#read(ctx, startedAt), MAX_GAP_MS);
  readonly #recentWrites = new Map<string, { readonly change: Partial<Instance>; readonly at: number }>();
  #burst = { calls: 0, lastAt: -Infinity };
  #wantedIds = new Set<string>();
  #listWanted = false;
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
      for (const id of stale) this.#wantedIds.add(id);
      await this.#reads.next(ctx);
    }
    const found = ids.flatMap((id) => this.#sightings.get(id)?.instance ?? []);
    return new Map(found.map((instance) => [instance.id, instance]));
  }

  /** Every instance in the cluster's network. */
  async all(ctx: Context, maxAgeMs: number): Promise<readonly Instance[]> {
    if (this.#list.readAt === -Infinity || this.#list.readAt < performance.now() - maxAgeMs) {
      this.#listWanted = true;
      await this.#reads.next(ctx);
    }
    return this.#list.instances;
  }

  /** Notes a write of ours, which outranks for `lagMs` any read that does not show it. */
  record(id: string, change: Partial<Instance>): void {
    this.#recentWrites.set(id, { change, at: performance.now() });
    const sighting = this.#sightings.get(id);
    if (sighting?.instance) this.#note(id, sighting.instance, sighting.readAt);
    this.#list = { ...this.#list, instances: this.#list.instances.map((each) => this.#withWrites(each)) };
  }

  async #read(ctx: Context, readAt: number): Promise<void> {
    const unseen = this.#wantedIds;
    const listing = this.#listWanted || this.#isListCheaper(unseen.size, readAt);
    [this.#wantedIds, this.#listWanted] = [new Set(), false];
    for (const [id, { at }] of this.#recentWrites)
      if (at + this.lagMs < readAt) this.#recentWrites.delete(id);

    if (listing) {
      const listed = await this.source.inNetwork(ctx);
      this.#list = { instances: listed.map((instance) => this.#withWrites(instance)), readAt };
      for (const instance of this.#list.instances) {
        this.#note(instance.id, instance, readAt);
        unseen.delete(instance.id);
      }
    }
    // The list lacks terminated instances, which have left the network, and those in other networks.
    const batches = chunks([...unseen], MAX_FILTER_VALUES);
    const pages = await Promise.all(batches.map((ids) => this.source.withIds(ctx, ids)));
    const found = new Map(pages.flat().map((instance) => [instance.id, instance]));
    for (const id of unseen) this.#note(id, found.get(id), readAt);

    for (const [id, { askedAt }] of this.#sightings) {
      if (askedAt < readAt - FORGET_AFTER_MS) this.#sightings.delete(id);
    }
  }

  /** Once a burst has spent more on IDs than the list costs, the list is read for the Nodes still to come. */
  #isListCheaper(idCount: number, now: number): boolean {
    const listCalls = Math.max(1, Math.ceil(this.#list.instances.length / PAGE_SIZE));
    const spent = now - this.#burst.lastAt < BURST_MS ? this.#burst.calls : 0;
    const needed = Math.ceil(idCount / MAX_FILTER_VALUES);
    const isCheaper = needed > listCalls || spent > listCalls;
    this.#burst = { calls: isCheaper ? 0 : spent + needed, lastAt: now };
    return isCheaper;
  }

  #withWrites(instance: Instance): Instance {
    const write = this.#recentWrites.get(instance.id);
    return write ? { ...instance, ...write.change } : instance;
  }

  #note(id: string, instance: Instance | undefined, readAt: number): void {
    this.#sightings.set(id, { instance: instance && this.#withWrites(instance), readAt, askedAt: readAt });
  }
}
