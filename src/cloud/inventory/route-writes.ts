import type { Context } from '../../base/context.ts';
import { type CloudError, ignoring, isCloudError } from '../calls/cloud-error.ts';
import type { Ec2 } from '../compute/ec2.ts';
import type { Route, RouteTable } from '../model/resources.ts';
import type { Instances } from './instances.ts';
import type { ListCache } from './list-cache.ts';

/** A full table is tried by one Node this often, and not by every Node that waits for room. */
const FULL_TABLE_PAUSE_MS = 30_000;

export interface RouteTarget {
  readonly instanceId: string;
  /** Needed when the instance has several interfaces, as the cloud then refuses to choose. */
  readonly interfaceId?: string;
}

/** The writes that route pod ranges to instances. */
export class RouteWrites {
  readonly #fullTables = new Map<string, { readonly error: CloudError; triedAt: number }>();

  constructor(
    private readonly ec2: Ec2,
    private readonly tables: ListCache<RouteTable>,
    private readonly instances: Instances,
  ) {}

  async create(ctx: Context, tableId: string, destination: string, target: RouteTarget): Promise<void> {
    const full = this.#fullTables.get(tableId);
    if (full && performance.now() - full.triedAt < FULL_TABLE_PAUSE_MS) throw full.error;
    if (full) full.triedAt = performance.now();

    const { instanceId, interfaceId } = target;
    const write = this.ec2.call(ctx, 'CreateRoute', {
      ...routeKey(tableId, destination),
      ...(interfaceId === undefined ? { InstanceId: instanceId } : { NetworkInterfaceId: interfaceId }),
    });
    try {
      await this.tables.update(tableId, write, withRoute(destination, { ...target, blackhole: false }));
      this.#fullTables.delete(tableId);
    } catch (error) {
      if (isCloudError(error, 'quota')) this.#fullTables.set(tableId, { error, triedAt: performance.now() });
      throw error;
    }
  }

  async delete(ctx: Context, tableId: string, destination: string): Promise<void> {
    const write = this.ec2
      .call(ctx, 'DeleteRoute', routeKey(tableId, destination))
      .catch(ignoring('InvalidRoute.NotFound'));
    await this.tables.update(tableId, write, withRoute(destination, undefined));
    this.#fullTables.delete(tableId);
  }

  /** Lets the instance send and receive its pods' packets. */
  async disableSourceDestCheck(ctx: Context, { instanceId, interfaceId }: RouteTarget): Promise<void> {
    const off = { SourceDestCheck: { Value: false } };
    await (interfaceId === undefined
      ? this.ec2.call(ctx, 'ModifyInstanceAttribute', { InstanceId: instanceId, ...off })
      : this.ec2.call(ctx, 'ModifyNetworkInterfaceAttribute', { NetworkInterfaceId: interfaceId, ...off }));
    this.instances.record(instanceId, { sourceDestCheck: false });
  }
}

function routeKey(
  RouteTableId: string,
  destination: string,
): { RouteTableId: string; DestinationCidrBlock?: string; DestinationIpv6CidrBlock?: string } {
  return destination.includes(':')
    ? { RouteTableId, DestinationIpv6CidrBlock: destination }
    : { RouteTableId, DestinationCidrBlock: destination };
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
