import { unique } from '../../base/lists.ts';
import { PRESERVES_CLIENT_IP } from '../../cloud/model/defaults.ts';
import type { NetworkBalancer } from '../../cloud/model/network-balancers.ts';
import type { Rule } from '../../cloud/model/resources.ts';
import { ruleKey } from '../../cloud/model/rules.ts';
import { BY_CLIENT } from '../adoption/state-codec.ts';
import { wasTrueAtAdoption } from '../adoption/stored-state.ts';
import { clientRuleMark, healthRuleMark, isMarkedFor, MTU_RULE_MARK } from '../observe/names.ts';
import type { Backends, ClientRules, Groups, PlanContext } from '../plan/context.ts';
import { subnetIdsOf } from '../plan/placement.ts';
import { chooseNodeGroups, rulesOfNodes } from '../security-groups/node-groups.ts';
import { listenerRules, mtuRules, needsFromGroup, portRule } from '../security-groups/rules.ts';
import type { Planning } from '../spec/diagnostics.ts';
import { EVERYONE, isIpv6 } from '../spec/source-ranges.ts';
import type { Needs } from '../steps/steps.ts';
import type { DesiredNlb } from './spec.ts';
import { askedTargetAttributes } from './target-attributes.ts';
import { isInUse } from './target-groups.ts';

// What the Nodes' groups must admit behind an NLB.

export function* nlbNodeRules(
  context: PlanContext,
  balancer: DesiredNlb,
  groups: Groups,
  ranges: readonly string[],
): Planning<Needs> {
  const { stored } = context;
  const { name, backends } = balancer;
  // The Go controller lets clients into the Nodes' group even behind an NLB that has a group.
  const isByClient =
    groups.attachedIds.length === 0 ||
    (stored.adopted && (yield* wasTrueAtAdoption(stored, BY_CLIENT, markedRules(context, name).length > 0)));
  if (isByClient) return yield* needsFromClients(context, balancer, ranges);
  return yield* needsFromGroup(context, groups, backends, [], undefined);
}

/** The rules that the NLB has today in any Node's group, for every Node's group. */
export function* nlbNodeRulesAsIs(
  context: PlanContext,
  { name, groupIds }: NetworkBalancer,
  groups: Groups,
  backends: Backends,
): Planning<Needs> {
  const marked = markedRules(context, name);
  if (groupIds.length > 0 && marked.length === 0)
    return yield* needsFromGroup(context, groups, backends, [], undefined);
  const clients = marked
    .filter(({ description }) => description === clientRuleMark(name))
    .map(({ source }) => source);
  const rules = unique([...marked, ...mtuRules(clients, MTU_RULE_MARK)], ruleKey);
  const nodeGroups = yield* chooseNodeGroups(context, backends, (rule) => isMarkedFor(name, rule));
  return new Map(nodeGroups.map(({ id }) => [id, rules]));
}

/** Without a group, the Nodes admit the clients themselves, and the NLB's probes. */
function* needsFromClients(
  context: PlanContext,
  { name, spec, places, backends }: DesiredNlb,
  ranges: readonly string[],
): Planning<Needs> {
  const clients = ranges.filter((range) => !isIpv6(range));
  const nodePorts = context.service.spec.ports.flatMap(({ protocol, nodePort }) =>
    nodePort ? { protocol, port: nodePort } : [],
  );
  const client = listenerRules(nodePorts, clients).map((rule) => ({
    ...rule,
    description: clientRuleMark(name),
  }));
  const probed = spec.listeners.map(({ healthCheck, nodePort }) => Number(healthCheck.port) || nodePort);
  const subnets = subnetIdsOf(places).flatMap((id) => context.observed.subnets.get(id)?.cidr ?? []);
  const health = healthRules(name, probed, subnets);
  const openPorts = new Set(
    client.flatMap((rule) => (rule.source === EVERYONE && rule.protocol === 'tcp' ? rule.fromPort : [])),
  );
  const nodeGroups = yield* chooseNodeGroups(context, backends, (rule) => isMarkedFor(name, rule));
  return new Map(
    nodeGroups.map(({ id, rules }) => {
      // Some releases of the Go controller write a probe's rule even where everyone is let in.
      const present = new Set(rules.map(ruleKey));
      const probes = health.filter(
        (rule) => !openPorts.has(rule.fromPort) || (context.stored.adopted && present.has(ruleKey(rule))),
      );
      return [id, unique([...client, ...probes, ...mtuRules(clients, MTU_RULE_MARK)], ruleKey)];
    }),
  );
}

function markedRules(context: PlanContext, name: string): Rule[] {
  return rulesOfNodes(context).filter((rule) => isMarkedFor(name, rule));
}

export function nlbClientRules({ observed, settings }: PlanContext, live: NetworkBalancer): ClientRules[] {
  const targetGroups = observed.owned.targetGroups.filter((group) => isInUse(observed, live, group));
  const asked = askedTargetAttributes(settings);
  // Otherwise the Nodes see the NLB's address, and a narrower rule would shut every client out.
  const seesClients =
    !live.dualStack &&
    targetGroups.every(
      ({ arn }) => (observed.networkAttributes.get(arn) ?? asked).get(PRESERVES_CLIENT_IP) !== 'false',
    );
  const cidrs = live.subnetIds.flatMap((id) => observed.subnets.get(id)?.cidr ?? []);
  if (!seesClients || targetGroups.length === 0 || cidrs.length < live.subnetIds.length) return [];
  const probeRules = healthRules(
    live.name,
    targetGroups.map(({ healthCheck, port }) => Number(healthCheck.port) || port),
    cidrs,
  );
  return [...observed.groups.values()].flatMap((group) => {
    const rules = group.rules.filter(({ description }) => description === clientRuleMark(live.name));
    return rules.length > 0 ? { group, rules, probeRules } : [];
  });
}

function healthRules(name: string, ports: readonly number[], cidrs: readonly string[]): Rule[] {
  return ports.flatMap((port) =>
    cidrs.map((cidr) => portRule({ protocol: 'tcp', port }, cidr, healthRuleMark(name))),
  );
}
