import assert from 'node:assert/strict';
import { accessByConfig, accessByEnvironment, type CloudAddress } from '../../sandbox/cloud-access.ts';
import type { Cloud, Cluster, Instance, InstanceSeed } from '../../sandbox/cloud/index.ts';
import type { ControlPlane } from '../../sandbox/control-plane/control-plane.ts';
import { registerNode, type Registration } from '../../sandbox/kubelet.ts';
import { Outrigger } from './controller.ts';
import { KubeWorld } from './kube-world.ts';
import { scratchFile } from './scratch.ts';

export interface LaunchOptions {
  /** Such as `plan`. Without one, the controllers run. */
  command?: string;
  /** They follow the usual flags, so they win. */
  args?: string[];
  /** The cloud config. Bytes, or text with a ServiceOverride, stay as they are; the endpoints then go by variable. */
  config?: string | Uint8Array;
  /** `undefined` unsets a variable. */
  env?: NodeJS.ProcessEnv;
  kubeconfig?: string;
  /** Another build to run, in place of this checkout's. */
  bundle?: string;
}

export interface JoinOptions extends Partial<Registration> {
  /** An instance that exists, or how to launch a new one. */
  instance?: Instance | InstanceSeed;
}

/** A real API server, an emulated cloud with a cluster in it, and the means to run the controller on them. */
export class World extends KubeWorld {
  /** The controller that was launched last. */
  controller: Outrigger | undefined;

  constructor(
    controlPlane: ControlPlane,
    readonly cloud: Cloud,
    readonly cluster: Cluster,
  ) {
    super(controlPlane);
  }

  /**
   * Launches an instance and registers its Node as a kubelet would: Ready, tainted, with no
   * providerID. With `tainted: false` it has its providerID already.
   */
  async joinNode({ instance: seed, ...registration }: JoinOptions = {}) {
    const instance = this.cloud.state.instances.get(seed?.id) ?? this.cluster.launch(seed);
    const node = await registerNode(this.kube, {
      name: instance.privateDnsName,
      ...(registration.tainted === false && { providerID: providerIdOf(instance) }),
      ...registration,
    });
    return { name: node.metadata.name, instance, node };
  }

  /** Launches the controller and waits until it has started. */
  async start(options?: LaunchOptions) {
    const controller = this.launch(options);
    await controller.untilLogged('controllers started');
    return controller;
  }

  /** Launches the controller and waits for it to exit. */
  run(options?: LaunchOptions) {
    return this.launch(options).result();
  }

  /** Launches the controller without waiting for it to start. */
  launch(options?: LaunchOptions) {
    this.controller = launchController(this.cloud, { kubeconfig: this.controlPlane.kubeconfig, ...options });
    return this.controller;
  }

  /** Waits for so many more sweeps. Start the controller with `FAST_SWEEPS`. */
  sweeps(count?: number) {
    assert.ok(this.controller, 'no controller has been started');
    return this.controller.sweeps(count);
  }
}

export function providerIdOf({ zone, id }: Pick<Instance, 'zone' | 'id'>) {
  return `aws:///${zone}/${id}`;
}

export function launchController(
  cloud: CloudAddress,
  { command, args = [], config = '', env, kubeconfig, bundle }: LaunchOptions,
) {
  const isComplete = typeof config !== 'string' || /\[\s*ServiceOverride/i.test(config);
  const access = isComplete ? { config: '', env: accessByEnvironment(cloud) } : accessByConfig(cloud);
  const configFile = scratchFile('cloud.conf', isComplete ? config : `${config}\n${access.config}`);
  const hasRoutes = args.some((arg) => arg.startsWith('--cluster-cidr'));
  const flags = [
    ...(command ? [command] : []),
    `--cloud-provider=${cloud.dialect}`,
    `--cloud-config=${configFile}`,
    `--kubeconfig=${kubeconfig}`,
    '--leader-elect=false',
    '--secure-port=0',
    '--oapi-rate-limit=1000',
    '-v=4',
    // The emulated cloud lags only when a test says so. The released build has no such flag.
    ...(bundle ? [] : ['--cloud-read-lag=1s']),
    ...(hasRoutes ? [] : ['--configure-cloud-routes=false']),
  ];
  return new Outrigger([...flags, ...args], { ...access.env, ...env }, bundle);
}
