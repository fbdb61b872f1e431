import { sameMembers, without } from '../../base/lists.ts';
import { INITIAL_ATTRIBUTES } from '../../cloud/model/defaults.ts';
import type { Attributes, Balancer } from '../../cloud/model/resources.ts';
import { isKnownToUs } from '../adoption/state-codec.ts';
import { stateOf } from '../observe/capabilities.ts';
import type { Observed } from '../observe/inputs.ts';
import { isReused, planMembership } from '../plan/backends.ts';
import type { Backends, Desired, Place, PlanContext } from '../plan/context.ts';
import { mayBeTaken } from '../plan/identities.ts';
import { subnetIdsOf } from '../plan/placement.ts';
import { creationTags } from '../plan/tags.ts';
import { GROUP_SETTINGS } from '../security-groups/attached-groups.ts';
import type { SettingName } from '../spec/annotations.ts';
import type { Planning } from '../spec/diagnostics.ts';
import { differingProbeSettings } from '../spec/probe.ts';
import { accessLogHint } from '../spec/settings.ts';
import { deleteTargetGroup, inSequence } from '../steps/builders.ts';
import type { Step } from '../steps/steps.ts';
import { planListeners } from './listeners.ts';
import { planPublicIp } from './public-ip.ts';
import { ATTRIBUTE_BLOCKS, type ClassicBalancer } from './spec.ts';

export function* planClassic(
  context: PlanContext,
  desired: Desired,
  balancer: ClassicBalancer,
  entries: readonly string[],
): Planning<{ steps: Step[]; last: Step[] }> {
  const { name, live, spec, backends } = balancer;
  const noPolicies = {
    policyNames: [],
    stickinessPolicyNames: [],
    listenerPolicies: new Map(),
    backendPolicies: new Map(),
  };
  const listeners = planListeners(context, spec, live ?? { name, listeners: spec.listeners, ...noPolicies });
  const registersLast = isReused(context);
  const placement = live
    ? planPlacement(context, desired, balancer, live)
    : [create(context, desired, balancer, entries)];
  const instances = yield* planInstances(
    context,
    backends,
    live ?? { name, dnsName: '', instanceIds: [] },
    !live || registersLast,
  );

  const steps = [
    ...placement,
    ...listeners.changes,
    ...planHealthCheck(balancer),
    ...listeners.removals,
    ...planAttributes(context, balancer),
    ...(live ? planPublicIp(context, balancer) : []),
  ];
  const last = planTargetGroupsLeft(context);
  return registersLast ? { steps, last: [...instances, ...last] } : { steps: [...steps, ...instances], last };
}

/** A Service may turn to a classic balancer after its NLB is gone, but before that NLB's target groups are. */
function planTargetGroupsLeft({ observed }: PlanContext): Step[] {
  return observed.owned.targetGroups
    .filter((group) => group.balancerArns.length === 0 && (group.tagsUnknown || isKnownToUs(group)))
    .map(deleteTargetGroup);
}

export function* planInstances(
  { observed }: PlanContext,
  backends: Backends,
  { name, dnsName, instanceIds: registeredIds }: Pick<Balancer, 'name' | 'dnsName' | 'instanceIds'>,
  isIdle: boolean,
): Planning<Step[]> {
  const { additions, removals } = yield* planMembership(observed, backends, {
    id: dnsName,
    registeredIds,
    isIdle,
    actionFor: (kind, instanceIds) => ({ kind, name, instanceIds }),
  });
  return [...additions, ...removals];
}

export function classicPlaces({ subnets }: Observed, { subnetIds, zones }: Balancer): Place[] {
  if (subnetIds.length === 0) return zones.map((zone) => ({ zone }));
  return subnetIds.map((subnetId) => ({ subnetId, zone: subnets.get(subnetId)?.zone ?? '' }));
}

