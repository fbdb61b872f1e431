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
  const { service, settings, observed, findings } = draft;
  const limit = (name: string): number => observed.limits?.get(name) ?? Infinity;
  const perZone = Math.floor(limit(TARGETS_PER_ZONE) / lanes);
  // With cross-zone balancing, every zone's quota counts all targets.
  const inAll = Math.min(
    Math.floor(limit(TARGETS) / lanes),
    settings.crossZone ? perZone : Infinity,
    Math.max(TARGETS_PER_GROUP, registeredIds.size),
  );
  const zones = [...groupBy(backends.instances, ({ zone }) => zone).values()];
  if (backends.instances.length <= inAll && zones.every(({ length }) => length <= perZone)) return backends;

  const preference = ({ id, state }: Instance): (boolean | string)[] => [
    state === 'running',
    registeredIds.has(id),
    digest(service.metadata.uid, id),
  ];
  const queued = zones.flatMap((zone) =>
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

export function assertListenersFit({ observed }: Draft, lanes: number): void {
  const most = observed.limits?.get(LISTENERS) ?? Infinity;
  if (lanes <= most) return;
  throw new UserError(
    `The Service needs ${lanes} listeners, and the quota for an NLB is ${most}: split the Service.`,
    'QuotaExceeded',
  );
}
