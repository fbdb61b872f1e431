import type { Cloud } from '../../cloud/cloud.ts';
import type { ControllerKit } from '../../kube/controller.ts';
import type { NodeSet } from '../inputs.ts';
import { findOrphans, ORPHAN_KINDS } from './orphans.ts';

/** Sets the metric from what a sweep has read, with no call of its own. */
export function countOrphans({ services, metrics }: ControllerKit, cloud: Cloud, nodeSet: NodeSet): void {
  const snapshot = { ...cloud.inventory.snapshot(), addresses: cloud.inventory.publicIps?.addresses.items };
  const orphans = findOrphans({
    cloud,
    snapshot,
    services: services.list(),
    nodeGroupIds: nodeSet.groupIds,
    capabilities: cloud.inventory.capabilities(),
  });
  for (const kind of ORPHAN_KINDS)
    metrics.orphans.set({ kind }, orphans.filter((orphan) => orphan.kind === kind).length);
}
