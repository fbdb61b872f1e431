// What a kubelet started with --cloud-provider=external tells the API server.
import type { AdminClient } from './control-plane/admin-client.ts';
import type { Node } from './control-plane/objects.ts';

const UNINITIALISED = 'node.cloudprovider.kubernetes.io/uninitialized';

export interface Registration {
  name: string;
  /** Whether it waits for the cloud controller, as a new Node does. */
  tainted?: boolean;
  ready?: Readiness;
  providerID?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  spec?: object;
  status?: object;
}

/** `unknown` is the status that a Node gets when its kubelet stops reporting. */
export type Readiness = boolean | 'unknown';

export function registerNode(kube: AdminClient, registration: Registration): Promise<Node> {
  const { name, tainted = true, ready = true, providerID, labels, annotations, spec, status } = registration;
  const taints = tainted ? [{ key: UNINITIALISED, value: 'true', effect: 'NoSchedule' }] : [];
  return kube.create('nodes', {
    metadata: {
      name,
      annotations,
      labels: { 'kubernetes.io/hostname': name, 'kubernetes.io/os': 'linux', ...labels },
    },
    spec: { providerID, taints, ...spec },
    status: { conditions: [readyCondition(ready)], ...status },
  });
}

export async function reportReadiness(kube: AdminClient, name: string, ready: Readiness): Promise<Node> {
  const { conditions = [] } = (await kube.node(name)).status;
  const others = conditions.filter(({ type }) => type !== 'Ready');
  return kube.patchStatus('nodes', name, { conditions: [...others, readyCondition(ready)] });
}

export function isInitialised(node: Node): boolean {
  return !node.spec.taints?.some(({ key }) => key === UNINITIALISED);
}

function readyCondition(ready: Readiness): object {
  const now = new Date().toISOString();
  const state =
    ready === 'unknown'
      ? { status: 'Unknown', reason: 'NodeStatusUnknown' }
      : { status: ready ? 'True' : 'False', reason: ready ? 'KubeletReady' : 'KubeletNotReady' };
  return { type: 'Ready', ...state, lastHeartbeatTime: now, lastTransitionTime: now };
}
