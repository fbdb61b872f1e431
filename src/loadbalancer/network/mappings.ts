import { formatList, without } from '../../base/lists.ts';
import type { Mapping, NetworkBalancer } from '../../cloud/model/network-balancers.ts';
import type { FixedSetting, Place, PlanContext } from '../plan/context.ts';
import { subnetIdsOf } from '../plan/placement.ts';
import type { SettingName } from '../spec/annotations.ts';
import { notice, type Planning, refuse } from '../spec/diagnostics.ts';
import { addressSetting, type DesiredNlb } from './spec.ts';

// An NLB keeps a zone's subnet and address for as long as it is in that zone.

export function whyPlacementIsFixed(
  { settings }: PlanContext,
  { scheme, spec, places }: DesiredNlb,
  live: NetworkBalancer,
): FixedSetting[] {
  const kept = live.mappings.filter(({ zone }) => places.some((place) => place.zone === zone));
  const isOtherAddress = ({ address }: Mapping): boolean =>
    spec.addresses ? !spec.addresses.includes(address ?? '') : address !== undefined && !spec.keepsAddresses;
  const because = (what: string, setting: SettingName): FixedSetting[] => {
    const message = `An NLB cannot change its ${what} within a zone: restore ${settings.keyOf(setting)}`;
    return [{ field: 'placement', setting, message }];
  };
  if (without(subnetIdsOf(kept), subnetIdsOf(places)).length > 0) return because('subnet', 'subnets');
  return kept.some(isOtherAddress) ? because('address', addressSetting(scheme)) : [];
}

/** Gives each new zone one of the chosen addresses. */
export function* assignAddresses(context: PlanContext, balancer: DesiredNlb): Planning<DesiredNlb> {
  const { settings } = context;
  const {
    live,
    scheme,
    places,
    spec: { addresses },
  } = balancer;
  if (places === live?.mappings) return balancer;
  const setting = addressSetting(scheme);
  const kept = live?.mappings.filter(({ zone }) => places.some((place) => place.zone === zone)) ?? [];
  const joining = without<Place>(places, kept, ({ zone }) => zone);
  const spare = without(
    addresses ?? [],
    kept.flatMap(({ address }) => address ?? []),
  );
  const zonesOf = (some: readonly Place[]): string => formatList(some.map(({ zone }) => zone));
  if (addresses && live && !settings.subnets && spare.length < joining.length) {
    const message = `The balancer cannot reach Nodes in ${zonesOf(joining)} until ${settings.keyOf(setting)} has an address for each.`;
    yield notice('NodesUnreachable', message);
    return { ...balancer, places: kept };
  }
  if (addresses && spare.length !== joining.length) {
    const message =
      `${settings.keyOf(setting)} lists ${addresses.length}, but the balancer is in ${zonesOf(places)}: list one for ` +
      `each zone in that order, or choose the zones in ${settings.keyOf('subnets')}.`;
    refuse('InvalidAnnotation', message, setting);
  }
  return {
    ...balancer,
    places: [...kept, ...joining.map((place, index) => ({ ...place, address: spare[index] }))],
  };
}
