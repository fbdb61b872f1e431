import { sortBy, without } from '../../base/lists.ts';
import {
  INITIAL_TARGET_ATTRIBUTES,
  initialTargetAttributes,
  SENDS_PROXY_HEADER,
} from '../../cloud/model/defaults.ts';
import {
  type Handle,
  type NetworkBalancer,
  type TargetGroup,
  type NetworkAttributes,
} from '../../cloud/model/network-balancers.ts';
import { isKnownToUs } from '../adoption/state-codec.ts';
import type { Observed } from '../observe/inputs.ts';
import { childName } from '../observe/names.ts';
import { isReused, planMembership } from '../plan/backends.ts';
import type { Backends, Desired, PlanContext } from '../plan/context.ts';
import { creationTags } from '../plan/tags.ts';
import type { Planning } from '../spec/diagnostics.ts';
import { differingProbeSettings } from '../spec/probe.ts';
import { deleteTargetGroup, handleOf, symbolFor } from '../steps/builders.ts';
import type { Step } from '../steps/steps.ts';
import type { DesiredNlb, ListenerSpec } from './spec.ts';

/** Only a group's port and protocol are fixed. One that has the right ones is kept, wherever a crash left it. */
export function targetGroupFor(
  observed: Observed,
  live: NetworkBalancer | undefined,
  listener: ListenerSpec,
): TargetGroup | undefined {
  const fitting = availableGroups(observed, live).filter(
    ({ port, protocol }) => port === listener.nodePort && protocol === listener.targetProtocol,
  );
  return sortBy(fitting, (group) => [isInUse(observed, live, group), group.name])[0];
}

export function keptTargetGroups({ observed }: PlanContext, { live, spec }: DesiredNlb): TargetGroup[] {
  return spec.listeners.flatMap((listener) => targetGroupFor(observed, live, listener) ?? []);
}

/** Makes or updates the target group behind a listener. The ARN of a new one is a symbol. */
export function* planTargetGroup(
  context: PlanContext,
  { userTags }: Desired,
  balancer: DesiredNlb,
  listener: ListenerSpec,
): Planning<{ arn: string; steps: Step[]; additions: Step[]; removals: Step[] }> {
  const { observed } = context;
  const { targetProtocol: protocol, nodePort: port, healthCheck } = listener;
  const live = targetGroupFor(observed, balancer.live, listener);
  const name = live?.name ?? freeName(context, listener, balancer.name);
  const group = { name, arn: live?.arn ?? symbolFor(name) };
  const steps: Step[] = [];
  if (!live) {
    const spec = { name, protocol, port, healthCheck, tags: creationTags(context, userTags) };
    steps.push({ role: 'path', action: { kind: 'create-target-group', spec } });
  }

  const wanted = new Map([...INITIAL_TARGET_ATTRIBUTES, ...listener.targetAttributes]);
  steps.push(
    ...planSettings(
      context,
      { ...group, protocol, healthCheck: (live ?? listener).healthCheck },
      wanted,
      listener,
    ),
  );
  // No listener may turn to a group until it is filled.
  const isIdle = !live || !isInUse(observed, balancer.live, live) || isReused(context);
  return {
    arn: group.arn,
    steps,
    ...(yield* planTargets(observed, group, balancer.backends, isIdle)),
  };
}

/** The Nodes follow the listener's new settings at once, so a group that serves until its successor does must too. */
export function planOutgoingGroup(context: PlanContext, live: TargetGroup, listener: ListenerSpec): Step[] {
  const header = listener.targetAttributes.get(SENDS_PROXY_HEADER) ?? 'false';
  return planSettings(context, live, new Map([[SENDS_PROXY_HEADER, header]]), listener);
}

