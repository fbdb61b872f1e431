import type { Context } from '../../base/context.ts';
import { isCapabilityOff } from '../calls/cloud-error.ts';
import type { Dispatcher } from '../dispatch/dispatcher.ts';
import type { BalancerList } from '../drivers/operations.ts';
import type { Attributes, Balancer } from '../model/resources.ts';
import { ItemCache } from './item-cache.ts';
import { FRESH, ListCache } from './list-cache.ts';
import type { ReadLag } from './read-lag.ts';
import type { Effect, GuardedPart, Store } from './stores.ts';
import { TaggedListCache, type TagRight } from './tagged-list-cache.ts';

/** The account's classic balancers. */
export class Balancers implements Store<Balancer> {
  readonly listing: TaggedListCache<Balancer>;
  /** By DNS name, which a later balancer of the same name does not share. */
  readonly attributes: ItemCache<Attributes>;
  /** The balancers as LBU lists them. While OAPI does the listing, their policies are taken from here. */
  readonly #policies: ListCache<Balancer>;
  #needsPolicies = false;

  constructor(
    private readonly dispatcher: Dispatcher,
    tagRight: TagRight,
    vpcId: string | undefined,
    private readonly lag: ReadLag,
  ) {
    this.attributes = new ItemCache(lag);
    this.#policies = new ListCache(
      async (ctx) =>
        (await dispatcher.run(ctx, 'read-balancer-policies', undefined)).map((each) => [each.name, each]),
      lag,
    );
    this.listing = new TaggedListCache(
      {
        tagRight,
        gather: dispatcher.gather,
        describe: async (ctx) =>
          this.#withPolicies(ctx, await dispatcher.run(ctx, 'read-balancers', { vpcId })),
        readTags: (ctx, balancers) =>
          dispatcher.run(ctx, 'read-balancer-tags', { ids: balancers.map(({ name }) => name) }),
        identityOf: ({ dnsName }) => dnsName,
        onListed: (dnsNames) => this.attributes.keepOnly(dnsNames),
      },
      lag,
    );
  }

  get items(): ReadonlyMap<string, Balancer> {
    return this.listing.items;
  }

  record(name: string, effect: Effect<Balancer>, guarded?: GuardedPart<Balancer>): void {
    this.listing.record(name, effect, guarded);
    if (this.#needsPolicies) this.#policies.record(name, effect);
  }

  noteFailedWrite(error: unknown): void {
    this.listing.noteFailedWrite(error);
    this.#policies.noteFailedWrite(error);
  }

  attributesOf(ctx: Context, { name, dnsName }: Balancer, maxAgeMs: number): Promise<Attributes> {
    return this.attributes.read(ctx, dnsName, maxAgeMs, () =>
      this.dispatcher.run(ctx, 'read-balancer-attributes', { name }),
    );
  }

  async #withPolicies(ctx: Context, list: BalancerList): Promise<BalancerList> {
    this.#needsPolicies = !list.hasBackendPolicies;
    const names = list.listed.flatMap(({ resource, mayBeOurs }) => (mayBeOurs ? resource.name : []));
    const known = this.#needsPolicies && names.length > 0 && (await this.#readPolicies(ctx, names));
    if (!known) return list;
    const listed = list.listed.map(({ resource, mayBeOurs }) => {
      const { policyNames, listenerPolicies, backendPolicies } = known.get(resource.name) ?? resource;
      return { resource: { ...resource, policyNames, listenerPolicies, backendPolicies }, mayBeOurs };
    });
    return { ...list, listed };
  }

  /**
   * Policies are read on every resync and for each new balancer. Reading them with every listing would double
   * its cost.
   */
  async #readPolicies(
    ctx: Context,
    names: readonly string[],
  ): Promise<ReadonlyMap<string, Balancer> | undefined> {
    const hasNew = names.some((name) => !this.items.has(name) && !this.#policies.items.has(name));
    try {
      return await this.#policies.read(ctx, hasNew ? FRESH : this.lag.trustWritesMs / 2);
    } catch (error) {
      if (isCapabilityOff(error)) this.#needsPolicies = false;
      // An outage of LBU must not stop what OAPI can do alone.
      else if (hasNew || !this.#policies.lastRead) throw error;
      return this.#needsPolicies ? this.#policies.items : undefined;
    }
  }
}
