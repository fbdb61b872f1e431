import type { Instance } from './cloud/state.ts';
import type { Cloud } from './cloud/cloud.ts';
import { tolerate, type AdminClient } from './control-plane/admin-client.ts';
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

  /** Registers the Nodes of new instances, and reports those that have stopped or come back. */
  async sync(): Promise<void> {
    for (const instance of [...this.cloud.state.instances.values()]) {
      const { id, clientToken, state, privateDnsName: name } = instance;
      const isReady = state === 'running' && this.isWorking(instance);
      if (!clientToken || isReady === (this.#wasReady.get(id) ?? false)) continue;
      if (this.#wasReady.has(id))
        await reportReadiness(this.kube, name, isReady || 'unknown').catch(tolerate(404));
      else await registerNode(this.kube, { name });
      this.#wasReady.set(id, isReady);
    }
  }
}