/** Brings a target group's attributes and its probe to what the listener asks for. */
function planSettings(
  context: PlanContext,
  live: Handle & Pick<TargetGroup, 'protocol' | 'healthCheck'>,
  wanted: NetworkAttributes,
  { healthCheck }: ListenerSpec,
): Step[] {
  const group = handleOf(live);
  const present = new Map([
    ...initialTargetAttributes(live.protocol),
    ...(context.observed.networkAttributes.get(group.arn) ?? []),
  ]);
  const attributes = new Map([...wanted].filter(([key, value]) => present.get(key) !== value));
  const steps: Step[] = [];
  if (attributes.size > 0) {
    const isAnnotated = (key: string): boolean =>
      key !== SENDS_PROXY_HEADER || !context.settings.proxyProtocol;
    const settings = [...attributes.keys()].map((key) =>
      isAnnotated(key) ? 'targetGroupAttributes' : 'proxyProtocol',
    );
    steps.push({ role: 'path', action: { kind: 'set-target-attributes', group, attributes }, settings });
  }
  const settings = differingProbeSettings(live.healthCheck, healthCheck);
  if (settings.length > 0)
    steps.push({ role: 'path', action: { kind: 'set-target-health-check', group, healthCheck }, settings });
  // Probes carry the PROXY header too, and kube-proxy cannot read it. So it is off whenever kube-proxy is probed.
  return attributes.get(SENDS_PROXY_HEADER) === 'false' ? steps : steps.reverse();
}

export function planTargets(
  observed: Observed,
  group: Handle,
  backends: Backends,
  isIdle: boolean,
): Planning<{ additions: Step[]; removals: Step[] }> {
  const registeredIds = observed.targets.get(group.arn) ?? [];
  // Unlike a classic balancer, an NLB takes running instances only.
  const registered = new Set(registeredIds);
  const instances = backends.instances.filter(({ id, state }) => state === 'running' || registered.has(id));
  return planMembership(
    observed,
    { ...backends, instances },
    {
      id: group.arn,
      registeredIds,
      isIdle,
      actionFor: (kind, instanceIds) => ({ kind: `${kind}-targets`, group: handleOf(group), instanceIds }),
    },
  );
}

/** One that a predecessor leaked is left to `outrigger orphans`. Without tags, an unused one is ours by our own record. */
export function planUnusedTargetGroups(
  context: PlanContext,
  balancer: DesiredNlb,
  servingArns: readonly string[],
): Step[] {
  const { observed, stored } = context;
  const isLeak = (group: TargetGroup): boolean =>
    stored.adopted && !group.tagsUnknown && !isKnownToUs(group) && !isInUse(observed, balancer.live, group);
  const unused = without(availableGroups(observed, balancer.live), keptTargetGroups(context, balancer));
  return unused.filter((group) => !isLeak(group) && !servingArns.includes(group.arn)).map(deleteTargetGroup);
}

/** If the listeners could not be read, the group's own list of balancers decides. */
export function isInUse(
  { listeners }: Observed,
  live: NetworkBalancer | undefined,
  { arn, balancerArns }: TargetGroup,
): boolean {
  if (!live) return false;
  return (
    listeners.get(live.arn)?.some(({ targetGroupArn }) => targetGroupArn === arn) ??
    balancerArns.includes(live.arn)
  );
}

/** The Service's target groups, less those that another balancer uses. */
function availableGroups(
  { owned, networkBalancers }: Observed,
  live: NetworkBalancer | undefined,
): TargetGroup[] {
  const isAnothers = (arn: string): boolean =>
    arn !== live?.arn && [...networkBalancers.values()].some((other) => other.arn === arn);
  return owned.targetGroups.filter(({ balancerArns }) => !balancerArns.some(isAnothers));
}

function freeName(
  { cloud, service, observed }: PlanContext,
  listener: ListenerSpec,
  balancerName: string,
): string {
  const { name, namespace = '', uid } = service.metadata;
  const identity = [
    cloud.cluster.id,
    namespace,
    name,
    listener.port,
    listener.nodePort,
    listener.targetProtocol,
    'instance',
    listener.healthCheck.protocol,
    listener.healthCheck.intervalSeconds,
  ];
  const nameWith = (...more: string[]): string => childName(service, 'sha1', [...identity, ...more]);
  return (
    [nameWith(), nameWith(uid)].find((each) => !observed.targetGroups.has(each)) ??
    nameWith(uid, balancerName)
  );
}
