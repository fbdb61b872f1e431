import type { Context } from '../base/context.ts';
import { toError } from '../base/errors.ts';
import type { Cloud } from '../cloud/cloud.ts';
import type { Attributes } from '../cloud/model.ts';
import type { Service } from '../kube/objects.ts';
import { asksForPublicIp, CHOSEN_IP } from './desired/public-ip.ts';
import { NO_FLEET } from './fleet.ts';
import type { Fleet, Observed } from './inputs.ts';
import { type Estate, findOwned, ownerOf } from './ownership/ownership.ts';
import { Past } from './ownership/past.ts';
import { peekSettings } from './settings/settings.ts';
import { keyOf } from '../kube/objects.ts';

export interface Freshness {
  /** For what is read in bulk. */
  readonly maxAgeMs: number;
  /** For what costs a call for each balancer. */
  readonly detailMaxAgeMs: number;
}

export async function readEstate(ctx: Context, { inventory }: Cloud, maxAgeMs: number): Promise<Estate> {
  await Promise.all([
    inventory.balancers.listing.read(ctx, maxAgeMs),
    inventory.groups.listing.read(ctx, maxAgeMs),
  ]);
  return { balancers: inventory.balancers.listing.items, groups: inventory.groups.listing.items };
}

/** Reads what the plan of a Service needs, and no more: a plain Service never causes a call to OAPI. */
export class Observer {
  constructor(
    private readonly cloud: Cloud,
    private readonly allServices: () => Service[],
    private readonly fleet: (ctx: Context) => Promise<Fleet>,
  ) {}

  /** What the Service owns. Any failed read fails it, because a removal must overlook nothing. */
  async observeOwned(ctx: Context, service: Service, maxAgeMs: number): Promise<Observed> {
    const { cloud } = this;
    let estate = await readEstate(ctx, cloud, maxAgeMs);
    // A predecessor's balancer may be known by nothing but the IP in the status.
    const showsOnlyIps = service.status.loadBalancer.ingress.some(({ hostname }) => !hostname);
    if (
      showsOnlyIps &&
      ![...estate.balancers.values()].some((balancer) => ownerOf(cloud, balancer) === keyOf(service))
    ) {
      estate = { ...estate, addresses: await cloud.inventory.publicIps?.addresses.read(ctx, maxAgeMs) };
    }
    return {
      ...estate,
      owned: findOwned(cloud, service, estate, this.allServices),
      fleet: NO_FLEET,
      subnets: new Map(),
      routeTables: new Map(),
      attributes: new Map(),
      failures: [],
    };
  }

  async observe(ctx: Context, service: Service, { maxAgeMs, detailMaxAgeMs }: Freshness): Promise<Observed> {
    const { inventory, profile } = this.cloud;
    const [{ owned, addresses: knownAddresses }, fleet, subnets, routeTables] = await Promise.all([
      this.observeOwned(ctx, service, maxAgeMs),
      this.fleet(ctx),
      inventory.subnets.read(ctx, maxAgeMs),
      inventory.routeTables.read(ctx, maxAgeMs),
    ]);

    const failures: Error[] = [];
    const tolerating = <T>(read: Promise<T> | undefined): Promise<T | undefined> | undefined =>
      read?.catch((error: unknown) => void failures.push(toError(error)));
    const settings = peekSettings(service, profile.balancing);
    const choosesIp = asksForPublicIp(service, settings) || new Past(owned.balancers).recalls(CHOSEN_IP);
    const showsIp = (settings.ingressAddress ?? 'hostname') !== 'hostname';
    const attributes = new Map<string, Attributes>();
    const [publicIps, addresses = knownAddresses] = await Promise.all([
      choosesIp ? tolerating(inventory.publicIps?.listing.read(ctx, maxAgeMs)) : undefined,
      choosesIp || showsIp ? tolerating(inventory.publicIps?.addresses.read(ctx, maxAgeMs)) : undefined,
      ...owned.balancers.map(async (balancer) => {
        const read = await tolerating(inventory.balancers.attributesOf(ctx, balancer, detailMaxAgeMs));
        if (read) attributes.set(balancer.name, read);
      }),
    ]);

    // Those reads took time, in which a shared group may have changed.
    const estate = {
      balancers: inventory.balancers.listing.items,
      groups: inventory.groups.listing.items,
      addresses,
    };
    const current = findOwned(this.cloud, service, estate, this.allServices);
    return { ...estate, owned: current, fleet, subnets, routeTables, attributes, publicIps, failures };
  }
}
