import type { Logger } from 'pino';
import type { Context } from '../../base/context.ts';
import { tuneForSize } from '../../base/engine.ts';
import { connectToCloud } from '../../cloud/connect.ts';
import { pause } from '../../kube/abort.ts';
import { KubeClient } from '../../kube/client.ts';
import { findConnection } from '../../kube/connection.ts';
import { NODES, SERVICES } from '../../kube/objects.ts';
import { every } from '../../kube/periodic.ts';
import { WatchCache } from '../../kube/watch-cache.ts';
import { createMetrics } from '../../metrics/metrics.ts';
import { enabledControllers } from '../controllers/choice.ts';
import { cloudOptionsOf } from '../controllers/cloud-options.ts';

import type { Flags } from '../flags/flags.ts';
import { healthChecks, type HealthState } from './health-checks.ts';
import { type ControllerGroup, groupByLease, runGroups } from './leadership.ts';
import { Replica } from './replica.ts';
import { serve } from './serving.ts';
import { untilTerminated } from './termination.ts';

/** A slow API must not delay the controllers that do not need it. */
const RIGHTS_CHECK_WAIT_MS = 2000;
const SERVING_WAIT_MS = 500;
/** A recheck calls nothing unless a refusal is due to be tried again. */
const RECHECK_PERIOD_MS = 5000;

/** Runs the controllers until the process is asked to stop. */
export async function runControllers(flags: Flags, log: Logger): Promise<void> {
  const signal = untilTerminated(log);
  try {
    const { groups, replica } = await startUp({ signal, priority: 'urgent' }, flags, log);
    await runGroups(groups, signal, (controllers, term) => replica.run(controllers, term));
  } catch (error) {
    if (!signal.aborted) throw error;
  }
  log.info('stopped');
}

async function startUp(
  ctx: Context,
  flags: Flags,
  log: Logger,
): Promise<{ groups: ControllerGroup[]; replica: Replica }> {
  const enabled = enabledControllers(flags, log);
  const metrics = createMetrics();
  const connection = await findConnection({ kubeconfig: flags.kubeconfig, master: flags.master });
  const client = new KubeClient(connection, { metrics, log });
  const groups = await groupByLease(enabled, flags, { connection, metrics, log });
  const health: HealthState = { elections: groups.flatMap(({ election }) => election ?? []) };
  const connecting = connectToCloud(ctx, cloudOptionsOf(ctx, flags, { client, metrics, log }));
  // Making a certificate takes CPU time that is free during the bulk reads. A slow cloud must not fail the probes.
  const serving = Promise.race([connecting, pause(SERVING_WAIT_MS, ctx.signal)]).then(async () => {
    if (flags['secure-port'] > 0) await serve(ctx, { flags, health: healthChecks(health), metrics, log });
  });
  const cloud = await Promise.race([connecting, serving.then(() => connecting)]);
  const { profile, region, self, cluster } = cloud.info;
  log.info(
    { cloud: profile.title, region, zone: self.zone, vpc: self.vpcId, self: self.name, cluster: cluster.id },
    'cloud found',
  );

  const nodes = new WatchCache(client, NODES, log);
  const services = new WatchCache(client, SERVICES, log);
  for (const cache of [nodes, services]) cache.onChange(() => tuneForSize(nodes.size + services.size));
  const checked = Promise.race([cloud.checkRights(ctx), pause(RIGHTS_CHECK_WAIT_MS, ctx.signal)]);
  await Promise.all([nodes.start(ctx), services.start(ctx), checked, serving]);
  every(RECHECK_PERIOD_MS, ctx.signal, log, () => cloud.recheck({ ...ctx, priority: 'background' }));
  metrics.onScrape(metrics.watchAge, (gauge) => {
    for (const { resource, watchAgeMs } of [nodes, services])
      gauge.set({ resource: resource.plural }, watchAgeMs / 1000);
  });
  health.cloud = cloud;
  health.caches = [nodes, services];
  return {
    groups,
    replica: new Replica({ sharedClient: client, nodes, services, metrics, log }, connection, cloud, flags),
  };
}
