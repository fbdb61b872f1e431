import type { Context } from '../../base/context.ts';
import type { Dispatcher } from '../dispatch/dispatcher.ts';
import { probeUnknown, SPARE_DENIALS } from '../dispatch/probes.ts';
import type { Cluster } from '../identity/cluster.ts';
import type { Action } from '../model/actions.ts';
import type { Capabilities } from '../model/capabilities.ts';
import type { AnyBalancer, TargetGroup } from '../model/network-balancers.ts';
import type { BackendHealth, Balancer, RouteTable, SecurityGroup, Subnet } from '../model/resources.ts';
import type { CloudSnapshot } from '../model/snapshot.ts';
import type { Profile } from '../profiles/profile.ts';
import { type Applied, apply } from './apply.ts';
import { Balancers } from './balancers.ts';
import { InstanceTags } from './instance-tags.ts';
import { Instances } from './instances.ts';
import { ListCache } from './list-cache.ts';
import { NetworkBalancers } from './network-balancers.ts';
import { PublicIps } from './public-ips.ts';
import type { ReadLag } from './read-lag.ts';
import { RouteWrites } from './route-writes.ts';
import type { TagRight } from './tagged-list-cache.ts';
import { Topology } from './topology.ts';
import { type Caches, Writer } from './writer.ts';

/** What we know of the cloud. All controllers share it, and every write goes through it. */
export interface Inventory {
  /** `checksOwner` is for a new balancer whose name someone else may have taken: see `Writer`. */
  apply(ctx: Context, action: Action, checksOwner?: boolean): Promise<Applied>;
  /** Waits up to a second while a rate limit holds calls back, so that more callers can share the next one. */
  gather(): Promise<void>;
  /** Views of the caches, which later reads and writes may change. */
  snapshot(): CloudSnapshot;
  capabilities(): Capabilities;
  /** Whether the last listing left out the resource, and that is yet to be confirmed. */
  isUnlisted(resource: AnyBalancer | TargetGroup | SecurityGroup): boolean;
  /** The same for the last read of its attributes, listeners or targets. */
  hasUnlistedDetails(resource: AnyBalancer | TargetGroup): boolean;
  /** Reads whether each registered instance passes its probe, by instance ID. It is never cached. */
  readHealth(ctx: Context, of: Balancer | TargetGroup): Promise<ReadonlyMap<string, BackendHealth>>;
  /**
   * Where denials are limited, finds out whether health may be read, but leaves most of them for calls that
   * matter more. Resolves to false while that is still unknown.
   */
  tryHealthRight(ctx: Context): Promise<boolean>;

  readonly instances: Instances;
  /** By IP. */
  readonly fargateMachines: Instances;
  readonly instanceTags: InstanceTags;
  readonly topology: Topology;
  /** By zone name. */
  readonly zoneIds: ListCache<string>;
  readonly subnets: ListCache<Subnet>;
  readonly routeTables: ListCache<RouteTable>;
  readonly routeWrites: RouteWrites;
  readonly groups: { readonly listing: ListCache<SecurityGroup> };
  readonly balancers: Balancers;
  /** Only where the cloud has network balancers. */
  readonly network?: NetworkBalancers;
  /** Only where the cloud lets a balancer's address be chosen. */
  readonly publicIps?: PublicIps;
  /** The public IPs that are being given to a balancer or an instance. */
  readonly reservedIps: Set<string>;
}

export interface InventoryOptions {
  readonly profile: Profile;
  readonly cluster: Cluster;
  readonly vpcId: string | undefined;
  readonly lag: ReadLag;
}

