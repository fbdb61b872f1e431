// The parts of Kubernetes objects that the sandbox reads, as the API server sends them.

export interface KubeObject {
  metadata: {
    name: string;
    namespace?: string;
    uid: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
    finalizers?: string[];
    deletionTimestamp?: string;
  };
}

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
}

export interface Node extends KubeObject {
  spec: { providerID?: string; podCIDR?: string; taints?: { key: string; effect: string }[] };
  status: { conditions?: Condition[]; addresses?: { type: string; address: string }[] };
}

export interface Service extends KubeObject {
  spec: {
    type: string;
    ports?: { name?: string; port: number; nodePort?: number; protocol: string }[];
    healthCheckNodePort?: number;
  };
  status: { conditions?: Condition[]; loadBalancer: { ingress?: { hostname?: string; ip?: string }[] } };
}

export interface Event extends KubeObject {
  involvedObject: { kind: string; name: string; namespace?: string; uid?: string };
  type: string;
  reason: string;
  message: string;
  count?: number;
}

export interface NodePool extends KubeObject {
  status?: { size?: number; ready?: number; conditions?: Condition[] };
}

export interface Machine extends KubeObject {
  status?: { phase?: string; conditions?: Condition[] };
}

export interface Objects {
  nodes: Node;
  services: Service;
  events: Event;
  namespaces: KubeObject;
  serviceaccounts: KubeObject;
  configmaps: KubeObject;
  secrets: KubeObject;
  leases: KubeObject;
  pods: KubeObject;
  endpointslices: KubeObject;
  nodepools: NodePool;
  machines: Machine;
}

export type Resource = keyof Objects;

/** `namespace/name`, or only the name of an object that has no namespace. */
export function keyOf({ metadata }: KubeObject): string {
  return metadata.namespace ? `${metadata.namespace}/${metadata.name}` : metadata.name;
}
