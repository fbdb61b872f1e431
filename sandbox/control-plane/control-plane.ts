import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { withoutCloudAccess } from '../processes/environment.ts';
import { freePort } from '../processes/ports.ts';
import { Program } from '../processes/program.ts';
import { createScratch } from '../processes/scratch.ts';
import { AdminClient } from './admin-client.ts';
import type { Binaries } from './binaries.ts';
import { renderKubeconfig, type Access } from './kubeconfig.ts';
import { writeSecrets } from './secrets.ts';

export interface ControlPlaneOptions {
  /** Extra kube-apiserver flags. They come last, so they win. */
  apiServerArgs?: string[];
  env?: NodeJS.ProcessEnv;
}

export interface ControlPlane {
  /** The administrator's credentials. `kubeconfig` is the path of a file that holds them. */
  readonly access: Access;
  readonly kubeconfig: string;
  readonly kube: AdminClient;
  readonly binaries: Binaries;
  readonly etcdUrl: string;
  /** Kills the API server and starts it again, on the same port and data. */
  restartApiServer(): Promise<void>;
  stop(): Promise<void>;
}

/**
 * Starts a real etcd and kube-apiserver on loopback. There is no scheduler, kubelet or controller
 * manager. The two do not keep this process alive, and end when it does.
 */
export async function startControlPlane(
  binaries: Binaries,
  { apiServerArgs = [], env = withoutCloudAccess(process.env) }: ControlPlaneOptions = {},
): Promise<ControlPlane> {
  const scratch = createScratch('outrigger-control-plane');
  const secrets = await writeSecrets(scratch.path);
  const [apiPort, etcdPort, peerPort] = await Promise.all([freePort(), freePort(), freePort()]);
  const etcdUrl = `http://127.0.0.1:${etcdPort}`;
  const access = {
    url: `https://127.0.0.1:${apiPort}`,
    certificate: secrets.certificate,
    token: secrets.adminToken,
  };
  const kubeconfig = join(scratch.path, 'kubeconfig');
  await writeFile(kubeconfig, renderKubeconfig(access), { mode: 0o600 });
  const kube = new AdminClient(access);

  const launch = (command: string, args: string[]): Program => {
    const program = new Program(command, args, { env, cwd: scratch.path });
    program.unref();
    return program;
  };
  const etcd = launch(binaries.etcd, etcdFlags(etcdUrl, `http://127.0.0.1:${peerPort}`));
  let apiServer: Program | undefined;

  async function restartApiServer(): Promise<void> {
    await apiServer?.kill();
    kube.disconnect();
    apiServer = launch(binaries.apiServer, [
      ...apiServerFlags(apiPort, etcdUrl),
      ...secrets.flags,
      ...apiServerArgs,
    ]);
    await apiServer.until('become ready', async () => {
      await kube.request('GET', '/readyz');
      // The built-in namespaces appear a moment after it calls itself ready.
      return (await kube.find('namespaces', 'kube-system')) && kube.find('namespaces', 'default');
    });
  }

  async function stop(): Promise<void> {
    kube.disconnect();
    // The data is about to be deleted, so a graceful shutdown would only be slower.
    await Promise.all([apiServer?.kill(), etcd.kill()]);
    await scratch.remove();
  }

  try {
    await etcd.until('become healthy', () => isHealthy(etcdUrl));
    await restartApiServer();
  } catch (error) {
    await stop();
    throw error;
  }
  return { access, kubeconfig, kube, binaries, etcdUrl, restartApiServer, stop };
}

function etcdFlags(clientUrl: string, peerUrl: string): string[] {
  return [
    '--data-dir=etcd',
    `--listen-client-urls=${clientUrl}`,
    `--advertise-client-urls=${clientUrl}`,
    `--listen-peer-urls=${peerUrl}`,
    `--initial-advertise-peer-urls=${peerUrl}`,
    `--initial-cluster=default=${peerUrl}`,
    '--unsafe-no-fsync',
    // Even a single member waits for an election timeout before it serves.
    '--heartbeat-interval=20',
    '--election-timeout=100',
  ];
}

function apiServerFlags(port: number, etcdUrl: string): string[] {
  return [
    `--etcd-servers=${etcdUrl}`,
    `--secure-port=${port}`,
    '--bind-address=127.0.0.1',
    '--advertise-address=127.0.0.1',
    // Endpoints may not hold a loopback address, so the server must not try to publish its own.
    '--endpoint-reconciler-type=none',
    '--authorization-mode=RBAC',
    '--service-account-issuer=https://kubernetes.default.svc',
    '--service-cluster-ip-range=10.96.0.0/16',
    // Both count on the controller manager: one to make accounts, one to lift the not-ready taint.
    '--disable-admission-plugins=ServiceAccount,TaintNodesByCondition',
  ];
}

async function isHealthy(etcdUrl: string): Promise<boolean> {
  const response = await fetch(`${etcdUrl}/health`, { signal: AbortSignal.timeout(2000) });
  await response.body?.cancel();
  return response.ok;
}
