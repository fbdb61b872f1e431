import { sameMembers, without } from '../../base/lists.ts';
import { INITIAL_BALANCER_ATTRIBUTES } from '../../cloud/model/defaults.ts';
import {
  type Handle,
  type Mapping,
  type NetworkBalancer,
  placed,
  type TargetGroup,
} from '../../cloud/model/network-balancers.ts';
import { ownerTags } from '../observe/ownership.ts';
import { awaitingSuccessor, isReused } from '../plan/backends.ts';
import type { Backends, Desired, PlanContext } from '../plan/context.ts';
import { mayBeTaken } from '../plan/identities.ts';
import { subnetIdsOf } from '../plan/placement.ts';
import { creationTags } from '../plan/tags.ts';
import { GROUP_SETTINGS } from '../security-groups/attached-groups.ts';
import type { Planning } from '../spec/diagnostics.ts';
import { LAST_PORT } from '../spec/ports.ts';
import { accessLogHint } from '../spec/settings.ts';
import { handleOf, symbolFor } from '../steps/builders.ts';
import type { Step } from '../steps/steps.ts';
import { planCertificates } from './certificates.ts';
import type { DesiredNlb, ListenerSpec } from './spec.ts';
import { planOutgoingGroup, planTargetGroup, planTargets, planUnusedTargetGroups } from './target-groups.ts';
import { hasRoomFor } from './target-quota.ts';

/** A target group is filled before a listener turns to it, and deleted after the listener has left it. */
export function* planNetwork(
  context: PlanContext,
  desired: Desired,
  balancer: DesiredNlb,
  entries: readonly string[],
): Planning<{ steps: Step[]; last: Step[] }> {
  const { name, live, spec, backends } = balancer;
  const handle = { name, arn: live?.arn ?? symbolFor(name) };
  const present = context.observed.listeners.get(handle.arn) ?? [];
  const groups = [];
  const stillServing = [];
  for (const listener of spec.listeners) {
    const group = yield* planTargetGroup(context, desired, balancer, listener);
    const trial = yield* trialOf(context, balancer, listener, group.arn);
    groups.push({
      ...group,
      listener: { ...listener, port: trial?.port ?? listener.port },
      serving: trial?.serving,
    });
    if (!trial) continue;

    const membership = yield* planTargets(context.observed, trial.serving, backends, false);
    stillServing.push({ steps: planOutgoingGroup(context, trial.serving, listener), ...membership });
  }
  const ports = [...spec.listeners, ...groups.map(({ listener }) => listener)].map(({ port }) => port);
  const removals = present
    .filter(({ port }) => !ports.includes(port))
    .map(({ arn }): Step => ({
      role: 'path',
      action: { kind: 'remove-network-listener', balancer: handle, listenerArn: arn },
      disruptive: true,
    }));
  // At its quota a balancer must drop the ports that are no longer wanted before it can take others.
  const isCrowded =
    removals.length > 0 && !hasRoomFor(context, backends, spec.listeners.length + removals.length);
  const targets = orderTargets(backends, [...stillServing, ...groups]);
  const registersLast = isReused(context);

  const steps = [
    ...(live
      ? planPlacement(context, desired, balancer, live)
      : [create(context, desired, balancer, entries)]),
    ...planAttributes(context, handle, balancer),
    ...(isCrowded ? removals : []),
    ...[...stillServing, ...groups].flatMap((group) => group.steps),
    ...(registersLast ? [] : targets),
    ...groups.flatMap(({ listener, arn }) => planListener(context, desired, handle, listener, arn)),
    ...groups.flatMap(({ listener: { port, certificate }, serving }) =>
      certificate && !serving ? planCertificates(context, handle, port) : [],
    ),
    ...(isCrowded ? [] : removals),
  ];
  return {
    steps,
    last: [
      ...(registersLast ? targets : []),
      ...planUnusedTargetGroups(
        context,
        balancer,
        groups.flatMap(({ serving }) => serving?.arn ?? []),
      ),
    ],
  };
}

/**
 * AWS probes only the targets behind a listener. So while a listener's old target group still serves, its new one
 * is tried behind a spare port. An old node port serves nobody, and is left at once.
 */
function* trialOf(
  context: PlanContext,
  { live, spec, backends }: DesiredNlb,
  wanted: ListenerSpec,
  arn: string,
): Planning<{ port: number; serving: TargetGroup } | undefined> {
  const { listeners, owned, health, isOverdue } = context.observed;
  const present = listeners.get(live?.arn ?? '') ?? [];
  const oldArn = present.find(({ port }) => port === wanted.port)?.targetGroupArn;
  const old = owned.targetGroups.find(
    (group) => group.arn === oldArn && group.arn !== arn && group.port === wanted.nodePort,
  );
  if (!old || isOverdue || !hasRoomFor(context, backends, 2 * spec.listeners.length)) return undefined;
  const oldServes = context.observed.targets
    .get(old.arn)
    ?.some((id) => health?.get(old.arn)?.get(id)?.isHealthy !== false);
  if (!oldServes || [...(health?.get(arn)?.values() ?? [])].some(({ isHealthy }) => isHealthy))
    return undefined;
  yield awaitingSuccessor(
    `The new target group of port ${wanted.port} has no healthy target yet, so the old one stays`,
  );
  const taken = new Set(
    [...spec.listeners, ...present.filter(({ targetGroupArn }) => targetGroupArn !== arn)].map(
      ({ port }) => port,
    ),
  );
  let port = LAST_PORT - spec.listeners.indexOf(wanted);
  while (taken.has(port)) port -= spec.listeners.length;
  return { port, serving: old };
}

