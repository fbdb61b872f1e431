import type { Logger } from 'pino';
import type { Context } from '../../base/context.ts';
import { unique } from '../../base/lists.ts';
import type { ConnectOptions } from '../../cloud/connect.ts';
import { PROFILES } from '../../cloud/profile.ts';
import type { KubeClient } from '../../kube/client.ts';
import { asText, readSecret } from '../../kube/secret.ts';
import type { Metrics } from '../../metrics/metrics.ts';
import type { Flags } from '../flags/flags.ts';
import { chooseControllers } from './choice.ts';

/** How the flags say to reach the cloud. `client` is needed only for `--credentials-secret`. */
export function cloudOptionsOf(
  ctx: Context,
  flags: Flags,
  { client, metrics, log }: { client: KubeClient | undefined; metrics: Metrics; log: Logger },
): ConnectOptions {
  const secret = flags['credentials-secret'];
  return {
    profile: PROFILES[flags['cloud-provider']],
    configFile: flags['cloud-config'],
    env: process.env,
    secret: secret &&
      client && {
        title: `the Secret ${secret.namespace}/${secret.name}`,
        read: () => readSecret(ctx, client, secret, '--credentials-secret').then(asText),
      },
    operations: unique(chooseControllers(flags.controllers).flatMap(({ probes }) => probes(flags))),
    apiPreference: flags['outscale-api'],
    callsPerSecond: flags['oapi-rate-limit'],
    resyncPeriodMs: flags['cloud-resync-period'],
    readLagMs: flags['cloud-read-lag'],
    metrics,
    log,
  };
}
