// What is known about the backends behind one listener.

import type { AnyBalancer } from '../../cloud/model/network-balancers.ts';
import type { Instance, Rule } from '../../cloud/model/resources.ts';
import { admitsPort, isFromCidr } from '../../cloud/model/rules.ts';
import type { Observed, ObservedHealth } from '../observe/inputs.ts';
import type { LiveListener, PlanContext } from '../plan/context.ts';
import type { Endpoint } from '../security-groups/rules.ts';
import { RangeSet } from '../spec/range-set.ts';

export interface ListenerOf extends LiveListener {
  readonly live: AnyBalancer;
}

/** The listeners of the balancers that serve, or undefined if some could not be read. */
export function servingListeners({ kind, serving, observed }: PlanContext): ListenerOf[] | undefined {
  const all = serving.map((live) =>
    kind.listenersOf(observed, live)?.map((listener) => ({ ...listener, live })),
  );
  return all.every((listeners) => listeners !== undefined) ? all.flat() : undefined;
}

/** One entry for each registered instance that a read of health has shown. */
export function healthBehind(
  { health }: Observed,
  { healthKey, backendIds }: LiveListener,
): ObservedHealth[] {
  return backendIds.flatMap((id) => health?.get(healthKey)?.get(id) ?? []);
}

export function instancesBehind({ nodeSet }: Observed, { backendIds }: LiveListener): Instance[] {
  const registered = new Set(backendIds);
  return nodeSet.members.flatMap(({ location }) =>
    location.kind === 'found' && registered.has(location.instance.id) ? location.instance : [],
  );
}

/** Whether the instance's groups let the balancer itself in. What cannot be judged, such as a prefix list, counts as open. */
export function admitsBalancer(
  { cloud, observed }: PlanContext,
  live: AnyBalancer,
  { groupIds }: Instance,
  { protocol, port }: Endpoint,
): boolean {
  const cidrs = live.subnetIds.flatMap((id) => observed.subnets.get(id)?.cidr ?? []);
  const isFromBalancer = (rule: Rule): boolean => {
    if (rule.source.startsWith('pl-') || live.groupIds.includes(rule.source)) return true;
    if (!isFromCidr(rule))
      return live.groupIds.length === 0 && rule.source === cloud.profile.balancing.outsideSource?.name;
    const range = new RangeSet([rule.source]);
    return cidrs.length === 0 || cidrs.some((cidr) => range.covers(cidr) || range.within(cidr).length > 0);
  };
  return groupIds.some(
    (id) =>
      observed.groups
        .get(id)
        ?.rules.some((rule) => admitsPort(rule, protocol, port) && isFromBalancer(rule)) ?? true,
  );
}
