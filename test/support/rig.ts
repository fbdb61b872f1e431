// All that an end-to-end test needs. Whatever it makes is taken down after the test.
import { seedCluster, startCloud } from '../../sandbox/cloud/index.ts';
import type { CloudOptions, ClusterOptions, DialectName } from '../../sandbox/cloud/index.ts';
import { startControlPlane } from '../../sandbox/control-plane/control-plane.ts';
import { foreignEnvironment } from './environment.ts';
import { KubeWorld } from './kube-world.ts';
import { emptyCluster, sharedControlPlane } from './shared-control-plane.ts';
import { afterTest } from './teardown.ts';
import { controlPlaneBinaries } from './tools.ts';
import { World } from './world.ts';

export { runOutrigger } from './controller.ts';
export { NOWHERE } from './environment.ts';
export { eventually } from './eventually.ts';
export { addressOf, readyConditionOf } from './kube-world.ts';
export { unusedNodePort } from './node-ports.ts';
export { startRelay } from './relay.ts';
export { scratchDirectory, scratchFile } from './scratch.ts';
export { afterTest } from './teardown.ts';
export { providerIdOf, type World } from './world.ts';

/** The flag for a test that waits on `world.sweeps()`. */
export const FAST_SWEEPS = '--cloud-resync-period=300ms';

export interface KubeWorldOptions {
  /** Gives the test an API server of its own, with these flags. That costs seconds. */
  apiServerArgs?: string[];
}

export interface WorldOptions extends KubeWorldOptions {
  dialect: DialectName;
  cloud?: Partial<CloudOptions>;
  cluster?: ClusterOptions;
  /** In place of `seedCluster`, such as `seedClusterOutsideNet`. */
  seed?: typeof seedCluster;
}

/** Declares the same tests once for each cloud. */
export function eachCloud(declare: (dialect: DialectName) => void) {
  describe('on Outscale', () => declare('osc'));
  describe('on AWS', () => declare('aws'));
}

export async function createWorld({ dialect, seed = seedCluster, ...options }: WorldOptions) {
  const controlPlane = await borrowControlPlane(options);
  const cloud = await startCloud({ dialect, ...options.cloud });
  afterTest(() => cloud.close());
  return new World(controlPlane, cloud, seed(cloud, options.cluster));
}

/** A world with no cloud. */
export async function createKubeWorld(options: KubeWorldOptions = {}) {
  return new KubeWorld(await borrowControlPlane(options));
}

async function borrowControlPlane({ apiServerArgs }: KubeWorldOptions) {
  if (apiServerArgs) {
    const env = await foreignEnvironment();
    const own = await startControlPlane(await controlPlaneBinaries(), { apiServerArgs, env });
    afterTest(() => own.stop());
    return own;
  }
  const shared = await sharedControlPlane();
  afterTest(() => emptyCluster(shared.kube));
  return shared;
}
