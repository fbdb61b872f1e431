import { tolerate, type AdminClient } from '../../sandbox/control-plane/admin-client.ts';
import { startControlPlane, type ControlPlane } from '../../sandbox/control-plane/control-plane.ts';
import { keyOf, type KubeObject, type Resource } from '../../sandbox/control-plane/objects.ts';
import { foreignEnvironment } from './environment.ts';
import { controlPlaneBinaries } from './tools.ts';

// The objects that tests leave behind, excluding the API server's own.
const LEFTOVERS = [
  ['services', { labelSelector: 'component!=apiserver' }],
  ['nodes', {}],
  ['leases', { labelSelector: '!apiserver.kubernetes.io/identity' }],
  ['events', {}],
] as const;

let shared: Promise<ControlPlane> | undefined;

/** The one API server of this process, started on first use. It ends when the process does. */
export function sharedControlPlane() {
  return (shared ??= start());
}

async function start() {
  // Collecting garbage less often leaves more CPU time to the tests.
  const env = await foreignEnvironment({ GOGC: '400' });
  return startControlPlane(await controlPlaneBinaries(), { env });
}

export async function emptyCluster(kube: AdminClient) {
  await Promise.all(
    LEFTOVERS.map(async ([resource, query]) => {
      const objects = await kube.list(resource, query);
      await Promise.all(objects.map((object) => forceDelete(kube, resource, object).catch(tolerate(404))));
    }),
  );
}

export async function forceDelete(kube: AdminClient, resource: Resource, object: KubeObject) {
  if (object.metadata.finalizers)
    await kube.patch(resource, keyOf(object), { metadata: { finalizers: null } });
  await kube.delete(resource, keyOf(object));
}
