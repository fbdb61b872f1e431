import { setMaxListeners } from 'node:events';
import type { Logger } from 'pino';
import type { Context } from '../base/context.ts';
import { connectCloud } from '../cloud/cloud.ts';
import { PROFILES } from '../cloud/profile.ts';
import { connectKube } from '../kube/client.ts';
import type { Controller, ControllerKit } from '../kube/controller.ts';
import { NODES, SERVICES } from '../kube/objects.ts';
import { WatchCache } from '../kube/watch-cache.ts';
import { createMetrics } from '../metrics/metrics.ts';
import { chooseControllers } from './controller-choice.ts';
import type { Flags } from './flags.ts';
import { checkNodeFlags } from './node-controllers.ts';

/** Runs the controllers until the process is asked to stop. */
export async function runControllers(flags: Flags, log: Logger): Promise<void> {
  const signal = untilTerminated(log);
  try {
    const controllers = await startUp({ signal, priority: 'urgent' }, flags, log);
    const running = controllers.map((controller) => controller.run());
    log.info('controllers started');
    await Promise.all(running);
  } catch (error) {
    if (!signal.aborted) throw error;
  }
  log.info('stopped');
}

async function startUp(ctx: Context, flags: Flags, log: Logger): Promise<Controller[]> {
  if (flags['leader-elect']) log.warn('there is no leader election yet, so run one replica only');
  checkNodeFlags(flags, chooseControllers(flags.controllers), log);
  const metrics = createMetrics();
  const client = await connectKube({ kubeconfig: flags.kubeconfig, master: flags.master, metrics, log });
  const cloud = await connectCloud(ctx, {
    profile: PROFILES[flags['cloud-provider']],
    configFile: flags['cloud-config'],
    env: process.env,
    callsPerSecond: flags['oapi-rate-limit'],
    resyncPeriodMs: flags['cloud-resync-period'],
    metrics,
    log,
  });
  const { profile, region, self, cluster } = cloud;
  log.info(
    { cloud: profile.title, region, zone: self.zone, vpc: self.vpcId, self: self.name, cluster: cluster.id },
    'cloud found',
  );

  const nodes = new WatchCache(client, NODES, log);
  const services = new WatchCache(client, SERVICES, log);
  await Promise.all([nodes.start(ctx), services.start(ctx)]);
  const kit: ControllerKit = { client, nodes, services, signal: ctx.signal, metrics, log };
  // Controllers are added in controllers.ts, not here.
  return chooseControllers(flags.controllers).flatMap((entry) => entry.create?.(kit, cloud, flags) ?? []);
}

export function untilTerminated(log: Logger): AbortSignal {
  const stop = new AbortController();
  // Every call in flight listens to it.
  setMaxListeners(0, stop.signal);
  for (const name of ['SIGTERM', 'SIGINT'] as const) {
    process.once(name, () => {
      log.info({ signal: name }, 'stopping');
      stop.abort(new Error('The controller is stopping'));
    });
  }
  return stop.signal;
}