function create(
  context: PlanContext,
  { groups, userTags }: Desired,
  balancer: ClassicBalancer,
  entries: readonly string[],
): Step {
  const { cloud, service, settings } = context;
  const { name, scheme, places, publicIp } = balancer;
  const { shortNameTag } = cloud.profile.balancing;
  const tags = new Map(creationTags(context, userTags, entries));
  if (shortNameTag) tags.set(shortNameTag, service.metadata.name);
  const placement = { subnetIds: subnetIdsOf(places), zones: places.map(({ zone }) => zone) };
  const spec = {
    name,
    scheme,
    ...placement,
    groupIds: groups.attachedIds,
    listeners: balancer.spec.listeners,
    tags,
  };
  const hint =
    settings.certificate && `If it is about the certificate, check ${settings.keyOf('certificate')}.`;
  return {
    role: 'path',
    action: { kind: 'create-balancer', name, spec, publicIp },
    hint,
    checksOwner: mayBeTaken(context, name),
  };
}

/** New zones come first, so that the balancer has a subnet while another is swapped within its zone. */
function planPlacement(
  { observed }: PlanContext,
  { groups }: Desired,
  { name, places }: ClassicBalancer,
  live: Balancer,
): Step[] {
  const present = classicPlaces(observed, live);
  const joining = without(places, present, ({ subnetId }) => subnetId);
  const leaving = without(present, places, ({ subnetId }) => subnetId);
  const newZones = without(joining, present, ({ zone }) => zone);
  const moves = without(joining, newZones);
  const step = (kind: 'attach-subnet' | 'detach-subnet', { subnetId = '', zone }: Place): Step => ({
    role: 'independent',
    action: { kind, name, subnetId, zone },
    settings: ['subnets'],
    ...(leaving.some((place) => place.zone === zone) && { disruptive: true }),
  });
  const setGroups: Step = {
    role: 'path',
    action: { kind: 'set-groups', name, groupIds: groups.attachedIds },
    settings: GROUP_SETTINGS,
  };
  const subnets = inSequence([
    ...newZones.map((place) => step('attach-subnet', place)),
    ...moves.flatMap((to) => [
      ...leaving.filter(({ zone }) => zone === to.zone).map((from) => step('detach-subnet', from)),
      step('attach-subnet', to),
    ]),
    ...without(leaving, moves, ({ zone }) => zone).map((place) => step('detach-subnet', place)),
  ]);
  return [...(sameMembers(live.groupIds, groups.attachedIds) ? [] : [setGroups]), ...subnets];
}

function planHealthCheck({ name, live, spec: { healthCheck } }: ClassicBalancer): Step[] {
  const settings = differingProbeSettings(live?.healthCheck, healthCheck);
  return settings.length > 0
    ? [{ role: 'path', action: { kind: 'set-health-check', name, healthCheck }, settings }]
    : [];
}

/** Access logs have a call of their own, so that a bad bucket blocks nothing else. */
function planAttributes(
  { settings, observed, stored }: PlanContext,
  { name, live, spec: { attributes: wanted } }: ClassicBalancer,
): Step[] {
  const isReadable = live && stateOf(observed, 'balancer-attributes') !== 'off';
  const present: Attributes | undefined =
    observed.attributes.get(live?.dnsName ?? '') ?? (isReadable ? undefined : INITIAL_ATTRIBUTES);
  const differing = (block: (typeof ATTRIBUTE_BLOCKS)[number]): SettingName[] =>
    (Object.entries(block) as [keyof Attributes, SettingName][]).flatMap(([key, setting]) =>
      present && wanted[key] !== undefined && wanted[key] !== present[key] ? setting : [],
    );
  const changed = ATTRIBUTE_BLOCKS.filter((block) => differing(block).length > 0);
  return [false, true].flatMap((isLog): Step[] => {
    const blocks = changed.filter((block) => 'accessLog' in block === isLog);
    const attributes = Object.fromEntries(
      Object.entries(wanted).filter(([key]) => blocks.some((block) => key in block)),
    );
    const hint = isLog ? accessLogHint(settings) : undefined;
    const action = { kind: 'set-attributes', name, attributes } as const;
    return blocks.length > 0
      ? [
          {
            role: live && !stored.adopting ? 'independent' : 'extra',
            action,
            hint,
            settings: blocks.flatMap(differing),
          },
        ]
      : [];
  });
}
