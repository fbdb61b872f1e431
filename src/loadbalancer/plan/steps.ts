import { type Change, verbOf } from '../../base/preview.ts';
import type { Handle } from '../../cloud/balancing/network-writes.ts';
import type { IpChoice } from '../../cloud/balancing/public-ips.ts';
import type {
  Mapping,
  NetworkAttributes,
  NetworkBalancerSpec,
  NetworkListenerSpec,
  TargetGroupSpec,
  TargetHealthCheck,
} from '../../cloud/model/network-balancers.ts';
import type {
  Attributes,
  BalancerSpec,
  HealthCheck,
  Listener,
  Policy,
  Rule,
  TagChange,
  Tags,
} from '../../cloud/model/resources.ts';
import type { LoadBalancerIngress } from '../../kube/objects.ts';
import type { Needs } from '../desired/rules.ts';
import type { Diagnostic } from '../diagnostics.ts';

export type { Change };

/** One write, as data. */
export type Action = GroupAction | ClassicAction | NetworkAction;

export type GroupAction =
  | { kind: 'create-group'; name: string; description: string; tags: Tags }
  | { kind: 'tag-group'; groupId: string; change: TagChange }
  | { kind: 'authorize' | 'revoke'; groupId: string; rules: readonly Rule[] }
  /** Asks the queue of a shared group for rules, and to count those that a predecessor added as ours. */
  | { kind: 'open'; groupId: string; rules: readonly Rule[]; adoptedRules: readonly Rule[] }
  | { kind: 'delete-group'; groupId: string };

export type ClassicAction = { name: string } & (
  | { kind: 'create-balancer'; spec: BalancerSpec; publicIp?: IpChoice }
  | { kind: 'delete-balancer' }
  | { kind: 'tag-balancer'; change: TagChange }
  | { kind: 'set-groups'; groupIds: readonly string[] }
  | { kind: 'attach-subnet' | 'detach-subnet'; subnetId: string; zone: string }
  | { kind: 'add-listeners'; listeners: readonly Listener[] }
  | { kind: 'remove-listeners'; ports: readonly number[] }
  | { kind: 'set-certificate'; port: number; certificate: string }
  | { kind: 'create-policy'; policy: Policy }
  | { kind: 'set-listener-policies' | 'set-backend-policies'; port: number; policyNames: readonly string[] }
  | { kind: 'set-health-check'; healthCheck: HealthCheck }
  | { kind: 'set-attributes'; attributes: Attributes }
  | { kind: 'set-public-ip'; publicIp?: IpChoice }
  | { kind: 'register' | 'deregister'; instanceIds: readonly string[] }
);

export type NetworkAction =
  | { kind: 'create-network-balancer'; spec: NetworkBalancerSpec }
  | { kind: 'create-target-group'; spec: TargetGroupSpec }
  | ({ balancer: Handle } & (
      | { kind: 'delete-network-balancer' }
      | { kind: 'tag-network-balancer'; change: TagChange }
      | { kind: 'set-network-groups'; groupIds: readonly string[] }
      | { kind: 'set-subnets'; mappings: readonly Mapping[] }
      | { kind: 'set-dual-stack'; dualStack: boolean }
      | { kind: 'set-network-attributes'; attributes: NetworkAttributes }
      | { kind: 'put-network-listener'; listener: NetworkListenerSpec; listenerArn?: string }
      | { kind: 'remove-network-listener'; listenerArn: string }
    ))
  | ({ group: Handle } & (
      | { kind: 'delete-target-group' }
      | { kind: 'tag-target-group'; change: TagChange }
      | { kind: 'set-target-health-check'; healthCheck: TargetHealthCheck }
      | { kind: 'set-target-attributes'; attributes: NetworkAttributes }
      | { kind: 'register-targets' | 'deregister-targets'; instanceIds: readonly string[] }
    ));

/**
 * How a step relates to the failure of others.
 * - `path`: later steps build on it, and it builds on earlier ones.
 * - `extra`: it builds on earlier steps, and nothing builds on it.
 * - `always`: it is safe and useful whatever failed before.
 * - `cleanup`: it comes last, once shared groups have dropped the rules that the Service no longer needs.
 */
export type Role = 'path' | 'extra' | 'always' | 'cleanup';

export interface Step {
  readonly role: Role;
  readonly action: Action;
  readonly change: Change;
  /** Whether connections can fail while it runs. */
  readonly disruptive?: boolean;
  /** A remedy to add if the cloud refuses the step. */
  readonly hint?: string;
}

export function describeChange(change: Change): string {
  const { resource, part, before, after } = change;
  const verb = verbOf(change);
  if (verb === 'change') return `change ${part ?? 'settings'} of ${resource} from ${before} to ${after}`;
  if (part === undefined) return `${verb} ${resource}`;
  return verb === 'create'
    ? `add ${part} ${after} to ${resource}`
    : `remove ${part} ${before} from ${resource}`;
}

export function isAboutBackends({ action }: Step): boolean {
  return 'instanceIds' in action;
}

export function addsBackends({ action }: Step): boolean {
  return action.kind === 'register' || action.kind === 'register-targets';
}

/** The names of the balancers and target groups that a plan does more to than add backends. */
export function changedBy({ steps }: Plan): string[] {
  return steps
    .filter((step) => !addsBackends(step))
    .flatMap(({ action }) => {
      if ('balancer' in action) return action.balancer.name;
      if ('group' in action) return action.group.name;
      return 'name' in action && action.kind !== 'create-group' ? action.name : [];
    });
}

/** What a Service counts on in the groups that it shares with others. */
export interface RuleClaims {
  readonly needs: Needs;
  readonly groupIds: readonly string[];
  /** The balancers for which `needs` is the whole truth, once the steps are done. */
  readonly balancerNames: readonly string[];
}

export interface Plan {
  readonly steps: readonly Step[];
  readonly ruleClaims: RuleClaims;
  /** Whether only the backends are looked after, because the settings are wrong or could not be compared. */
  readonly backendsOnly: boolean;
  readonly problems: readonly Diagnostic[];
  readonly notices: readonly Diagnostic[];
  /** Undefined while the addresses are not known. */
  readonly ingress: readonly LoadBalancerIngress[] | undefined;
}

export type Changes = Pick<Plan, 'steps' | 'ruleClaims'>;
