import { sortBy, without } from '../../base/lists.ts';
import { INITIAL_TARGET_ATTRIBUTES } from '../../cloud/model/defaults.ts';
import type {
  Handle,
  NetworkAttributes,
  NetworkListener,
  TargetGroup,
  TargetHealthCheck,
} from '../../cloud/model/network-balancers.ts';
import type { PlanContext } from '../desired/context.ts';
import type { Desired } from '../desired/desired.ts';
import type { ListenerSpec, NetworkSpec } from '../desired/network.ts';
import { symbolFor } from '../desired/symbols.ts';
import { childName } from '../ownership/names.ts';
import { isKnownToUs } from '../ownership/ownership.ts';
import { encodeHealthCheck } from '../ownership/state-codec.ts';
import { makingRoomFirst, planTargets } from './backends.ts';
import { handleOf, type Step } from './steps.ts';
import { creationTags, diffUserTags, planTags } from './tags.ts';

interface TargetPlan {
  /** By listener port. That of a new group is a symbol. */
  readonly arnByPort: ReadonlyMap<number, string>;
  readonly before: readonly Step[];
  readonly after: readonly Step[];
}

/** Only a group's port and protocol are fixed. One that has the right ones is kept, wherever a crash left it. */
export function planTargetGroups(
  context: PlanContext,
  desired: Desired,
  kindSpec: NetworkSpec,
  balancer: Handle,
  listeners: readonly NetworkListener[],
): TargetPlan {
  const { observed, stored } = context;
  const isHeldByAnother = ({ balancerArns }: TargetGroup): boolean =>
    balancerArns.some(
      (arn) =>
        arn !== balancer.arn && [...observed.networkBalancers.values()].some((other) => other.arn === arn),
    );
  const isInUse = ({ arn }: TargetGroup): boolean =>
    listeners.some(({ targetGroupArn }) => targetGroupArn === arn);
  const available = sortBy(
    observed.owned.targetGroups.filter((group) => !isHeldByAnother(group)),
    (group) => [isInUse(group), group.name],
  );

  const arnByPort = new Map<number, string>();
  const kept: TargetGroup[] = [];
  const steps = kindSpec.listenerSpecs.flatMap((listenerSpec) => {
    const live = available.find(
      ({ port, protocol }) => port === listenerSpec.nodePort && protocol === listenerSpec.targetProtocol,
    );
    const name = live?.name ?? freeName(context, listenerSpec, kindSpec.healthCheck);
    const group = { name, arn: live?.arn ?? symbolFor(name) };
    arnByPort.set(listenerSpec.port, group.arn);
    if (live) kept.push(live);
    return [
      ...(live
        ? update(context, desired, live, kindSpec.healthCheck)
        : [create(context, desired, name, listenerSpec, kindSpec.healthCheck)]),
      ...planAttributes(
        context,
        group,
        (live && observed.networkAttributes.get(live.arn)) ?? INITIAL_TARGET_ATTRIBUTES,
        listenerSpec,
      ),
      ...planTargets(
        desired.backends,
        group,
        live ? observed.targets.get(live.arn) : [],
        !live || !isInUse(live),
      ),
    ];
  });

  // Without tags, one that no listener uses is ours only because we stored its name.
  const isLeak = (group: TargetGroup): boolean =>
    !group.tagsUnknown && !isKnownToUs(group) && !isInUse(group);
  const unused = without(available, kept).filter((group) => !isLeak(group) || !stored.adopted);
  return {
    arnByPort,
    before: makingRoomFirst(desired.backends, steps),
    after: unused.map(deleteTargetGroup),
  };
}

export function deleteTargetGroup(group: TargetGroup): Step {
  return {
    role: 'cleanup',
    action: { kind: 'delete-target-group', group: handleOf(group) },
  };
}

function freeName(
  { cloud, service, observed }: PlanContext,
  listenerSpec: ListenerSpec,
  check: TargetHealthCheck,
): string {
  const { name, namespace = '', uid } = service.metadata;
  const identity = [
    cloud.cluster.id,
    namespace,
    name,
    listenerSpec.port,
    listenerSpec.nodePort,
    listenerSpec.targetProtocol,
    'instance',
    check.protocol,
    check.intervalSeconds,
  ];
  const usual = childName(service, 'sha1', identity);
  return observed.targetGroups.has(usual) ? childName(service, 'sha1', [...identity, uid]) : usual;
}

function create(
  context: PlanContext,
  { userTags }: Desired,
  name: string,
  listenerSpec: ListenerSpec,
  healthCheck: TargetHealthCheck,
): Step {
  const spec = {
    name,
    protocol: listenerSpec.targetProtocol,
    port: listenerSpec.nodePort,
    healthCheck,
    tags: creationTags(context, userTags),
  };
  return {
    role: 'path',
    action: { kind: 'create-target-group', spec },
  };
}

function update(
  context: PlanContext,
  { userTags }: Desired,
  live: TargetGroup,
  healthCheck: TargetHealthCheck,
): Step[] {
  const tags = live.tagsUnknown ? [] : planTags(context, diffUserTags(context, userTags, live));
  const [before, after] = [encodeHealthCheck(live.healthCheck), encodeHealthCheck(healthCheck)];
  // The Go controller leaves the timeout to the cloud.
  const differsInTimeout =
    !context.settings.healthTimeout &&
    encodeHealthCheck({ ...live.healthCheck, timeoutSeconds: healthCheck.timeoutSeconds }) === after;
  if (before === after || context.stored.inherits('health check', before, after, differsInTimeout))
    return tags;
  return [
    ...tags,
    { role: 'path', action: { kind: 'set-target-health-check', group: handleOf(live), healthCheck } },
  ];
}

function planAttributes(
  { stored }: PlanContext,
  group: Handle,
  present: NetworkAttributes,
  { targetAttributes: asked }: ListenerSpec,
): Step[] {
  // The Go controller resets none of these, and people set them by hand.
  const attributes = new Map(
    [...INITIAL_TARGET_ATTRIBUTES, ...asked].filter(
      ([key, value]) =>
        value === (asked.get(key) ?? value) &&
        value !== (present.get(key) ?? INITIAL_TARGET_ATTRIBUTES.get(key)) &&
        !stored.inheritsAttribute(key, present.get(key), asked.get(key) ?? null, !asked.has(key)),
    ),
  );
  return attributes.size > 0
    ? [{ role: 'path', action: { kind: 'set-target-attributes', group, attributes } }]
    : [];
}
