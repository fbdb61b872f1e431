import type { Context } from '../../base/context.ts';
import { chunks } from '../../base/lists.ts';
import { MergedRead } from '../inventory/merged-read.ts';
import type { Instance } from '../model.ts';
import { describeInstances } from './describe.ts';
import { type Ec2, filter, inVpc, MAX_FILTER_VALUES } from './ec2.ts';

/** In a long burst of new Nodes, this is the most that one of them waits for its read to start. */
const MAX_GAP_MS = 2500;
/** A record that nobody has asked for in this long belongs to a Node that is gone. */
const FORGET_AFTER_MS = 30 * 60_000;
const PAGE_SIZE = 1000;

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
  #wantedIds = new Set<string>();
  #listWanted = false;
  #list: { readonly instances: readonly Instance[]; readonly readAt: number } = {
    instances: [],
    readAt: -Infinity,
  };

  constructor(
    private readonly ec2: Ec2,
    private readonly vpcId: string | undefined,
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

  async #read(ctx: Context, readAt: number): Promise<void> {
    const unseen = this.#wantedIds;
    const listCalls = Math.max(1, Math.ceil(this.#list.instances.length / PAGE_SIZE));
    const listing = this.#listWanted || unseen.size > listCalls * MAX_FILTER_VALUES;
    [this.#wantedIds, this.#listWanted] = [new Set(), false];

    if (listing) {
      this.#list = { instances: await describeInstances(ctx, this.ec2, inVpc(this.vpcId)), readAt };
      for (const instance of this.#list.instances) {
        this.#note(instance.id, instance, readAt);
        unseen.delete(instance.id);
      }
    }
    // The list lacks terminated instances, which have left the network, and those in other networks.
    const batches = chunks([...unseen], MAX_FILTER_VALUES);
    const pages = await Promise.all(
      batches.map((ids) => describeInstances(ctx, this.ec2, filter('instance-id', ids))),
    );
    const found = new Map(pages.flat().map((instance) => [instance.id, instance]));
    for (const id of unseen) this.#note(id, found.get(id), readAt);

    for (const [id, { askedAt }] of this.#sightings) {
      if (askedAt < readAt - FORGET_AFTER_MS) this.#sightings.delete(id);
    }
  }

  #note(id: string, instance: Instance | undefined, readAt: number): void {
    this.#sightings.set(id, { instance, readAt, askedAt: readAt });
  }
}
