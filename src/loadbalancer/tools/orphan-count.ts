import type { Cloud } from '../../cloud/cloud.ts';
import type { ControllerKit } from '../../kube/controller.ts';
import type { Fleet } from '../inputs.ts';
import { estateOf } from '../observe.ts';
import { findOrphans, ORPHAN_KINDS } from './orphans.ts';

/** Sets the metric from what a sweep has read, with no call of its own. */
export function countOrphans({ services, metrics }: ControllerKit, cloud: Cloud, fleet: Fleet): void {
  const estate = { ...estateOf(cloud), addresses: cloud.inventory.publicIps?.addresses.items };
  const orphans = findOrphans({
    site: cloud,
    estate,
    services: services.list(),
    nodeGroupIds: fleet.groupIds,
  });
  for (const kind of ORPHAN_KINDS)
    metrics.orphans.set({ kind }, orphans.filter((orphan) => orphan.kind === kind).length);
}
