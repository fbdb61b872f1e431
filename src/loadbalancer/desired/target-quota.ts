import { UserError } from '../../base/errors.ts';
import { groupBy, ranked } from '../../base/lists.ts';
import type { Instance } from '../../cloud/model.ts';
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
 * Nodes as fit, evenly over the zones, and those that it has already stay.
 */
export function withinTargetQuota(
  draft: Draft,
  backends: Backends,
  lanes: number,
  registeredIds: ReadonlySet<string>,
): Backends {
  const { service, settings, findings } = draft;
  const room = roomFor(draft, lanes);
  const { perZone } = room;
  const inAll = Math.min(room.inAll, Math.max(TARGETS_PER_GROUP, registeredIds.size));
  if (fits(backends.instances, { perZone, inAll })) return backends;

  const preference = ({ id, state }: Instance): (boolean | string)[] => [
    state === 'running',
    registeredIds.has(id),
    digest(service.metadata.uid, id),
  ];
  const queued = byZone(backends.instances).flatMap((zone) =>
    ranked(zone, preference)
      .slice(0, perZone)
      .map((instance, turn) => ({ instance, turn })),
  );
  const instances = ranked(queued, ({ instance, turn }) => [turn, instance.zone])
    .slice(0, inAll)
    .map(({ instance }) => instance);
  const message =
    `With ${lanes} ports, the NLB's quota on targets has room for ${instances.length} of ${backends.instances.length} Nodes: ` +
    `raise it, or choose fewer in ${settings.keyOf('nodeLabels')}.`;
  // Under the Local policy, the pods on the other Nodes get no traffic.
  if (service.spec.externalTrafficPolicy === 'Local') findings.problem('QuotaExceeded', message);
  else findings.notice('NodesLeftOut', message);
  return { ...backends, instances, isCapped: true };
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
