import { formatList, sortBy, unique, without } from '../../base/lists.ts';
import type { Rule, SecurityGroup } from '../../cloud/model/resources.ts';
import { admitsPort, ALL_PROTOCOLS, describeRule, isFromCidr, ruleKey } from '../../cloud/model/rules.ts';
import { inherit, type Difference } from '../adoption/inherit.ts';
import type { Groups, PlanContext, Backends } from '../plan/context.ts';
import { titleOf } from '../plan/references.ts';
import { notice, problem, type Planning } from '../spec/diagnostics.ts';
import type { Port, Ports } from '../spec/ports.ts';
import { RangeSet } from '../spec/range-set.ts';
import { isIpv6, type AskedRanges } from '../spec/source-ranges.ts';
import type { Needs } from '../steps/steps.ts';
import { chooseNodeGroups, rulesOfNodes } from './node-groups.ts';

export interface Endpoint {
  /** In lower case. */
  readonly protocol: string;
  readonly port: number;
}

export function portRule({ protocol, port }: Endpoint, source: string, description?: string): Rule {
  return { protocol, fromPort: port, toPort: port, source, description };
}

export function listenerRules(
  ports: readonly Pick<Port, 'protocol' | 'port'>[],
  ranges: readonly string[],
): Rule[] {
  return ports.flatMap(({ protocol, port }) =>
    ranges.map((range) => portRule({ protocol: protocol.toLowerCase(), port }, range)),
  );
}

/** Lets in "fragmentation needed", without which path MTU discovery stalls. */
export function mtuRules(ranges: readonly string[], description?: string): Rule[] {
  return ranges.map((source) =>
    isIpv6(source)
      ? { protocol: 'icmpv6', fromPort: 2, toPort: 0, source, description }
      : { protocol: 'icmp', fromPort: 3, toPort: 4, source, description },
  );
}

/** What the Nodes' groups must admit from a balancer that is known to them by its group. */
export function* needsFromGroup(
  context: PlanContext,
  groups: Groups,
  backends: Backends,
  nodePorts: readonly number[],
  probePort: number | undefined,
): Planning<Needs> {
  const { cloud, stored } = context;
  const from = sourceOf(context, groups);
  if (!from) return new Map();
  const isFromBalancer = (rule: Rule): boolean => rule.source === from.source;
  const everything: Rule = { protocol: ALL_PROTOCOLS, fromPort: -1, toPort: -1, ...from };

  const rulesIn = ({ rules }: SecurityGroup): Rule[] => {
    // Outscale's current controller opens port by port, and counts on the installer's rules for the probe.
    const present = rules.filter(isFromBalancer);
    if (
      !stored.adopted ||
      !cloud.profile.balancing.nodeGroupTags ||
      present.length === 0 ||
      present.some(({ protocol }) => protocol === ALL_PROTOCOLS)
    ) {
      return [everything];
    }
    const probeIsOpen =
      probePort === undefined || rules.some((rule) => isFromCidr(rule) && admitsPort(rule, 'tcp', probePort));
    return unique([...nodePorts, ...(probeIsOpen ? [] : [probePort])]).map((port) =>
      portRule({ protocol: 'tcp', port }, from.source),
    );
  };

  // It also opens one group only, which may leave out a few Nodes.
  const chosen = yield* chooseNodeGroups(context, backends, isFromBalancer);
  const closed = chosen.filter(({ rules }) => !rules.some(isFromBalancer));
  const differences = closed.map((group): Difference<SecurityGroup[]> => ({
    field: 'closed',
    observed: group.id,
    desired: from.source,
    isPredecessorsWay: cloud.profile.balancing.nodeGroupTags !== undefined && closed.length < chosen.length,
    accept: (groups) => without(groups, [group]),
  }));
  return new Map((yield* inherit(stored, chosen, differences)).map((group) => [group.id, rulesIn(group)]));
}

function sourceOf(context: PlanContext, groups: Groups): Pick<Rule, 'source' | 'sourceOwner'> | undefined {
  const { cloud, stored } = context;
  const { outsideSource } = cloud.profile.balancing;
  if (groups.attachedIds.length === 0)
    return outsideSource && { source: outsideSource.name, sourceOwner: outsideSource.owner };
  const managed = groups.backend ?? groups.own;
  if (managed && !(stored.adopted && managed === groups.own)) return { source: managed.id };

  // The predecessors choose differently among several groups, so the one that the Nodes admit today stays.
  const nodeRules = rulesOfNodes(context);
  const isAdmitted = (id: string): boolean => nodeRules.some(({ source }) => source === id);
  const isTagged = (id: string): boolean =>
    groups.supplied.some((group) => group.id === id && cloud.cluster.owns(group.tags));
  const [source] = sortBy(groups.attachedIds, (id) => [isAdmitted(id), id === managed?.id, isTagged(id)]);
  return source === undefined ? undefined : { source };
}

/** Reports where the user's own groups let in more than the Service asks for, or nobody. */
export function* checkSuppliedGroups(
  { own, opened, supplied }: Groups,
  ports: Ports,
  asked: AskedRanges,
): Planning {
  const admits = (rule: Rule, { protocol, port }: Port): boolean =>
    admitsPort(rule, protocol.toLowerCase(), port);
  const ranges = new RangeSet(asked && supplied.length > 0 ? asked : []);
  const isWider = (rule: Rule): boolean =>
    isFromCidr(rule) && ports.some((port) => admits(rule, port)) && !ranges.covers(rule.source);
  for (const group of asked ? supplied : []) {
    const wider = formatList(unique(group.rules.filter(isWider), ruleKey).map(describeRule));
    const message = `${titleOf(group)} admits ${wider}, which is more than the source ranges allow: remove that rule, or the ranges.`;
    if (wider) yield problem('SourceRangesNotEnforced', message, 'sourceRanges');
  }
  const closed = ports.filter(
    (port) => !supplied.some(({ rules }) => rules.some((rule) => admits(rule, port))),
  );
  if (!own && !opened && supplied.length > 0 && closed.length > 0) {
    const [numbers, titles] = [closed.map(({ port }) => String(port)), supplied.map(titleOf)];
    yield notice(
      'PortsClosed',
      `No rule admits port ${formatList(numbers)}, and the controller does not edit ${formatList(titles)}: add one.`,
    );
  }
}
