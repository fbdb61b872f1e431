import type { Context } from '../base/context.ts';
import { messageOf, UserError } from '../base/errors.ts';
import { sortBy } from '../base/lists.ts';
import type { Metrics } from '../metrics/metrics.ts';
import { ApiInvoker } from './calls/api-invoker.ts';
import { isCloudError } from './calls/cloud-error.ts';
import type { Cloud, CloudInfo, CloudOptions } from './cloud.ts';
import { CAPABILITIES, capabilitiesOf } from './dispatch/capability-table.ts';
import { catalogueOf, connectDrivers, DRIVERS } from './dispatch/catalogue.ts';
import { Dispatcher } from './dispatch/dispatcher.ts';
import { probeKeys, probeRefused, probeUnknown, SPARE_DENIALS } from './dispatch/probes.ts';
import { isReadOperation, type Operation } from './drivers/operations.ts';
import { createInventory, mainCaches, type Inventory } from './inventory/inventory.ts';
import { FRESH, type ListCache } from './inventory/list-cache.ts';
import { readLagFor } from './inventory/read-lag.ts';
import { Launchers } from './launchers.ts';
import type { Capabilities } from './model/capabilities.ts';
import type { ApiPreference, ApiService } from './profiles/profile.ts';
import { resolveAccess, type Access, type AccessOptions } from './startup/access.ts';
import { discoverSelf } from './startup/self.ts';

/**
 * A process that becomes leader within this time of starting keeps its first reads. A standby reads again.
 */
const FIRST_READS_LAST_MS = 2000;

export interface ConnectOptions extends CloudOptions, Pick<AccessOptions, 'secret' | 'nodes'> {
  /** The operations whose permissions the enabled controllers want checked in advance. */
  readonly operations?: readonly Operation[];
  readonly apiPreference?: ApiPreference;
}

/** The cloud connection before this process becomes leader. None of the check methods rejects. */
export interface CloudConnection {
  readonly info: CloudInfo;
  /** Call on becoming leader. It allows for writes that the previous leader may have just made. */
  open(wasElected?: boolean): Cloud;
  /** Fills the inventory, and probes the read permissions that no call has used yet. */
  checkRights(ctx: Context): Promise<void>;
  /**
   * For the read-only subcommands: also probes the other permissions, with dry runs where the API has them.
   */
  checkCapabilities(ctx: Context, more?: readonly Operation[]): Promise<void>;
  /** Retries denied calls, so that a corrected policy or key is noticed even when there is no work to do. */
  recheck(ctx: Context): Promise<void>;
  /** Waits for the writes in flight, and resolves to whether no write can still take effect. */
  settleWrites(): Promise<boolean>;
  capabilities(): Capabilities;
  /** The API that has served an operation. */
  apiOf(operation: Operation): ApiService | undefined;
  missingRights(): string[];
  refusingApis(): string[];
}

export async function connectToCloud(ctx: Context, options: ConnectOptions): Promise<CloudConnection> {
  return connectWith(ctx, await resolveAccess(options), options);
}

