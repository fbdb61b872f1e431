import { sameMembers, without } from '../../base/lists.ts';
import { INITIAL_ATTRIBUTES } from '../../cloud/model/defaults.ts';
import type { Balancer, BalancerSpec, HealthCheck } from '../../cloud/model/resources.ts';
import { stateOf } from '../capabilities.ts';
import type { ClassicSpec } from '../desired/classic.ts';
import type { PlanContext } from '../desired/context.ts';
import type { Desired, DesiredBalancer } from '../desired/desired.ts';
import { placesOf } from '../desired/placement.ts';
import { CHOSEN_IP } from '../desired/public-ip.ts';
import { encodeHealthCheck } from '../ownership/state-codec.ts';
import { planAttributes } from './attributes.ts';
import { planClassicBackends } from './backends.ts';
import { planListeners } from './listeners.ts';
import type { Listening } from './policies.ts';
import { planPublicIp } from './public-ip.ts';
import type { Step } from './steps.ts';
import { creationTags } from './tags.ts';

/** Everything about one classic balancer but its tags. */
export function planClassic(
  context: PlanContext,
  desired: Desired,
  kindSpec: ClassicSpec,
  balancer: DesiredBalancer,
): Step[] {
  const { name } = balancer;
  const live = balancer.live?.kind === 'classic' ? balancer.live : undefined;
  const listening: Listening = live ?? {
    name,
    listeners: kindSpec.listeners,
    policyNames: [],
    stickinessPolicyNames: [],
    listenerPolicies: new Map(),
    backendPolicies: new Map(),
  };
  const listeners = planListeners(context, kindSpec, listening);
  const isReadable = live && stateOf(context.observed, 'balancer-attributes') !== 'off';
  const attributes =
    context.observed.attributes.get(live?.dnsName ?? '') ?? (isReadable ? undefined : INITIAL_ATTRIBUTES);
  return [
    ...(live
      ? [...planGroups(desired, live), ...planSubnets(context, balancer)]
      : create(context, desired, kindSpec, balancer)),
    ...listeners.changes,
    ...planHealthCheck(context, name, live?.healthCheck, kindSpec.healthCheck),
    ...listeners.removals,
    ...(attributes ? planAttributes(context, name, attributes, kindSpec.attributes) : []),
    ...(live ? planPublicIp(context, balancer) : []),
    ...planClassicBackends(desired.backends, name, live),
  ];
}

function create(
  context: PlanContext,
  desired: Desired,
  { listeners }: ClassicSpec,
  balancer: DesiredBalancer,
): Step[] {
  const { cloud, service, settings, stored } = context;
  const { name, places, publicIp } = balancer;
  if (publicIp) stored.keep(CHOSEN_IP);
  const { shortNameTag } = cloud.profile.balancing;
  const tags = new Map(creationTags(context, desired.userTags, stored.entries));
  if (shortNameTag) tags.set(shortNameTag, service.metadata.name);
  const spec: BalancerSpec = {
    name,
    scheme: desired.scheme,
    subnetIds: places.flatMap(({ subnetId }) => subnetId ?? []),
    zones: places.map(({ zone }) => zone),
    groupIds: desired.groups.attachedIds,
    listeners,
    tags,
  };
  return [
    {
      role: 'path',
      action: { kind: 'create-balancer', name, spec, publicIp },
      ...(settings.certificate && {
        hint: `If it is about the certificate, check ${settings.keyOf('certificate')}.`,
      }),
    },
  ];
}

function planGroups({ groups }: Desired, { name, groupIds }: Balancer): Step[] {
  if (sameMembers(groupIds, groups.attachedIds)) return [];
  return [
    {
      role: 'path',
      action: { kind: 'set-groups', name, groupIds: groups.attachedIds },
    },
  ];
}

/** A zone holds one subnet and a balancer at least one, so a move within a zone needs another zone to stand on. */
function planSubnets(context: PlanContext, balancer: DesiredBalancer): Step[] {
  const { name } = balancer;
  const present = placesOf(context, balancer);
  const joining = without(balancer.places, present, ({ subnetId }) => subnetId);
  const leaving = without(present, balancer.places, ({ subnetId }) => subnetId);
  const step = (
    kind: 'attach-subnet' | 'detach-subnet',
    { subnetId = '', zone }: (typeof present)[number],
  ): Step => ({
    role: 'path',
    action: { kind, name, subnetId, zone },
  });

  const newZones = without(joining, present, ({ zone }) => zone);
  const moves = without(joining, newZones);
  if (moves.length > 0 && present.length + newZones.length === 1) {
    context.diagnostics.problem(
      'ImmutableSetting',
      `The balancer cannot swap its only subnet within a zone: first add another zone's to ${context.settings.keyOf('subnets')}.`,
    );
    return [];
  }
  const move = (to: (typeof present)[number]): Step[] =>
    [
      ...leaving.filter(({ zone }) => zone === to.zone).map((from) => step('detach-subnet', from)),
      step('attach-subnet', to),
    ].map((half) => ({ ...half, disruptive: true }));
  return [
    ...newZones.map((place) => step('attach-subnet', place)),
    ...moves.flatMap(move),
    ...without(leaving, moves, ({ zone }) => zone).map((place) => step('detach-subnet', place)),
  ];
}

function planHealthCheck(
  { cloud, settings, stored }: PlanContext,
  name: string,
  present: HealthCheck | undefined,
  wanted: HealthCheck,
): Step[] {
  const after = encodeHealthCheck(wanted);
  const before = present && encodeHealthCheck(present);
  if (before === after) return [];

  // The predecessors differ in one default, and probe with TLS even where the port speaks none.
  const isUsual =
    !settings.unhealthyThreshold &&
    cloud.profile.balancing.unhealthyThresholds.includes(present?.unhealthyThreshold ?? 0);
  const plain = (check: HealthCheck): string =>
    encodeHealthCheck({
      ...check,
      target: settings.healthProtocol ? check.target : check.target.replace(/^SSL/, 'TCP'),
      ...(isUsual && { unhealthyThreshold: 0 }),
    });
  if (present && stored.inherits('health check', before, after, plain(present) === plain(wanted))) return [];
  return [{ role: 'path', action: { kind: 'set-health-check', name, healthCheck: wanted } }];
}
