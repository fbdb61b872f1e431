import { formatList, groupBy, sameMembers, sortBy, unique, without } from '../../base/lists.ts';
import type { Subnet } from '../../cloud/model/resources.ts';
import { MISSING_RIGHT, remedyIfOff } from '../observe/capabilities.ts';
import { ZONE_LETTERS } from '../observe/names.ts';
import { notice, type Planning, refuse } from '../spec/diagnostics.ts';
import { oneForEach } from '../spec/settings.ts';
import type { DesiredBalancer, Place, PlanContext } from './context.ts';
import { discoverSubnets, namedSubnets, whyNoSubnet } from './subnets.ts';

/** Where the balancer should be. Whether a live one can move there is its kind's to say. */
export function desirePlaces(
  context: PlanContext,
  balancer: Omit<DesiredBalancer, 'places'>,
): Planning<readonly Place[]> {
  const { cloud, kind, observed } = context;
  const present = balancer.live ? kind.placesOf(observed, balancer.live) : [];
  const choose = cloud.profile.balancing.subnetsPerBalancer === 'one' ? onePlace : placePerZone;
  return choose(context, { ...balancer, places: present });
}

/** A live balancer keeps the subnets that discovery gave it, and gains zones. */
function* placePerZone(context: PlanContext, balancer: DesiredBalancer): Planning<readonly Place[]> {
  const { kind, settings, observed, stored } = context;
  const { live, scheme, spec, backends, places: present } = balancer;
  const key = settings.keyOf('subnets');
  const backendZones = unique(backends.instances.map(({ zone }) => zone));
  const named = namedSubnets(context);
  for (const [zone, { length }] of groupBy(unique(named ?? []), ({ zone }) => zone)) {
    if (length > 1)
      refuse(
        'InvalidAnnotation',
        `${key} names ${length} subnets in ${zone}: name one for each zone.`,
        'subnets',
      );
  }
  const discovered = (): Subnet[] =>
    sortBy(discoverSubnets(context, scheme, spec.dualStack), ({ zone }) => [zone]).filter(
      ({ zone }) => !stored.adopted || backendZones.includes(zone),
    );
  const wanted = unique(
    named?.map(placeIn) ?? [...present, ...discovered().map(placeIn)],
    ({ zone }) => zone,
  );
  if (wanted.length === 0) refuse('NoSuitableSubnet', whyNoSubnet(context, scheme, spec.dualStack));

  const wouldMove = live && !sameMembers(subnetIdsOf(present), subnetIdsOf(wanted));
  const remedy = wouldMove && kind.capabilities.subnets && remedyIfOff(observed, kind.capabilities.subnets);
  const places = remedy ? present : wanted;
  if (remedy && named)
    yield notice(MISSING_RIGHT, `The NLB keeps its subnets, whatever ${key} says: ${remedy}.`, 'subnets');

  const bareZones = without(
    backendZones,
    places.map(({ zone }) => zone),
  );
  const cutOff = new Set(backends.instances.filter(({ zone }) => bareZones.includes(zone)));
  if (cutOff.size > 0) {
    const nodes = observed.nodeSet.members.filter(
      ({ location }) => location.kind === 'found' && cutOff.has(location.instance),
    );
    yield notice(
      'NodesUnreachable',
      `The Nodes ${formatList(nodes.map(({ name }) => name).sort())} get no traffic, as the balancer has no subnet ` +
        `in ${formatList(bareZones.sort())}: ${remedy || (named ? `add one to ${key}` : 'tag one there for the cluster')}.`,
    );
  }
  return places;
}

function* onePlace(context: PlanContext, balancer: DesiredBalancer): Planning<readonly Place[]> {
  const { cloud, settings } = context;
  const { index, name, live, scheme, places: present } = balancer;
  const named = oneForEach(settings, 'subnets', namedSubnets(context))?.[index];
  if (named && (live || cloud.self.vpcId !== undefined)) return [placeIn(named)];

  const asked = settings.subregions?.[index]?.toLowerCase();
  const inRegion = (zone: string): string => (zone.length === 1 ? cloud.region + zone : zone);
  const letter = asked ?? ((settings.count ?? 1) > 1 ? ZONE_LETTERS[index] : undefined);
  const zone = letter === undefined ? undefined : inRegion(letter);
  if (live && (asked === undefined || present.some((place) => place.zone === zone))) return present;

  const discovered = discoverSubnets(context, scheme);
  const inZone = discovered.find((found) => found.zone === zone);
  if (live) return inZone ? [placeIn(inZone)] : present;
  if (cloud.self.vpcId === undefined) return [{ zone: zone ?? cloud.self.zone ?? inRegion('a') }];
  const subnet =
    inZone ??
    discovered[index % discovered.length] ??
    refuse('NoSuitableSubnet', whyNoSubnet(context, scheme));
  if (zone !== undefined && !inZone)
    yield notice('SubregionUnavailable', `${zone} has no suitable subnet, so ${name} is in ${subnet.zone}.`);
  return [placeIn(subnet)];
}

export function subnetIdsOf(places: readonly Place[]): string[] {
  return places.flatMap(({ subnetId }) => subnetId ?? []);
}

function placeIn({ id, zone }: Subnet): Place {
  return { subnetId: id, zone };
}
