import type { Context } from '../base/context.ts';
import { sortBy } from '../base/lists.ts';
import type { Cloud } from '../cloud/cloud.ts';
import { FRESH } from '../cloud/inventory/list-cache.ts';
import { pause } from '../kube/abort.ts';
import type { NodeTracker } from './node-tracker.ts';
import { unlessOff } from './observe/capabilities.ts';
import { readSnapshot, taggedCaches } from './observe/snapshot.ts';

/** Reads that cost a call for each balancer are spread over this many sweeps. */
const DETAIL_SWEEPS = 10;
/** A sweep waits at least this long for its slowest Service before the next may begin. */
const MIN_WAIT_MS = 10_000;

/** Asks for a Service to be compared with reads that began at `since` or later. */
type Compare = (key: string, since: number, readsDetails: boolean) => Promise<void>;

/** Finds drift: it reads the cloud in bulk, and then has every Service compared with it. */
export class Resync {
  #count = 0;
  /** The sweep in which each Service's details were last read, or in which it was first seen. */
  #detailsReadIn = new Map<string, number>();

  constructor(
    private readonly cloud: Cloud,
    private readonly nodeTracker: NodeTracker,
    private readonly periodMs: number,
  ) {}

  async run(ctx: Context, keys: readonly string[], compare: Compare): Promise<void> {
    const startedAt = performance.now();
    await this.#read(ctx, keys.length > 0);
    const due = this.#dueForDetails(keys);
    const comparisons = Promise.allSettled(keys.map((key) => compare(key, startedAt, due.has(key))));

    const deadline = new AbortController();
    await Promise.race([comparisons, pause(Math.max(MIN_WAIT_MS, this.periodMs / 2), deadline.signal)]);
    deadline.abort();
  }

  async #read(ctx: Context, hasServices: boolean): Promise<void> {
    const { subnets, routeTables, publicIps } = this.cloud.inventory;
    for (const cache of taggedCaches(this.cloud)) cache.invalidateTags();
    // These are read only if a Service asks for them.
    publicIps?.listing.invalidate();
    publicIps?.addresses.invalidate();
    const forServices = (): Promise<unknown>[] => [
      subnets.read(ctx, FRESH),
      unlessOff(routeTables.read(ctx, FRESH)),
      this.nodeTracker.refresh(ctx, this.periodMs / 2),
    ];
    await Promise.all([readSnapshot(ctx, this.cloud, FRESH), ...(hasServices ? forServices() : [])]);
  }

  /** The tenth that has waited longest, and any that has waited its ten sweeps. */
  #dueForDetails(keys: readonly string[]): Set<string> {
    const now = ++this.#count;
    const readIn = (key: string): number => this.#detailsReadIn.get(key) ?? now - 1;
    const share = Math.ceil(keys.length / DETAIL_SWEEPS);
    const oldestFirst = sortBy(keys, (key) => [readIn(key), key]);
    const due = new Set(
      oldestFirst.filter((key, place) => place < share || now - readIn(key) >= DETAIL_SWEEPS),
    );
    this.#detailsReadIn = new Map(keys.map((key) => [key, due.has(key) ? now : readIn(key)]));
    return due;
  }
}
