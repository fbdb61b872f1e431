import { digest } from '../../base/digest.ts';
import { formatList, groupBy, sortBy, without } from '../../base/lists.ts';
import type { Instance } from '../../cloud/model/resources.ts';
import {
  DEFAULT_LIMITS,
  LISTENERS,
  TARGETS,
  TARGETS_PER_GROUP,
  TARGETS_PER_ZONE,
} from '../observe/limits.ts';
import { registeredIdsOf } from '../plan/backends.ts';
import type { Backends, PlanContext } from '../plan/context.ts';
import { notice, problem, refuse, type Diagnostic, type Planning } from '../spec/diagnostics.ts';

/** How many Nodes fit behind each listener. */
interface Room {
  readonly perZone: number;
  readonly inAll: number;
}

/**
 * Every Node is a target on every port, so a large cluster can exceed an NLB's quotas. It then gets as many
 * Nodes as fit, evenly over the zones, and those that it has already stay. Under the Local policy the Nodes
 * with its pods come first, as no other Node passes traffic on to them.
 */
export function* withinTargetQuota(
  context: PlanContext,
  backends: Backends,
  listeners: number,
): Planning<Backends> {
  const registeredIds = registeredIdsOf(context);
  const { service, observed } = context;
  const room = roomFor(context, listeners);
  const { perZone } = room;
  const inAll = Math.min(room.inAll, Math.max(TARGETS_PER_GROUP, registeredIds.size));
  if (fits(backends.instances, { perZone, inAll }) || exceedsDefaults(context, backends, registeredIds))
    return backends;

  const hosts = podHostsById(context);
  const preference = ({ id, state }: Instance): (boolean | string)[] => [
    state === 'running',
    hosts.has(id),
    registeredIds.has(id),
    digest(service.metadata.uid, id),
  ];
  const queued = byZone(backends.instances).flatMap((zone) =>
    sortBy(zone, preference)
      .slice(0, perZone)
      .map((instance, turn) => ({ instance, turn })),
  );
  // While it is not known where the pods run, any registered Node may be one of theirs.
  const needed = service.spec.externalTrafficPolicy === 'Local' && !observed.podHosts ? registeredIds : hosts;
  const instances = sortBy(queued, ({ instance, turn }) => [needed.has(instance.id), turn, instance.zone])
    .slice(0, inAll)
    .map(({ instance }) => instance);
  yield reportCap(context, listeners, backends.instances, instances);
  return { ...backends, instances, isCapped: true };
}

/** An NLB that already holds more than the defaults allow shows that the account's quota was raised. */
function exceedsDefaults(
  context: PlanContext,
  { instances }: Backends,
  registeredIds: ReadonlySet<string>,
): boolean {
  const { limits, owned } = context.observed;
  if (limits !== DEFAULT_LIMITS) return false;
  const registered = instances.filter(({ id }) => registeredIds.has(id));
  const inUse = owned.targetGroups.filter(({ balancerArns }) => balancerArns.length > 0);
  return !fits(registered, roomFor(context, Math.max(1, inUse.length)));
}

/** Node names by instance ID. */
function podHostsById({ observed: { nodeSet, podHosts } }: PlanContext): Map<string, string> {
  return new Map(
    nodeSet.members.flatMap(({ name, location }) =>
      podHosts?.has(name) && location.kind === 'found' ? [[location.instance.id, name] as const] : [],
    ),
  );
}

function reportCap(
  context: PlanContext,
  listeners: number,
  all: readonly Instance[],
  chosen: readonly Instance[],
): Diagnostic {
  const { service, settings, observed } = context;
  const message =
    `With ${listeners} ports, the NLB's quota on targets has room for ${chosen.length} of ${all.length} Nodes: ` +
    `raise it, or choose fewer in ${settings.keyOf('nodeLabels')}.`;
  const hosts = podHostsById(context);
  const stranded = without(all, chosen).flatMap(({ id }) => hosts.get(id) ?? []);
  if (stranded.length > 0)
    return problem('QuotaExceeded', `${message} The pods on ${formatList(stranded.sort())} get no traffic.`);
  if (service.spec.externalTrafficPolicy !== 'Local' || observed.podHosts)
    return notice('NodesLeftOut', message);
  const remedy =
    'Or let the controller list and watch endpointslices, so that it can choose the Nodes with pods.';
  return problem('QuotaExceeded', `${message} ${remedy}`);
}

/** Whether an NLB can have so many listeners at once, each with these Nodes behind it. */
export function hasRoomFor(context: PlanContext, { instances }: Backends, listeners: number): boolean {
  return listeners <= limitOf(context, LISTENERS) && fits(instances, roomFor(context, listeners));
}

export function assertListenersFit(context: PlanContext, listeners: number): void {
  const most = limitOf(context, LISTENERS);
  if (listeners > most)
    refuse(
      'QuotaExceeded',
      `The Service needs ${listeners} listeners, and the quota for an NLB is ${most}: split the Service.`,
    );
}

function limitOf({ observed }: PlanContext, name: string): number {
  return observed.limits?.get(name) ?? Infinity;
}

function roomFor(context: PlanContext, listeners: number): Room {
  const perZone = Math.floor(limitOf(context, TARGETS_PER_ZONE) / listeners);
  const inAll = Math.floor(limitOf(context, TARGETS) / listeners);
  // With cross-zone balancing, every zone's quota counts all targets.
  return { perZone, inAll: context.settings.crossZone ? Math.min(inAll, perZone) : inAll };
}

function fits(instances: readonly Instance[], { perZone, inAll }: Room): boolean {
  return instances.length <= inAll && byZone(instances).every(({ length }) => length <= perZone);
}

function byZone(instances: readonly Instance[]): Instance[][] {
  return [...groupBy(instances, ({ zone }) => zone).values()];
}
