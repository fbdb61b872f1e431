import { formatList, groupBy, unique, without } from '../../base/lists.ts';
import { memoize } from '../../base/memoize.ts';
import type { Instance } from '../../cloud/model/resources.ts';
import type { BackendNode, NodeSet, Observed, ObservedHealth } from '../observe/inputs.ts';
import type { SettingName } from '../spec/annotations.ts';
import { notice, type Diagnostic, type Planning } from '../spec/diagnostics.ts';
import type { Action, Role, Step } from '../steps/steps.ts';
import type { Backends, PlanContext } from './context.ts';
import { isAnnounced } from './ingress.ts';

export const NO_BACKENDS: Backends = { instances: [], undecidedIds: new Set(), runningIds: new Set() };
export const AWAITING_SUCCESSOR = 'WaitingForHealthyBackend';
export const MAX_SUCCESSOR_WAIT_MS = 10 * 60_000;

export const registeredIdsOf = memoize(({ kind, serving, observed }: PlanContext): ReadonlySet<string> => {
  const ids = new Set<string>();
  for (const live of serving) for (const id of kind.backendIdsOf(observed, live)) ids.add(id);
  return ids;
});

/** What does not depend on the Service is worked out once for all of them. */
const summaryOf = memoize(({ members }: NodeSet) => ({
  staying: members.filter(({ excluded }) => !excluded),
  runningIds: new Set(
    members
      .filter(({ location }) => location.kind !== 'found' || location.instance.state === 'running')
      .flatMap((member) => instanceIdOf(member) ?? []),
  ),
}));

/** Whether a Node should be a backend, or else what keeps it out. */
export type Standing =
  'backend' | 'excluded' | 'unselected' | 'unmatched' | 'absent' | 'ending' | 'untagged' | 'selector-invalid';

/** `isRefused` says that some annotation is invalid. */
export function standingIn(context: PlanContext, isRefused: boolean): (member: BackendNode) => Standing {
  const { cloud, settings } = context;
  const registeredIds = registeredIdsOf(context);
  // With a selector that cannot be read, Nodes may leave but none may join.
  const isClosed = settings.invalid.has('nodeLabels') && isRefused;
  const selector = [...(settings.nodeLabels ?? [])];
  return (member) => {
    const { excluded, location } = member;
    if (excluded) return 'excluded';
    if (!isSelected(member, selector)) return 'unselected';
    if (location.kind !== 'found') return location.kind;
    if (isEnding(location.instance)) return 'ending';
    if (registeredIds.has(location.instance.id)) return 'backend';
    if (!cloud.cluster.owns(location.instance.tags) && !cloud.cluster.hasLaunched(location.instance))
      return 'untagged';
    return isClosed ? 'selector-invalid' : 'backend';
  };
}

export function* desireBackends(context: PlanContext, isRefused = false): Planning<Backends> {
  const registeredIds = registeredIdsOf(context);
  const { cloud, observed } = context;
  const { staying, runningIds } = summaryOf(observed.nodeSet);
  const byStanding = groupBy(staying, standingIn(context, isRefused));
  const namesOf = (standing: Standing): string[] => byStanding.get(standing)?.map(({ name }) => name) ?? [];
  const [unmatched, untagged] = [namesOf('unmatched'), namesOf('untagged')];
  const instances: Instance[] = [];
  for (const { location } of byStanding.get('backend') ?? [])
    if (location.kind === 'found') instances.push(location.instance);

  const [tag = ''] = cloud.cluster.ownerTags().keys();
  if (unmatched.length > 0)
    yield notice(
      'NodesLeftOut',
      `No instance matches the Nodes ${formatList(unmatched.sort())}: see their events.`,
    );
  if (untagged.length > 0)
    yield notice(
      'NodesLeftOut',
      `The Nodes ${formatList(untagged.sort())} get no traffic: give their instances the tag ${tag}.`,
    );
  if (instances.length === 0)
    yield notice('UnAvailableLoadBalancer', 'There are no available nodes for LoadBalancer');

  const registeredAmong = (members: readonly BackendNode[]): Set<string> =>
    new Set(members.flatMap((member) => instanceIdOf(member) ?? []).filter((id) => registeredIds.has(id)));
  const unlisted = byStanding.get('absent') ?? [];
  // Nodes that a selector drops must not go while a read leaves out all that are to replace them.
  const hasNoSuccessor = unlisted.length > 0 && instances.length + registeredAmong(unlisted).size === 0;
  return {
    instances: unique(instances, ({ id }) => id),
    undecidedIds: registeredAmong(hasNoSuccessor ? staying : unlisted),
    runningIds,
  };
}