export function createInventory(
  dispatcher: Dispatcher,
  { profile, cluster, vpcId, lag }: InventoryOptions,
): Inventory {
  const byId = <T extends { readonly id: string }>(list: (ctx: Context) => Promise<T[]>): ListCache<T> =>
    new ListCache(async (ctx) => (await list(ctx)).map((item) => [item.id, item]), lag);
  // Outside a network there are neither subnets nor route tables to read.
  const subnets = byId(async (ctx) => (vpcId ? dispatcher.run(ctx, 'read-subnets', { vpcId }) : []));
  const routeTables = byId(async (ctx) => (vpcId ? dispatcher.run(ctx, 'read-route-tables', { vpcId }) : []));
  const instances = new Instances(
    {
      inNetwork: (ctx) => dispatcher.run(ctx, 'read-instances', { vpcId }),
      withIds: (ctx, ids) => dispatcher.run(ctx, 'read-instances-by-id', { ids }),
      inOneZone: profile.nodes.needsIdsInZoneOutage
        ? (ctx, ids) => dispatcher.run(ctx, 'read-instances-by-id', { ids, isNamed: true })
        : undefined,
    },
    lag.trustWritesMs,
  );
  const fargate = (ctx: Context, ips?: readonly string[]) =>
    dispatcher.run(ctx, 'read-fargate-machines', { vpcId, ips });

  const tagRight: TagRight = {
    isDenied: () => dispatcher.capabilities.get('read-balancer-tags')?.state === 'off',
    probe: (ctx) => probeUnknown(ctx, dispatcher, 'read-balancer-tags', 0),
  };
  const reservedIps = new Set<string>();
  const caches: Caches = {
    groups: byId((ctx) => dispatcher.run(ctx, 'read-groups', { vpcId })),
    balancers: new Balancers(dispatcher, tagRight, vpcId, lag),
    network: new NetworkBalancers(dispatcher, tagRight, vpcId, lag),
    publicIps: new PublicIps(dispatcher, lag, profile.machines.ipPoolTag, reservedIps),
  };
  const writer = new Writer(dispatcher, caches, cluster, vpcId);
  const { balancing } = profile;
  return {
    apply: (ctx, action, checksOwner) => apply(ctx, writer, balancing, action, checksOwner),
    gather: dispatcher.gather,
    snapshot: () => snapshotOf(caches),
    capabilities: () => dispatcher.capabilities,
    isUnlisted: (resource) => isUnlisted(caches, resource),
    hasUnlistedDetails: (resource) => hasUnlistedDetails(caches, resource),
    readHealth: async (ctx, of) =>
      new Map(
        await ('arn' in of
          ? dispatcher.run(ctx, 'read-target-health', of)
          : dispatcher.run(ctx, 'read-backend-health', of)),
      ),
    async tryHealthRight(ctx) {
      if (dispatcher.trials.denialsLeft === Infinity) return true;
      await probeUnknown(ctx, dispatcher, 'read-backend-health', SPARE_DENIALS + 1);
      return dispatcher.capabilities.get('backend-health')?.state !== 'unknown';
    },
    instances,
    fargateMachines: new Instances({ inNetwork: fargate, withIds: fargate }, lag.trustWritesMs),
    instanceTags: new InstanceTags(dispatcher),
    topology: new Topology(dispatcher),
    zoneIds: new ListCache((ctx) => dispatcher.run(ctx, 'read-zone-ids', undefined), lag),
    subnets,
    routeTables,
    routeWrites: new RouteWrites(dispatcher, routeTables, instances, cluster),
    groups: { listing: caches.groups },
    balancers: caches.balancers,
    network: balancing.balancerTypes.includes('NLB') ? caches.network : undefined,
    publicIps: balancing.hasOapi ? caches.publicIps : undefined,
    reservedIps,
  };
}

function snapshotOf({ groups, balancers, network, publicIps }: Caches): CloudSnapshot {
  return {
    groups: groups.items,
    balancers: balancers.items,
    networkBalancers: network.listing.items,
    targetGroups: network.targetGroups.items,
    attributes: balancers.attributes.items,
    networkAttributes: network.attributes.items,
    listeners: network.listeners.items,
    targets: network.targets.items,
    addresses: publicIps.addresses.lastRead,
    publicIps: publicIps.listing.lastRead,
  };
}

function isUnlisted(
  { groups, balancers, network }: Caches,
  resource: AnyBalancer | TargetGroup | SecurityGroup,
): boolean {
  if ('rules' in resource) return groups.isUnlisted(resource.id);
  if (!('arn' in resource)) return balancers.listing.isUnlisted(resource.name);
  return ('kind' in resource ? network.listing : network.targetGroups).isUnlisted(resource.name);
}

function hasUnlistedDetails({ balancers, network }: Caches, resource: AnyBalancer | TargetGroup): boolean {
  if (!('arn' in resource)) return balancers.attributes.isUnlisted(resource.dnsName);
  return [network.listeners, network.targets, network.attributes].some((cache) =>
    cache.isUnlisted(resource.arn),
  );
}

type AnyListCache = Pick<ListCache<unknown>, 'ageMs' | 'takeOver'>;

/** The listings that start-up fills and every sweep renews, by their names in metrics. */
export function mainCaches(inventory: Inventory): ReadonlyMap<string, AnyListCache> {
  const { balancers, groups, subnets, routeTables, network } = inventory;
  return new Map<string, AnyListCache>(
    Object.entries({
      load_balancers: balancers.listing,
      security_groups: groups.listing,
      subnets,
      route_tables: routeTables,
      ...(network && { network_load_balancers: network.listing, target_groups: network.targetGroups }),
    }),
  );
}
