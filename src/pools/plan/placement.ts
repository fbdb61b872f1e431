import { formatList, groupBy, sortBy } from '../../base/lists.ts';
import { isDeleted, NO_CAPACITY, openLaunchOf } from '../api/machines.ts';
import type { Explanation, Machine, NodePool } from '../api/types.ts';
import type { Hold, LaunchMeans } from './machine-inputs.ts';

export interface Placement {
  readonly instanceType: string;
  readonly zone: string;
  readonly subnetID: string;
}

/** The preferred zone, then the zones with the fewest Machines, and within each the types in order. */
export function choosePlacement(
  { spec, metadata }: NodePool,
  { references, holds }: LaunchMeans,
  machines: readonly Machine[],
  preferredZone: string | undefined,
): Placement | Explanation {
  const launches = machines
    .filter((machine) => machine.spec.pool === metadata.name && !isDeleted(machine))
    .flatMap((machine) => openLaunchOf(machine) ?? []);
  const byZone = groupBy(launches, ({ zone }) => zone);
  const bySubnet = groupBy(launches, ({ subnetID }) => subnetID);
  const { instanceTypes } = spec.template;
  const all = sortBy(
    references.subnets.flatMap(({ id, zone }) =>
      instanceTypes.map((instanceType) => ({ instanceType, zone, subnetID: id })),
    ),
    ({ instanceType, zone, subnetID }) => [
      zone === preferredZone,
      byZone.get(zone)?.length ?? 0,
      zone,
      instanceTypes.indexOf(instanceType),
      bySubnet.get(subnetID)?.length ?? 0,
    ],
  );

  const holdOn = (placement: Placement): Hold | undefined =>
    holds.find((hold) =>
      (['instanceType', 'zone', 'subnetID'] as const).every((field) =>
        [undefined, placement[field]].includes(hold[field]),
      ),
    );
  const free = all.find((placement) => !holdOn(placement));
  if (free) return free;

  // What a person can mend says more than a lack of capacity.
  const inTheWay = holds.filter((hold) => all.some((placement) => holdOn(placement) === hold));
  const mendable = inTheWay.find(({ reason }) => reason !== NO_CAPACITY);
  if (mendable) return { reason: mendable.reason, message: mendable.message };
  const message = `None of ${formatList(instanceTypes)} can be launched in any of the pool's subnets. ${inTheWay[0]?.message ?? ''}`;
  return { reason: NO_CAPACITY, message };
}
