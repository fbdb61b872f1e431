import type { Context } from '../../base/context.ts';
import { UserError } from '../../base/errors.ts';
import { isCloudError } from '../calls/cloud-error.ts';
import { FRESH, ListCache } from '../inventory/list-cache.ts';
import type { BalancerAddresses, IpChoice, PublicIp } from '../model/resources.ts';
import type { Oapi } from './oapi.ts';

/** Outscale's public IPs and the addresses of its balancers. Both are read only once a Service needs them. */
export class PublicIps {
  /** By address. */
  readonly listing: ListCache<PublicIp>;
  /** By balancer name. */
  readonly addresses: ListCache<BalancerAddresses>;
  /** The cloud reserves nothing, so Services that race for a pool are kept apart here. */
  readonly #reserved = new Set<string>();

  constructor(
    private readonly oapi: Oapi,
    lagMs: number,
  ) {
    this.listing = new ListCache(
      async (ctx) => (await oapi.readPublicIps(ctx)).map((ip) => [ip.address, ip]),
      lagMs,
    );
    this.addresses = new ListCache((ctx) => oapi.readAddresses(ctx), lagMs);
  }

  /** Finds a free address that fits the choice and hands it to `link`, which gives it to the balancer. */
  async take(
    ctx: Context,
    balancer: string,
    choice: IpChoice,
    link: (address: string) => Promise<unknown>,
  ): Promise<void> {
    const fits = (ip: PublicIp): boolean =>
      'pool' in choice ? ip.pool === choice.pool : ip.address === choice.address;
    const candidates = [...(await this.listing.read(ctx, FRESH)).values()].filter(fits);

    for (const { address } of candidates) {
      if (this.listing.items.get(address)?.inUse !== false || this.#reserved.has(address)) continue;
      this.#reserved.add(address);
      try {
        const left = this.addresses.items.get(balancer)?.publicIp;
        await this.addresses.writing(link(address));
        this.listing.record(address, (ip) => ip && { ...ip, inUse: true });
        this.addresses.record(balancer, (seen) =>
          seen?.publicIp === left ? { ...seen, publicIp: address } : seen,
        );
        return;
      } catch (error) {
        // Someone outside this cluster was quicker.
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

  /** Changes a live balancer's address. Without a choice it goes back to one that Outscale owns. */
  async assign(ctx: Context, balancer: string, choice: IpChoice | undefined): Promise<void> {
    const left = this.addresses.items.get(balancer)?.publicIp;
    if (choice) {
      await this.take(ctx, balancer, choice, (address) => this.oapi.setPublicIp(ctx, balancer, address));
    } else {
      await this.addresses.writing(this.oapi.setPublicIp(ctx, balancer, undefined));
      this.addresses.record(balancer, (seen) =>
        seen?.publicIp === left ? { ...seen, publicIp: undefined } : seen,
      );
    }
    if (left !== undefined) this.listing.record(left, (ip) => ip && { ...ip, inUse: false });
  }
}
