import type { Context } from '../../base/context.ts';
import { toError } from '../../base/errors.ts';
import type { Cloud } from '../../cloud/cloud.ts';
import { CACHED } from '../../cloud/inventory/list-cache.ts';
import { keyOf, type Service } from '../../kube/objects.ts';
import { readRecord } from '../adoption/replacement-record.ts';
import { CHOSEN_IP, ofKind, PREFIX } from '../adoption/state-codec.ts';
import { fallbackEntries, storedStateOf } from '../adoption/stored-state.ts';
import { asksToRetain, isPaused, modeOf } from '../spec/mode.ts';
import { asksForPublicIp, peekSettings } from '../spec/settings.ts';
import { withAdopted } from './adopt-retained.ts';
import { stateOf, unlessOff } from './capabilities.ts';
import { findOwned } from './find-owned.ts';
import {
  NOTHING_OBSERVED,
  type BalancerOptions,
  type Inputs,
  type Intent,
  type NodeSet,
  type Observed,
  type ObservedHealth,
} from './inputs.ts';
import { DEFAULT_LIMITS, mayNeedPodHosts } from './limits.ts';
import { networkBalancersIn, ownerOf, showsOnlyIps, type Owned } from './ownership.ts';
import { nextPollMs } from './provisioning.ts';
import { ReadCheck } from './read-check.ts';
import { portsOfOtherServices } from './shared-ports.ts';
import { candidatesFor, readSnapshot, unsureForMs } from './snapshot.ts';

/** Quotas change by request, a few times in an account's life. */
const LIMITS_MAX_AGE_MS = 10 * 60_000;

export interface Freshness {
  /** For what is read in bulk. */
  readonly maxAgeMs: number;
  /** For what costs a call for each balancer. */
  readonly detailMaxAgeMs: number;
}

export const FROM_CACHE: Freshness = { maxAgeMs: CACHED, detailMaxAgeMs: CACHED };

/** What an observer learns from Kubernetes. */
interface ClusterSources {
  readonly allServices: () => Service[];
  readonly nodeSet: (ctx: Context) => Promise<NodeSet>;
  readonly podHosts: (service: Service) => Promise<ReadonlySet<string> | undefined>;
}

/** Reads what the plan of a Service needs, and no more. */
export class Observer {
  readonly #readCheck: ReadCheck;
  #limitsFailedAt = -Infinity;

  constructor(
    private readonly cloud: Cloud,
    private readonly options: BalancerOptions,
    private readonly cluster: ClusterSources,
  ) {
    this.#readCheck = new ReadCheck(cloud);
  }

  async observe(ctx: Context, service: Service, freshness: Freshness, given?: Intent): Promise<Inputs> {
    const { cloud, options } = this;
    const { balancing } = cloud.profile;
    const mode = modeOf(service, balancing);
    const paused = isPaused(service, balancing, options.paused);
    const owned =
      mode === 'ensure' || paused || given ? undefined : await this.#readOwned(ctx, service, freshness);
    // A Service that is edited to name another controller keeps the balancer that we built.
    const isDeleting = owned && (mode !== 'handOff' || owned.owned.balancers.length === 0);
    const read = isDeleting ? owned : await this.#readAll(ctx, service, freshness);
    const intent = isDeleting ? 'delete' : paused ? 'pause' : (given ?? 'ensure');
    const observed = {
      ...read,
      isIncomplete: this.#readCheck.isIncomplete(service, read, intent === 'delete'),
    };
    return { intent, cloud, options, service, observed };
  }

