import { UserError } from '../../base/errors.ts';
import { groupBy, mention, ranked, without } from '../../base/lists.ts';
import type { Instance } from '../../cloud/model.ts';
import type { Service } from '../../kube/objects.ts';
import type { Fleet, Observed } from '../inputs.ts';
import { digest } from '../ownership/memory.ts';
import type { Backends } from './backends.ts';
import type { Draft } from './draft.ts';

const LISTENERS = 'listeners-per-network-load-balancer';
const TARGETS = 'targets-per-network-load-balancer';
const TARGETS_PER_ZONE = 'targets-per-availability-zone-per-network-load-balancer';
/** AWS does not report this one for NLBs. */
const TARGETS_PER_GROUP = 1000;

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
export function withinTargetQuota(
  draft: Draft,
  backends: Backends,
  lanes: number,
  registeredIds: ReadonlySet<string>,
): Backends {
  const { service, observed } = draft;
  const room = roomFor(draft, lanes);
  const { perZone } = room;
  const inAll = Math.min(room.inAll, Math.max(TARGETS_PER_GROUP, registeredIds.size));
  if (fits(backends.instances, { perZone, inAll })) return backends;

  const hosts = podHostsById(draft);
  const preference = ({ id, state }: Instance): (boolean | string)[] => [
    state === 'running',
    hosts.has(id),
    registeredIds.has(id),
    digest(service.metadata.uid, id),
  ];
  const queued = byZone(backends.instances).flatMap((zone) =>
    ranked(zone, preference)
      .slice(0, perZone)
      .map((instance, turn) => ({ instance, turn })),
  );
  // While it is not known where the pods run, any registered Node may be one of theirs.
  const needed = service.spec.externalTrafficPolicy === 'Local' && !observed.podHosts ? registeredIds : hosts;
  const instances = ranked(queued, ({ instance, turn }) => [needed.has(instance.id), turn, instance.zone])
    .slice(0, inAll)
    .map(({ instance }) => instance);
  reportCap(draft, lanes, backends.instances, instances);
  return { ...backends, instances, isCapped: true };
}

/** Errs on the side of yes, since it is asked before the backends are chosen. */
export function mayNeedPodHosts({ spec }: Service, { members }: Fleet, limits: Observed['limits']): boolean {
  if (spec.externalTrafficPolicy !== 'Local' || !limits) return false;
  const quota = Math.min(...[TARGETS, TARGETS_PER_ZONE].map((name) => limits.get(name) ?? Infinity));
  return members.length > Math.min(TARGETS_PER_GROUP, quota / spec.ports.length);
}

/** Node names by instance ID. */
function podHostsById({ observed: { fleet, podHosts } }: Draft): Map<string, string> {
  return new Map(
    fleet.members.flatMap(({ name, location }) =>
      podHosts?.has(name) && location.kind === 'found' ? [[location.instance.id, name] as const] : [],
    ),
  );
}

function reportCap(draft: Draft, lanes: number, all: readonly Instance[], chosen: readonly Instance[]): void {
  const { service, settings, observed, findings } = draft;
  const message =
    `With ${lanes} ports, the NLB's quota on targets has room for ${chosen.length} of ${all.length} Nodes: ` +
    `raise it, or choose fewer in ${settings.keyOf('nodeLabels')}.`;
  const hosts = podHostsById(draft);
  const stranded = without(all, chosen).flatMap(({ id }) => hosts.get(id) ?? []);
  if (stranded.length > 0) {
    findings.problem('QuotaExceeded', `${message} The pods on ${mention(stranded.sort())} get no traffic.`);
  } else if (service.spec.externalTrafficPolicy === 'Local' && !observed.podHosts) {
    const remedy =
      'Or let the controller list and watch endpointslices, so that it can choose the Nodes with pods.';
    findings.problem('QuotaExceeded', `${message} ${remedy}`);
  } else findings.notice('NodesLeftOut', message);
}

/** Whether an NLB can have so many listeners at once, each with these Nodes behind it. */
export function hasRoomFor(draft: Draft, { instances }: Backends, lanes: number): boolean {
  return lanes <= limitOf(draft, LISTENERS) && fits(instances, roomFor(draft, lanes));
}

export function assertListenersFit(draft: Draft, lanes: number): void {
  const most = limitOf(draft, LISTENERS);
  if (lanes <= most) return;
  throw new UserError(
    `The Service needs ${lanes} listeners, and the quota for an NLB is ${most}: split the Service.`,
    'QuotaExceeded',
  );
}

function limitOf({ observed }: Draft, name: string): number {
  return observed.limits?.get(name) ?? Infinity;
}

function roomFor(draft: Draft, lanes: number): Room {
  const perZone = Math.floor(limitOf(draft, TARGETS_PER_ZONE) / lanes);
  const inAll = Math.floor(limitOf(draft, TARGETS) / lanes);
  // With cross-zone balancing, every zone's quota counts all targets.
  return { perZone, inAll: draft.settings.crossZone ? Math.min(inAll, perZone) : inAll };
}

function fits(instances: readonly Instance[], { perZone, inAll }: Room): boolean {
  return instances.length <= inAll && byZone(instances).every(({ length }) => length <= perZone);
}

function byZone(instances: readonly Instance[]): Instance[][] {
  return [...groupBy(instances, ({ zone }) => zone).values()];
}
