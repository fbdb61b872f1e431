import type { IpChoice } from '../../cloud/balancing/public-ips.ts';
import type {
  Attributes,
  BalancerSpec,
  HealthCheck,
  Listener,
  Policy,
  Rule,
  TagChange,
  Tags,
} from '../../cloud/model.ts';

/** One write, as data. */
export type Action = GroupAction | ClassicAction;

export type GroupAction =
  | { kind: 'create-group'; name: string; description: string; tags: Tags }
  | { kind: 'tag-group'; groupId: string; change: TagChange }
  | { kind: 'authorize' | 'revoke'; groupId: string; rules: readonly Rule[] }
  /** Asks the queue of a shared group for rules, and to count those that a predecessor added as ours. */
  | { kind: 'open'; groupId: string; rules: readonly Rule[]; claims: readonly Rule[] }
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

/**
 * How a step relates to the failure of others.
 * - `path`: later steps build on it, and it builds on earlier ones.
 * - `extra`: it builds on earlier steps, and nothing builds on it.
 * - `always`: it is safe and useful whatever failed before.
 * - `cleanup`: it comes last, once shared groups have dropped the rules that the Service no longer needs.
 */
export type Role = 'path' | 'extra' | 'always' | 'cleanup';

/** What a step does, in words. Without `before` it creates something, and without `after` it removes it. */
export interface Change {
  readonly resource: string;
  /** The part of the resource, if it is not the whole. */
  readonly part?: string;
  readonly before?: string;
  readonly after?: string;
}

export interface Step {
  readonly role: Role;
  readonly action: Readonly<Action>;
  readonly change: Change;
  /** Whether connections can fail while it runs. */
  readonly disruptive?: boolean;
  /** A remedy to add if the cloud refuses the step. */
  readonly hint?: string;
}

/** Stands for the ID of something that an earlier step creates under this name. */
export function symbolFor(name: string): string {
  return `<${name}>`;
}

export function verbOf({ before, after }: Change): 'create' | 'change' | 'delete' {
  return before === undefined ? 'create' : after === undefined ? 'delete' : 'change';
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

const BACKEND_KINDS: ReadonlySet<Action['kind']> = new Set(['register', 'deregister']);
const DESTRUCTIVE = /^(delete|remove|detach|revoke|deregister|set-groups|set-public-ip)/;

export function isAboutBackends({ action }: Step): boolean {
  return BACKEND_KINDS.has(action.kind);
}

export function isDestructive({ action }: Step): boolean {
  return DESTRUCTIVE.test(action.kind);
}
