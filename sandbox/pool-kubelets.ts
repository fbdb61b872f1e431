import type { Cloud } from './cloud/cloud.ts';
import type { Instance } from './cloud/state.ts';
import { tolerate, type AdminClient } from './control-plane/admin-client.ts';
import type { Node } from './control-plane/objects.ts';
import { registerNode, reportReadiness } from './kubelet.ts';

/** Acts as the kubelet of each instance that was launched through the cloud's API. */
export class PoolKubelets {
  /** An instance for which this is false never joins, or falls silent. */
  isWorking: (instance: Instance) => boolean = () => true;
  /** What each has last reported, by instance ID. */
  readonly #wasReady = new Map<string, boolean>();

  constructor(
    private readonly cloud: Cloud,
    private readonly kube: AdminClient,
  ) {}

  /** Registers the Nodes of new instances, and reports those that have stopped or come back. Gives what it wrote. */
  async sync(): Promise<{ instance: Instance; node: Node }[]> {
    const written = [];
    for (const instance of [...this.cloud.state.instances.values()]) {
      const { id, clientToken, state, privateDnsName: name } = instance;
      const isReady = state === 'running' && this.isWorking(instance);
      if (!clientToken || isReady === (this.#wasReady.get(id) ?? false)) continue;
      const node = this.#wasReady.has(id)
        ? await reportReadiness(this.kube, name, isReady || 'unknown').catch(tolerate(404))
        : await registerNode(this.kube, { name });
      this.#wasReady.set(id, isReady);
      if (node) written.push({ instance, node });
    }
    return written;
  }
}
