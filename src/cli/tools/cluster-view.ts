import { messageOf, UserError } from '../../base/errors.ts';
import { without } from '../../base/lists.ts';
import type { Cloud } from '../../cloud/cloud.ts';
import { connectToCloud } from '../../cloud/connect.ts';
import { connectKube, type KubeClient } from '../../kube/client.ts';
import { hasStatus } from '../../kube/errors.ts';
import {
  NODES,
  SERVICES,
  type KubeObject,
  type Node,
  type Resource,
  type Service,
} from '../../kube/objects.ts';
import { listAll } from '../../kube/watch-cache.ts';
import { PoolObserver } from '../../pools/observe/observer.ts';
import { observePools } from '../../pools/preview.ts';
import { enabledControllers } from '../controllers/choice.ts';
import { cloudOptionsOf } from '../controllers/cloud-options.ts';
import type { ControllerDef } from '../controllers/definition.ts';
import { planMigration } from '../controllers/migration.ts';
import { poolOptionsOf } from '../controllers/options.ts';
import type { ToolContext } from './tool.ts';

/** The cluster and its cloud, read once. There is no watch and no Lease. */
export interface ClusterView {
  readonly client: KubeClient;
  readonly cloud: Cloud;
  readonly controllers: readonly ControllerDef[];
  readonly nodes: readonly Node[];
  readonly services: readonly Service[];
}

/** Outscale allows few denials a minute. Without `triesCapabilities`, they are left for the command's own reads. */
export async function viewCluster(
  tool: ToolContext,
  { triesCapabilities = true } = {},
): Promise<ClusterView> {
  const { ctx, flags, terminal } = tool;
  const controllers = await controllersThatRun(tool);
  terminal.progress('Reading Nodes and Services');
  const client = await openKube(tool);
  const [nodes, services] = await Promise.all([list(tool, client, NODES), list(tool, client, SERVICES)]);
  terminal.progress('Finding the cloud');
  const connection = await connectToCloud(ctx, cloudOptionsOf(ctx, flags, { ...tool, client }));
  await connection.fillInventory(ctx);
  await connection.checkRights(ctx);
  if (triesCapabilities) await connection.checkCapabilities(ctx);
  return { client, cloud: connection.open(), controllers, nodes, services };
}

/** Undefined unless the flags switch node pools on. */
export async function viewPools(
  { ctx, flags, terminal }: ToolContext,
  view: ClusterView,
): Promise<PoolObserver | undefined> {
  if (!runs(view, 'nodepool')) return undefined;
  terminal.progress('Reading node pools');
  return observePools(ctx, view, poolOptionsOf(flags));
}

export async function controllersThatRun({ flags, log }: ToolContext): Promise<ControllerDef[]> {
  const chosen = enabledControllers(flags, log);
  if (!flags['enable-leader-migration']) return chosen;
  return without(chosen, (await planMigration(chosen, flags['leader-migration-config'])).elsewhere);
}

export function runs({ controllers }: Pick<ClusterView, 'controllers'>, alias: string): boolean {
  return controllers.some((def) => def.alias === alias);
}

export function openKube({ flags: { kubeconfig, master }, metrics, log }: ToolContext): Promise<KubeClient> {
  return connectKube({ kubeconfig, master, metrics, log });
}

export async function list<T extends KubeObject>(
  { ctx }: ToolContext,
  client: KubeClient,
  resource: Resource<T>,
): Promise<T[]> {
  try {
    return (await listAll(ctx, client, resource)).objects;
  } catch (error) {
    const remedy = hasStatus(error, 403)
      ? `Grant ${client.identity} "list" on "${resource.plural}" in a ClusterRole.`
      : `Check the address of the API server, and the credentials of ${client.identity}.`;
    throw new UserError(`Cannot list ${resource.plural}. ${messageOf(error).replace(/\.$/, '')}. ${remedy}`);
  }
}
