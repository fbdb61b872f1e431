import type { Context } from '../../base/context.ts';
import { isCapabilityOff } from '../calls/cloud-error.ts';
import type { Dispatcher } from '../dispatch/dispatcher.ts';
import type {
  Handle,
  NetworkAttributes,
  NetworkBalancer,
  NetworkListener,
  TargetGroup,
} from '../model/network-balancers.ts';
import { ItemCache } from './item-cache.ts';
import { ListCache } from './list-cache.ts';
import type { ReadLag } from './read-lag.ts';
import { TaggedListCache, type TagRight } from './tagged-list-cache.ts';

/** The account's network balancers and target groups. Their details go by ARN. */
export class NetworkBalancers {
  readonly listing: TaggedListCache<NetworkBalancer>;
  readonly targetGroups: TaggedListCache<TargetGroup>;
  /** The account's quotas, by the names that DescribeAccountLimits gives them. */
  readonly limits: ListCache<number>;
  readonly listeners: ItemCache<readonly NetworkListener[]>;
  /** Of balancers and of target groups. */
  readonly attributes: ItemCache<NetworkAttributes>;
  /** The IDs of the registered instances, without those that are draining. */
  readonly targets: ItemCache<readonly string[]>;

  constructor(
    private readonly dispatcher: Dispatcher,
    tagRight: TagRight,
    vpcId: string | undefined,
    lag: ReadLag,
  ) {
    this.listeners = new ItemCache(lag);
    this.attributes = new ItemCache(lag);
    this.targets = new ItemCache(lag);
    const byArn = {
      tagRight,
      gather: dispatcher.gather,
      readTags: (ctx: Context, resources: readonly Handle[]) =>
        dispatcher.run(ctx, 'read-network-tags', { ids: resources.map(({ arn }) => arn) }),
      identityOf: ({ arn }: Handle) => arn,
      onListed: (arns: ReadonlySet<string>) => this.#forgetAllBut(arns),
    };
    this.listing = new TaggedListCache<NetworkBalancer>(
      {
        ...byArn,
        describe: async (ctx) => ({ listed: await dispatcher.run(ctx, 'read-network-balancers', { vpcId }) }),
      },
      lag,
    );
    this.targetGroups = new TaggedListCache<TargetGroup>(
      {
        ...byArn,
        describe: async (ctx) => ({ listed: await dispatcher.run(ctx, 'read-target-groups', { vpcId }) }),
      },
      lag,
    );
    this.limits = new ListCache((ctx) => dispatcher.run(ctx, 'read-account-limits', undefined), lag);
  }

  /** Further certificates cost a call for each TLS listener, so they are read only on request. */
  listenersOf(
    ctx: Context,
    balancer: NetworkBalancer,
    maxAgeMs: number,
    withCertificates = false,
  ): Promise<readonly NetworkListener[]> {
    const lacks = ({ protocol, moreCertificates }: NetworkListener): boolean =>
      withCertificates && protocol === 'TLS' && !moreCertificates;
    const complete = async (listener: NetworkListener): Promise<NetworkListener> => {
      if (!lacks(listener)) return listener;
      const moreCertificates = await this.dispatcher
        .run(ctx, 'read-listener-certificates', listener)
        .catch((error: unknown) => {
          if (isCapabilityOff(error)) return undefined;
          throw error;
        });
      return { ...listener, moreCertificates };
    };
    const isPartial = this.listeners.items.get(balancer.arn)?.some(lacks);
    return this.listeners.read(ctx, balancer.arn, isPartial ? -Infinity : maxAgeMs, async () =>
      Promise.all((await this.dispatcher.run(ctx, 'read-network-listeners', balancer)).map(complete)),
    );
  }

  attributesOf(ctx: Context, balancer: NetworkBalancer, maxAgeMs: number): Promise<NetworkAttributes> {
    return this.attributes.read(ctx, balancer.arn, maxAgeMs, () =>
      this.dispatcher.run(ctx, 'read-network-attributes', balancer),
    );
  }

  targetAttributesOf(ctx: Context, group: TargetGroup, maxAgeMs: number): Promise<NetworkAttributes> {
    return this.attributes.read(ctx, group.arn, maxAgeMs, () =>
      this.dispatcher.run(ctx, 'read-target-attributes', group),
    );
  }

  targetsOf(ctx: Context, group: TargetGroup, maxAgeMs: number): Promise<readonly string[]> {
    return this.targets.read(ctx, group.arn, maxAgeMs, () => this.dispatcher.run(ctx, 'read-targets', group));
  }

  #forgetAllBut(listed: ReadonlySet<string>): void {
    const known = [...this.listing.items.values(), ...this.targetGroups.items.values()];
    const arns = new Set([...listed, ...known.map(({ arn }) => arn)]);
    for (const details of [this.listeners, this.attributes, this.targets]) details.keepOnly(arns);
  }
}
