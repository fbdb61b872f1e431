// A cluster with a shipped manifest applied, and the controller run as its DaemonSet would run it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { accessByEnvironment } from '../../sandbox/cloud-access.ts';
import { freePort } from '../../sandbox/processes/ports.ts';
import { objectsIn, tokenOf } from '../support/chart.ts';
import { Outrigger } from '../support/controller.ts';
import { ROOT } from '../support/delivery-tools.ts';
import { afterTest, type World } from '../support/rig.ts';

export const MANIFEST_NAMES = { osc: 'outscale', aws: 'aws' };

export function manifest(name: string) {
  return objectsIn(readFileSync(join(ROOT, 'config/manifests', `${name}.yaml`), 'utf8'));
}

/** Gives the cloud's keys in the way that the manifests expect, and returns the variables that are left. */
export async function provideCredentials({ cloud, kube }: World) {
  const { OSC_ACCESS_KEY: access_key, OSC_SECRET_KEY: secret_key, ...rest } = accessByEnvironment(cloud);
  if (access_key) {
    const metadata = { namespace: 'kube-system', name: 'osc-secret' };
    await kube.create('secrets', { metadata, stringData: { access_key, secret_key } });
    afterTest(() => kube.delete('secrets', 'kube-system/osc-secret'));
  }
  return rest;
}

/** Flags that keep a replica's port on loopback, and apart from the others. */
export async function localPort() {
  const port = await freePort();
  return { port, flags: ['--bind-address=127.0.0.1', `--secure-port=${port}`] };
}

/** Runs the pod's container on this machine, with no identity but its ServiceAccount's. */
export async function launchPod(world: World, pod, env: NodeJS.ProcessEnv, moreArgs: string[] = []) {
  const kubeconfig = world.kubeconfig({ token: await tokenOf(world, pod.serviceAccountName) });
  const identity = ['', 'authentication-', 'authorization-'].map((use) => `--${use}kubeconfig=${kubeconfig}`);
  const { port, flags } = await localPort();
  const args = [...pod.containers[0].args, ...identity, ...flags, '--oapi-rate-limit=1000', ...moreArgs];
  return Object.assign(new Outrigger(args, env), { port });
}
