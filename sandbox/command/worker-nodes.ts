import type { Cloud, Cluster, Instance, InstanceState } from '../cloud/index.ts';
import { tolerate, type AdminClient } from '../control-plane/admin-client.ts';
import type { Node } from '../control-plane/objects.ts';
import { isInitialised, registerNode, reportReadiness } from '../kubelet.ts';
import type { InstanceRequest } from './options.ts';

/** The sandbox's worker nodes. It changes their instances in the cloud, and acts as each one's kubelet. */
export class WorkerNodes {
  constructor(
    private readonly cloud: Cloud,
    private readonly cluster: Cluster,
    private readonly kube: AdminClient,
  ) {}

  /** Those of node pools too. */
  get #workers(): Instance[] {
    return [...this.cloud.state.instances.values()].filter(
      (instance) => instance !== this.cluster.controlPlane,
    );
  }

  /** Carries out an `instance` command, and gives what to print. */
  async handle(request: InstanceRequest): Promise<string> {
    switch (request.action) {
      case 'list':
        return this.#table();
      case 'join': {
        const { id, zone, privateDnsName } = await this.join();
        return `${id} is running in ${zone}, and has joined as ${privateDnsName}`;
      }
      case 'stop':
        return this.#change(request.target, 'stopped');
      case 'start':
        return this.#change(request.target, 'running');
      case 'terminate':
        return this.#change(request.target, 'terminated');
      case 'fail-probes':
      case 'pass-probes': {
        const instance = this.#find(request.target);
        instance.failsProbes = request.action === 'fail-probes';
        return `${instance.id} now ${instance.failsProbes ? 'fails' : 'passes'} the load balancers' probes`;
      }
    }
  }

  async join(): Promise<Instance> {
    const instance = this.cluster.launch();

    await registerNode(this.kube, { name: instance.privateDnsName });
    return instance;
  }

  #find(target: string): Instance {
    const instance = this.#workers.find(
      ({ id, privateDnsName }) => target === id || target === privateDnsName,
    );
    if (!instance) throw new Error(`there is no instance or Node "${target}". See "instance list".`);
    return instance;
  }

  async #change(target: string, state: InstanceState): Promise<string> {
    const instance = this.#find(target);
    if (instance.state === 'terminated') throw new Error(`${instance.id} is terminated, and that is final`);
    this.cloud.setInstanceState(instance.id, state);

    const name = instance.privateDnsName;
    const isRunning = state === 'running';
    const node = await reportReadiness(this.kube, name, isRunning || 'unknown').catch(tolerate(404));
    if (!node && isRunning) await registerNode(this.kube, { name });
    return `${instance.id} is ${state}`;
  }

  async #table(): Promise<string> {
    const nodes = new Map((await this.kube.list('nodes')).map((node) => [node.metadata.name, node]));
    const rows = this.#workers.map(({ id, state, zone, privateDnsName }) => {
      return [id, state, zone, privateDnsName, nodeStatus(nodes.get(privateDnsName))];
    });
    return alignColumns([['INSTANCE', 'STATE', 'ZONE', 'NODE', 'STATUS'], ...rows]);
  }
}

export function nodeStatus(node: Node | undefined): string {
  if (!node) return 'Deleted';
  if (!isInitialised(node)) return 'Uninitialised';
  const isReady = node.status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');
  return isReady ? 'Ready' : 'NotReady';
}

function alignColumns(rows: string[][]): string {
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const align = (row: string[]): string => row.map((cell, column) => cell.padEnd(width(column))).join('   ');
  return rows.map((row) => align(row).trimEnd()).join('\n');
}
