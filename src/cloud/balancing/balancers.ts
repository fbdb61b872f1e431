import type { Context } from '../../base/context.ts';
import { isCloudError } from '../calls/cloud-error.ts';
import { readInParts } from '../calls/isolate.ts';
import { allPages } from '../calls/sdk-api.ts';
import { ItemCache } from '../inventory/item-cache.ts';
import { TaggedListCache } from '../inventory/tagged-list-cache.ts';
import type { Attributes, Balancer } from '../model/resources.ts';
import { fromWireTags } from '../model/tags.ts';
import { type Elb, fromWireAttributes, fromWireBalancer } from './elb.ts';

export const NO_SUCH_BALANCER = 'LoadBalancerNotFound';

/** The account's classic balancers. */
export class Balancers {
  readonly listing: TaggedListCache<Balancer>;
  /** By DNS name, which a later balancer of the same name does not share. */
  readonly attributes: ItemCache<Attributes>;

  constructor(
    private readonly elb: Elb,
    vpcId: string | undefined,
    lagMs: number,
  ) {
    this.attributes = new ItemCache(lagMs);
    this.listing = new TaggedListCache(
      {
        describe: (ctx) =>
          allPages(async (Marker) => {
            const { LoadBalancerDescriptions = [], NextMarker } = await elb(ctx, 'DescribeLoadBalancers', {
              Marker,
            });
            // All that matters about a balancer in another network is that its name is taken.
            const page = LoadBalancerDescriptions.map(fromWireBalancer).map((resource) => ({
              resource,
              mayBeOurs: resource.vpcId === undefined || resource.vpcId === vpcId,
            }));
            return [page, NextMarker];
          }),
        async readTags(ctx, balancers) {
          const names = balancers.map(({ name }) => name);
          // Outscale does not say how many names a call may hold.
          const described = await readInParts(
            names,
            async (part) =>
              (await elb(ctx, 'DescribeTags', { LoadBalancerNames: [...part] })).TagDescriptions ?? [],
            (error) => isCloudError(error, 'quota', 'invalid'),
          );
          return names.map((name) =>
            fromWireTags(described.find(({ LoadBalancerName }) => LoadBalancerName === name)?.Tags),
          );
        },
        identityOf: ({ dnsName }) => dnsName,
        onListed: (dnsNames) => this.attributes.keepOnly(dnsNames),
      },
      lagMs,
    );
  }

  attributesOf(ctx: Context, { name, dnsName }: Balancer, maxAgeMs: number): Promise<Attributes> {
    return this.attributes.read(ctx, dnsName, maxAgeMs, async () => {
      const reply = await this.elb(ctx, 'DescribeLoadBalancerAttributes', { LoadBalancerName: name });
      return fromWireAttributes(reply.LoadBalancerAttributes);
    });
  }
}
