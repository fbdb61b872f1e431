import type { Context } from '../../base/context.ts';
import { BalancerWrites } from '../balancing/balancer-writes.ts';
import { Balancers } from '../balancing/balancers.ts';
import { NetworkBalancers } from '../balancing/network-balancers.ts';
import { NetworkWrites } from '../balancing/network-writes.ts';
import { PublicIps } from '../balancing/public-ips.ts';
import type { Apis } from '../calls/apis.ts';
import { describeRouteTables, describeSubnets, describeZoneIds } from '../compute/describe.ts';
import { inVpc } from '../compute/ec2.ts';
import { fargateMachines, virtualMachines } from '../compute/instance-sources.ts';
import { SecurityGroups } from '../compute/security-groups.ts';
import type { Action } from '../model/actions.ts';
import type { Capabilities } from '../model/capabilities.ts';
import type { RouteTable, Subnet } from '../model/resources.ts';
import type { CloudSnapshot } from '../model/snapshot.ts';
import type { Profile } from '../profiles/profile.ts';
import { type Applied, apply } from './apply.ts';
import { InstanceTags } from './instance-tags.ts';
import { Instances } from './instances.ts';
import { ListCache } from './list-cache.ts';
import { RouteWrites } from './route-writes.ts';
import { Topology } from './topology.ts';

/** What we know of the cloud. All controllers share it, and every write goes through it. */
export interface Inventory {
  apply(ctx: Context, action: Action): Promise<Applied>;
  /** Views of the caches, which later reads and writes may change. */
  snapshot(): CloudSnapshot;
  capabilities(): Capabilities;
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
  readonly groups: SecurityGroups;
  readonly balancers: Balancers;
  readonly balancerWrites: BalancerWrites;
  /** Only where the cloud has network balancers. */
  readonly network?: NetworkBalancers;
  readonly networkWrites?: NetworkWrites;
  /** Only where the cloud lets a balancer's address be chosen. */
  readonly publicIps?: PublicIps;
}

/** `lagMs` is how long we trust one of our writes over a read that does not show it. */
export function createInventory(
  { ec2, elb, elbv2, oapi }: Apis,
  profile: Profile,
  vpcId: string | undefined,
  lagMs: number,
): Inventory {
  // Outside a network there are neither subnets nor route tables to read.
  const ofNetwork = <T extends { readonly id: string }>(describe: Describe<T>): ListCache<T> =>
    new ListCache(async (ctx) => {
      const items = vpcId === undefined ? [] : await describe(ctx, ec2, inVpc(vpcId));
      return items.map((item) => [item.id, item]);
    }, lagMs);

  const instances = new Instances(virtualMachines(ec2, vpcId), lagMs);
  const routeTables = ofNetwork(describeRouteTables);
  const balancers = new Balancers(elb, vpcId, lagMs);
  const network = elbv2 && new NetworkBalancers(elbv2, vpcId, lagMs);
  const parts = {
    instances,
    fargateMachines: new Instances(fargateMachines(ec2, vpcId), lagMs),
    instanceTags: new InstanceTags(ec2),
    topology: new Topology(ec2),
    zoneIds: new ListCache((ctx) => describeZoneIds(ctx, ec2), lagMs),
    subnets: ofNetwork(describeSubnets),
    routeTables,
    routeWrites: new RouteWrites(ec2, routeTables, instances),
    groups: new SecurityGroups(ec2, profile.balancing, vpcId, lagMs),
    balancers,
    balancerWrites: new BalancerWrites(elb, oapi, balancers, vpcId),
    network,
    networkWrites: elbv2 && network && new NetworkWrites(elbv2, network, vpcId),
    publicIps: oapi && new PublicIps(oapi, lagMs),
  };
  const capabilities: Capabilities = new Map();
  return {
    ...parts,
    apply: (ctx, action) => apply(ctx, parts, action),
    capabilities: () => capabilities,
    snapshot: () => ({
      groups: parts.groups.listing.items,
      balancers: balancers.listing.items,
      networkBalancers: network?.listing.items ?? new Map(),
      targetGroups: network?.targetGroups.items ?? new Map(),
      attributes: balancers.attributes.items,
      networkAttributes: network?.attributes.items ?? new Map(),
      listeners: network?.listeners.items ?? new Map(),
      targets: network?.targets.items ?? new Map(),
      addresses: parts.publicIps?.addresses.lastRead,
      publicIps: parts.publicIps?.listing.lastRead,
    }),
  };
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

type Describe<T> = (...args: Parameters<typeof describeSubnets>) => Promise<T[]>;
