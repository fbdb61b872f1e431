// All that a Machine's plan is made from, and what a plan is.
import { Cluster } from '../../cloud/identity/cluster.ts';
import type { Instance, PublicIp, Tags } from '../../cloud/model/resources.ts';
import type { ApiService } from '../../cloud/profiles/profile.ts';
import type { Node, Taint } from '../../kube/objects.ts';
import type { Pod } from '../../kube/pods.ts';
import { readyConditionOf } from '../api/machines.ts';
import { joinTimeoutMs } from '../api/template.ts';
import type { Explanation, Launch, Machine, MachineStatus, NodePool, Phase, Resolved } from '../api/types.ts';

interface Common {
  readonly cluster: Cluster;
  readonly machine: Machine;
  readonly pool: NodePool | undefined;
  readonly now: number;
  /** How long this process has been the leader. */
  readonly leadingForMs: number;
}

/** For a Machine whose instance is not known. */
export interface BeforeLaunch extends Common {
  /** Set while an attempt is open. */
  readonly attempt?: AttemptState;
  /** Otherwise, what the next attempt may use, or why there can be none. */
  readonly means?: LaunchMeans | Explanation;
  /** Those of all pools. */
  readonly machines: readonly Machine[];
}

/** What is known about the open attempt. With none of these, its request has not been sent, or was not taken. */
export interface AttemptState {
  readonly instance?: Instance;
  readonly refusal?: string;
  /** Set if a request may have been taken, though a fresh listing lacks the instance. */
  readonly unclear?: {
    /** From the last request that got no clear answer, until that listing. */
    readonly missingForMs: number;
    /** Whether the listing came late enough after the last request to show its result. */
    readonly mayRepeat: boolean;
  };
}

export interface LaunchMeans {
  readonly references: Resolved;
  readonly api: ApiService;
  readonly holds: readonly Hold[];
  /** Those of the template's IP pool. */
  readonly publicIps: readonly PublicIp[];
}

/** Keeps launches away from whatever matches all that it names. */
export interface Hold extends Explanation {
  readonly zone?: string;
  readonly subnetID?: string;
  readonly instanceType?: string;
}

export interface AfterLaunch extends Common {
  readonly instanceId: string;
  /** Undefined if the cloud does not list it. */
  readonly instance?: Instance;
  /** Whether it is unlisted for long enough, and surely enough, to count as gone. */
  readonly isConfirmedAbsent: boolean;
  readonly node?: Node;
  /** Undefined while the Node is Ready. */
  readonly unreadyForMs?: number;
  /** Whether the template asks for a public IP that the instance does not have. */
  readonly lacksPublicIp: boolean;
  readonly wasJustTerminated: boolean;
  /** Read only for a deleted Machine that has a Node. */
  readonly drain?: DrainState;
}

export interface DrainState {
  readonly isUnschedulable: boolean;
  readonly pods: readonly Pod[];
  readonly attachedVolumes: number;
  readonly podsGoneForMs: number;
  /** Whether the Service controller runs, and so reports on the balancers. */
  readonly hasBalancers: boolean;
}

export type MachineStep =
  | { readonly kind: 'add-finalizer' | 'remove-finalizer' | 'delete-bootstrap-token' }
  | { readonly kind: 'launch-instance'; readonly launch: Launch }
  | { readonly kind: 'set-provider-id'; readonly providerID: string }
  | { readonly kind: 'tag-instance'; readonly instanceId: string; readonly tags: Tags }
  | { readonly kind: 'link-public-ip'; readonly instanceId: string; readonly ipPool: string }
  | { readonly kind: 'terminate-instance'; readonly instanceId: string }
  | {
      readonly kind: 'update-node';
      readonly node: Node;
      readonly labels: Record<string, string>;
      readonly taints?: readonly Taint[];
    }
  | { readonly kind: 'cordon-node' | 'delete-node'; readonly node: Node }
  | { readonly kind: 'evict-pod'; readonly pod: Pod };

export interface MachinePlan extends Explanation {
  /** Written before the steps. A field that is left out stays, and one that is undefined goes. */
  readonly status: Omit<MachineStatus, 'conditions'> & { readonly phase: Phase };
  /** None depends on another. */
  readonly steps: readonly MachineStep[];
  /** Whether a person should know. Otherwise the reason is part of a Machine's ordinary life. */
  readonly isProblem?: boolean;
}

/** The reason of a Machine that waits for nothing. */
export const RUNNING = 'Running';

/** Nodes that joined while there was no leader need a moment to be initialised. */
const NEW_LEADER_MS = 2 * 60_000;

export function waiting(
  phase: Phase,
  reason: string,
  message: string,
  steps: readonly MachineStep[] = [],
): MachinePlan {
  return { status: { phase }, reason, message, steps };
}

export function troubled(phase: Phase, { reason, message }: Explanation): MachinePlan {
  return { ...waiting(phase, reason, message), isProblem: true };
}

export function withStatus(plan: MachinePlan, status: Omit<MachineStatus, 'conditions'>): MachinePlan {
  return { ...plan, status: { ...status, ...plan.status } };
}

/** A Machine that has failed keeps its reason until it is deleted. */
export function stillFailed(machine: Machine): MachinePlan {
  const { reason = 'Failed', message = '' } = readyConditionOf(machine) ?? {};
  return troubled('Failed', { reason, message });
}

export function isJoinOverdue({ pool, now, leadingForMs }: Common, { at }: Launch): boolean {
  return leadingForMs > NEW_LEADER_MS && now - Date.parse(at) > joinTimeoutMs(pool);
}

export function isoTime(epochMs: number): string {
  return new Date(epochMs).toISOString();
}
