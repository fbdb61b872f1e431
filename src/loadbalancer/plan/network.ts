import { sameMembers, without } from '../../base/lists.ts';
import { INITIAL_BALANCER_ATTRIBUTES } from '../../cloud/model/defaults.ts';
import {
  type Handle,
  type Mapping,
  type NetworkAttributes,
  type NetworkBalancer,
  type NetworkListenerSpec,
  placed,
} from '../../cloud/model/network-balancers.ts';
import type { PlanContext } from '../desired/context.ts';
import type { Desired, DesiredBalancer } from '../desired/desired.ts';
import type { NetworkSpec } from '../desired/network.ts';
import { symbolFor } from '../desired/symbols.ts';
import { hasRoomFor } from '../desired/target-quota.ts';
import { ownerTags } from '../ownership/ownership.ts';
import type { Step } from './steps.ts';
import { creationTags } from './tags.ts';
import { planTargetGroups } from './target-groups.ts';

/** Everything about one network balancer but its tags. A target group is filled before a listener turns to it. */
export function planNetwork(
  context: PlanContext,
  desired: Desired,
  kindSpec: NetworkSpec,
  identity: DesiredBalancer,
): Step[] {
  const { observed, diagnostics } = context;
  const live = identity.live?.kind === 'network' ? identity.live : undefined;
  const balancer = { name: identity.name, arn: live?.arn ?? symbolFor(identity.name) };
  const mappings = identity.places.map((place): Mapping => ({ subnetId: '', ...place }));
  if (live?.failure) {
    diagnostics.problem(
      'ProvisioningFailed',
      `AWS could not set up ${live.name} (${live.failure}): delete it there, and it is made again.`,
    );
  }

  const listeners = (live && observed.listeners.get(live.arn)) ?? [];
  const attributes = live ? observed.networkAttributes.get(live.arn) : INITIAL_BALANCER_ATTRIBUTES;
  const targets = planTargetGroups(context, desired, kindSpec, balancer, listeners);
  const wanted = kindSpec.listenerSpecs.map(
    ({ port, protocol, certificate, tlsPolicy }): NetworkListenerSpec => {
      return { port, protocol, certificate, tlsPolicy, targetGroupArn: targets.arnByPort.get(port) ?? '' };
    },
  );
  const removals = listeners
    .filter((listener) => !wanted.some(({ port }) => port === listener.port))
    .map((listener): Step => ({
      role: 'path',
      action: { kind: 'remove-network-listener', balancer, listenerArn: listener.arn },
      disruptive: true,
    }));
  // At its quota a balancer must drop the ports that are no longer wanted before it can take others.
  const isCrowded =
    removals.length > 0 && !hasRoomFor(context, desired.backends, wanted.length + removals.length);

  return [
    ...(live
      ? planPlacement(context, desired, kindSpec, live, mappings)
      : [create(context, desired, kindSpec, identity.name, mappings)]),
    ...(attributes ? planAttributes(context, balancer, attributes, kindSpec.attributes) : []),
    ...(isCrowded ? removals : []),
    ...targets.before,
    ...wanted.flatMap((listener) =>
      planListener(
        context,
        desired,
        balancer,
        listeners.find(({ port }) => port === listener.port),
        listener,
      ),
    ),
    ...(isCrowded ? [] : removals),
    ...targets.after,
  ];
}

function create(
  context: PlanContext,
  desired: Desired,
  { dualStack }: NetworkSpec,
  name: string,
  mappings: readonly Mapping[],
): Step {
  const { scheme, groups, userTags } = desired;
  const tags = creationTags(context, userTags, context.stored.entries);
  const spec = { name, scheme, ...placed(mappings), dualStack, groupIds: groups.attachedIds, tags };
  return {
    role: 'path',
    action: { kind: 'create-network-balancer', spec },
  };
}

function planPlacement(
  { settings }: PlanContext,
  { groups }: Desired,
  { dualStack }: NetworkSpec,
  live: NetworkBalancer,
  mappings: readonly Mapping[],
): Step[] {
  const balancer = { name: live.name, arn: live.arn };

  const steps: Step[] = [];
  if (!sameMembers(live.groupIds, groups.attachedIds)) {
    steps.push({
      role: 'path',
      action: { kind: 'set-network-groups', balancer, groupIds: groups.attachedIds },
    });
  }
  const subnetIds = mappings.map(({ subnetId }) => subnetId);
  if (!sameMembers(live.subnetIds, subnetIds)) {
    const disruptive = without(live.subnetIds, subnetIds).length > 0;
    steps.push({ role: 'path', action: { kind: 'set-subnets', balancer, mappings }, disruptive });
  }
  if (live.dualStack !== dualStack) {
    steps.push({
      role: 'extra',
      action: { kind: 'set-dual-stack', balancer, dualStack },
      hint: `Give its subnets IPv6 ranges, or set ${settings.keyOf('ipAddressType')} to ipv4.`,
    });
  }
  return steps;
}

/** Access logs have a call of their own, so that a bad bucket blocks nothing else. */
function planAttributes(
  { settings }: PlanContext,
  balancer: Handle,
  present: NetworkAttributes,
  wanted: NetworkAttributes,
): Step[] {
  return [false, true].flatMap((isLog): Step[] => {
    const attributes = new Map([...wanted].filter(([key]) => key.startsWith('access_logs.') === isLog));
    const differs = [...attributes].some(([key, value]) => (present.get(key) ?? '') !== value);
    const hint = isLog
      ? `Check ${settings.keyOf('accessLogBucket')}, and that the bucket lets the cloud write.`
      : undefined;
    return differs
      ? [{ role: 'extra', action: { kind: 'set-network-attributes', balancer, attributes }, hint }]
      : [];
  });
}

function planListener(
  context: PlanContext,
  { userTags }: Desired,
  balancer: Handle,
  present: (NetworkListenerSpec & { arn: string }) | undefined,
  wanted: NetworkListenerSpec,
): Step[] {
  const { settings, stored } = context;
  // The Go controller leaves a policy in place once its annotation is gone.
  const keepsPolicy =
    present?.tlsPolicy !== wanted.tlsPolicy &&
    present?.protocol === wanted.protocol &&
    stored.inherits('TLS policy', present.tlsPolicy, [wanted.port, wanted.tlsPolicy], !settings.tlsPolicy);
  const listener = keepsPolicy ? { ...wanted, tlsPolicy: present.tlsPolicy } : wanted;
  if (present && isSameListener(present, listener)) return [];
  // kOps's policy allows a listener to be made and changed only with the cluster's tags.
  const tags = new Map([...userTags, ...ownerTags(context.cloud, context.service)]);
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
      ...(listener.certificate && {
        hint: `Check ${settings.keyOf('certificate')} and ${settings.keyOf('tlsPolicy')}.`,
      }),
    },
  ];
}

function isSameListener(a: NetworkListenerSpec, b: NetworkListenerSpec): boolean {
  const fields = ['protocol', 'targetGroupArn', 'certificate', 'tlsPolicy'] as const;
  return fields.every((field) => a[field] === b[field]);
}
