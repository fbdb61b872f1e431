import { unique } from '../../base/lists.ts';
import type { Instance, Rule } from '../../cloud/model/resources.ts';
import { ruleKey } from '../../cloud/model/rules.ts';
import { clientRuleMark, healthRuleMark, isMarkedFor, MTU_RULE_MARK } from '../ownership/names.ts';
import type { PlanContext } from './context.ts';
import type { DesiredBalancer } from './desired.ts';
import { EVERYONE, isIpv6, type Port } from './exposure.ts';
import type { NetworkSpec } from './network.ts';
import { chooseNodeGroups, rulesOfNodes } from './node-groups.ts';
import { listenerRules, mtuRules, type Needs, portRule } from './rules.ts';

/** What the Nodes' groups must admit behind an NLB that has no group: the clients themselves, and its probes. */
export function needsFromClients(
  context: PlanContext,
  { name, places }: DesiredBalancer,
  { healthCheck }: NetworkSpec,
  ports: readonly Port[],
  ranges: readonly string[],
  backends: readonly Instance[],
): Needs {
  const clients = ranges.filter((range) => !isIpv6(range));
  const nodePorts = ports.map(({ protocol, nodePort }) => ({ protocol, port: nodePort }));
  const client = listenerRules(nodePorts, clients).map((rule) => ({
    ...rule,
    description: clientRuleMark(name),
  }));
  const probed =
    healthCheck.port === 'traffic-port' ? nodePorts.map(({ port }) => port) : [Number(healthCheck.port)];
  const subnets = places.flatMap(({ subnetId = '' }) => context.observed.subnets.get(subnetId)?.cidr ?? []);
  const health = probed.flatMap((port) =>
    subnets.map((cidr) => portRule({ protocol: 'tcp', port }, cidr, healthRuleMark(name))),
  );
  const isOpenToAll = ({ fromPort }: Rule): boolean =>
    client.some((rule) => rule.source === EVERYONE && rule.protocol === 'tcp' && rule.fromPort === fromPort);

  return new Map(
    chooseNodeGroups(context, backends, (rule) => isMarkedFor(name, rule)).map(({ id, rules }) => {
      // Some releases of the Go controller write a probe's rule even where everyone is let in.
      const present = new Set(rules.map(ruleKey));
      const probes = health.filter(
        (rule) => !isOpenToAll(rule) || (context.stored.adopted && present.has(ruleKey(rule))),
      );
      return [id, unique([...client, ...probes, ...mtuRules(clients, MTU_RULE_MARK)], ruleKey)];
    }),
  );
}

/** The rules that such an NLB has today in any Node's group, for every Node's group. */
export function needsAsMarked(context: PlanContext, name: string, backends: readonly Instance[]): Needs {
  const marked = markedRules(context, name);
  const clients = marked
    .filter(({ description }) => description === clientRuleMark(name))
    .map(({ source }) => source);
  const rules = unique([...marked, ...mtuRules(clients, MTU_RULE_MARK)], ruleKey);
  return new Map(
    chooseNodeGroups(context, backends, (rule) => isMarkedFor(name, rule)).map(({ id }) => [id, rules]),
  );
}

export function markedRules(context: PlanContext, name: string): Rule[] {
  return rulesOfNodes(context).filter((rule) => isMarkedFor(name, rule));
}
