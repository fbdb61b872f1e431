import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import type { Cloud, Cluster } from '../cloud/index.ts';
import { AdminClient } from '../control-plane/admin-client.ts';
import { PoolKubelets } from '../pool-kubelets.ts';

/** The bundle is in dist/, beside config/. */
const configPath = (path: string): string => fileURLToPath(new URL(`../config/${path}`, import.meta.url));

export const CRDS_DIRECTORY = configPath('crds');
export const EXAMPLE_POOL = configPath('examples/nodepool-sandbox.yaml');

const POLL_MS = 100;

/** What a pool needs by default: images, and a private subnet in each of the cluster's zones. */
export function seedForPools(cloud: Cloud, { vpc, subnets, clusterTags }: Cluster): void {
  for (const name of ['worker-1', 'worker-2']) cloud.addImage({ name });
  for (const { zone } of subnets)
    cloud.addSubnet({ vpcId: vpc.id, zone, tags: { ...clusterTags, Name: `workers-${zone.slice(-1)}` } });
}

/** Until the signal. A write that fails is tried again, and the cluster watcher notices an API server that is gone. */
export async function runPoolKubelets(cloud: Cloud, kube: AdminClient, signal: AbortSignal): Promise<void> {
  const kubelets = new PoolKubelets(cloud, kube);
  while (!signal.aborted) {
    await kubelets.sync().catch(() => undefined);
    await sleep(POLL_MS);
  }
}
