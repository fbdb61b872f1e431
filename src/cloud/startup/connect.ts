import type { Context } from '../../base/context.ts';
import { messageOf, UserError } from '../../base/errors.ts';
import type { Metrics } from '../../metrics/metrics.ts';
import { connectApis } from '../calls/apis.ts';
import { Caller } from '../calls/caller.ts';
import type { Cloud, CloudOptions, Site } from '../cloud.ts';
import { describeInstances, describeSubnets } from '../compute/describe.ts';
import { filter } from '../compute/ec2.ts';
import { createInventory, type Inventory, mainListings } from '../inventory/inventory.ts';
import { type Access, type AccessOptions, resolveAccess } from './access.ts';
import { probe, type ReadRight } from './probes.ts';
import { discoverSelf } from './self.ts';

/** Reads rarely trail a write by more than a few seconds. */
const READ_LAG_MS = 15_000;
/** A process that leads as soon as it has started keeps its first reads. One that stood by reads again. */
const FIRST_READS_LAST_MS = 2000;
const NO_SUCH_NETWORK = 'vpc-00000000';

export interface ConnectOptions extends CloudOptions, Pick<AccessOptions, 'secret'> {
  /** What the chosen controllers must be allowed to read. */
  readonly readRights: readonly ReadRight[];
}

/** The cloud as a standby knows it. */
export interface CloudConnection {
  readonly site: Site;
  /** For the moment of taking the lead, just before which another process may have written. */
  open(wasElected?: boolean): Cloud;
  /** Fills the inventory, and tries the rights to read that no call has needed. It never rejects. */
  checkRights(ctx: Context): Promise<void>;
  /** Tries again what was refused, so that a mended policy or key is noticed even with no work to do. */
  recheck(ctx: Context): Promise<void>;
  missingRights(): string[];
  refusingApis(): string[];
}

export async function connectToCloud(ctx: Context, options: ConnectOptions): Promise<CloudConnection> {
  return connectWith(ctx, await resolveAccess(options), options);
}

export async function connectWith(
  ctx: Context,
  access: Access,
  options: ConnectOptions,
): Promise<CloudConnection> {
  const { profile, callsPerSecond, resyncPeriodMs, readRights, metrics, log } = options;
  const caller = new Caller({ profile: profile.calls, callsPerSecond, keys: access.keys, metrics, log });
  const apis = connectApis(access, caller);
  // Trusting our own writes for longer than a period would hide drift from the sweep.
  const lagMs = Math.min(READ_LAG_MS, resyncPeriodMs || Infinity);
  const checkRights = (ctx: Context, inventory: Inventory): Promise<void> =>
    probe(ctx, { ...apis, ...inventory }, readRights, {
      // Looking up our own instance has shown the keys to be good.
      aboutKeys: !caller.rights.wasTried('ec2:DescribeInstances'),
      about: (right) => !caller.rights.wasTried(right),
    });

  const { self, cluster } = await discoverSelf(access, {
    instance: async (id) => (await describeInstances(ctx, apis.ec2, filter('instance-id', [id])))[0],
    subnet: async (id) => (await describeSubnets(ctx, apis.ec2, filter('subnet-id', [id])))[0],
  }).catch(async (error: unknown) => {
    if (caller.rights.missing.length === 0) throw error;
    // One edit of the policy should be enough.
    await checkRights(ctx, createInventory(apis, profile, NO_SUCH_NETWORK, lagMs));
    throw new UserError(`${messageOf(error)} Denied so far: ${caller.rights.missing.join(', ')}.`);
  });

  const site = { profile, config: access.config, region: access.region, self, cluster };
  const inventory = createInventory(apis, profile, self.vpcId, lagMs);
  return {
    site,
    open(wasElected) {
      // Without an election, no other process can have been writing since we started.
      const maxAgeMs = wasElected ? FIRST_READS_LAST_MS : Infinity;
      for (const listing of mainListings(inventory).values()) listing.takeOver(maxAgeMs);
      measureAges(inventory, metrics);
      return { ...site, inventory };
    },
    checkRights: (ctx) => checkRights(ctx, inventory),
    recheck(ctx) {
      const refused = [...caller.rights.missing, ...caller.refusingApis];
      const isRefused = (right: ReadRight): boolean =>
        refused.some((name) => right === name || right.startsWith(`${name}:`));
      return probe(ctx, { ...apis, ...inventory }, readRights.filter(isRefused), {
        aboutKeys: true,
        about: () => true,
      });
    },
    missingRights: () => caller.rights.missing,
    refusingApis: () => caller.refusingApis,
  };
}

function measureAges(inventory: Inventory, metrics: Metrics): void {
  metrics.onScrape(metrics.inventoryAge, (gauge) => {
    for (const [kind, { ageMs }] of mainListings(inventory)) {
      if (ageMs < Infinity) gauge.set({ kind }, ageMs / 1000);
    }
  });
}
