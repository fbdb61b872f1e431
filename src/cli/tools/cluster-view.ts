import { messageOf, UserError } from '../../base/errors.ts';
import { without } from '../../base/lists.ts';
import type { Cloud } from '../../cloud/cloud.ts';
import type { ConnectOptions } from '../../cloud/connect.ts';
import { resolveAccess } from '../../cloud/startup/access.ts';
import { KubeClient } from '../../kube/client.ts';
import { findConnectionAsKubectl } from '../../kube/connection.ts';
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
import { announceContext, announceEndpoints, connectAndAnnounceCluster } from './destination.ts';
import type { ToolContext } from './tool.ts';

const CONTROL_PLANE_ROLE = /^node-role\.kubernetes\.io\/(control-?plane|master)$/;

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
  const { ctx, terminal } = tool;
  const controllers = await controllersThatRun(tool);
  const client = await openKube(tool);
  terminal.progress('Reading Nodes and Services');
  const [nodes, services] = await Promise.all([list(tool, client, NODES), list(tool, client, SERVICES)]);
  terminal.progress('Finding the cloud');
  const options = toolCloudOptions(tool, client, nodes);
  const access = await resolveAccess(options);
  await announceEndpoints(tool, access);
  const connection = await connectAndAnnounceCluster(tool, access, options);
  terminal.progress('Reading the cloud');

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

export async function openKube(tool: ToolContext): Promise<KubeClient> {
  const {
    flags: { kubeconfig, master },
    kubeContext: context,
    metrics,
    log,
  } = tool;
  const connection = await findConnectionAsKubectl({ kubeconfig, master, context });
  await announceContext(tool, connection);
  return new KubeClient(connection, { metrics, log });
}

/** In a pod, a command finds the cluster as the controller does. With a kubeconfig it may run anywhere, so it asks the Nodes. */
export function toolCloudOptions(
  tool: ToolContext,
  client: KubeClient | undefined,
  nodes: readonly Node[] | undefined,
): ConnectOptions {
  // A Job that is given the controller's flags may have --kubeconfig among them.
  const isAsController = Boolean(
    process.env.KUBERNETES_SERVICE_HOST && tool.flags.kubeconfig && !tool.kubeContext,
  );
  const isOutside = client?.context !== undefined && !isAsController;
  const clues = nodes?.map(({ metadata: { labels }, spec }) => ({
    providerId: spec.providerID,
    zone: labels['topology.kubernetes.io/zone'],
    isControlPlane: Object.keys(labels).some((key) => CONTROL_PLANE_ROLE.test(key)),
  }));
  return {
    ...cloudOptionsOf(tool.ctx, tool.flags, { ...tool, client }),
    nodes: isOutside ? clues : undefined,
  };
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
