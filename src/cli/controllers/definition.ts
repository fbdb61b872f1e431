import type { Logger } from 'pino';
import type { Cloud } from '../../cloud/cloud.ts';
import type { Operation } from '../../cloud/drivers/operations.ts';
import type { Controller, ControllerContext } from '../../kube/controller.ts';
import type { Flags } from '../flags/flags.ts';

/** All that start-up, leader election, `doctor` and the reference page know about a controller. */
export interface ControllerDef {
  /** `--controllers` accepts this or `alias`. */
  readonly name: string;
  readonly alias: string;
  readonly help: string;
  /** The kube-system ServiceAccount that it writes as under `--use-service-account-credentials`. */
  readonly account: string;
  /** What `doctor` checks that it may do in Kubernetes, besides recording events. */
  readonly rbac: (flags: Flags) => readonly RbacRule[];
  /** The cloud operations whose permissions are probed at start-up. */
  readonly probes: (flags: Flags) => readonly Operation[];
  /** Whether `*` leaves it out. */
  readonly isOffByDefault?: boolean;
  /** Whether kube-controller-manager once ran it, so that it waits for the migration Lease. */
  readonly migrates?: boolean;
  /** Runs at start-up, enabled or not, so that a standby reports a bad flag before it becomes the leader. */
  readonly checkFlags?: (flags: Flags, isEnabled: boolean, log: Logger) => void;
  /** Called on winning the election. Returns undefined if the flags leave the controller no work. */
  readonly create: (context: ControllerContext, cloud: Cloud, flags: Flags) => Controller | undefined;
}

/** Reads `--controllers` as Go does: the first mention decides, and only `*` brings in the unmentioned. */
export function isChosen(
  { name, alias, isOffByDefault }: Pick<ControllerDef, 'name' | 'alias' | 'isOffByDefault'>,
  items: readonly string[],
): boolean {
  const mention = items.find((item) => [name, alias].includes(item.replace(/^-/, '')));
  return mention === undefined ? items.includes('*') && !isOffByDefault : !mention.startsWith('-');
}

/** One verb on one resource. */
export interface RbacRule {
  readonly verb: string;
  /** As a role spells it, such as `nodes/status`. */
  readonly resource: string;
  readonly group?: string;
  readonly namespace?: string;
  readonly name?: string;
  /** The kube-system ServiceAccount that needs it, if not the controller's own. */
  readonly account?: string;
  /** Set if the rule is optional: what happens without it. */
  readonly ifDenied?: string;
}

/** A rule for each of the space-separated verbs. */
export function rbacRules(verbs: string, resource: string, scope: Partial<RbacRule> = {}): RbacRule[] {
  return verbs.split(' ').map((verb) => ({ verb, resource, ...scope }));
}
