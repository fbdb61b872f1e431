import { parseProviderId } from '../../cloud/identity/provider-id.ts';
import { hasTaint, isReady, nodeCondition, UNINITIALIZED_TAINT, type Node } from '../../kube/objects.ts';

/** Nodes by the ID of their instance. A name is no match, since a new instance can get a dead one's. */
export class NodeIndex {
  readonly #byInstanceId = new Map<string, Map<string, Node>>();

  constructor(nodes: readonly Node[]) {
    for (const node of nodes) this.update(undefined, node);
  }

  /** For `WatchCache.onChange`. */
  update(before: Node | undefined, after: Node | undefined): void {
    const [formerId, id] = [instanceIdOfNode(before), instanceIdOfNode(after)];
    if (before && formerId) {
      const nodes = this.#byInstanceId.get(formerId);
      nodes?.delete(before.metadata.uid);
      if (nodes?.size === 0) this.#byInstanceId.delete(formerId);
    }
    if (after && id)
      this.#byInstanceId.set(
        id,
        (this.#byInstanceId.get(id) ?? new Map<string, Node>()).set(after.metadata.uid, after),
      );
  }

  /** An instance that was renamed has two Nodes, of which the Ready one counts. */
  nodeOn(instanceId: string | undefined): Node | undefined {
    const nodes = [...(this.#byInstanceId.get(instanceId ?? '')?.values() ?? [])];
    return nodes.find(isReady) ?? nodes[0];
  }
}

export function instanceIdOfNode(node: Node | undefined): string | undefined {
  return parseProviderId(node?.spec.providerID ?? '')?.instanceId;
}

export function isWorking(node: Node | undefined): boolean {
  return node !== undefined && whyNotWorking(node) === undefined;
}

/** Completes the phrase "the Node ...". */
export function whyNotWorking(node: Node): string | undefined {
  if (hasTaint(node, UNINITIALIZED_TAINT)) return 'is not initialised';
  if (!isReady(node)) return 'is not Ready';
  return nodeCondition(node, 'NetworkUnavailable')?.status === 'True' ? 'has no pod network' : undefined;
}
