import { sortBy, unique } from '../../base/lists.ts';
import type { Instance, Rule, SecurityGroup } from '../../cloud/model/resources.ts';
import { admitsPort, ALL_PROTOCOLS, isFromCidr } from '../../cloud/model/rules.ts';
import type { PlanContext } from './context.ts';
import { isIpv6, type Port } from './exposure.ts';
import type { Groups } from './groups.ts';
import { chooseNodeGroups, rulesOfNodes } from './node-groups.ts';

/** The rules that a Service counts on in groups that are not its own, by group ID. */
export type Needs = ReadonlyMap<string, readonly Rule[]>;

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
export function needsFromGroup(
  context: PlanContext,
  groups: Groups,
  backends: readonly Instance[],
  nodePorts: readonly number[],
  probePort: number | undefined,
): Needs {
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
  const chosen = chooseNodeGroups(context, backends, isFromBalancer);
  const isOpen = ({ rules }: SecurityGroup): boolean => rules.some(isFromBalancer);
  const wasLeftOut = ({ id }: SecurityGroup): boolean =>
    stored.inherits(
      'closed',
      id,
      from.source,
      cloud.profile.balancing.nodeGroupTags !== undefined && chosen.some(isOpen),
    );
  return new Map(
    chosen.filter((group) => isOpen(group) || !wasLeftOut(group)).map((group) => [group.id, rulesIn(group)]),
  );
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
