import { join } from 'node:path';
import { tolerate, type AdminClient } from '../../sandbox/control-plane/admin-client.ts';
import { installCrds } from '../../sandbox/control-plane/crds.ts';
import { ROOT } from './delivery-tools.ts';
import { forceDelete } from './shared-control-plane.ts';
import { afterTest } from './teardown.ts';

const installed = new WeakMap<AdminClient, Promise<void>>();

export function installPoolCrds(kube: AdminClient) {
  if (!installed.has(kube)) installed.set(kube, installCrds(kube, join(ROOT, 'config/crds')));
  return installed.get(kube);
}

export async function deletePools(kube: AdminClient) {
  for (const resource of ['nodepools', 'machines'] as const) {
    const objects = await kube.list(resource);
    await Promise.all(objects.map((object) => forceDelete(kube, resource, object).catch(tolerate(404))));
  }
}

/** Installs the CRDs, and deletes all pools and Machines after the test. Call it before anything is launched. */
export async function usePoolCrds(kube: AdminClient) {
  await installPoolCrds(kube);
  afterTest(() => deletePools(kube));
}