export async function connectWith(
  ctx: Context,
  access: Access,
  options: ConnectOptions,
): Promise<CloudConnection> {
  const { profile, callsPerSecond, readLagMs, resyncPeriodMs, operations = [], metrics, log } = options;
  const invoker = new ApiInvoker({ profile: profile.calls, callsPerSecond, keys: access.keys, metrics, log });
  const dispatcher = createDispatcher(access, invoker, options);
  const { rights } = dispatcher;
  const probeReads = async (ctx: Context, spare: number, which = operations): Promise<void> => {
    await Promise.all(
      which.filter(isReadOperation).map((each) => probeUnknown(ctx, dispatcher, each, spare)),
    );
  };

  const { self, cluster } = await discoverSelf(access, {
    instances(ids) {
      const read = (isNamed: boolean) => dispatcher.run(ctx, 'read-instances-by-id', { ids, isNamed });
      return read(false).catch((error: unknown) => {
        if (!profile.nodes.needsIdsInZoneOutage || !isCloudError(error, 'unavailable')) throw error;
        return read(true);
      });
    },
    subnet: async (id) => (await dispatcher.run(ctx, 'read-subnets-by-id', { ids: [id] }))[0],
  }).catch(async (error: unknown) => {
    if (rights.missing.length === 0) throw error;
    // Probe the other reads too, so that the error lists every missing permission at once.
    await probeReads(ctx, 0);
    throw new UserError(`${messageOf(error)} Denied so far: ${rights.missing.join(', ')}.`);
  });

  const info = { profile, config: access.config, region: access.region, self, cluster };
  const lag = readLagFor(readLagMs, resyncPeriodMs);
  const inventory = createInventory(dispatcher, { profile, cluster, vpcId: self.vpcId, lag });
  return {
    info,
    open(wasElected) {
      // Without an election, no other process can have been writing since we started.
      const maxAgeMs = wasElected ? FIRST_READS_LAST_MS : Infinity;
      for (const listing of mainCaches(inventory).values()) listing.takeOver(maxAgeMs);
      measureAges(inventory, metrics);
      return {
        ...info,
        inventory,
        launchers: new Launchers({ ...options, access, invoker, inventory, lag }),
      };
    },
    async checkRights(ctx) {
      const listings = listingsOf(inventory);
      const reads = operations
        .flatMap((each) => listings[each] ?? [])
        .map((listing) => listing.read(ctx, FRESH));
      // Where denials are limited, probes wait until the listings have had theirs.
      const mayProbeNow = profile.rights.deniedProbesPerMinute === Infinity;
      const unlisted = mayProbeNow ? operations.filter((each) => !listings[each]) : [];
      await Promise.allSettled([...reads, probeReads(ctx, SPARE_DENIALS, unlisted)]);
      await probeReads(ctx, SPARE_DENIALS);
    },
    async checkCapabilities(ctx, more = []) {
      const order = capabilitiesOf(profile).flatMap((name) => CAPABILITIES[name].operations);
      for (const operation of sortBy([...operations, ...more], (each) => [order.indexOf(each)]))
        await probeUnknown(ctx, dispatcher, operation, 0);
    },
    async recheck(ctx) {
      await probeKeys(ctx, dispatcher, invoker.refusingApis);
      await probeRefused(ctx, dispatcher);
    },
    settleWrites: () => invoker.sentWrites.settle(),
    capabilities: () => dispatcher.capabilities,
    apiOf: (operation) =>
      rights.candidatesFor(operation).find((each) => rights.statusOf(each) === 'allowed')?.api,
    missingRights: () => rights.missing,
    refusingApis: () => invoker.refusingApis,
  };
}

export function createDispatcher(access: Access, invoker: ApiInvoker, options: ConnectOptions): Dispatcher {
  const catalogue = catalogueOf(access.profile, options.apiPreference);
  for (const candidates of catalogue.values()) {
    const last = candidates.at(-1);
    // A required operation has no API. This throws, naming the endpoint to set.
    if (last && !last.capability && !candidates.some(({ api }) => access.hasEndpoint(api)))
      access.endpoint(last.api);
  }
  return new Dispatcher({
    ...options,
    catalogue,
    invoker,
    clients: connectDrivers(DRIVERS, access, invoker),
  });
}

/** A listing that the controllers need anyway also shows whether it is allowed. */
function listingsOf(inventory: Inventory): Partial<Record<Operation, Pick<ListCache<unknown>, 'read'>[]>> {
  const { groups, subnets, routeTables, balancers, network } = inventory;
  return {
    'read-groups': [groups.listing],
    'read-subnets': [subnets],
    'read-route-tables': [routeTables],
    'read-balancers': [balancers.listing],
    'read-target-groups': network ? [network.listing, network.targetGroups] : [],
    // The listings of balancers read their tags too.
    'read-balancer-tags': [],
  };
}

function measureAges(inventory: Inventory, metrics: Metrics): void {
  metrics.onScrape(metrics.inventoryAge, (gauge) => {
    for (const [kind, { ageMs }] of mainCaches(inventory)) {
      if (ageMs < Infinity) gauge.set({ kind }, ageMs / 1000);
    }
  });
}
