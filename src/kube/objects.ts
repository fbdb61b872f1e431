/**
 * The parts of Kubernetes objects that controllers use, as plain JSON. Since the rest is dropped, these
 * objects are never sent back whole: every write is a patch.
 */
import { type ApiResource, apiVersionOf } from './resource.ts';

export interface ObjectMeta {
  readonly name: string;
  readonly namespace?: string;
  readonly uid: string;
  readonly resourceVersion: string;
  readonly generation?: number;
  readonly creationTimestamp: string;
  readonly deletionTimestamp?: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly annotations: Readonly<Record<string, string>>;
  readonly finalizers: readonly string[];
}

export interface KubeObject {
  /** `v1` unless given. */
  readonly apiVersion?: string;
  readonly kind: string;
  readonly metadata: ObjectMeta;
}

export interface Condition {
  readonly type: string;
  readonly status: 'True' | 'False' | 'Unknown';
  readonly reason?: string;
  readonly message?: string;
  readonly lastTransitionTime?: string;
  readonly observedGeneration?: number;
}

export interface Taint {
  readonly key: string;
  readonly value?: string;
  readonly effect: string;
  readonly timeAdded?: string;
}

export interface NodeAddress {
  readonly type: string;
  readonly address: string;
}

export interface Node extends KubeObject {
  readonly kind: 'Node';
  readonly spec: {
    readonly providerID?: string;
    readonly taints: readonly Taint[];
    readonly podCIDRs: readonly string[];
  };
  readonly status: {
    readonly addresses: readonly NodeAddress[];
    readonly conditions: readonly Condition[];
  };
}

export interface ServicePort {
  readonly name?: string;
  readonly protocol: string;
  readonly port: number;
  readonly nodePort?: number;
}

export interface LoadBalancerIngress {
  readonly hostname?: string;
  readonly ip?: string;
  readonly ipMode?: string;
}

export interface Service extends KubeObject {
  readonly kind: 'Service';
  readonly spec: {
    readonly type: string;
    readonly loadBalancerClass?: string;
    readonly ports: readonly ServicePort[];
    readonly loadBalancerIP?: string;
    readonly loadBalancerSourceRanges: readonly string[];
    readonly externalTrafficPolicy?: string;
    readonly healthCheckNodePort?: number;
    readonly sessionAffinity?: string;
    readonly ipFamilies: readonly string[];
  };
  readonly status: {
    readonly loadBalancer: { readonly ingress: readonly LoadBalancerIngress[] };
    readonly conditions: readonly Condition[];
  };
}

export interface EndpointSlice extends KubeObject {
  readonly kind: 'EndpointSlice';
  readonly serviceKey: string;
  readonly addressType?: string;
  /** The names of the Service's ports that its endpoints serve. A port without a name has an empty one. */
  readonly portNames: readonly string[];
  readonly nodeNames: readonly string[];
  readonly endpoints: readonly { readonly nodeName?: string; readonly isReady: boolean }[];
}

interface UntrimmedSlice extends Untrimmed {
  readonly addressType?: string;
  readonly ports?: readonly { readonly name?: string }[] | null;
  readonly endpoints?:
    readonly { readonly nodeName?: string; readonly conditions?: { readonly ready?: boolean } }[] | null;
}

/** `namespace/name`, or the name alone for an object outside namespaces. */
export function keyOf({ metadata }: { readonly metadata: Pick<ObjectMeta, 'name' | 'namespace'> }): string {
  return metadata.namespace ? `${metadata.namespace}/${metadata.name}` : metadata.name;
}

/** An object as the API server sends it: whatever is empty is left out, and so is `kind` in a list. */
export interface Untrimmed {
  readonly metadata: Omit<ObjectMeta, 'labels' | 'annotations' | 'finalizers'> & Partial<ObjectMeta>;
  readonly spec?: object;
  readonly status?: object;
}

export type PatchType = 'strategic' | 'merge';

/** All that `WatchCache` and `ObjectWriter` need to know about a resource. */
export interface Resource<T extends KubeObject> extends ApiResource {
  readonly kind: T['kind'];
  /** The default for patches. Only built-in resources support a strategic merge. */
  readonly patchType: PatchType;
  /** Set if finalizers are written through a subresource, which only built-in resources allow. */
  readonly finalizerSubresource?: 'status';
  /** Keeps only what controllers use, so that memory stays small and a kubelet's heartbeat changes nothing. */
  trim(object: Untrimmed): T;
}

/** Describes the resource of a CRD. Its schema has validated `spec` and `status`, so both are kept whole. */
export function customResource<T extends KubeObject>(
  names: ApiResource & { readonly kind: T['kind'] },
): Resource<T> {
  return {
    ...names,
    patchType: 'merge',
    trim(object) {
      const trimmed: KubeObject = {
        apiVersion: apiVersionOf(names),
        kind: names.kind,
        metadata: trimMetadata(object, (annotation) => annotation !== LAST_APPLIED_ANNOTATION),
        ...pick(object, 'spec', 'status'),
      };
      return trimmed as T;
    },
  };
}

export const PROVIDED_NODE_IP_ANNOTATION = 'alpha.kubernetes.io/provided-node-ip';
const LAST_APPLIED_ANNOTATION = 'kubectl.kubernetes.io/last-applied-configuration';

export const UNINITIALIZED_TAINT = 'node.cloudprovider.kubernetes.io/uninitialized';