/** A classic balancer or a target group. */
interface Registry {
  /** Its key in `Observed.health`. */
  readonly id: string;
  readonly registeredIds: readonly string[];
  /** Whether it has no traffic yet, and waits for the steps before. */
  readonly isIdle: boolean;
  readonly actionFor: (kind: 'register' | 'deregister', instanceIds: readonly string[]) => Action;
}

/** Backends follow the Nodes whatever else is wrong, but the last that serve go only once a successor does. */
export function* planMembership(
  observed: Observed,
  backends: Backends,
  { id, registeredIds, isIdle, actionFor }: Registry,
): Planning<{ additions: Step[]; removals: Step[] }> {
  const { instances, undecidedIds, runningIds, unplacedIds, isCapped } = backends;
  const wantedIds = [...instances.map((instance) => instance.id), ...(isIdle ? undecidedIds : [])];
  const joining = without(wantedIds, registeredIds);
  const leaving = without(registeredIds, [...wantedIds, ...undecidedIds]);

  const health = observed.health?.get(id);
  const hasSuccessor =
    health &&
    without(registeredIds, leaving).some((each) => health.get(each)?.isHealthy && !unplacedIds?.has(each));
  const expectsSuccessor = wantedIds.some((each) => !health?.has(each) || health.get(each)?.isPending);
  // At its quota, a balancer has no room for successors beside them.
  const waits = !isIdle && !isCapped && !observed.isOverdue && !hasSuccessor;
  // One that is reported unhealthy may serve all the same: health lags, and this plan may repair the probe.
  const mayServe = (each: string): boolean =>
    runningIds.has(each) && (expectsSuccessor || health?.get(each)?.isHealthy !== false);
  const kept = waits ? leaving.filter(mayServe) : [];
  if (kept.length > 0)
    yield awaitingSuccessor(`No other backend is healthy yet, so ${formatList(kept.toSorted())} stays in`);

  const step = (kind: 'register' | 'deregister', ids: readonly string[], role: Role): Step[] =>
    ids.length > 0 ? [{ role, action: actionFor(kind, ids), settings: ['nodeLabels'] }] : [];
  return {
    additions: step('register', joining, isIdle ? 'path' : 'always'),
    removals: step('deregister', without(leaving, kept), 'independent'),
  };
}

/** Whether a backend that is to stay serves, by the health of one classic balancer or target group. */
export function hasHealthyBackend(
  { instances, unplacedIds }: Backends,
  health: ReadonlyMap<string, ObservedHealth> | undefined,
): boolean {
  return instances.some(({ id }) => health?.get(id)?.isHealthy && !unplacedIds?.has(id));
}

export function registeredInstances(context: PlanContext): Instance[] {
  const registeredIds = registeredIdsOf(context);
  return context.observed.nodeSet.members.flatMap(({ location }) =>
    location.kind === 'found' && registeredIds.has(location.instance.id) ? location.instance : [],
  );
}

/** The registered instances, while some that are no longer wanted may have to stay for want of a successor. */
export function instancesThatMayStay(context: PlanContext, backends: Backends): Instance[] {
  const { health, isOverdue } = context.observed;
  const hasSuccessors = [...(health?.values() ?? [])].every((byId) => hasHealthyBackend(backends, byId));
  return hasSuccessors || isOverdue ? [] : registeredInstances(context);
}

export function awaitingSuccessor(cause: string, setting: SettingName = 'nodeLabels'): Diagnostic {
  const remedy = 'check that other Nodes are selected, and that they pass the probe';
  return notice(
    AWAITING_SUCCESSOR,
    `${cause} for up to ${MAX_SUCCESSOR_WAIT_MS / 60_000} minutes: ${remedy}.`,
    setting,
  );
}

/**
 * An empty balancer that the Service has yet to announce, such as a retained one, may still have another
 * Service's rules and listeners. It gets its backends last, and only if all else that traffic depends on is done.
 */
export function isReused(context: PlanContext): boolean {
  return context.serving.length > 0 && registeredIdsOf(context).size === 0 && !isAnnounced(context);
}

function instanceIdOf({ location }: BackendNode): string | undefined {
  if (location.kind === 'absent') return location.instanceId;
  return location.kind === 'found' && !isEnding(location.instance) ? location.instance.id : undefined;
}

function isSelected({ labels }: BackendNode, selector: readonly [string, string][]): boolean {
  return selector.every(
    ([key, value]) => Object.hasOwn(labels, key) && (value === '' || labels[key] === value),
  );
}

function isEnding({ state }: Instance): boolean {
  return state === 'terminated' || state === 'shutting-down';
}
