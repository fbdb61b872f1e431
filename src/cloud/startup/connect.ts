import type { Context } from '../../base/context.ts';
import { messageOf, UserError } from '../../base/errors.ts';
import type { Metrics } from '../../metrics/metrics.ts';
import { connectApis } from '../calls/apis.ts';
import { Caller } from '../calls/caller.ts';
import type { Cloud, CloudOptions, Site } from '../cloud.ts';
import { describeInstances, describeSubnets } from '../compute/describe.ts';
import { filter } from '../compute/ec2.ts';
import { createInventory, type Inventory } from '../inventory/inventory.ts';
import { type AccessOptions, resolveAccess } from './access.ts';
import { probe, type ReadRight } from './probes.ts';
import { discoverSelf } from './self.ts';

/** Reads rarely trail a write by more than a few seconds. */
const READ_LAG_MS = 15_000;

export interface ConnectOptions extends CloudOptions, Pick<AccessOptions, 'secret'> {
  /** What the chosen controllers must be allowed to read. */
  readonly readRights: readonly ReadRight[];
}

/** The cloud as a standby knows it. */
export interface CloudConnection {
  readonly site: Site;
  /** For the moment of taking the lead: an inventory allows for writes that came just before it was made. */
  open(): Cloud;
  /** Tries the rights to read. It never rejects. */
  checkRights(ctx: Context): Promise<void>;
  /** Tries again what was refused, so that a mended policy or key is noticed even with no work to do. */
  recheck(ctx: Context): Promise<void>;
  missingRights(): string[];
  refusingApis(): string[];
}

export async function connectToCloud(ctx: Context, options: ConnectOptions): Promise<CloudConnection> {
  const { profile, callsPerSecond, resyncPeriodMs, readRights, metrics, log } = options;
  const access = await resolveAccess(options);
  const caller = new Caller({ profile: profile.calls, callsPerSecond, keys: access.keys, metrics, log });
  const apis = connectApis(access, caller);
  const checkRights = (ctx: Context): Promise<void> => probe(ctx, apis, readRights);

  const { self, cluster } = await discoverSelf(access, {
    instance: async (id) => (await describeInstances(ctx, apis.ec2, filter('instance-id', [id])))[0],
    subnet: async (id) => (await describeSubnets(ctx, apis.ec2, filter('subnet-id', [id])))[0],
  }).catch(async (error: unknown) => {
    if (caller.rights.missing.length === 0) throw error;
    // One edit of the policy should be enough.
    await checkRights(ctx);
    throw new UserError(`${messageOf(error)} Denied so far: ${caller.rights.missing.join(', ')}.`);
  });

  const site = { profile, config: access.config, region: access.region, self, cluster };
  return {
    site,
    open() {
      // Trusting our own writes for longer than a period would hide drift from the sweep.
      const lagMs = Math.min(READ_LAG_MS, resyncPeriodMs || Infinity);
      const inventory = createInventory(apis, profile, self.vpcId, lagMs);
      measureAges(inventory, metrics);
      return { ...site, inventory };
    },
    checkRights,
    recheck(ctx) {
      const refused = [...caller.rights.missing, ...caller.refusingApis];
      const isRefused = (right: ReadRight): boolean =>
        refused.some((name) => right === name || right.startsWith(`${name}:`));
      return probe(ctx, apis, readRights.filter(isRefused));
    },
    missingRights: () => caller.rights.missing,
    refusingApis: () => caller.refusingApis,
  };
}

function measureAges({ balancers, groups, subnets, routeTables }: Inventory, metrics: Metrics): void {
  const listings = {
    load_balancers: balancers.listing,
    security_groups: groups.listing,
    subnets,
    route_tables: routeTables,
  };
  metrics.onScrape(metrics.inventoryAge, (gauge) => {
    for (const [kind, { ageMs }] of Object.entries(listings)) {
      if (ageMs < Infinity) gauge.set({ kind }, ageMs / 1000);
    }
  });
}
