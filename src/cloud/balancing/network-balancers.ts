import type { Context } from '../../base/context.ts';
import { allPages } from '../calls/sdk-api.ts';
import { ItemCache } from '../inventory/item-cache.ts';
import { ListCache } from '../inventory/list-cache.ts';
import { TaggedListCache } from '../inventory/tagged-list-cache.ts';
import type {
  NetworkAttributes,
  NetworkBalancer,
  NetworkListener,
  TargetGroup,
} from '../model/network-balancers.ts';
import type { Tags } from '../model/resources.ts';
import { fromWireTags } from '../model/tags.ts';
import { type ElbV2, fromWireListener, fromWireNetworkBalancer, fromWireTargetGroup } from './elbv2.ts';

/** The account's network balancers and target groups. Their details go by ARN. */
export class NetworkBalancers {
  readonly listing: TaggedListCache<NetworkBalancer>;
  readonly targetGroups: TaggedListCache<TargetGroup>;
  /** The account's quotas, by the names that DescribeAccountLimits gives them. */
  readonly limits: ListCache<number>;
  readonly listeners: ItemCache<readonly NetworkListener[]>;
  readonly attributes: ItemCache<NetworkAttributes>;
  readonly targetAttributes: ItemCache<NetworkAttributes>;
  /** The IDs of the registered instances, without those that are draining. */
  readonly targets: ItemCache<readonly string[]>;

  constructor(
    private readonly elb: ElbV2,
    vpcId: string | undefined,
    lagMs: number,
  ) {
    this.listeners = new ItemCache(lagMs);
    this.attributes = new ItemCache(lagMs);
    this.targetAttributes = this.attributes;
    this.targets = new ItemCache(lagMs);
    const byArn = {
      readTags: (ctx: Context, resources: readonly { arn: string }[]) => this.#readTags(ctx, resources),
      identityOf: ({ arn }: { arn: string }) => arn,
    };

    this.listing = new TaggedListCache<NetworkBalancer>(
      {
        ...byArn,
        describe: (ctx) =>
          allPages(async (Marker) => {
            const { LoadBalancers = [], NextMarker } = await elb(ctx, 'DescribeLoadBalancers', { Marker });
            const page = LoadBalancers.map((wire) => ({
              resource: fromWireNetworkBalancer(wire),
              mayBeOurs: wire.VpcId === vpcId && wire.Type === 'network',
            }));
            return [page, NextMarker];
          }),
        onListed: (arns) => this.listeners.keepOnly(arns),
      },
      lagMs,
    );
    this.targetGroups = new TaggedListCache<TargetGroup>(
      {
        ...byArn,
        describe: (ctx) =>
          allPages(async (Marker) => {
            const { TargetGroups = [], NextMarker } = await elb(ctx, 'DescribeTargetGroups', { Marker });
            const page = TargetGroups.map((wire) => ({
              resource: fromWireTargetGroup(wire),
              mayBeOurs:
                wire.VpcId === vpcId && wire.TargetType === 'instance' && !wire.Protocol?.startsWith('HTTP'),
            }));
            return [page, NextMarker];
          }),
        onListed: (arns) => this.targets.keepOnly(arns),
      },
      lagMs,
    );
    this.limits = new ListCache(
      (ctx) =>
        allPages(async (Marker) => {
          const { Limits = [], NextMarker } = await elb(ctx, 'DescribeAccountLimits', { Marker });
          return [Limits.map(({ Name = '', Max }): [string, number] => [Name, Number(Max)]), NextMarker];
        }),
      lagMs,
    );
  }

  listenersOf(ctx: Context, { arn }: NetworkBalancer, maxAgeMs: number): Promise<readonly NetworkListener[]> {
    return this.listeners.read(ctx, arn, maxAgeMs, () =>
      allPages(async (Marker) => {
        const { Listeners = [], NextMarker } = await this.elb(ctx, 'DescribeListeners', {
          LoadBalancerArn: arn,
          Marker,
        });
        return [Listeners.map(fromWireListener), NextMarker];
      }),
    );
  }

  attributesOf(ctx: Context, { arn }: NetworkBalancer, maxAgeMs: number): Promise<NetworkAttributes> {
    return this.attributes.read(ctx, arn, maxAgeMs, async () => {
      const { Attributes } = await this.elb(ctx, 'DescribeLoadBalancerAttributes', { LoadBalancerArn: arn });
      return fromWireTags(Attributes);
    });
  }

  targetAttributesOf(ctx: Context, { arn }: TargetGroup, maxAgeMs: number): Promise<NetworkAttributes> {
    return this.targetAttributes.read(ctx, arn, maxAgeMs, async () => {
      const { Attributes } = await this.elb(ctx, 'DescribeTargetGroupAttributes', { TargetGroupArn: arn });
      return fromWireTags(Attributes);
    });
  }

  targetsOf(ctx: Context, { arn, port }: TargetGroup, maxAgeMs: number): Promise<readonly string[]> {
    return this.targets.read(ctx, arn, maxAgeMs, async () => {
      const { TargetHealthDescriptions = [] } = await this.elb(ctx, 'DescribeTargetHealth', {
        TargetGroupArn: arn,
      });
      return TargetHealthDescriptions.filter(
        ({ Target, TargetHealth }) => TargetHealth?.State !== 'draining' && (Target?.Port ?? port) === port,
      ).flatMap(({ Target }) => Target?.Id ?? []);
    });
  }

  async #readTags(ctx: Context, resources: readonly { readonly arn: string }[]): Promise<Tags[]> {
    const ResourceArns = resources.map(({ arn }) => arn);
    const { TagDescriptions = [] } = await this.elb(ctx, 'DescribeTags', { ResourceArns });
    return ResourceArns.map((arn) =>
      fromWireTags(TagDescriptions.find(({ ResourceArn }) => ResourceArn === arn)?.Tags),
    );
  }
}
