import type { Logger } from 'pino';
import type { Context } from '../base/context.ts';
import type { Metrics } from '../metrics/metrics.ts';
import { connectApis } from './calls/apis.ts';
import { Caller } from './calls/caller.ts';
import type { Cluster } from './cluster.ts';
import { describeInstances, describeSubnets } from './compute/describe.ts';
import { filter } from './compute/ec2.ts';
import type { CloudConfig } from './config/cloud-config.ts';
import { createInventory, type Inventory } from './inventory/inventory.ts';
import type { Profile } from './profile.ts';
import { resolveAccess } from './startup/access.ts';
import { discoverSelf, type Self } from './startup/self.ts';

/** Reads rarely trail a write by more than a few seconds. */
const READ_LAG_MS = 15_000;

/** What start-up learns about where we run. It never changes, so pure code may depend on it. */
export interface Site {
  readonly profile: Profile;
  readonly config: CloudConfig;
  readonly region: string;
  readonly self: Self;
  readonly cluster: Cluster;
}

export interface Cloud extends Site {
  readonly inventory: Inventory;
}

export interface CloudOptions {
  readonly profile: Profile;
  readonly configFile: string | undefined;
  readonly env: NodeJS.ProcessEnv;
  readonly callsPerSecond: number;
  /** 0 when there are no sweeps. */
  readonly resyncPeriodMs: number;
  readonly metrics: Metrics;
  readonly log: Logger;
}

export async function connectCloud(ctx: Context, options: CloudOptions): Promise<Cloud> {
  const { profile, configFile, env, callsPerSecond, resyncPeriodMs, metrics, log } = options;
  const access = await resolveAccess({ profile, configFile, env, log });
  const apis = connectApis(access, new Caller({ profile: profile.calls, callsPerSecond, metrics, log }));
  const { self, cluster } = await discoverSelf(access, {
    instance: async (id) => (await describeInstances(ctx, apis.ec2, filter('instance-id', [id])))[0],
    subnet: async (id) => (await describeSubnets(ctx, apis.ec2, filter('subnet-id', [id])))[0],
  });

  // Trusting our own writes for longer than a period would hide drift from the sweep.
  const lagMs = Math.min(READ_LAG_MS, resyncPeriodMs || Infinity);
  const inventory = createInventory(apis, profile, self.vpcId, lagMs);
  return { profile, config: access.config, region: access.region, self, cluster, inventory };
}
