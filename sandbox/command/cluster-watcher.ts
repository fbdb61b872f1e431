import { setTimeout as sleep } from 'node:timers/promises';
import type { Call, Cloud } from '../cloud/index.ts';
import type { AdminClient } from '../control-plane/admin-client.ts';
import { keyOf, type Event, type Machine, type Node, type Service } from '../control-plane/objects.ts';
import type { ConsoleOutput } from './console-output.ts';
import type { ControllerManager } from './controller-manager.ts';
import { curlLines } from './hints.ts';
import { nodeStatus } from './worker-nodes.ts';
import { pageOn } from './workloads.ts';

const POLL_MS = 250;
const MAX_FAILED_POLLS = 5;

/** Watches the cluster and the cloud, and prints the changes that the controller makes. */
export class ClusterWatcher {
  nodes: Node[] = [];
  services: Service[] = [];
  /** The last message printed for each object, by UID, so that only changes are printed. */
  readonly #lastReported = new Map<string, string>();

  constructor(
    private readonly kube: AdminClient,
    private readonly cloud: Cloud,
    private readonly output: ConsoleOutput,
    private readonly manager: ControllerManager,
  ) {
    cloud.serveNodePorts((instance, port) => pageOn(instance, port, this.services));
    cloud.onCall((call) => this.#reportCall(call));
  }

  /** Polls until the signal. It rejects if the API server has gone for good. */
  async follow(signal: AbortSignal): Promise<void> {
    let failedPolls = 0;
    while (!signal.aborted) {
      try {
        await this.#poll();
        failedPolls = 0;
      } catch (cause) {
        if (++failedPolls >= MAX_FAILED_POLLS) {
          throw new Error(`the API server has stopped answering: ${(cause as Error).message}`, { cause });
        }
      }
      await sleep(POLL_MS);
    }
  }

  async #poll(): Promise<void> {
    const [nodes, services, machines, events] = await Promise.all([
      this.kube.list('nodes'),
      this.kube.list('services'),
      this.kube.list('machines'),
      this.kube.list('events'),
    ]);
    const present = new Set([...nodes, ...services].map(({ metadata }) => metadata.uid));
    for (const [source, before] of Object.entries({ node: this.nodes, service: this.services })) {
      for (const object of before) {
        if (!present.has(object.metadata.uid)) this.output.note(source, `${keyOf(object)} is gone`);
      }
    }
    this.nodes = nodes;
    this.services = services;
    for (const event of events) this.#reportEvent(event);
    for (const machine of machines) this.#reportMachine(machine);
    for (const node of nodes) this.#reportNode(node);
    for (const service of services) this.#reportService(service);
    // A write to something that has just gone fails. The next poll starts from what is there then.
    await this.manager.sync(nodes, services).catch(() => undefined);
  }

  #reportCall({ write, action, errorCode }: Call): void {
    if (!write) return;
    if (errorCode) this.output.note('cloud', `${action} was refused: ${errorCode}`, 'yellow');
    else this.output.note('cloud', action);
  }

  #reportEvent({ metadata, type, involvedObject, message }: Event): void {
    if (type !== 'Warning' || !this.#hasChanged(metadata.uid, message)) return;
    this.output.note('warning', `${involvedObject.kind} ${involvedObject.name}: ${message}`, 'yellow');
  }

  #reportMachine({ metadata: { uid, name }, status }: Machine): void {
    const text = `${name}: ${status?.phase ?? 'Pending'}. ${status?.conditions?.[0]?.message ?? ''}`;
    if (this.#hasChanged(uid, status?.phase ?? 'Pending')) this.output.note('machine', text);
  }

  #reportNode(node: Node): void {
    const { providerID, taints = [] } = node.spec;
    const tainted = taints.map(({ key }) => `tainted ${key.replace(/.*\//, '')}`);
    const details = providerID ? [nodeStatus(node), providerID, ...tainted] : ['joined', ...tainted];
    const text = `${node.metadata.name}: ${details.join(', ')}`;
    if (this.#hasChanged(node.metadata.uid, text)) this.output.note('node', text);
  }

  #reportService(service: Service): void {
    const lines = curlLines(this.cloud, service);
    if (!this.#hasChanged(service.metadata.uid, lines.join())) return;
    for (const line of lines) {
      this.output.note('service', `${keyOf(service)}: ${this.output.styled('cyan', line)}`);
    }
  }

  #hasChanged(uid: string, text: string): boolean {
    const hasChanged = this.#lastReported.get(uid) !== text;
    this.#lastReported.set(uid, text);
    return hasChanged;
  }
}
