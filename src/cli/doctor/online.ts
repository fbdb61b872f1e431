import type { Preview } from '../../base/preview.ts';
import type { CloudConnection } from '../../cloud/connect.ts';
import { CACHED } from '../../cloud/inventory/list-cache.ts';
import type { SecurityGroup } from '../../cloud/model/resources.ts';
import { resolveAccess } from '../../cloud/startup/access.ts';
import type { KubeClient } from '../../kube/client.ts';
import { keyOf, type Node, NODES, SERVICES } from '../../kube/objects.ts';
import { readNodeSet } from '../../loadbalancer/observe/node-set.ts';
import { readNetworkDefaults } from '../../loadbalancer/tools/network-defaults.ts';

import type { ControllerDef } from '../controllers/definition.ts';
import { balancerOptionsOf } from '../controllers/options.ts';
import { counted } from '../output/terminal.ts';
import { admit } from '../tools/admission.ts';
import { type ClusterView, list, openKube, runs, toolCloudOptions } from '../tools/cluster-view.ts';
import { announceEndpoints, connectAndAnnounceCluster } from '../tools/destination.ts';
import type { Manifest } from '../tools/manifests.ts';
import { Previewer } from '../tools/previews.ts';
import type { ToolContext } from '../tools/tool.ts';
import { checkClock, checkKeys, checkMetadata } from './access-checks.ts';
import { type CheckRunner, noteRemarks } from './check-runner.ts';
import { checkClusterTags, checkNodeGroups, checkSubnets } from './cluster-checks.ts';
import { checkEndpoints } from './endpoint-checks.ts';
import { checkRbac } from './rbac.ts';
import { type CapabilityRow, capabilityRows, checkCloudRights, FURTHER_PROBES } from './rights-checks.ts';
import { cloudSettings, type EffectiveSetting } from './settings.ts';

export interface OnlineChecks {
  readonly tool: ToolContext;
  readonly checks: CheckRunner;
  readonly controllers: readonly ControllerDef[];
  readonly manifests: readonly Manifest[];
  /** Added to as they become known. */
  readonly settings: EffectiveSetting[];
  readonly capabilities: CapabilityRow[];
}

/** The checks that need the API server or the cloud. Each side is checked even if the other is out of reach. */
export async function checkOnline(online: OnlineChecks, hasConfig: boolean): Promise<void> {
  const { tool, checks, controllers } = online;
  const { ctx, flags } = tool;
  const client = await checks.run('kubernetes', () => openKube(tool));
  const objects =
    client &&
    (await checks.run('kubernetes', async (notes) => {
      const [nodes, services] = await Promise.all([list(tool, client, NODES), list(tool, client, SERVICES)]);
      notes.ok(`Listed ${counted(nodes.length, 'Node')} and ${counted(services.length, 'Service')}.`);
      return { nodes, services };
    }));
  if (client) await checks.run('rbac', (notes) => checkRbac(ctx, notes, client, flags, controllers));

  // Without the Secret, other credentials would be tried in place of the right ones.
  if (!hasConfig || (flags['credentials-secret'] && !client)) return;
  const connection = await checkAccess(online, client, objects?.nodes);
  if (!connection) return;
  await connection.checkCapabilities(ctx, FURTHER_PROBES);
  if (client && objects)
    await checkCluster(online, { client, cloud: connection.open(), controllers, ...objects });
  await checks.run('cloud rights', (notes) => checkCloudRights(notes, connection));
  online.capabilities.push(...capabilityRows(connection));
}

