import type { Context } from '../base/context.ts';
import { messageOf, UserError } from '../base/errors.ts';
import type { Metrics } from '../metrics/metrics.ts';
import { ApiInvoker } from './calls/api-invoker.ts';
import { connectApis } from './calls/apis.ts';
import type { Cloud, CloudInfo, CloudOptions } from './cloud.ts';
import { describeInstances, describeSubnets } from './compute/describe.ts';
import { filter } from './compute/ec2.ts';
import { createInventory, type Inventory, mainCaches } from './inventory/inventory.ts';
import { type Access, type AccessOptions, resolveAccess } from './startup/access.ts';
import { probe, type ReadRight } from './startup/probes.ts';
import { discoverSelf } from './startup/self.ts';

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
  readonly info: CloudInfo;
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
  const invoker = new ApiInvoker({ profile: profile.calls, callsPerSecond, keys: access.keys, metrics, log });
  const apis = connectApis(access, invoker);
  // Trusting our own writes for longer than a period would hide drift from the sweep.
  const lagMs = Math.min(READ_LAG_MS, resyncPeriodMs || Infinity);
  const checkRights = (ctx: Context, inventory: Inventory): Promise<void> =>
    probe(ctx, { ...apis, ...inventory }, readRights, {
      // Looking up our own instance has shown the keys to be good.
      aboutKeys: !invoker.rights.wasTried('ec2:DescribeInstances'),
      about: (right) => !invoker.rights.wasTried(right),
    });

  const { self, cluster } = await discoverSelf(access, {
    instance: async (id) => (await describeInstances(ctx, apis.ec2, filter('instance-id', [id])))[0],
    subnet: async (id) => (await describeSubnets(ctx, apis.ec2, filter('subnet-id', [id])))[0],
  }).catch(async (error: unknown) => {
    if (invoker.rights.missing.length === 0) throw error;
    // One edit of the policy should be enough.
    await checkRights(ctx, createInventory(apis, profile, NO_SUCH_NETWORK, lagMs));
    throw new UserError(`${messageOf(error)} Denied so far: ${invoker.rights.missing.join(', ')}.`);
  });

  const info = { profile, config: access.config, region: access.region, self, cluster };
  const inventory = createInventory(apis, profile, self.vpcId, lagMs);
  return {
    info,
    open(wasElected) {
      // Without an election, no other process can have been writing since we started.
      const maxAgeMs = wasElected ? FIRST_READS_LAST_MS : Infinity;
      for (const listing of mainCaches(inventory).values()) listing.takeOver(maxAgeMs);
      measureAges(inventory, metrics);
      return { ...info, inventory };
    },
    checkRights: (ctx) => checkRights(ctx, inventory),
    recheck(ctx) {
      const refused = [...invoker.rights.missing, ...invoker.refusingApis];
      const isRefused = (right: ReadRight): boolean =>
        refused.some((name) => right === name || right.startsWith(`${name}:`));
      return probe(ctx, { ...apis, ...inventory }, readRights.filter(isRefused), {
        aboutKeys: true,
        about: () => true,
      });
    },
    missingRights: () => invoker.rights.missing,
    refusingApis: () => invoker.refusingApis,
  };
}

function measureAges(inventory: Inventory, metrics: Metrics): void {
  metrics.onScrape(metrics.inventoryAge, (gauge) => {
    for (const [kind, { ageMs }] of mainCaches(inventory)) {
      if (ageMs < Infinity) gauge.set({ kind }, ageMs / 1000);
    }
  });
}
