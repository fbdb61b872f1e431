import type { Context } from '../../base/context.ts';
import { UserError } from '../../base/errors.ts';
import { isCloudError } from '../calls/cloud-error.ts';
import type { Dispatcher } from '../dispatch/dispatcher.ts';
import type { BalancerAddresses, IpChoice, PublicIp } from '../model/resources.ts';
import { FRESH, ListCache } from './list-cache.ts';
import type { ReadLag } from './read-lag.ts';

/** The account's public IPs, and on Outscale the addresses of its balancers. Both are read only once they are needed. */
export class PublicIps {
  /** By address. */
  readonly listing: ListCache<PublicIp>;
  /** By balancer name. */
  readonly addresses: ListCache<BalancerAddresses>;

  /** The cloud has no way to reserve an address, so `reserved` stops two balancers or instances from picking the same one. */
  constructor(
    dispatcher: Dispatcher,
    lag: ReadLag,
    private readonly poolTag: string,
    private readonly reserved: Set<string>,
  ) {
    this.listing = new ListCache(
      async (ctx) => (await dispatcher.run(ctx, 'read-public-ips', undefined)).map((ip) => [ip.address, ip]),
      lag,
    );
    this.addresses = new ListCache((ctx) => dispatcher.run(ctx, 'read-balancer-addresses', undefined), lag);
  }

  /** Finds a free address that fits the choice and hands it to `link`, which gives it to a balancer or an instance. */
  async take(
    ctx: Context,
    choice: IpChoice,
    link: (address: string, id: string) => Promise<unknown>,
  ): Promise<void> {
    const fits = (ip: PublicIp): boolean =>
      'pool' in choice ? ip.pool === choice.pool : ip.address === choice.address;
    const candidates = [...(await this.listing.read(ctx, FRESH)).values()].filter(fits);

    for (const { address, id } of candidates) {
      if (this.listing.items.get(address)?.inUse !== false || this.reserved.has(address)) continue;
      this.reserved.add(address);
      try {
        await link(address, id);
        return;
      } catch (error) {
        // Something outside this cluster took the address first.
        if (!isCloudError(error, 'in-use')) throw error;
      } finally {
        this.reserved.delete(address);
      }
    }
    throw new UserError(
      'pool' in choice
        ? `The IP pool ${JSON.stringify(choice.pool)} has no free address: it holds ${candidates.length}. ` +
            `Tag another public IP with ${this.poolTag}=${choice.pool}.`
        : `The public IP ${choice.address} is in use. Unlink it, or choose another.`,
      'NoFreeAddress',
    );
  }
}
