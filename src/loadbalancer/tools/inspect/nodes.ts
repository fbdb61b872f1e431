// What becomes of each Node: its health if it is a backend, or why it is none.
import { sortBy, unique, without } from '../../../base/lists.ts';
import { hasTaint, type Node, UNINITIALIZED_TAINT } from '../../../kube/objects.ts';
import type { BackendNode } from '../../observe/inputs.ts';
import { isExcluded } from '../../observe/node-set.ts';
import { type Standing, standingIn } from '../../plan/backends.ts';
import { isLocal, readyHosts } from './endpoints.ts';
import type { Path } from './path.ts';

/** Worst first. `idle` fails its probe, as a Node without a ready pod is meant to under the Local policy. */
export const NODE_STATES = ['unhealthy', 'pending', 'left-out', 'unknown', 'idle', 'healthy'] as const;

export interface NodeReport {
  /** Absent for a backend that is no Node. */
  readonly name?: string;
  readonly instanceId?: string;
  readonly state: (typeof NODE_STATES)[number];
  /** For a backend, in the cloud's words. */
  readonly reason?: string;
}

export function reportNodes(path: Path): NodeReport[] {
  const { context, plan, listeners } = path;
  const members = new Map(context.observed.nodeSet.members.map((member) => [member.name, member]));
  const registered = new Set(listeners.flatMap(({ backendIds }) => backendIds));
  const standingOf = standingIn(
    context,
    plan.problems.some(({ severity }) => severity === 'refusal'),
  );
  const joining = new Set(
    plan.steps.flatMap(({ action }) =>
      action.kind === 'register' || action.kind === 'register-targets' ? action.instanceIds : [],
    ),
  );
  const hosts = isLocal(path) ? readyHosts(path) : undefined;

  const nodes = path.nodes.map((node): NodeReport => {
    const { name } = node.metadata;
    const member = members.get(name);
    if (!member) return { name, state: 'left-out', reason: whyNoCandidate(node) };
    const instanceId = instanceIdOf(member);
    if (instanceId !== undefined && registered.has(instanceId))
      return { name, instanceId, ...healthOf(path, instanceId, hosts?.has(name) === false) };
    const reason = whyLeftOut(path, node, member, standingOf(member), joining.has(instanceId ?? ''));
    return { name, instanceId, state: 'left-out', reason };
  });
  const strangers = without(
    [...registered],
    nodes.map(({ instanceId }) => instanceId ?? ''),
  ).map((instanceId): NodeReport => ({ instanceId, ...healthOf(path, instanceId, hosts !== undefined) }));
  return sortBy([...nodes, ...strangers], ({ state, name = '' }) => [NODE_STATES.indexOf(state), name]);
}

/** A backend is healthy only if it is so behind every listener that has it. */
function healthOf(
  { context, listeners }: Path,
  id: string,
  isMeantToFail: boolean,
): Pick<NodeReport, 'state' | 'reason'> {
  const known = unique(listeners.map(({ healthKey }) => healthKey))
    .flatMap((key) => context.observed.health?.get(key)?.get(id) ?? [])
    .filter(({ isAssumed }) => !isAssumed);
  const failing = known.find(({ isHealthy }) => !isHealthy);
  if (!failing) return { state: known.length > 0 ? 'healthy' : 'unknown' };
  if (isMeantToFail) return { state: 'idle', reason: 'No ready pod runs here.' };
  return { state: failing.isPending ? 'pending' : 'unhealthy', reason: failing.reason };
}

function whyLeftOut(
  { context }: Path,
  node: Node,
  { location }: BackendNode,
  standing: Standing,
  isJoining: boolean,
): string {
  const { cloud, settings } = context;
  switch (standing) {
    case 'excluded':
      return whyExcluded(node);
    case 'unselected':
      return `Its labels do not match ${settings.keyOf('nodeLabels')}.`;
    case 'unmatched':
      return `No instance matches it${location.kind === 'unmatched' ? `: ${location.why}` : ''}.`;
    case 'absent':
      return 'The cloud does not list its instance.';
    case 'ending':
      return 'Its instance is terminated, or about to be.';
    case 'untagged':
      return `Its instance lacks the tag ${[...cloud.cluster.ownerTags().keys()][0]}.`;
    case 'selector-invalid':
      return `No Node joins while ${settings.keyOf('nodeLabels')} is invalid.`;
    case 'backend':
      return isJoining
        ? 'The controller has yet to register it.'
        : 'No listener takes it: there is none, or a quota is reached.';
  }
}

function whyExcluded(node: Node): string {
  if (node.metadata.deletionTimestamp) return 'It is being deleted.';
  return isExcluded({ ...node, spec: { ...node.spec, taints: [] } })
    ? 'It has the label node.kubernetes.io/exclude-from-external-load-balancers.'
    : 'The cluster autoscaler is about to remove it.';
}

function whyNoCandidate(node: Node): string {
  return !node.spec.providerID && hasTaint(node, UNINITIALIZED_TAINT)
    ? 'It is not initialised yet: see its events.'
    : 'It runs on Fargate.';
}

function instanceIdOf({ location }: BackendNode): string | undefined {
  if (location.kind === 'found') return location.instance.id;
  return location.kind === 'absent' ? location.instanceId : undefined;
}
