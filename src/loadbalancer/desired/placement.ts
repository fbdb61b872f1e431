import { UserError } from '../../base/errors.ts';
import { groupBy, mention, ranked, unique } from '../../base/lists.ts';
import type { Instance, Scheme, Subnet } from '../../cloud/model.ts';
import { ZONE_LETTERS } from '../ownership/names.ts';
import type { Draft } from './draft.ts';
import { oneForEach, type Slot } from './slots.ts';
import { discoverSubnets, namedSubnets, noSubnetError } from './subnets.ts';

/** Where a balancer has a foot. Outside a network it has no subnet. */
export interface Place {
  readonly zone: string;
  readonly subnetId?: string;
  /** An NLB's chosen address there. */
  readonly address?: string;
}

export function desirePlaces(
  draft: Draft,
  slot: Slot,
  scheme: Scheme,
  backends: readonly Instance[],
): Place[] {
  return draft.site.profile.balancing.subnetsPerBalancer === 'one'
    ? onePlace(draft, slot, scheme)
    : placePerZone(draft, slot, scheme, backends);
}

export function placesOf({ observed }: Draft, { live }: Slot): Place[] {
  if (!live) return [];
  if (live.kind === 'network') return [...live.mappings];
  if (live.subnetIds.length === 0) return live.zones.map((zone) => ({ zone }));
  return live.subnetIds.map((subnetId) => ({ subnetId, zone: observed.subnets.get(subnetId)?.zone ?? '' }));
}

/** A live balancer keeps the subnets that discovery gave it, and gains zones. */
function placePerZone(draft: Draft, slot: Slot, scheme: Scheme, backends: readonly Instance[]): Place[] {
  const { settings, past, findings } = draft;
  const backendZones = new Set(backends.map(({ zone }) => zone));
  const named = namedSubnets(draft);
  for (const [zone, subnets] of groupBy(unique(named ?? []), ({ zone }) => zone)) {
    if (subnets.length === 1) continue;
    throw new UserError(
      `${settings.keyOf('subnets')} names ${subnets.length} subnets in ${zone}: name one for each zone.`,
      'InvalidAnnotation',
    );
  }
  const discovered = (): Subnet[] =>
    ranked(discoverSubnets(draft, scheme), ({ zone }) => [zone]).filter(
      ({ zone }) => !past.adopted || backendZones.has(zone),
    );
  const places = unique(
    named?.map(placeIn) ?? [...placesOf(draft, slot), ...discovered().map(placeIn)],
    ({ zone }) => zone,
  );
  if (places.length === 0) throw noSubnetError(draft, scheme);

  for (const { zone } of places) backendZones.delete(zone);
  if (backendZones.size > 0) {
    const cutOff = draft.observed.fleet.members.filter(
      ({ location }) =>
        location.kind === 'found' &&
        backendZones.has(location.instance.zone) &&
        backends.includes(location.instance),
    );
    findings.notice(
      'NodesUnreachable',
      `The Nodes ${mention(cutOff.map(({ name }) => name).sort())} get no traffic, as the balancer has no subnet ` +
        `in ${mention([...backendZones].sort())}: ` +
        (named ? `add one to ${settings.keyOf('subnets')}.` : 'tag one there for the cluster.'),
    );
  }
  return places;
}

function onePlace(draft: Draft, slot: Slot, scheme: Scheme): Place[] {
  const { site, settings, findings } = draft;
  const named = oneForEach(draft, 'subnets', namedSubnets(draft))?.[slot.index];
  const asked = oneForEach(draft, 'subregions', settings.subregions)?.[slot.index]?.toLowerCase();
  const inRegion = (zone: string): string => (zone.length === 1 ? site.region + zone : zone);
  const letter = asked ?? ((settings.count ?? 1) > 1 ? ZONE_LETTERS[slot.index] : undefined);
  const zone = letter === undefined ? undefined : inRegion(letter);
  const hasSubnetInZone = (): boolean =>
    discoverSubnets(draft, scheme).some((subnet) => subnet.zone === zone);

  if (slot.live) {
    const places = placesOf(draft, slot);
    const isMoved = named
      ? !slot.live.subnetIds.includes(named.id)
      : asked !== undefined && places.every((place) => place.zone !== zone) && hasSubnetInZone();
    if (isMoved) {
      findings.problem(
        'ImmutableSetting',
        `${slot.name} is in ${mention(places.map((place) => place.subnetId ?? place.zone))} and cannot move: ` +
          `restore ${settings.keyOf(named ? 'subnets' : 'subregions')}, or delete the Service and create it again.`,
      );
    }
    return places;
  }

  if (site.self.vpcId === undefined) return [{ zone: zone ?? site.self.zone ?? inRegion('a') }];
  if (named) return [placeIn(named)];
  const discovered = discoverSubnets(draft, scheme);
  const subnet =
    discovered.find((found) => found.zone === zone) ?? discovered[slot.index % discovered.length];
  if (!subnet) throw noSubnetError(draft, scheme);
  if (zone !== undefined && subnet.zone !== zone) {
    findings.notice(
      'SubregionUnavailable',
      `${zone} has no suitable subnet, so ${slot.name} is in ${subnet.zone}.`,
    );
  }
  return [placeIn(subnet)];
}

function placeIn({ id, zone }: Subnet): Place {
  return { subnetId: id, zone };
}
