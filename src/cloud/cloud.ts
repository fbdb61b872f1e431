import type { Logger } from 'pino';
import type { Metrics } from '../metrics/metrics.ts';
import type { CloudConfig } from './config/cloud-config.ts';
import type { Cluster } from './identity/cluster.ts';
import type { Inventory } from './inventory/inventory.ts';
import { Launchers } from './launchers.ts';
import type { CallRate } from './profiles/calls.ts';
import type { Profile } from './profiles/profile.ts';
import type { Self } from './startup/self.ts';

/** Where the controller runs, as discovered at start-up. It never changes, so pure code may depend on it. */
export interface CloudInfo {
  readonly profile: Profile;
  readonly config: CloudConfig;
  readonly region: string;
  readonly self: Self;
  readonly cluster: Cluster;
}

export interface Cloud extends CloudInfo {
  readonly inventory: Inventory;
  readonly launchers: Launchers;
}

export interface CloudOptions {
  readonly profile: Profile;
  readonly configFile: string | undefined;
  readonly env: NodeJS.ProcessEnv;
  readonly callsPerSecond: CallRate;
  /** 0 when there are no sweeps. */
  readonly resyncPeriodMs: number;
  readonly readLagMs: number;
  readonly metrics: Metrics;
  readonly log: Logger;
}
