import { copyFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { seedCluster, startCloud, type Cloud, type Instance } from '../cloud/index.ts';
import { findBinaries } from '../control-plane/binaries.ts';
import { startControlPlane, type ControlPlane } from '../control-plane/control-plane.ts';
import type { Service } from '../control-plane/objects.ts';
import { isInitialised } from '../kubelet.ts';
import type { Program } from '../processes/program.ts';
import { createScratch } from '../processes/scratch.ts';
import { checkSite, launchController, untilStarted } from './controller.ts';
import { Fleet } from './fleet.ts';
import { invitation } from './hints.ts';
import { serveInstanceCommands, SESSION_PREFIX } from './instance-command.ts';
import { Lifetime } from './lifetime.ts';
import { Narrator } from './narrator.ts';
import { Observer } from './observer.ts';
import type { SessionOptions } from './options.ts';
import { addressOf, SAMPLE_SERVICE } from './workloads.ts';

const CLOUD_TITLES = { osc: 'Outscale', aws: 'AWS' };
const FIRST_NODES = 3;
const INTERRUPTED = 130;

/** Brings the sandbox up, step by step, and takes it down again. Resolves to the exit code. */
export async function runSession(options: SessionOptions): Promise<number> {
  const narrator = new Narrator(process.stdout);
  const lifetime = new Lifetime();
  try {
    const start = new Session(options, narrator, lifetime).start();
    const isUp = await Promise.race([start.then(() => true), lifetime.ended.then(() => false)]);
    if (isUp && !options.once) await lifetime.ended;
    narrator.close('\nTaking the sandbox down.');
    return isUp ? 0 : INTERRUPTED;
  } finally {
    narrator.close();
    await lifetime.takeDown();
  }
}

class Session {
  readonly #scratch = createScratch(SESSION_PREFIX);
  readonly #logFile = join(this.#scratch.path, 'controller.log');
  readonly #kubeconfig = join(this.#scratch.path, 'kubeconfig');

  constructor(
    private readonly options: SessionOptions,
    private readonly narrator: Narrator,
    private readonly lifetime: Lifetime,
  ) {
    lifetime.onEnd(() => this.#scratch.remove());
  }

  async start(): Promise<void> {
    const controlPlane = await this.#startControlPlane();
    const cloud = await this.#startCloud();
    const cluster = seedCluster(cloud);
    const fleet = new Fleet(cloud, cluster, controlPlane.kube);
    const observer = this.#observe(controlPlane, cloud);
    const controller = await this.#startController(cloud);
    checkSite(controller, cloud, cluster);
    const [firstInstance] = await this.#joinNodes(fleet, controller, observer);
    const sample = await this.#applySample(controlPlane, controller, observer);
    await this.#fetchPage(cloud, controller, sample);
    if (this.options.once) return;

    const server = await serveInstanceCommands(fleet, this.#scratch.path);
    this.lifetime.onEnd(() => server.close());
    const text = invitation(this.narrator, {
      cloud,
      sample,
      kubeconfig: this.#kubeconfig,
      kubectl: controlPlane.binaries.kubectl,
      logFile: this.#logFile,
      instanceId: firstInstance?.id ?? 'ID',
    });
    this.narrator.say(`\n${text}\n`);
  }

  async #startControlPlane(): Promise<ControlPlane> {
    const binaries = await this.narrator.step(
      'Finding kube-apiserver, etcd and kubectl',
      () => findBinaries({ env: process.env, onProgress: (status) => this.narrator.progress(status) }),
      ({ apiServer }) => dirname(apiServer),
    );
    const controlPlane = await this.narrator.step(
      'Starting the Kubernetes control plane',
      () => startControlPlane(binaries),
      ({ access }) => access.url,
    );
    this.lifetime.onEnd(() => controlPlane.stop());
    await copyFile(controlPlane.kubeconfig, this.#kubeconfig);
    return controlPlane;
  }

  async #startCloud(): Promise<Cloud> {
    const { dialect } = this.options;
    const cloud = await this.narrator.step(
      `Starting an emulated ${CLOUD_TITLES[dialect]}`,
      () => startCloud({ dialect }),
      ({ region }) => `region ${region}, on loopback`,
    );
    this.lifetime.onEnd(() => cloud.close());
    return cloud;
  }

  #observe({ kube }: ControlPlane, cloud: Cloud): Observer {
    const observer = new Observer(kube, cloud, this.narrator);
    const watching = new AbortController();
    this.lifetime.dependOn(observer.follow(watching.signal));
    this.lifetime.onEnd(() => watching.abort());
    return observer;
  }

  async #startController(cloud: Cloud): Promise<Program> {
    const controller = launchController({
      cloud,
      kubeconfig: this.#kubeconfig,
      home: this.#scratch.path,
      logFile: this.#logFile,
      args: this.options.controllerArgs,
    });
    this.lifetime.onEnd(() => controller.stop());
    this.lifetime.dependOn(controller.exited.then(() => Promise.reject(controller.failure())));
    if (this.options.logs) controller.on('line', (line) => this.narrator.note('controller', line, 'dim'));
    await this.narrator.step(
      `Starting outrigger --cloud-provider=${cloud.dialect}`,
      () => untilStarted(controller),
      () => 'its controllers are running',
    );
    return controller;
  }

  #joinNodes(fleet: Fleet, controller: Program, observer: Observer): Promise<Instance[]> {
    return this.narrator.step(
      `Joining ${FIRST_NODES} Nodes, tainted as uninitialised`,
      async () => {
        const instances = await Promise.all(Array.from({ length: FIRST_NODES }, () => fleet.join()));
        const allInitialised = (): boolean => observer.nodes.filter(isInitialised).length >= FIRST_NODES;
        await controller.until('initialise the Nodes', allInitialised);
        return instances;
      },
      () => 'each has its providerID, labels and addresses, and has lost the taint',
    );
  }

  #applySample({ kube }: ControlPlane, controller: Program, observer: Observer): Promise<Service> {
    const { name } = SAMPLE_SERVICE.metadata;
    return this.narrator.step(
      `Applying the Service "${name}", of type LoadBalancer`,
      async () => {
        await kube.create('services', SAMPLE_SERVICE);
        await controller.until('give the Service an address', () => observer.services.some(addressOf));
        return kube.service(name);
      },
      () => 'it has a load balancer',
    );
  }

  async #fetchPage(cloud: Cloud, controller: Program, sample: Service): Promise<void> {
    const host = addressOf(sample) ?? '';
    await this.narrator.step(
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
