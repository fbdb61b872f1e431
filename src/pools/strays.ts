// Instances that were launched for a Machine, and have none.
import type { Context } from '../base/context.ts';
import { unique } from '../base/lists.ts';
import { Cluster } from '../cloud/identity/cluster.ts';
import { instanceIdInName } from '../cloud/identity/match.ts';
import { FRESH } from '../cloud/inventory/list-cache.ts';
import type { Instance } from '../cloud/model/resources.ts';
import { NODES, type Node } from '../kube/objects.ts';
import { listAll } from '../kube/watch-cache.ts';
import { instanceIdOf, openLaunchOf } from './api/machines.ts';
import { MACHINES, type Machine } from './api/types.ts';
import { instanceIdOfNode } from './api/node-index.ts';
import { PoolObserver } from './observe/observer.ts';
import type { PoolScope } from './observe/scope.ts';
import { hasJoined, MACHINE_TAG } from './api/ownership.ts';

const MIN_AGE_MS = 10 * 60_000;

export interface Stray {
  readonly instance: Instance;
  /** Set if it is left to a person. */
  readonly whyKept?: string;
}

export function wasLaunchedForMachine(cluster: Cluster, instance: Instance): boolean {
  const isAlive = instance.state !== 'terminated' && instance.state !== 'shutting-down';
  return (
    isAlive &&
    (cluster.hasLaunched(instance) || (instance.tags.has(MACHINE_TAG) && cluster.owns(instance.tags)))
  );
}

/** One that has joined is kept: its Machine may be about to be restored. */
export function findStrays(
  cluster: Cluster,
  instances: readonly Instance[],
  machines: readonly Machine[],
  nodes: readonly Node[],
  now: number,
): Stray[] {
  const claimedIds = new Set(machines.map(instanceIdOf));
  const awaitedTokens = new Set(
    machines.flatMap((machine) => (instanceIdOf(machine) ? [] : (openLaunchOf(machine)?.clientToken ?? []))),
  );
  const unclaimed = instances.filter(
    (instance) =>
      !claimedIds.has(instance.id) &&
      !awaitedTokens.has(instance.clientToken ?? '') &&
      wasLaunchedForMachine(cluster, instance),
  );
  return unclaimed.map((instance) => {
    const { id, privateDnsName, launchedAt = now } = instance;
    // A Node that is yet to get its providerID may be this instance's.
    const hasNode = nodes.some((node) => {
      const { name } = node.metadata;
      return node.spec.providerID
        ? instanceIdOfNode(node) === id
        : instanceIdInName(name) === id || name.split('.')[0] === privateDnsName?.split('.')[0];
    });
    if (hasNode || hasJoined(instance))
      return { instance, whyKept: hasNode ? 'it has a Node' : 'it has had a Node' };
    if (!cluster.hasLaunched(instance))
      return { instance, whyKept: 'only its tags say that it was launched for one' };
    return now - launchedAt > MIN_AGE_MS
      ? { instance }
      : { instance, whyKept: 'it is under ten minutes old' };
  });
}

/** From uncached reads. The instances come first, so that the list of Machines is the newer. */
export async function readStrays(ctx: Context, { cloud, client, options }: PoolScope): Promise<Stray[]> {
  const instances = await cloud.inventory.instances.all(ctx, FRESH);
  const { objects: machines } = await listAll(ctx, client, MACHINES, { namespace: options.namespace });
  const { objects: nodes } = await listAll(ctx, client, NODES);
  return findStrays(cloud.cluster, instances, machines, nodes, Date.now());
}

/** It has no pool to say whose keys to use, so each pool's are tried. */
export async function terminateStray(
  ctx: Context,
  { scope, secrets }: PoolObserver,
  instanceId: string,
): Promise<void> {
  const names = unique(scope.pools().map(({ spec }) => spec.credentials?.secretName));
  let failure: unknown;
  for (const name of names.length > 0 ? names : [undefined]) {
    try {
      const launcher = await secrets.launcher(ctx, name);
      await launcher.terminate(ctx, instanceId);
      return;
    } catch (error) {
      failure ??= error;
    }
  }
  throw failure;
}