/** At its quota a balancer must drop targets before it can take others. */
export function orderTargets(
  { isCapped }: Backends,
  groups: readonly { additions: Step[]; removals: Step[] }[],
): Step[] {
  if (!isCapped) return groups.flatMap(({ additions, removals }) => [...additions, ...removals]);
  return [...groups.flatMap(({ removals }) => removals), ...groups.flatMap(({ additions }) => additions)];
}

function create(
  context: PlanContext,
  { groups, userTags }: Desired,
  balancer: DesiredNlb,
  entries: readonly string[],
): Step {
  const {
    name,
    scheme,
    spec: { dualStack },
  } = balancer;
  const tags = creationTags(context, userTags, entries);
  const spec = {
    name,
    scheme,
    ...placed(mappingsOf(balancer)),
    dualStack,
    groupIds: groups.attachedIds,
    tags,
  };
  return {
    role: 'path',
    action: { kind: 'create-network-balancer', spec },
    checksOwner: mayBeTaken(context, name),
  };
}

function mappingsOf({ places }: DesiredNlb): Mapping[] {
  return places.map((place) => ({ subnetId: '', ...place }));
}

function planPlacement(
  { settings }: PlanContext,
  { groups: { attachedIds: groupIds } }: Desired,
  desired: DesiredNlb,
  live: NetworkBalancer,
): Step[] {
  const balancer = handleOf(live);
  const { dualStack } = desired.spec;
  const subnetIds = subnetIdsOf(desired.places);
  const steps: Step[] = [];
  if (!sameMembers(live.groupIds, groupIds))
    steps.push({
      role: 'path',
      action: { kind: 'set-network-groups', balancer, groupIds },
      settings: GROUP_SETTINGS,
    });
  if (!sameMembers(live.subnetIds, subnetIds)) {
    const action = { kind: 'set-subnets', balancer, mappings: mappingsOf(desired) } as const;
    steps.push({
      role: 'extra',
      action,
      disruptive: without(live.subnetIds, subnetIds).length > 0,
      settings: ['subnets'],
    });
  }
  // An old zone's subnet may have no IPv6 range.
  if (live.dualStack !== dualStack && !(dualStack && desired.keepsOldZones)) {
    const hint = `Give its subnets IPv6 ranges, or set ${settings.keyOf('ipAddressType')} to ipv4.`;
    steps.push({
      role: 'extra',
      action: { kind: 'set-dual-stack', balancer, dualStack },
      hint,
      settings: ['ipAddressType'],
    });
  }
  return steps;
}

/** Access logs have a call of their own, so that a bad bucket blocks nothing else. */
function planAttributes(
  { settings, observed }: PlanContext,
  balancer: Handle,
  { live, spec }: DesiredNlb,
): Step[] {
  const present = live ? observed.networkAttributes.get(live.arn) : INITIAL_BALANCER_ATTRIBUTES;
  return [false, true].flatMap((isLog): Step[] => {
    const attributes = new Map(
      [...spec.attributes].filter(([key]) => key.startsWith('access_logs.') === isLog),
    );
    if (!present || [...attributes].every(([key, value]) => (present.get(key) ?? '') === value)) return [];
    const action = { kind: 'set-network-attributes', balancer, attributes } as const;
    if (!isLog) return [{ role: 'extra', action, settings: ['crossZone'] }];
    return [
      {
        role: 'extra',
        action,
        hint: accessLogHint(settings),
        settings: ['accessLog', 'accessLogBucket', 'accessLogPrefix'],
      },
    ];
  });
}

function planListener(
  { cloud, service, settings, observed }: PlanContext,
  { userTags }: Desired,
  balancer: Handle,
  { port, protocol, certificate, tlsPolicy }: ListenerSpec,
  targetGroupArn: string,
): Step[] {
  const listener = { port, protocol, certificate, tlsPolicy, targetGroupArn };
  const present = observed.listeners.get(balancer.arn)?.find((other) => other.port === port);
  const differing = (['certificate', 'tlsPolicy'] as const).filter(
    (field) => present?.[field] !== listener[field],
  );
  if (present?.protocol === protocol && present.targetGroupArn === targetGroupArn && differing.length === 0)
    return [];
  // kOps's policy allows a listener to be made and changed only with the cluster's tags.
  const tags = new Map([...userTags, ...ownerTags(cloud, service)]);
  return [
    {
      role: 'path',
      action: {
        kind: 'put-network-listener',
        balancer,
        listener,
        listenerArn: present?.arn,
        ...(!present && { tags }),
      },
      hint: certificate && `Check ${settings.keyOf('certificate')} and ${settings.keyOf('tlsPolicy')}.`,
      settings:
        present?.protocol === protocol ? [...differing, 'backendProtocol'] : [...differing, 'tlsPorts'],
    },
  ];
}