  /** What the caches hold, for a Service whose reads have failed. */
  observeCached(service: Service): Inputs {
    const { cloud, options } = this;
    const observed = { ...this.#current(service, undefined), subnets: cloud.inventory.subnets.items };
    return { intent: 'narrow-ranges', cloud, options, service, observed };
  }

  /** Without the right to read health, every registered instance counts as healthy. After a failed read, none does. */
  async withHealth(ctx: Context, inputs: Inputs): Promise<Inputs> {
    const { owned, targets } = inputs.observed;
    const registries = [...owned.balancers.filter((live) => 'instanceIds' in live), ...owned.targetGroups];
    const failures = [...inputs.observed.failures];
    const entries = registries.map(async (each) => {
      const [id, instanceIds] =
        'arn' in each ? [each.arn, targets.get(each.arn) ?? []] : [each.dnsName, each.instanceIds];
      const reading = instanceIds.length > 0 ? this.cloud.inventory.readHealth(ctx, each) : undefined;
      const read = await unlessOff(reading).catch((error: unknown) => {
        failures.push(toError(error));
        return new Map<string, ObservedHealth>();
      });
      const assumed: ObservedHealth = { isHealthy: true, isAssumed: true };
      return [id, read ?? new Map(instanceIds.map((instanceId) => [instanceId, assumed]))] as const;
    });
    const health = new Map(await Promise.all(entries));
    ctx.signal.throwIfAborted();
    // The read may have shown that the right is missing.
    const capabilities = this.cloud.inventory.capabilities();
    return { ...inputs, observed: { ...inputs.observed, health, failures, capabilities } };
  }

  forget(key: string): void {
    this.#readCheck.forget(key);
  }

  /** What the Service owns. Any failed read fails it, because a removal must overlook nothing. */
  async #readOwned(ctx: Context, service: Service, { maxAgeMs }: Freshness): Promise<Observed> {
    const { cloud } = this;
    const { inventory, profile } = cloud;
    const { balancers } = await readSnapshot(ctx, cloud, maxAgeMs);
    // A predecessor's balancer may be known by nothing but the IP in the status.
    const needsAddresses =
      showsOnlyIps(service) &&
      ![...balancers.values()].some((balancer) => ownerOf(cloud, balancer) === keyOf(service));
    const addresses = needsAddresses
      ? await unlessOff(inventory.publicIps?.addresses.read(ctx, maxAgeMs))
      : undefined;
    const observed = this.#current(service, addresses);
    // Retaining a network balancer means emptying its target groups.
    const targets = new Map<string, readonly string[]>();
    const retains =
      modeOf(service, profile.balancing) !== 'ensure' && asksToRetain(service, profile.balancing);
    for (const group of retains ? observed.owned.targetGroups : [])
      targets.set(group.arn, (await inventory.network?.targetsOf(ctx, group, maxAgeMs)) ?? []);
    return { ...observed, targets };
  }

  async #readAll(ctx: Context, service: Service, freshness: Freshness): Promise<Observed> {
    const { maxAgeMs, detailMaxAgeMs } = freshness;
    const { inventory, profile } = this.cloud;
    const [{ owned, addresses: knownAddresses }, nodeSet, subnets, routeTables] = await Promise.all([
      this.#readOwned(ctx, service, freshness),
      this.cluster.nodeSet(ctx),
      inventory.subnets.read(ctx, maxAgeMs),
      unlessOff(inventory.routeTables.read(ctx, maxAgeMs)),
    ]);

