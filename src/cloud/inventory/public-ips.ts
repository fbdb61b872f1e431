import type { Context } from '../../base/context.ts';
import { UserError } from '../../base/errors.ts';
import { isCloudError } from '../calls/cloud-error.ts';
import type { Dispatcher } from '../dispatch/dispatcher.ts';
import type { BalancerAddresses, IpChoice, PublicIp } from '../model/resources.ts';
import { FRESH, ListCache } from './list-cache.ts';
import type { ReadLag } from './read-lag.ts';

/** Outscale's public IPs and the addresses of its balancers. Both are read only once a Service needs them. */
export class PublicIps {
  /** By address. */
  readonly listing: ListCache<PublicIp>;
  /** By balancer name. */
  readonly addresses: ListCache<BalancerAddresses>;
  /** The cloud has no way to reserve an address, so this stops two Services from picking the same one. */
  readonly #reserved = new Set<string>();

  constructor(dispatcher: Dispatcher, lag: ReadLag) {
    this.listing = new ListCache(
      async (ctx) => (await dispatcher.run(ctx, 'read-public-ips', undefined)).map((ip) => [ip.address, ip]),
      lag,
    );
    this.addresses = new ListCache((ctx) => dispatcher.run(ctx, 'read-balancer-addresses', undefined), lag);
  }

  /** Finds a free address that fits the choice and hands it to `link`, which gives it to a balancer. */
  async take(ctx: Context, choice: IpChoice, link: (address: string) => Promise<unknown>): Promise<void> {
    const fits = (ip: PublicIp): boolean =>
      'pool' in choice ? ip.pool === choice.pool : ip.address === choice.address;
    const candidates = [...(await this.listing.read(ctx, FRESH)).values()].filter(fits);

    for (const { address } of candidates) {
      if (this.listing.items.get(address)?.inUse !== false || this.#reserved.has(address)) continue;
      this.#reserved.add(address);
      try {
        await link(address);
        return;
      } catch (error) {
        // Something outside this cluster took the address first.
        if (!isCloudError(error, 'in-use')) throw error;
      } finally {
        this.#reserved.delete(address);
      }
    }
    throw new UserError(
      'pool' in choice
        ? `The IP pool ${JSON.stringify(choice.pool)} has no free address: it holds ${candidates.length}. ` +
            `Tag another public IP with OscK8sIPPool=${choice.pool}.`
        : `The public IP ${choice.address} is in use. Unlink it, or choose another.`,
      'NoFreeAddress',
    );
  }
}
