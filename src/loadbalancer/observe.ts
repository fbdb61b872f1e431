import type { Context } from '../base/context.ts';
import { toError } from '../base/errors.ts';
import type { Cloud } from '../cloud/cloud.ts';
import type { ListCache } from '../cloud/inventory/list-cache.ts';
import type { NetworkAttributes, NetworkListener } from '../cloud/model/network-balancers.ts';
import type { Attributes, Tags } from '../cloud/model/resources.ts';
import type { CloudSnapshot } from '../cloud/model/snapshot.ts';
import { keyOf, type Service } from '../kube/objects.ts';
import { stateOf, unlessOff } from './capabilities.ts';
import { asksForPublicIp, CHOSEN_IP } from './desired/public-ip.ts';
import { DEFAULT_LIMITS, mayNeedPodHosts } from './desired/target-quota.ts';
import type { NodeSet, Observed } from './inputs.ts';
import { keepsBalancer } from './mode.ts';
import { NO_NODES } from './node-set.ts';
import { findOwned } from './ownership/find-owned.ts';
import { type Owned, ownerOf, SERVICE_TAG } from './ownership/ownership.ts';
import { withAdopted } from './ownership/retention.ts';
import { entriesInGroup, entriesInStatus } from './ownership/state-codec.ts';
import { fallbackEntries, StoredState } from './ownership/stored-state.ts';
import { peekSettings } from './settings/settings.ts';

/** Quotas change by request, a few times in an account's life. */
const LIMITS_MAX_AGE_MS = 10 * 60_000;
/** However long a Service waited in the queue, no plan rests on a read older than this. */
const MAX_READ_AGE_MS = 10_000;

export interface Freshness {
  /** For what is read in bulk. */
  readonly maxAgeMs: number;
  /** For what costs a call for each balancer. */
  readonly detailMaxAgeMs: number;
}

/** The listings that ownership is decided from. */
function snapshotCaches({ inventory }: Cloud): Pick<ListCache<unknown>, 'read' | 'unsureForMs'>[] {
  const { balancers, groups, network } = inventory;
  return [balancers.listing, groups.listing, ...(network ? [network.listing, network.targetGroups] : [])];
}

/** The snapshot less what is tagged for other Services, so that a reconcile does not cost more with each. */
function candidatesFor({ inventory }: Cloud, service: Service, snapshot: CloudSnapshot): CloudSnapshot {
  const narrowed = <T extends { readonly tags: Tags }>(listing?: ListCache<T>): ReadonlyMap<string, T> =>
    new Map([keyOf(service), undefined].flatMap((named) => [...(listing?.where(serviceTagOf, named) ?? [])]));
  const groups = narrowed(inventory.groups.listing);
  // Stored state outranks a tag that names another Service.
  const stored = [entriesInStatus(service), ...[...groups.values()].map(entriesInGroup)];
  if (stored.some(({ size }) => size > 0)) return { ...snapshot, groups };
  return {
    ...snapshot,
    balancers: narrowed(inventory.balancers.listing),
    networkBalancers: narrowed(inventory.network?.listing),
    targetGroups: narrowed(inventory.network?.targetGroups),
    groups,
  };
}

/** How long until a read is sure to show every write whose outcome we do not know. */
export function unsureForMs(cloud: Cloud): number {
  return Math.max(...snapshotCaches(cloud).map((cache) => cache.unsureForMs));
}

function serviceTagOf({ tags }: { readonly tags: Tags }): string | undefined {
  return tags.get(SERVICE_TAG);
}

/** The `maxAgeMs` of a read that may justify a write: one that came after the write's cause. */
export function readAfter(causedAt: number): number {
  return Math.min(MAX_READ_AGE_MS, performance.now() - causedAt);
}

export async function readSnapshot(ctx: Context, cloud: Cloud, maxAgeMs: number): Promise<CloudSnapshot> {
  await Promise.all(snapshotCaches(cloud).map((listing) => listing.read(ctx, maxAgeMs)));
  return cloud.inventory.snapshot();
}

/** What an observer learns from Kubernetes. */
interface ClusterSources {
  readonly allServices: () => Service[];
  readonly nodeSet: (ctx: Context) => Promise<NodeSet>;
  readonly podHosts: (service: Service) => Promise<ReadonlySet<string> | undefined>;
}

/** Reads what the plan of a Service needs, and no more. */
export class Observer {
  #limitsFailedAt = -Infinity;

  constructor(
    private readonly cloud: Cloud,
    private readonly cluster: ClusterSources,
  ) {}

  /** What the Service owns. Any failed read fails it, because a removal must overlook nothing. */
  async observeOwned(ctx: Context, service: Service, maxAgeMs: number): Promise<Observed> {
    const { cloud } = this;
    let snapshot: CloudSnapshot = { ...(await readSnapshot(ctx, cloud, maxAgeMs)), addresses: undefined };
    // A predecessor's balancer may be known by nothing but the IP in the status.
    const showsOnlyIps = service.status.loadBalancer.ingress.some(({ hostname }) => !hostname);
    if (
      showsOnlyIps &&
      ![...snapshot.balancers.values()].some((balancer) => ownerOf(cloud, balancer) === keyOf(service))
    ) {
      snapshot = {
        ...snapshot,
        addresses: await unlessOff(cloud.inventory.publicIps?.addresses.read(ctx, maxAgeMs)),
      };
    }
    const owned = this.#owned(service, snapshot);
    // Retaining a network balancer means emptying its target groups.
    const targets = new Map<string, readonly string[]>();
    for (const group of keepsBalancer(service, cloud.profile.balancing) ? owned.targetGroups : []) {
      targets.set(group.arn, (await cloud.inventory.network?.targetsOf(ctx, group, maxAgeMs)) ?? []);
    }
    return {
      ...snapshot,
      ...noDetails(),
      targets,
      owned,
      nodeSet: NO_NODES,
      subnets: new Map(),
      capabilities: cloud.inventory.capabilities(),
      showsAllWrites: unsureForMs(cloud) === 0,
      failures: [],
    };
  }