    const failures: Error[] = [];
    const tolerating: Tolerating = (read) =>
      unlessOff(read).catch((error: unknown) => void failures.push(toError(error)));
    const settings = peekSettings(service, profile.balancing);
    const stored = storedStateOf(owned.balancers, fallbackEntries(service, owned.groups));
    const choosesIp = asksForPublicIp(service, settings) || stored.entries.has(CHOSEN_IP);
    const showsIp =
      (settings.ingressAddress ?? 'hostname') !== 'hostname' ||
      (showsOnlyIps(service) && readRecord(service) !== undefined);
    const readsCertificates =
      (settings.certificate?.[1] !== undefined || ofKind(stored.entries, PREFIX.certificate).length > 0) &&
      stateOf({ capabilities: inventory.capabilities() }, 'several-certificates') !== 'off';
    const pollMs = nextPollMs(service, owned);
    const [details, publicIps, addresses = knownAddresses, limits] = await Promise.all([
      this.#readDetails(ctx, owned, detailMaxAgeMs, tolerating, readsCertificates),
      choosesIp ? tolerating(inventory.publicIps?.listing.read(ctx, maxAgeMs)) : undefined,
      choosesIp || showsIp ? tolerating(inventory.publicIps?.addresses.read(ctx, maxAgeMs)) : undefined,
      settings.type === 'nlb' ? this.#readLimits(ctx) : undefined,
      // All Services that wait share the reads of this one listing.
      pollMs && tolerating(inventory.network?.listing.read(ctx, pollMs / 2)),
    ]);
    // Only the plan can tell whether not knowing them matters, and it then names the missing right.
    const podHosts = mayNeedPodHosts(service, nodeSet, limits)
      ? await this.cluster.podHosts(service)
      : undefined;
    ctx.signal.throwIfAborted();
    // Those reads took time, in which a shared group may have changed.
    return {
      ...this.#current(service, addresses),
      ...details,
      nodeSet,
      subnets,
      routeTables,
      publicIps,
      limits,
      podHosts,
      failures,
    };
  }

  /** What the caches hold now, with no call. */
  #current(service: Service, addresses: Observed['addresses']): Observed {
    const { cloud } = this;
    const { allServices } = this.cluster;
    const snapshot = { ...cloud.inventory.snapshot(), addresses };
    const tagged = findOwned(cloud, service, snapshot, allServices, candidatesFor(cloud, service, snapshot));
    const owned = withAdopted(cloud, service, tagged, snapshot, allServices);
    const capabilities = cloud.inventory.capabilities();
    const portsOfOthers = portsOfOtherServices(cloud, service, owned.balancers, snapshot, allServices);
    return {
      ...NOTHING_OBSERVED,
      ...snapshot,
      owned,
      portsOfOthers,
      capabilities,
      now: Date.now(),
      showsAllWrites: unsureForMs(cloud) === 0,
    };
  }

  async #readDetails(
    ctx: Context,
    owned: Owned,
    maxAgeMs: number,
    tolerating: Tolerating,
    readsCertificates: boolean,
  ): Promise<Details> {
    const { balancers, network } = this.cloud.inventory;
    const each = async <Item extends { readonly arn?: string; readonly dnsName?: string }, T>(
      items: readonly Item[],
      read: (item: Item) => Promise<T> | undefined,
    ): Promise<Map<string, T>> => {
      const values = await Promise.all(items.map((item) => tolerating(read(item))));
      return new Map(
        items.flatMap(({ arn, dnsName = '' }, index) =>
          values[index] ? [[arn ?? dnsName, values[index]]] : [],
        ),
      );
    };
    const nlbs = networkBalancersIn(owned.balancers);
    const classics = owned.balancers.filter((balancer) => balancer.kind === 'classic');
    const [attributes, listeners, ofNlbs, targets, ofTargetGroups] = await Promise.all([
      each(classics, (balancer) => balancers.attributesOf(ctx, balancer, maxAgeMs)),
      each(nlbs, (nlb) => network?.listenersOf(ctx, nlb, maxAgeMs, readsCertificates)),
      each(nlbs, (nlb) => network?.attributesOf(ctx, nlb, maxAgeMs)),
      each(owned.targetGroups, (group) => network?.targetsOf(ctx, group, maxAgeMs)),
      each(owned.targetGroups, (group) => network?.targetAttributesOf(ctx, group, maxAgeMs)),
    ]);
    return { attributes, listeners, targets, networkAttributes: new Map([...ofNlbs, ...ofTargetGroups]) };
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

type Details = Pick<Observed, 'attributes' | 'listeners' | 'networkAttributes' | 'targets'>;
