import type { Context } from '../../base/context.ts';
import { type CloudError, hasCode, isCloudError, POSTPONED } from '../calls/cloud-error.ts';
import type { Dispatcher } from '../dispatch/dispatcher.ts';
import type { Target } from '../dispatch/resource-denials.ts';
import type { RouteTarget } from '../drivers/operations.ts';
import type { Cluster } from '../identity/cluster.ts';
import type { Route, RouteTable, Tags } from '../model/resources.ts';
import type { Instances } from './instances.ts';
import type { ListCache } from './list-cache.ts';

/** A full table is tried by one Node this often, and not by every Node that waits for room. */
const FULL_TABLE_PAUSE_MS = 30_000;

/** The writes that route pod ranges to instances. */
export class RouteWrites {
  readonly #fullTables = new Map<string, { readonly error: CloudError; triedAt: number }>();

  constructor(
    private readonly dispatcher: Dispatcher,
    private readonly tables: ListCache<RouteTable>,
    private readonly instances: Instances,
    private readonly cluster: Cluster,
  ) {}

  async create(ctx: Context, tableId: string, destination: string, target: RouteTarget): Promise<void> {
    const full = this.#fullTables.get(tableId);
    if (full && performance.now() - full.triedAt < FULL_TABLE_PAUSE_MS) throw full.error;
    if (full) full.triedAt = performance.now();

    const write = this.dispatcher.run(
      ctx,
      'create-route',
      { tableId, destination, target },
      this.#table(tableId),
    );
    try {
      await this.tables.update(tableId, write, withRoute(destination, { ...target, blackhole: false }));
      this.#fullTables.delete(tableId);
    } catch (error) {
      if (isCloudError(error, 'quota')) this.#fullTables.set(tableId, { error, triedAt: performance.now() });
      throw error;
    }
  }

  async delete(ctx: Context, tableId: string, destination: string): Promise<void> {
    const write = this.dispatcher.run(ctx, 'delete-route', { tableId, destination }, this.#table(tableId));
    await this.tables.update(tableId, write, withRoute(destination, undefined));
    this.#fullTables.delete(tableId);
  }

  /** Lets the instance send and receive its pods' packets. */
  async disableSourceDestCheck(ctx: Context, { instanceId, interfaceId }: RouteTarget): Promise<void> {
    const { dispatcher, instances } = this;
    const target = this.#target(instanceId, instances.cached(instanceId));
    const onInstance = (): Promise<unknown> =>
      dispatcher.run(ctx, 'disable-source-check', { instanceId }, target);
    if (interfaceId === undefined) await onInstance();
    else {
      await dispatcher.run(ctx, 'disable-interface-source-check', { interfaceId }).catch((error: unknown) => {
        if (!isCloudError(error, 'denied') && !hasCode(error, POSTPONED)) throw error;
        return onInstance();
      });
    }
    instances.record(instanceId, { sourceDestCheck: false });
  }

  #table(id: string): Target {
    return this.#target(id, this.tables.items.get(id));
  }

  #target(id: string, resource: { readonly tags: Tags } | undefined): Target {
    return {
      ids: [id],
      isTagged: () => Promise.resolve(resource && this.cluster.hasOwnerTags(resource.tags)),
    };
  }
}

function withRoute(
  destination: string,
  route: Omit<Route, 'destination'> | undefined,
): (table: RouteTable) => RouteTable {
  return (table) => {
    const others = table.routes.filter((other) => other.destination !== destination);
    return { ...table, routes: route ? [...others, { destination, ...route }] : others };
  };
}