/** Keeps a Node out of every load balancer. */
export const EXCLUDE_LABEL = 'node.kubernetes.io/exclude-from-external-load-balancers';

export function hasTaint(node: Node, key: string): boolean {
  return node.spec.taints.some((taint) => taint.key === key);
}

const NODE_CONDITIONS = ['Ready', 'NetworkUnavailable', 'LoadBalancersDrained'] as const;

export function nodeCondition(node: Node, type: (typeof NODE_CONDITIONS)[number]): Condition | undefined {
  return node.status.conditions.find((condition) => condition.type === type);
}

export function isReady(node: Node): boolean {
  return nodeCondition(node, 'Ready')?.status === 'True';
}

export function ageMs({ metadata }: KubeObject): number {
  return Date.now() - Date.parse(metadata.creationTimestamp);
}

/** The fields that identify a Node's instance. */
export function cluesOf({ metadata, spec }: Node): {
  name: string;
  providerId?: string;
  providedIp?: string;
} {
  const providedIp = metadata.annotations[PROVIDED_NODE_IP_ANNOTATION];
  return { name: metadata.name, providerId: spec.providerID, providedIp };
}

export const NODES: Resource<Node> = {
  kind: 'Node',
  group: '',
  version: 'v1',
  plural: 'nodes',
  namespaced: false,
  patchType: 'strategic',
  trim(object) {
    const spec: Partial<Node['spec']> = object.spec ?? {};
    const { addresses = [], conditions = [] }: Partial<Node['status']> = object.status ?? {};
    return {
      kind: 'Node',
      metadata: trimMetadata(object, (annotation) => annotation === PROVIDED_NODE_IP_ANNOTATION),
      // Taints stay whole, because a patch replaces that list.
      spec: { ...pick(spec, 'providerID'), taints: spec.taints ?? [], podCIDRs: spec.podCIDRs ?? [] },
      status: {
        addresses,
        conditions: conditions
          .filter(({ type }) => NODE_CONDITIONS.some((used) => used === type))
          .map((condition) => pick(condition, 'type', 'status', 'reason', 'message', 'lastTransitionTime')),
      },
    };
  },
};

export const SERVICES: Resource<Service> = {
  kind: 'Service',
  group: '',
  version: 'v1',
  plural: 'services',
  namespaced: true,
  patchType: 'strategic',
  // The Go controllers' narrowest roles may patch only `services/status`.
  finalizerSubresource: 'status',
  trim(object) {
    const spec: Partial<Service['spec']> = object.spec ?? {};
    const { loadBalancer, conditions = [] }: Partial<Service['status']> = object.status ?? {};
    const ingress = loadBalancer?.ingress ?? [];
    return {
      kind: 'Service',
      metadata: trimMetadata(object, (annotation) => annotation !== LAST_APPLIED_ANNOTATION),
      spec: {
        type: spec.type ?? 'ClusterIP',
        ports: (spec.ports ?? []).map((port) => pick(port, 'name', 'protocol', 'port', 'nodePort')),
        loadBalancerSourceRanges: spec.loadBalancerSourceRanges ?? [],
        ipFamilies: spec.ipFamilies ?? [],
        ...pick(spec, 'loadBalancerClass', 'loadBalancerIP', 'sessionAffinity'),
        ...pick(spec, 'externalTrafficPolicy', 'healthCheckNodePort'),
      },
      status: {
        loadBalancer: { ingress: ingress.map((entry) => pick(entry, 'hostname', 'ip', 'ipMode')) },
        conditions,
      },
    };
  },
};

export const ENDPOINT_SLICES: Resource<EndpointSlice> = {
  kind: 'EndpointSlice',
  group: 'discovery.k8s.io',
  version: 'v1',
  plural: 'endpointslices',
  namespaced: true,
  patchType: 'strategic',
  trim(object: UntrimmedSlice) {
    const metadata = trimMetadata(object, () => false);
    const name = metadata.labels['kubernetes.io/service-name'] ?? '';
    return {
      kind: 'EndpointSlice',
      metadata,
      serviceKey: keyOf({ metadata: { ...metadata, name } }),
      addressType: object.addressType,
      portNames: object.ports?.map((port) => port.name ?? '') ?? [],
      nodeNames: object.endpoints?.flatMap(({ nodeName }) => nodeName ?? []) ?? [],
      // As for kube-proxy, an endpoint is ready unless it says otherwise.
      endpoints:
        object.endpoints?.map(({ nodeName, conditions }) => ({
          nodeName,
          isReady: conditions?.ready !== false,
        })) ?? [],
    };
  },
};

export function trimMetadata({ metadata }: Untrimmed, isUsed: (annotation: string) => boolean): ObjectMeta {
  const { labels = {}, annotations = {}, finalizers = [] } = metadata;
  return {
    ...pick(metadata, 'name', 'namespace', 'uid', 'resourceVersion', 'generation'),
    ...pick(metadata, 'creationTimestamp', 'deletionTimestamp'),
    labels,
    annotations: Object.fromEntries(Object.entries(annotations).filter(([name]) => isUsed(name))),
    finalizers,
  };
}

function pick<T extends object, Field extends keyof T>(source: T, ...fields: Field[]): Pick<T, Field> {
  const picked = {} as Pick<T, Field>;
  for (const field of fields) if (source[field] !== undefined) picked[field] = source[field];
  return picked;
}
