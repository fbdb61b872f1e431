import { UserError } from '../../base/errors.ts';
import { formatList, groupBy, sameMembers, sortBy, unique } from '../../base/lists.ts';
import type { Instance, Scheme, Subnet } from '../../cloud/model/resources.ts';
import { MISSING_RIGHT, remedyIfOff } from '../capabilities.ts';
import { ZONE_LETTERS } from '../ownership/names.ts';
import type { PlanContext } from './context.ts';
import { type BalancerIdentity, oneForEach } from './identities.ts';
import { discoverSubnets, namedSubnets, noSubnetError } from './subnets.ts';

/** A balancer's presence in one zone. Outside a network it has no subnet. */
export interface SubnetMapping {
  readonly zone: string;
  readonly subnetId?: string;
  /** An NLB's chosen address there. */
  readonly address?: string;
}

export function desirePlaces(
  context: PlanContext,
  identity: BalancerIdentity,
  scheme: Scheme,
  backends: readonly Instance[],
): SubnetMapping[] {
  return context.cloud.profile.balancing.subnetsPerBalancer === 'one'
    ? onePlace(context, identity, scheme)
    : placePerZone(context, identity, scheme, backends);
}

export function placesOf({ observed }: PlanContext, { live }: BalancerIdentity): SubnetMapping[] {
  if (!live) return [];
  if (live.kind === 'network') return [...live.mappings];
  if (live.subnetIds.length === 0) return live.zones.map((zone) => ({ zone }));
  return live.subnetIds.map((subnetId) => ({ subnetId, zone: observed.subnets.get(subnetId)?.zone ?? '' }));
}

/** A live balancer keeps the subnets that discovery gave it, and gains zones. */
function placePerZone(
  context: PlanContext,
  identity: BalancerIdentity,
  scheme: Scheme,
  backends: readonly Instance[],
): SubnetMapping[] {
  const { settings, stored, diagnostics } = context;
  const backendZones = new Set(backends.map(({ zone }) => zone));
  const named = namedSubnets(context);
  for (const [zone, subnets] of groupBy(unique(named ?? []), ({ zone }) => zone)) {
    if (subnets.length === 1) continue;
    throw new UserError(
      `${settings.keyOf('subnets')} names ${subnets.length} subnets in ${zone}: name one for each zone.`,
      'InvalidAnnotation',
    );
  }
  const discovered = (): Subnet[] =>
    sortBy(discoverSubnets(context, scheme), ({ zone }) => [zone]).filter(
      ({ zone }) => !stored.adopted || backendZones.has(zone),
    );
  const wanted = unique(
    named?.map(placeIn) ?? [...placesOf(context, identity), ...discovered().map(placeIn)],
    ({ zone }) => zone,
  );
  const { live } = identity;
  const wouldMove =
    live?.kind === 'network' &&
    !sameMembers(
      live.subnetIds,
      wanted.map(({ subnetId }) => subnetId),
    );
  const remedy = wouldMove ? remedyIfOff(context.observed, 'change-nlb-subnets') : undefined;
  const places = remedy ? placesOf(context, identity) : wanted;
  if (remedy && named)
    diagnostics.notice(
      MISSING_RIGHT,
      `The NLB keeps its subnets, whatever ${settings.keyOf('subnets')} says: ${remedy}.`,
    );
  if (places.length === 0) throw noSubnetError(context, scheme);

  for (const { zone } of places) backendZones.delete(zone);
  if (backendZones.size > 0) {
    const cutOff = context.observed.nodeSet.members.filter(
      ({ location }) =>
        location.kind === 'found' &&
        backendZones.has(location.instance.zone) &&
        backends.includes(location.instance),
    );
    diagnostics.notice(
      'NodesUnreachable',
      `The Nodes ${formatList(cutOff.map(({ name }) => name).sort())} get no traffic, as the balancer has no subnet ` +
        `in ${formatList([...backendZones].sort())}: ` +
        (remedy
          ? `${remedy}.`
          : named
            ? `add one to ${settings.keyOf('subnets')}.`
            : 'tag one there for the cluster.'),
    );
  }
  return places;
}

function onePlace(context: PlanContext, identity: BalancerIdentity, scheme: Scheme): SubnetMapping[] {
  const { cloud, settings, diagnostics } = context;
  const named = oneForEach(context, 'subnets', namedSubnets(context))?.[identity.index];
  const asked = oneForEach(context, 'subregions', settings.subregions)?.[identity.index]?.toLowerCase();
  const inRegion = (zone: string): string => (zone.length === 1 ? cloud.region + zone : zone);
  const letter = asked ?? ((settings.count ?? 1) > 1 ? ZONE_LETTERS[identity.index] : undefined);
  const zone = letter === undefined ? undefined : inRegion(letter);
  const hasSubnetInZone = (): boolean =>
    discoverSubnets(context, scheme).some((subnet) => subnet.zone === zone);

  if (identity.live) {
    const places = placesOf(context, identity);
    const isMoved = named
      ? !identity.live.subnetIds.includes(named.id)
      : asked !== undefined && places.every((place) => place.zone !== zone) && hasSubnetInZone();
    if (isMoved) {
      diagnostics.problem(
        'ImmutableSetting',
        `${identity.name} is in ${formatList(places.map((place) => place.subnetId ?? place.zone))} and cannot move: ` +
          `restore ${settings.keyOf(named ? 'subnets' : 'subregions')}, or delete the Service and create it again.`,
      );
    }
    return places;
  }

  if (cloud.self.vpcId === undefined) return [{ zone: zone ?? cloud.self.zone ?? inRegion('a') }];
  if (named) return [placeIn(named)];
  const discovered = discoverSubnets(context, scheme);
  const subnet =
    discovered.find((found) => found.zone === zone) ?? discovered[identity.index % discovered.length];
  if (!subnet) throw noSubnetError(context, scheme);
  if (zone !== undefined && subnet.zone !== zone) {
    diagnostics.notice(
      'SubregionUnavailable',
      `${zone} has no suitable subnet, so ${identity.name} is in ${subnet.zone}.`,
    );
  }
  return [placeIn(subnet)];
}

function placeIn({ id, zone }: Subnet): SubnetMapping {
  return { subnetId: id, zone };
}
