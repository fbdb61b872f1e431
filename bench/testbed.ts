import { pino } from 'pino';
import type { DialectName, PolicyName } from '../sandbox/cloud/index.ts';
import type { AdminClient } from '../sandbox/control-plane/admin-client.ts';
import { type ControlPlane, startControlPlane } from '../sandbox/control-plane/control-plane.ts';
import { registerNode } from '../sandbox/kubelet.ts';
import { connectKube } from '../src/kube/client.ts';
import { type Service, SERVICES } from '../src/kube/objects.ts';
import { WatchCache } from '../src/kube/watch-cache.ts';
import { createMetrics } from '../src/metrics/metrics.ts';
import { foreignEnvironment } from '../test/support/environment.ts';
import { afterTest } from '../test/support/teardown.ts';
import { controlPlaneBinaries } from '../test/support/tools.ts';
import type { Machine, ClusterInfo } from './emulator/control-api.ts';
import { type Emulator, startEmulator } from './emulator/emulator.ts';
import { type NodeOptions, registrationOf } from './nodes.ts';
import { inParallel, until } from './timing.ts';

export type Annotations = Record<string, string>;

/**
 * A real API server and an emulated cloud, with helpers to add Nodes and Services. It is stopped when its
 * scenario ends.
 */
export class Testbed {
  readonly kube: AdminClient;
  #nodesAdded = 0;

  private constructor(
    readonly controlPlane: ControlPlane,
    readonly emulator: Emulator,
    readonly clusterInfo: ClusterInfo,
    private readonly services: WatchCache<Service>,
  ) {
    this.kube = controlPlane.kube;
  }

  static async create(dialect: DialectName = 'aws', policy?: PolicyName): Promise<Testbed> {
    const [controlPlane, emulator] = await Promise.all([
      startControlPlane(await controlPlaneBinaries(), { env: await foreignEnvironment() }),
      startEmulator(dialect, policy),
    ]);
    afterTest(() => controlPlane.stop());

    // Polling would load the API server that is being timed.
    const log = pino({ level: 'silent' });
    const client = await connectKube({ kubeconfig: controlPlane.kubeconfig, metrics: createMetrics(), log });
    const services = new WatchCache(client, SERVICES, log);
    const watching = new AbortController();
    afterTest(() => watching.abort());
    await services.start({ signal: watching.signal, priority: 'urgent' });
    return new Testbed(controlPlane, emulator, await emulator('clusterInfo'), services);
  }

  async addNodes(count: number, nodeOptions: NodeOptions = {}): Promise<Machine[]> {
    const machines = await this.emulator('launch', count);
    await inParallel(machines, (machine) =>
      registerNode(this.kube, registrationOf(machine, this.#nodesAdded++, nodeOptions)),
    );
    return machines;
  }

  async removeNodes(machines: readonly Machine[]): Promise<void> {
    await inParallel(machines, ({ name }) => this.kube.delete('nodes', name));
    const ids = machines.map(({ id }) => id);
    await this.emulator('purge', ids);
  }

  /** Resolves once the new Node is registered with this many balancers. */
  async joinNode(balancers: number, nodeOptions?: NodeOptions): Promise<Machine[]> {
    const machines = await this.addNodes(1, nodeOptions);
    for (const { id } of machines)
      await until(
        'the Node to be registered',
        async () => (await this.emulator('countWithBackend', id)) >= balancers,
      );
    return machines;
  }

  /** Resolves once each has its address. */
  async createServices(
    names: readonly string[],
    annotationsOf: (index: number) => Annotations = () => ({}),
  ): Promise<void> {
    await inParallel(names, (name, index) =>
      this.kube.create('services', {
        metadata: { name, annotations: annotationsOf(index) },
        spec: { type: 'LoadBalancer', ports: [{ port: 80 }] },
      }),
    );
    await until('addresses', () => names.every((name) => this.#find(name)?.status.loadBalancer.ingress[0]));
  }

  /** Resolves once the finalizers are removed and the Services are gone. */
  async deleteServices(names: readonly string[]): Promise<void> {
    await inParallel(names, (name) => this.kube.delete('services', name));
    await until('the Services to go', () => !names.some((name) => this.#find(name)));
  }

  #find(name: string): Service | undefined {
    return this.services.get(`default/${name}`);
  }
}

export function serviceNames(count: number, prefix = 'web'): string[] {
  return Array.from({ length: count }, (_, index) => `${prefix}-${index}`);
}
