import type { Action as CloudAction } from '../../cloud/model/actions.ts';
import type { BalancerRef } from '../../cloud/model/network-balancers.ts';
import type { Rule } from '../../cloud/model/resources.ts';
import type { LoadBalancerIngress } from '../../kube/objects.ts';
import type { SettingName } from '../spec/annotations.ts';
import type { Diagnostic } from '../spec/diagnostics.ts';

export type Action =
  | CloudAction
  /** Asks the queue of a shared group for rules, and to count those that a predecessor added as ours. */
  | { kind: 'open'; groupId: string; rules: readonly Rule[]; adoptedRules: readonly Rule[] }
  /** Replaces the state that is stored in the Service's status. */
  | { kind: 'store-state'; entries: readonly string[] };

/**
 * How a step relates to the failure of others.
 * - `path`: later steps build on it, and it builds on earlier ones.
 * - `extra`: it builds on earlier steps, and nothing builds on it.
 * - `always`: it is taken whatever failed before, and later steps build on it.
 * - `independent`: it is taken whatever failed before, and nothing builds on it.
 * - `cleanup`: it comes last, once shared groups have dropped the rules that the Service no longer needs.
 */
export type Role = 'path' | 'extra' | 'always' | 'independent' | 'cleanup';

export interface Step {
  readonly role: Role;
  readonly action: Action;
  /** Earlier steps that must have succeeded, whatever their role. */
  readonly dependsOn?: readonly Action[];
  /** Whether it writes nothing but our own tags and stored state. */
  readonly bookkeeping?: boolean;
  /** Whether connections can fail while it runs. */
  readonly disruptive?: boolean;
  /** The settings that it puts into effect. */
  readonly settings?: readonly SettingName[];
  /** Whether it creates a balancer under a name that someone else may have taken. */
  readonly checksOwner?: boolean;
  /** A remedy to add if the cloud refuses the step. */
  readonly hint?: string;
}

export function isCloudAction(action: Action): action is CloudAction {
  return action.kind !== 'open' && action.kind !== 'store-state';
}

export function isAboutBackends({ action }: Step): boolean {
  return 'instanceIds' in action;
}

export function addsBackends({ action }: Step): boolean {
  return action.kind === 'register' || action.kind === 'register-targets';
}

/** The names of the balancers and target groups that a plan does more to than add backends. */
export function changedBy({ steps }: Pick<Plan, 'steps'>): string[] {
  return steps
    .filter((step) => !addsBackends(step))
    .flatMap(({ action }) => {
      if ('balancer' in action) return action.balancer.name;
      if ('group' in action) return action.group.name;
      return 'name' in action && action.kind !== 'create-group' ? action.name : [];
    });
}

export function balancersCreatedBy({ steps }: Plan): BalancerRef[] {
  return steps.flatMap(({ action }): BalancerRef | [] => {
    if (action.kind === 'create-balancer') return { kind: 'classic', name: action.spec.name };
    return action.kind === 'create-network-balancer' ? { kind: 'network', name: action.spec.name } : [];
  });
}

/** The names of the balancers that a plan creates. */
export function createdBy(plan: Plan): string[] {
  return balancersCreatedBy(plan).map(({ name }) => name);
}

/** The rules that a Service counts on in groups that are not its own, by group ID. */
export type Needs = ReadonlyMap<string, readonly Rule[]>;

/** What a Service counts on in the groups that it shares with others. */
export interface RuleClaims {
  readonly needs: Needs;
  readonly groupIds: readonly string[];
  /** The balancers for which `needs` is the whole truth, once the steps are done. */
  readonly balancerKeys: readonly string[];
}

export interface Plan {
  readonly steps: readonly Step[];
  readonly ruleClaims: RuleClaims;
  /** Whether only the backends are looked after, because the settings are wrong or could not be compared. */
  readonly backendsOnly: boolean;
  /** Whether old backends stay until health shows that others serve. */
  readonly awaitsHealth: boolean;
  /** Whether a deletion leaves a balancer behind on purpose. */
  readonly retains?: boolean;
  /** Set while the balancer is being replaced. */
  readonly replacement?: Progress;
  readonly problems: readonly Diagnostic[];
  readonly notices: readonly Diagnostic[];
  /** Undefined while the addresses are not known. */
  readonly ingress: readonly LoadBalancerIngress[] | undefined;
}

export type Stage = 'Building' | 'WaitingForBackend' | 'Overlap' | 'Retiring' | 'Cancelling';

/** How far the replacement of a Service's balancer has come. */
export interface Progress {
  readonly stage: Stage;
  /** Says what is under way, and how much time is left. */
  readonly message: string;
  /** When the stage began, if it has. */
  readonly since?: string;
  /** Whether the address that the Service asks for is yet to be published. */
  readonly isPending: boolean;
  /** Whether the plan can go further once health is read. */
  readonly needsHealth?: boolean;
  readonly retryAfterMs: number;
  /** What to tell once the balancer has been retained. */
  readonly retention?: readonly Diagnostic[];
  /** What follows once the waits are over, for `outrigger plan`. */
  readonly later?: Pick<Plan, 'steps' | 'ruleClaims' | 'ingress'>;
}

export type Changes = Omit<Plan, 'problems' | 'notices' | 'awaitsHealth'>;

export const NO_CLAIMS: RuleClaims = { needs: new Map(), groupIds: [], balancerKeys: [] };
export const NO_CHANGES: Changes = {
  steps: [],
  ruleClaims: NO_CLAIMS,
  backendsOnly: true,
  ingress: undefined,
};

export function balancerKey({ kind, name }: BalancerRef): string {
  return `${kind} ${name}`;
}
