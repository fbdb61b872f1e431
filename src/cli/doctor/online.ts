import type { Preview } from '../../base/preview.ts';
import { CACHED } from '../../cloud/inventory/listing.ts';
import type { SecurityGroup } from '../../cloud/model.ts';
import { resolveAccess } from '../../cloud/startup/access.ts';
import { type CloudConnection, connectWith } from '../../cloud/startup/connect.ts';
import type { KubeClient } from '../../kube/client.ts';
import { keyOf, NODES, SERVICES } from '../../kube/objects.ts';
import { readFleet } from '../../loadbalancer/fleet.ts';
import { readFooting } from '../../loadbalancer/tools/footing.ts';
import { cloudOptionsOf } from '../cloud-options.ts';
import { balancerOptionsOf, type ControllerEntry } from '../controllers.ts';
import { counted } from '../reports/terminal.ts';
import { admit } from '../tools/admission.ts';
import { type ClusterView, list, openKube, runs } from '../tools/cluster-view.ts';
import type { Manifest } from '../tools/manifests.ts';
import { Previewer } from '../tools/previews.ts';
import type { Workbench } from '../tools/tool.ts';
import { checkClock, checkCloudRights, checkEndpoints, checkKeys, checkMetadata } from './access-checks.ts';
import { type Checkup, noteRemarks } from './checkup.ts';
import { checkClusterTags, checkNodeGroups, checkSubnets } from './cluster-checks.ts';
import { checkRbac } from './rbac.ts';
import { type EffectiveSetting, siteSettings } from './settings.ts';

export interface Visit {
  readonly bench: Workbench;
  readonly checkup: Checkup;
  readonly controllers: readonly ControllerEntry[];
  readonly manifests: readonly Manifest[];
  /** Added to as they become known. */
  readonly settings: EffectiveSetting[];
}

/** The checks that need the API server or the cloud. Each side is checked even if the other is out of reach. */
export async function checkOnline(visit: Visit, hasConfig: boolean): Promise<void> {
  const { bench, checkup, controllers } = visit;
  const { ctx, flags } = bench;
  const client = await checkup.run('kubernetes', () => openKube(bench));
  const objects =
    client &&
    (await checkup.run('kubernetes', async (notes) => {
      const [nodes, services] = await Promise.all([
        list(bench, client, NODES),
        list(bench, client, SERVICES),
      ]);
      notes.ok(`Listed ${counted(nodes.length, 'Node')} and ${counted(services.length, 'Service')}.`);
      return { nodes, services };
    }));
  if (client) await checkup.run('rbac', (notes) => checkRbac(ctx, notes, client, flags, controllers));

  // Without the Secret, other credentials would be tried in place of the right ones.
  if (!hasConfig || (flags['credentials-secret'] && !client)) return;
  const connection = await checkAccess(visit, client);
  if (!connection) return;
  if (client && objects)
    await checkCluster(visit, { client, cloud: connection.open(), controllers, ...objects });
  const probed = controllers.flatMap(({ reads }) => reads);
  await checkup.run('cloud rights', (notes) => checkCloudRights(notes, connection, probed));
}

async function checkAccess(
  { bench, checkup, settings }: Visit,
  client: KubeClient | undefined,
): Promise<CloudConnection | undefined> {
  const { ctx, flags } = bench;
  const options = cloudOptionsOf(ctx, flags, { ...bench, client });
  const access = await checkup.run('credentials', () => resolveAccess(options));
  if (!access) return undefined;
  const hasMetadata = await checkup.run('metadata', (notes) => checkMetadata(notes, access).then(() => true));
  const skews = await checkup.run('endpoints', (notes) => checkEndpoints(notes, access));
  if (skews) await checkup.run('clock', (notes) => checkClock(notes, skews));
  if (!hasMetadata) return undefined;

  return checkup.run('credentials', async (notes) => {
    const connection = await connectWith(ctx, access, options);
    settings.push(...siteSettings(connection.site, access));
    return (await checkKeys(ctx, notes, access, connection)) ? connection : undefined;
  });
}

async function checkCluster({ bench, checkup, manifests }: Visit, view: ClusterView): Promise<void> {
  const { ctx, flags } = bench;
  const { cloud } = view;
  const previewer = new Previewer(bench, view);
  const fleet = await checkup.run('nodes', async (notes) => {
    const previews = await previewer.nodes();
    const doomed = previews.filter(({ steps }) => steps.some(({ action }) => action.kind === 'delete-node'));
    for (const { name } of doomed)
      notes.warning(
        `${name}: Its instance is gone, so the controller would delete it. Check that it should.`,
      );
    if (noteRemarks(notes, previews) && doomed.length === 0)
      notes.ok(`Nothing is wrong with ${counted(previews.length, 'Node')} and their instances.`);
    return readFleet(ctx, cloud, (await previewer.scope()).nodes, CACHED);
  });
  if (!fleet) return;
  await checkup.run('cluster tags', (notes) => checkClusterTags(notes, cloud, fleet));
  await checkup.run('routes', async (notes) => {
    const previews = await previewer.routes();
    const named = previews.map((preview) => ({ ...preview, name: `Routes ${preview.name}` }));
    if (noteRemarks(notes, named))
      notes.ok(previews.length > 0 ? 'Every pod range can be routed.' : 'None are managed.');
  });

  if (!runs(view, 'service')) {
    for (const check of ['subnets', 'node groups', 'services'] as const)
      await checkup.run(check, (notes) => notes.ok('Not needed: --controllers leaves Services out.'));
    return;
  }
  const previews = await checkup.run('services', async (notes) => {
    const applied = admit(manifests, view.services).map(({ service }) => service);
    const all = await previewer.services([
      ...new Map([...view.services, ...applied].map((each) => [keyOf(each), each])).values(),
    ]);
    const count = all.filter(({ kind }) => kind === 'Service').length;
    if (noteRemarks(notes, all))
      notes.ok(`Nothing is wrong with ${counted(count, 'Service')} of type LoadBalancer.`);
    return all;
  });
  const footing = await checkup.run('subnets', async (notes) => {
    const read = await readFooting(ctx, cloud, balancerOptionsOf(flags), fleet);
    checkSubnets(notes, cloud, read);
    return read;
  });
  const planned = (group: SecurityGroup): number => rulesAdded(previews ?? [], group);
  if (footing) await checkup.run('node groups', (notes) => checkNodeGroups(notes, cloud, footing, planned));
}

/** Revocations are not set against them, since rules are added first. */
function rulesAdded(previews: readonly Preview[], { id }: SecurityGroup): number {
  const actions = previews.flatMap(({ steps }) => steps.map(({ action }) => action));
  return actions
    .filter(({ kind, groupId }) => kind === 'authorize' && groupId === id)
    .flatMap(({ rules }) => rules).length;
}