async function checkAccess(
  { tool, checks, settings }: OnlineChecks,
  client: KubeClient | undefined,
  nodes: readonly Node[] | undefined,
): Promise<CloudConnection | undefined> {
  const { ctx } = tool;
  const options = toolCloudOptions(tool, client, nodes);
  const access = await checks.run('credentials', () => resolveAccess(options));
  if (!access) return undefined;
  await announceEndpoints(tool, access);
  const hasMetadata = await checks.run('metadata', (notes) => checkMetadata(notes, access).then(() => true));
  const skews = await checks.run('endpoints', (notes) =>
    checkEndpoints(notes, access, options.apiPreference),
  );
  if (skews) await checks.run('clock', (notes) => checkClock(notes, skews));
  if (!hasMetadata) return undefined;

  return checks.run('credentials', async (notes) => {
    const connection = await connectAndAnnounceCluster(tool, access, options);
    settings.push(...cloudSettings(connection.info, access));
    return (await checkKeys(ctx, notes, access, connection)) ? connection : undefined;
  });
}

async function checkCluster({ tool, checks, manifests }: OnlineChecks, view: ClusterView): Promise<void> {
  const { ctx, flags } = tool;
  const { cloud } = view;
  const previewer = new Previewer(tool, view);
  const nodeSet = await checks.run('nodes', async (notes) => {
    const previews = await previewer.nodes();
    const toDelete = previews.filter(({ steps }) =>
      steps.some(({ action }) => action.kind === 'delete-node'),
    );
    for (const { name } of toDelete)
      notes.warning(
        `${name}: Its instance is gone, so the controller would delete it. Check that it should.`,
      );
    if (noteRemarks(notes, previews) && toDelete.length === 0)
      notes.ok(`Nothing is wrong with ${counted(previews.length, 'Node')} and their instances.`);
    return readNodeSet(ctx, cloud, (await previewer.scope()).nodes, CACHED);
  });
  if (!nodeSet) return;
  await checks.run('cluster tags', (notes) => checkClusterTags(notes, cloud, nodeSet));
  await checks.run('routes', async (notes) => {
    const previews = await previewer.routes();
    const named = previews.map((preview) => ({ ...preview, name: `Routes ${preview.name}` }));
    if (noteRemarks(notes, named))
      notes.ok(previews.length > 0 ? 'Every pod range can be routed.' : 'None are managed.');
  });

  if (runs(view, 'nodepool')) {
    await checks.run('node pools', async (notes) => {
      const previews = await previewer.pools();
      const count = previews.filter(({ kind }) => kind === 'NodePool').length;
      if (noteRemarks(notes, previews))
        notes.ok(`Nothing is wrong with ${counted(count, 'NodePool')} and their Machines.`);
      notes.skipped(
        'The rights to launch and terminate are not tried: config/policies has a policy with them.',
      );
    });
  }

  if (!runs(view, 'service')) {
    for (const check of ['subnets', 'node groups', 'services'] as const)
      await checks.run(check, (notes) => notes.ok('Not needed: --controllers leaves Services out.'));
    return;
  }
  const previews = await checks.run('services', async (notes) => {
    const applied = admit(manifests, view.services).map(({ service }) => service);
    const all = await previewer.services([
      ...new Map([...view.services, ...applied].map((each) => [keyOf(each), each])).values(),
    ]);
    const count = all.filter(({ kind }) => kind === 'Service').length;
    if (noteRemarks(notes, all))
      notes.ok(`Nothing is wrong with ${counted(count, 'Service')} of type LoadBalancer.`);
    return all;
  });
  const defaults = await checks.run('subnets', async (notes) => {
    const read = await readNetworkDefaults(ctx, cloud, balancerOptionsOf(flags), nodeSet);
    checkSubnets(notes, cloud, read);
    return read;
  });
  const planned = (group: SecurityGroup): number => rulesAdded(previews ?? [], group);
  if (defaults) await checks.run('node groups', (notes) => checkNodeGroups(notes, cloud, defaults, planned));
}

/** Revocations are not set against them, since rules are added first. */
function rulesAdded(previews: readonly Preview[], { id }: SecurityGroup): number {
  const actions = previews.flatMap(({ steps }) => steps.map(({ action }) => action));
  return actions
    .filter(({ kind, groupId }) => kind === 'authorize' && groupId === id)
    .flatMap(({ rules }) => rules).length;
}
