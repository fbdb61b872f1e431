import { formatList, unique, without } from '../../base/lists.ts';
import type { Instance } from '../../cloud/model/resources.ts';
import type { BackendNode } from '../observe/inputs.ts';
import { notice, type Planning } from '../spec/diagnostics.ts';
import type { Action, Step } from '../steps/steps.ts';
import type { Backends, PlanContext } from './context.ts';
import { isAnnounced } from './ingress.ts';

export const NO_BACKENDS: Backends = { instances: [], undecidedIds: new Set() };

export function registeredIdsOf({ kind, serving, observed }: PlanContext): ReadonlySet<string> {
  return new Set(serving.flatMap((live) => kind.backendIdsOf(observed, live)));
}

/** `isRefused` says that some annotation is invalid. */
export function* desireBackends(context: PlanContext, isRefused = false): Planning<Backends> {
  const registeredIds = registeredIdsOf(context);
  const { cloud, settings, observed } = context;
  // With a selector that cannot be read, Nodes may leave but none may join.
  const isClosed = settings.invalid.has('nodeLabels') && isRefused;
  const selector = [...(settings.nodeLabels ?? [])];
  const instances: Instance[] = [];
  const [unmatched, untagged]: [string[], string[]] = [[], []];

  const staying = observed.nodeSet.members.filter(({ excluded }) => !excluded);
  const selected = staying.filter((member) => isSelected(member, selector));
  for (const { name, location } of selected) {
    if (location.kind === 'unmatched') unmatched.push(name);
    if (location.kind !== 'found' || isEnding(location.instance)) continue;

    const { instance } = location;
    const isTagged = cloud.cluster.owns(instance.tags);
    if (registeredIds.has(instance.id) || (isTagged && !isClosed)) instances.push(instance);
    else if (!isTagged) untagged.push(name);
  }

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
  const unlisted = selected.filter(({ location }) => location.kind === 'absent');
  const undecidedIds = registeredAmong(unlisted);
  // Nodes that a selector drops must not go while a read leaves out all that are to replace them.
  const hasNoSuccessor = unlisted.length > 0 && instances.length + undecidedIds.size === 0;
  return {
    instances: unique(instances, ({ id }) => id),
    undecidedIds: hasNoSuccessor ? registeredAmong(staying) : undecidedIds,
  };
}

/**
 * Backends follow the Nodes whatever else is wrong, but old ones go only once their successors are in.
 * `isIdle` says that the balancer or target group has no traffic yet, and waits for the steps before.
 */
export function planMembership(
  { instances, undecidedIds }: Backends,
  registeredIds: readonly string[],
  isIdle: boolean,
  actionFor: (kind: 'register' | 'deregister', instanceIds: readonly string[]) => Action,
): { additions: Step[]; removals: Step[] } {
  const wantedIds = [...instances.map(({ id }) => id), ...(isIdle ? undecidedIds : [])];
  const joining = without(wantedIds, registeredIds);
  const leaving = without(registeredIds, wantedIds).filter((id) => !undecidedIds.has(id));
  const step = (kind: 'register' | 'deregister', ids: readonly string[], waits: boolean): Step[] =>
    ids.length > 0
      ? [{ role: waits ? 'path' : 'always', action: actionFor(kind, ids), settings: ['nodeLabels'] }]
      : [];
  return {
    additions: step('register', joining, isIdle),
    removals: step('deregister', leaving, joining.length > 0),
  };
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
