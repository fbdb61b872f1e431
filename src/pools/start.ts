import type { Context } from '../base/context.ts';
import { messageOf, UserError } from '../base/errors.ts';
import type { Cloud } from '../cloud/cloud.ts';
import { pause } from '../kube/abort.ts';
import { KubeClient } from '../kube/client.ts';
import type { ControllerContext } from '../kube/controller.ts';
import { hasStatus, isNotFound } from '../kube/errors.ts';
import { listAll, WatchCache } from '../kube/watch-cache.ts';
import { API, MACHINES, NODE_POOLS, type Machine, type NodePool } from './api/types.ts';
import { NodePoolController } from './controller.ts';
import type { PoolOptions } from './observe/scope.ts';

const RETRY_MS = 5000;

/** Serves node pools once both kinds can be listed. Until then, the other controllers work as usual. */
export async function runNodePools(
  context: ControllerContext,
  cloud: Cloud,
  options: PoolOptions,
): Promise<void> {
  const { client, signal, metrics, log } = context;
  const ctx: Context = { signal, priority: 'urgent' };
  const { namespace } = options;
  let reported: string | undefined;
  while (!signal.aborted) {
    const pools = new WatchCache(client, NODE_POOLS, log, { namespace });
    const machines = new WatchCache(client, MACHINES, log, { namespace });
    try {
      await listPools(ctx, client, namespace);
      await Promise.all([pools.start(ctx), machines.start(ctx)]);
    } catch (error) {
      metrics.nodePoolsServed.set({ pool_namespace: namespace }, 0);
      if (messageOf(error) !== reported && !ctx.signal.aborted)
        log.error(`Node pools are not served. ${messageOf(error)}`);
      reported = messageOf(error);
      await pause(Math.min(RETRY_MS, options.pollPeriodMs), signal);
      continue;
    }
    metrics.nodePoolsServed.set({ pool_namespace: namespace }, 1);
    return new NodePoolController({ ...context, pools, machines }, cloud, options).run();
  }
}

/** Both kinds as they are now. If they cannot be listed, the error says what to do. */
export async function listPools(
  ctx: Context,
  client: KubeClient,
  namespace: string,
): Promise<{ pools: NodePool[]; machines: Machine[] }> {
  try {
    const { objects: pools } = await listAll(ctx, client, NODE_POOLS, { namespace });
    const { objects: machines } = await listAll(ctx, client, MACHINES, { namespace });
    return { pools, machines };
  } catch (error) {
    if (isNotFound(error))
      throw new UserError('The CRDs of node pools are missing: run kubectl apply -f config/crds.');
    if (!hasStatus(error, 403)) throw error;
    throw new UserError(
      `Grant ${client.identity} "list" and "watch" on "nodepools" and "machines" (${API.group}) in a Role in ${namespace}.`,
    );
  }
}