  async observe(ctx: Context, service: Service, { maxAgeMs, detailMaxAgeMs }: Freshness): Promise<Observed> {
    const { inventory, profile } = this.cloud;
    const [{ owned, addresses: knownAddresses }, nodeSet, subnets, routeTables] = await Promise.all([
      this.observeOwned(ctx, service, maxAgeMs),
      this.cluster.nodeSet(ctx),
      inventory.subnets.read(ctx, maxAgeMs),
      unlessOff(inventory.routeTables.read(ctx, maxAgeMs)),
    ]);

    const failures: Error[] = [];
    const tolerating: Tolerating = async (read) =>
      unlessOff(read).catch((error: unknown) => void failures.push(toError(error)));
    const settings = peekSettings(service, profile.balancing);
    const stored = new StoredState(owned.balancers, fallbackEntries(service, owned));
    const choosesIp = asksForPublicIp(service, settings) || stored.has(CHOSEN_IP);
    const showsIp = (settings.ingressAddress ?? 'hostname') !== 'hostname';
    const [details, publicIps, addresses = knownAddresses, limits] = await Promise.all([
      this.#readDetails(ctx, owned, detailMaxAgeMs, tolerating),
      choosesIp ? tolerating(inventory.publicIps?.listing.read(ctx, maxAgeMs)) : undefined,
      choosesIp || showsIp ? tolerating(inventory.publicIps?.addresses.read(ctx, maxAgeMs)) : undefined,
      settings.type === 'nlb' ? this.#readLimits(ctx) : undefined,
    ]);
    // Only the plan can tell whether not knowing them matters, and it then names the missing right.
    const podHosts = mayNeedPodHosts(service, nodeSet, limits)
      ? await this.cluster.podHosts(service)
      : undefined;

    ctx.signal.throwIfAborted();

    // Those reads took time, in which a shared group may have changed.
    const snapshot = { ...inventory.snapshot(), addresses };
    const current = this.#owned(service, snapshot);
    return {
      ...snapshot,
      ...details,
      owned: current,
      nodeSet,
      subnets,
      routeTables,
      publicIps,
      limits,
      podHosts,
      failures,
      capabilities: inventory.capabilities(),
      showsAllWrites: unsureForMs(this.cloud) === 0,
    };
  }

  #owned(service: Service, snapshot: CloudSnapshot): Owned {
    const { cloud } = this;
    const { allServices } = this.cluster;
    const owned = findOwned(cloud, service, snapshot, allServices, candidatesFor(cloud, service, snapshot));
    return withAdopted(cloud, service, owned, snapshot, allServices);
  }

  async #readDetails(
    ctx: Context,
    owned: Owned,
    maxAgeMs: number,
    tolerating: Tolerating,
  ): Promise<ReturnType<typeof noDetails>> {
    const { balancers, network } = this.cloud.inventory;
    const details = noDetails();
    const into = async <T>(map: Map<string, T>, id: string, read: Promise<T> | undefined): Promise<void> => {
      const value = await tolerating(read);
      if (value !== undefined) map.set(id, value);
    };
    await Promise.all([
      ...owned.balancers.flatMap((balancer) =>
        balancer.kind === 'classic'
          ? [into(details.attributes, balancer.dnsName, balancers.attributesOf(ctx, balancer, maxAgeMs))]
          : [
              into(details.listeners, balancer.arn, network?.listenersOf(ctx, balancer, maxAgeMs)),
              into(details.networkAttributes, balancer.arn, network?.attributesOf(ctx, balancer, maxAgeMs)),
            ],
      ),
      ...owned.targetGroups.flatMap((group) => [
        into(details.targets, group.arn, network?.targetsOf(ctx, group, maxAgeMs)),
        into(details.networkAttributes, group.arn, network?.targetAttributesOf(ctx, group, maxAgeMs)),
      ]),
    ]);
    return details;
  }

  /** Without them the plan goes ahead, and the cloud says no where it must. */
  async #readLimits(ctx: Context): Promise<ReadonlyMap<string, number> | undefined> {
    const limits = this.cloud.inventory.network?.limits;
    if (performance.now() - this.#limitsFailedAt > LIMITS_MAX_AGE_MS) {
      await limits?.read(ctx, LIMITS_MAX_AGE_MS).catch(() => (this.#limitsFailedAt = performance.now()));
    }
    return stateOf({ capabilities: this.cloud.inventory.capabilities() }, 'account-limits') === 'off'
      ? DEFAULT_LIMITS
      : limits?.items;
  }
}

type Tolerating = <T>(read: Promise<T> | undefined) => Promise<T | undefined>;

function noDetails(): {
  attributes: Map<string, Attributes>;
  listeners: Map<string, readonly NetworkListener[]>;
  networkAttributes: Map<string, NetworkAttributes>;
  targets: Map<string, readonly string[]>;
} {
  return { attributes: new Map(), listeners: new Map(), networkAttributes: new Map(), targets: new Map() };
}
