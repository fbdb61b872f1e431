import type { Context } from '../../base/context.ts';
import { chunks } from '../../base/lists.ts';
import { type CloudError, hasCode } from '../calls/cloud-error.ts';
import { isolating } from '../calls/isolate.ts';
import { allPages } from '../calls/sdk-api.ts';
import { given } from '../compute/describe.ts';
import { Listing } from '../inventory/listing.ts';
import type { Attributes, Balancer, Tags } from '../model.ts';
import { fromWireTags } from '../tags.ts';
import { type Elb, fromWireAttributes, fromWireBalancer } from './elb.ts';

const NAMES_PER_TAG_READ = 20;

export const NO_SUCH_BALANCER = 'LoadBalancerNotFound';

/**
 * The account's classic balancers, by name. The list is one call, but tags cost a call for 20 balancers and
 * attributes a call for each, so those are read once and then only when they are called into doubt.
 */
export class Balancers {
  readonly listing: Listing<Balancer>;
  #doubtedTags = new Set<string>();
  readonly #attributes = new Map<string, { readonly attributes: Attributes; readonly at: number }>();

  constructor(
    private readonly elb: Elb,
    private readonly vpcId: string | undefined,
    private readonly lagMs: number,
  ) {
    this.listing = new Listing((ctx) => this.#list(ctx), lagMs);
  }

  /** Makes the next read of the listing fetch these balancers' tags again. */
  doubtTags(names: Iterable<string>): void {
    for (const name of names) this.#doubtedTags.add(name);
  }

  async attributesOf(ctx: Context, { name, dnsName }: Balancer, maxAgeMs: number): Promise<Attributes> {
    const known = this.#attributes.get(dnsName);
    if (known && performance.now() - known.at <= Math.max(maxAgeMs, this.lagMs)) return known.attributes;
    const reply = await this.elb(ctx, 'DescribeLoadBalancerAttributes', { LoadBalancerName: name });
    const attributes = fromWireAttributes(reply.LoadBalancerAttributes);
    this.recordAttributes(dnsName, attributes);
    return attributes;
  }

  /** `undefined` says that we no longer know them. */
  recordAttributes(dnsName: string, changed: Attributes | undefined): void {
    const attributes = { ...this.#attributes.get(dnsName)?.attributes, ...changed };
    if (changed) this.#attributes.set(dnsName, { attributes, at: performance.now() });
    else this.#attributes.delete(dnsName);
  }

  async #list(ctx: Context): Promise<[string, Balancer][]> {
    const doubted = this.#doubtedTags;
    this.#doubtedTags = new Set();
    try {
      const described = await allPages(async (Marker) => {
        const page = await this.elb(ctx, 'DescribeLoadBalancers', { Marker });
        return [page.LoadBalancerDescriptions ?? [], page.NextMarker];
      });
      const tags = new Map<string, Tags>();
      const unread: string[] = [];
      for (const { LoadBalancerName: name = '', DNSName, VPCId } of described) {
        const known = this.listing.items.get(name);
        // A balancer in another network cannot be ours, so all that matters is that its name is taken.
        if (given(VPCId) !== undefined && VPCId !== this.vpcId) tags.set(name, new Map());
        else if (known && known.dnsName === DNSName && !doubted.has(name)) tags.set(name, known.tags);
        else unread.push(name);
      }
      await this.#readTags(ctx, unread, tags);
      this.#forgetAttributesExcept(described.map(({ DNSName = '' }) => DNSName));
      return described.flatMap((wire): [string, Balancer][] => {
        const itsTags = tags.get(wire.LoadBalancerName ?? '');
        return itsTags ? [[wire.LoadBalancerName ?? '', fromWireBalancer(wire, itsTags)]] : [];
      });
    } catch (error) {
      this.doubtTags(doubted);
      throw error;
    }
  }

  /** A balancer that was deleted since the list was read gets no entry. */
  async #readTags(ctx: Context, names: readonly string[], into: Map<string, Tags>): Promise<void> {
    const read = async (batch: readonly string[]): Promise<void> => {
      const { TagDescriptions = [] } = await this.elb(ctx, 'DescribeTags', { LoadBalancerNames: [...batch] });
      for (const name of batch) {
        into.set(
          name,
          fromWireTags(TagDescriptions.find(({ LoadBalancerName }) => LoadBalancerName === name)?.Tags),
        );
      }
    };
    const vanished = (error: unknown): error is CloudError => hasCode(error, NO_SUCH_BALANCER);
    await Promise.all(chunks(names, NAMES_PER_TAG_READ).map((batch) => isolating(batch, read, vanished)));
  }

  #forgetAttributesExcept(dnsNames: readonly string[]): void {
    const live = new Set([...dnsNames, ...Array.from(this.listing.items.values(), ({ dnsName }) => dnsName)]);
    for (const dnsName of this.#attributes.keys()) if (!live.has(dnsName)) this.#attributes.delete(dnsName);
  }
}
