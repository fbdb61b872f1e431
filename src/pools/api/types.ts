// The two kinds in config/crds.
import type { InstanceSize } from '../../cloud/model/machines.ts';
import type { ApiService } from '../../cloud/profiles/profile.ts';
import {
  customResource,
  type Condition,
  type NodeAddress,
  type Taint,
  type KubeObject,
} from '../../kube/objects.ts';

export const IDENTITY_SECRET = 'outrigger-bootstrap';
export const API = { group: 'outrigger.ccm', version: 'v1alpha1', namespaced: true } as const;
export const NODE_POOLS = customResource<NodePool>({ ...API, kind: 'NodePool', plural: 'nodepools' });
export const MACHINES = customResource<Machine>({ ...API, kind: 'Machine', plural: 'machines' });

export const POOL_FINALIZER = 'outrigger.ccm/machines';
export const MACHINE_FINALIZER = 'outrigger.ccm/instance';
/** On a pool's Machines and their Nodes. */
export const POOL_LABEL = 'outrigger.ccm/pool';

export interface NodePool extends KubeObject {
  readonly kind: 'NodePool';
  readonly spec: {
    readonly minSize: number;
    readonly maxSize: number;
    readonly maxSurge: number;
    readonly joinTimeout: string;
    readonly repairAfter: string;
    readonly drainTimeout?: string;
    readonly credentials?: { readonly secretName: string };
    readonly template: Template;
  };
  readonly status?: PoolStatus;
}

export type Delivery = 'Direct' | 'Verified' | 'Kubeadm';

/** As its author wrote it. The API server adds no defaults here, or a new one would replace every Machine. */
export interface Template {
  readonly instanceTypes: readonly string[];
  readonly image: { readonly id?: string; readonly name?: string; readonly owner?: string };
  readonly subnets?: readonly string[];
  readonly securityGroups?: readonly string[];
  readonly userData: { readonly secretName: string; readonly key?: string; readonly delivery?: Delivery };
  readonly publicIPPool?: string;
  readonly rootVolume?: { readonly sizeGiB?: number };
  readonly labels?: Readonly<Record<string, string>>;
  readonly taints?: readonly Taint[];
  readonly tags?: Readonly<Record<string, string>>;
  readonly keyName?: string;
  readonly instanceProfile?: string;
  readonly revision?: string;
}

/** What the names in a template stand for. */
export interface Resolved {
  /** Of the template. The image stays pinned while this does not change. */
  readonly templateHash: string;
  readonly image: { readonly id: string; readonly name: string; readonly rootDevice: string };
  readonly subnets: readonly { readonly id: string; readonly zone: string }[];
  readonly securityGroupIDs: readonly string[];
  /** Of the first instance type, if the cloud tells. */
  readonly capacity?: InstanceSize;
}

export interface PoolStatus extends Partial<Resolved> {
  readonly observedGeneration?: number;
  readonly size?: number;
  readonly ready?: number;
  readonly upToDate?: number;
  /** The hash of a template for which a working Machine was given up, until a Machine of it has run. */
  readonly unprovenTemplateHash?: string;
  readonly conditions?: readonly Condition[];
}

export const PHASES = [
  'Pending',
  'Launching',
  'Booting',
  'Running',
  'Failed',
  'Draining',
  'Terminating',
] as const;
export type Phase = (typeof PHASES)[number];

export interface Machine extends KubeObject {
  readonly kind: 'Machine';
  readonly spec: { readonly pool: string; readonly slot: number; readonly providerID?: string };
  readonly status?: MachineStatus;
}

export interface MachineStatus {
  readonly phase?: Phase;
  readonly launch?: Launch;
  /** That of the Machine which this one replaces. */
  readonly preferredZone?: string;
  readonly nodeName?: string;
  readonly addresses?: readonly NodeAddress[];
  readonly cordonedAt?: string;
  /** The drainTimeout counts from here. */
  readonly evictingSince?: string;
  /** The hash is that of the one claim to which the secrets are given. */
  readonly bootstrap?: { readonly claimHash: string; readonly hasToken: boolean };
  readonly conditions?: readonly Condition[];
}

/** One attempt to launch the instance. It is stored before the request is sent, and holds all that repeating it takes. */
export interface Launch {
  /** 0 for a Machine that was restored without its status. */
  readonly attempt: number;
  /** When the attempt began, and once there is an instance, when that was found. */
  readonly at: string;
  readonly api: ApiService;
  readonly clientToken: string;
  readonly template: Template;
  readonly credentialsSecret?: string;
  readonly instanceType: string;
  readonly zone: string;
  readonly subnetID: string;
  readonly imageID: string;
  readonly rootDevice: string;
  readonly securityGroupIDs: readonly string[];
  /** What the cloud answered to the client token. */
  readonly instanceID?: string;
  /** Set once the attempt is known to have launched nothing. */
  readonly refusal?: string;
}

/** What a condition says. */
export interface Explanation {
  readonly reason: string;
  readonly message: string;
}
