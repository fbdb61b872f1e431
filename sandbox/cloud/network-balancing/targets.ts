import { isIP } from 'node:net';
import type { Account } from '../account.ts';
import { PORTS } from '../balancing/lookup.ts';
import type { State } from '../state.ts';
import { healthPortOf, instanceBehind, TargetProbe } from '../traffic/target-probe.ts';
import { startWarmup } from '../traffic/warmup.ts';
import { type ApiRequest, refuse, type Reply } from '../wire/action.ts';
import type { Params } from '../wire/params.ts';
import { balancerUsing, forwardsTo, requestedTargetGroup } from './lookup.ts';
import type { NetworkBalancer, Target, TargetGroup } from './state.ts';

/** One bad target fails the whole batch. */
export function registerTargets(request: ApiRequest): Reply {
  const { account, params, state } = request;
  const group = requestedTargetGroup(request);
  const added = readTargets(group, params.requiredList('Targets'));
  for (const { id } of added) {
    const problem = problemWith(state, group, id);
    if (problem) refuse('InvalidTarget', `The following targets ${problem}: '${id}'`);
  }
  const targets = [
    ...new Map([...group.targets, ...added].map((target) => [keyOf(target), target])).values(),
  ];
  if (targets.length > account.quotas.targetsPerGroup)
    tooMany(account.quotas.targetsPerGroup, 'target group');
  const balancer = balancerUsing(state, group);
  if (balancer) checkTargetQuota(account, balancer, { ...group, targets });
  startWarmup(
    account,
    group,
    without(added, group.targets).map(({ id }) => id),
  );
  group.targets = targets;
  group.draining = without(group.draining, added);
  return {};
}

/**
 * Deregistering a target that is not registered succeeds. Targets drain only in a group that a balancer uses.
 */
export function deregisterTargets(request: ApiRequest): Reply {
  const group = requestedTargetGroup(request);
  const kept = without(group.targets, readTargets(group, request.params.requiredList('Targets')));
  const goneAt = Date.now() + Number(group.attributes['deregistration_delay.timeout_seconds']) * 1000;
  const leaving = balancerUsing(request.state, group) ? without(group.targets, kept) : [];
  group.draining = [...stillDraining(group), ...leaving.map((target) => ({ ...target, goneAt }))];
  group.targets = kept;
  return {};
}

export function describeTargetHealth(request: ApiRequest): Reply {
  const { account, params, state } = request;
  const group = requestedTargetGroup(request);
  const named = readTargets(group, params.list('Targets'));
  const probe = new TargetProbe(account, request.lag.unhidden(state), group);
  const draining = stillDraining(group);
  const [registered, leaving] = [new Set(group.targets.map(keyOf)), new Set(draining.map(keyOf))];
  const healthOf = (target: Target): Reply => {
    if (leaving.has(keyOf(target))) return { State: 'draining', Reason: 'Target.DeregistrationInProgress' };
    if (!registered.has(keyOf(target))) return { State: 'unused', Reason: 'Target.NotRegistered' };
    const health = probe.health(target);
    return { State: health.state, Reason: health.reason, Description: health.description };
  };
  const TargetHealthDescriptions = (named.length > 0 ? named : [...group.targets, ...draining]).map(
    (target) => ({
      Target: { Id: target.id, Port: target.port },
      HealthCheckPort: healthPortOf(group, target),
      TargetHealth: healthOf(target),
    }),
  );
  return { TargetHealthDescriptions };
}

/**
 * An instance counts once for each group that it is in. `changed` replaces the stored group of the same name.
 */
export function checkTargetQuota(
  { quotas, state }: Account,
  balancer: NetworkBalancer,
  changed?: TargetGroup,
): void {
  const groups = [...state.targetGroups.values()]
    .filter((group) => forwardsTo(balancer, group))
    .map((group) => (group.arn === changed?.arn ? changed : group));
  const zones = groups.flatMap((group) => group.targets.map((target) => instanceBehind(state, target)?.zone));
  if (zones.length > quotas.targetsPerNetworkBalancer)
    tooMany(quotas.targetsPerNetworkBalancer, 'load balancer');
  // With cross-zone balancing every target serves every zone.
  const isCrossZone = balancer.attributes['load_balancing.cross_zone.enabled'] === 'true';
  for (const { zone } of balancer.mappings) {
    const serving = zones.filter((each) => isCrossZone || each === zone);
    if (serving.length > quotas.targetsPerZone) tooMany(quotas.targetsPerZone, 'zone');
  }
}

function problemWith(
  state: State,
  { targetType, ipAddressType, vpcId }: TargetGroup,
  id: string,
): string | undefined {
  if (targetType === 'ip')
    return `ipv${isIP(id)}` === ipAddressType ? undefined : `are not ${ipAddressType} addresses`;
  const instance = state.instances.get(id);
  if (!instance) return 'are not valid instances';
  if (instance.state !== 'running') return 'are not in a running state and cannot be registered';
  if (instance.vpcId !== vpcId) return `are not in the target group VPC '${vpcId}'`;
  const hasIpv6 = instance.interfaces.some(({ deviceIndex, ipv6 }) => deviceIndex === 0 && ipv6.length > 0);
  return ipAddressType === 'ipv6' && !hasIpv6 ? 'have no primary IPv6 address' : undefined;
}

function readTargets(group: TargetGroup, members: Params[]): Target[] {
  return members.map((member) => ({
    id: member.required('Id'),
    port: member.integer('Port', PORTS) ?? group.port,
  }));
}

function stillDraining({ draining }: TargetGroup): TargetGroup['draining'] {
  return draining.filter(({ goneAt }) => goneAt > Date.now());
}

function without<Kept extends Target>(targets: Kept[], removed: Target[]): Kept[] {
  const keys = new Set(removed.map(keyOf));
  return targets.filter((target) => !keys.has(keyOf(target)));
}

function keyOf({ id, port }: Target): string {
  return `${id} ${port}`;
}

function tooMany(quota: number, scope: string): never {
  return refuse('TooManyTargets', `The quota of ${quota} targets per ${scope} has been reached.`);
}
