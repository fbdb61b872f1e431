import { copyFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { publishedPolicy, seedCluster, startCloud, type Cloud, type Instance } from '../cloud/index.ts';
import { findBinaries } from '../control-plane/binaries.ts';
import { startControlPlane, type ControlPlane } from '../control-plane/control-plane.ts';
import { installCrds } from '../control-plane/crds.ts';
import type { Service } from '../control-plane/objects.ts';
import { isInitialised } from '../kubelet.ts';
import type { Program } from '../processes/program.ts';
import { createScratch } from '../processes/scratch.ts';
import { addResource, changeBalancer } from './cloud-console.ts';
import { ClusterWatcher } from './cluster-watcher.ts';
import { ConsoleOutput } from './console-output.ts';
import { serveRequests, SESSION_PREFIX, type ToolSettings } from './contact.ts';
import { ControllerManager, DEFAULT_POD_RANGE } from './controller-manager.ts';
import { checkClusterIdentity, controllerSettings, launchController, untilStarted } from './controller.ts';
import { nextSteps } from './hints.ts';
import { flagValue, type SandboxRequest, type SessionOptions } from './options.ts';
import { CRDS_DIRECTORY, runPoolKubelets, seedForPools } from './pools.ts';
import { Shutdown } from './shutdown.ts';
import { WorkerNodes } from './worker-nodes.ts';
import { addressOf, SAMPLE_SERVICE } from './workloads.ts';

const CLOUD_TITLES = { osc: 'Outscale', aws: 'AWS' };
const FIRST_NODES = 3;
const INTERRUPTED = 130;

/** Brings the sandbox up, step by step, and takes it down again. Resolves to the exit code. */
export async function runSession(options: SessionOptions): Promise<number> {
  const output = new ConsoleOutput(process.stdout);
  const shutdown = new Shutdown();
  try {
    const start = new Session(options, output, shutdown).start();
    const isUp = await Promise.race([start.then(() => true), shutdown.requested.then(() => false)]);
    if (isUp && !options.once) await shutdown.requested;
    output.close('\nTaking the sandbox down.');
    return isUp ? 0 : INTERRUPTED;
  } finally {
    output.close();
    await shutdown.runCleanups();
  }
}

class Session {
  readonly #scratch = createScratch(SESSION_PREFIX);
  readonly #logFile = join(this.#scratch.path, 'controller.log');
  readonly #kubeconfig = join(this.#scratch.path, 'kubeconfig');

  constructor(
    private readonly options: SessionOptions,
    private readonly output: ConsoleOutput,
    private readonly shutdown: Shutdown,
  ) {
    shutdown.addCleanup(() => this.#scratch.remove());
  }

  async start(): Promise<void> {
    const controlPlane = await this.#startControlPlane();
    const cloud = await this.#startCloud();
    const cluster = seedCluster(cloud, { kops: this.options.policy === 'aws-kops' });
    seedForPools(cloud, cluster);
    const workers = new WorkerNodes(cloud, cluster, controlPlane.kube);
    const watcher = this.#startWatcher(controlPlane, cloud);
    const settings = controllerSettings(cloud, this.options, this.#kubeconfig, this.#scratch.path);
    const controller = await this.#startController(cloud, settings);
    checkClusterIdentity(controller, cloud, cluster);
    const [firstInstance] = await this.#joinNodes(workers, controller, watcher);
    const sample = await this.#applySample(controlPlane, controller, watcher);
    await this.#fetchPage(cloud, controller, sample);
    if (this.options.once) return;

    const handle = (request: SandboxRequest): Promise<string> | string => {
      if (request.command === 'instance') return workers.handle(request);
      return request.command === 'add'
        ? addResource(cloud, cluster, request)
        : changeBalancer(cloud, request);
    };
    const server = await serveRequests(handle, settings, this.#scratch.path);
    this.shutdown.addCleanup(() => server.close());
    const text = nextSteps(this.output, {
      cloud,
      clusterId: cluster.clusterId,
      sample,
      kubeconfig: this.#kubeconfig,
      kubectl: controlPlane.binaries.kubectl,
      logFile: this.#logFile,
      instanceId: firstInstance?.id ?? 'ID',
    });
    this.output.print(`\n${text}\n`);
  }

  async #startControlPlane(): Promise<ControlPlane> {
    const binaries = await this.output.step(
      'Finding kube-apiserver, etcd and kubectl',
      () => findBinaries({ env: process.env, onProgress: (status) => this.output.progress(status) }),
      ({ apiServer }) => dirname(apiServer),
    );
    const controlPlane = await this.output.step(
      'Starting the Kubernetes control plane',
      () => startControlPlane(binaries),
      ({ access }) => access.url,
    );
    this.shutdown.addCleanup(() => controlPlane.stop());
    await installCrds(controlPlane.kube, CRDS_DIRECTORY);
    await copyFile(controlPlane.kubeconfig, this.#kubeconfig);
    return controlPlane;
  }

  async #startCloud(): Promise<Cloud> {
    const { dialect, policy } = this.options;
    const cloud = await this.output.step(
      `Starting an emulated ${CLOUD_TITLES[dialect]}`,
      () => startCloud({ dialect, policy: policy && publishedPolicy(policy, { cloudRoutes: true }) }),
      ({ region }) => `region ${region}, on loopback${policy ? `, under the policy ${policy}` : ''}`,
    );
    this.shutdown.addCleanup(() => cloud.close());
    return cloud;
  }

  #startWatcher({ kube }: ControlPlane, cloud: Cloud): ClusterWatcher {
    const givenRanges = flagValue(this.options.controllerArgs, '--cluster-cidr')?.split(',');
    const manager = new ControllerManager(
      kube,
      givenRanges?.find((range) => range.includes('.')) ?? DEFAULT_POD_RANGE,
    );
    const watcher = new ClusterWatcher(kube, cloud, this.output, manager);
    const watching = new AbortController();
    this.shutdown.failIfRejected(watcher.follow(watching.signal));
    void runPoolKubelets(cloud, kube, watching.signal);
    this.shutdown.addCleanup(() => watching.abort());
    return watcher;
  }

  async #startController(cloud: Cloud, settings: ToolSettings): Promise<Program> {
    const controller = launchController(settings, this.#logFile);
    this.shutdown.addCleanup(() => controller.stop());
    this.shutdown.failIfRejected(controller.exited.then(() => Promise.reject(controller.failure())));
    if (this.options.logs) controller.on('line', (line) => this.output.note('controller', line, 'dim'));
    await this.output.step(
      `Starting outrigger --cloud-provider=${cloud.dialect}`,
      () => untilStarted(controller),
      () => 'its controllers are running',
    );
    return controller;
  }

  #joinNodes(workers: WorkerNodes, controller: Program, watcher: ClusterWatcher): Promise<Instance[]> {
    return this.output.step(
      `Joining ${FIRST_NODES} Nodes, tainted as uninitialised`,
      async () => {
        const instances = await Promise.all(Array.from({ length: FIRST_NODES }, () => workers.join()));
        const allInitialised = (): boolean => watcher.nodes.filter(isInitialised).length >= FIRST_NODES;
        await controller.until('initialise the Nodes', allInitialised);
        return instances;
      },
      () => 'each has its providerID, labels and addresses, and has lost the taint',
    );
  }

  #applySample({ kube }: ControlPlane, controller: Program, watcher: ClusterWatcher): Promise<Service> {
    const { name } = SAMPLE_SERVICE.metadata;
    return this.output.step(
      `Applying the Service "${name}", of type LoadBalancer`,
      async () => {
        await kube.create('services', SAMPLE_SERVICE);
        await controller.until('give the Service an address', () => watcher.services.some(addressOf));
        return kube.service(name);
      },
      () => 'it has a load balancer',
    );
  }

  async #fetchPage(cloud: Cloud, controller: Program, sample: Service): Promise<void> {
    const host = addressOf(sample) ?? '';
    await this.output.step(
      'Fetching a page through the load balancer',
      async () => {
        // If no path opens, the fetch fails with the reason, which says more than a timeout would.
        await controller.until('open a path', () => cloud.hasPath(host, 80), 15_000).catch(() => undefined);
        const { status, body } = await cloud.fetch(host, 80);
        if (status !== 200) throw new Error(`http://${host}/ answered with status ${status}`);
        return body.trim();
      },
      (page) => page,
    );
  }
}
