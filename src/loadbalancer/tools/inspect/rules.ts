// The links that security groups hold: the balancer's, and the Nodes'.
import { formatList, groupBy, unique, without } from '../../../base/lists.ts';
import { PRESERVES_CLIENT_IP } from '../../../cloud/model/defaults.ts';
import type { Instance, Rule } from '../../../cloud/model/resources.ts';
import { admitsPort, isFromCidr } from '../../../cloud/model/rules.ts';
import { admitsBalancer, instancesBehind, type ListenerOf } from '../../health/backends.ts';
import { askedTargetAttributes } from '../../network/target-attributes.ts';
import { healthRuleMark } from '../../observe/names.ts';
import type { Endpoint } from '../../security-groups/rules.ts';
import { RangeSet } from '../../spec/range-set.ts';
import { isIpv6 } from '../../spec/source-ranges.ts';
import { asksPods, instancesWithPods } from './endpoints.ts';
import { isAstray, titleOfPorts } from './front.ts';
import { type Finding, NO_LISTENER, type Path } from './path.ts';
import { repairOf } from './remedies.ts';

/** Groups that keep someone from a port. */
interface Closure {
  readonly groupIds: readonly string[];
  readonly endpoint: Endpoint;
  readonly who: string;
}

export function checkBalancerRules(path: Path): Finding {
  const guarded = path.listeners.filter(({ live }) => live.groupIds.length > 0);
  const [first] = path.listeners;
  if (!first) return NO_LISTENER;
  if (guarded.length === 0) {
    const instead = first.live.kind === 'network' ? "the Nodes' rules decide" : 'everyone may connect';
    return { state: 'ok', summary: `It has no security group, so ${instead}.` };
  }
  const sources: string[] = [];
  for (const { live, port, transports } of guarded) {
    const { groupIds } = live;
    const hasIpv6 = live.kind === 'network' && live.dualStack;
    const unread = groupIds.find((id) => !path.context.observed.groups.has(id));
    if (unread) return { state: 'unknown', summary: `The cloud does not list the group ${unread}.` };
    for (const protocol of transports) {
      const endpoint = { protocol, port };
      const rules = rulesFor(path, groupIds, endpoint).filter(
        (rule) => hasIpv6 || !isFromCidr(rule) || !isIpv6(rule.source),
      );
      const who = clientsShutOut(path, groupIds, endpoint, rules);
      if (who) return { state: 'broken', ...describe(path, { groupIds, endpoint, who }) };
      sources.push(...rules.map(({ source }) => source));
    }
  }
  const groups = formatList(unique(guarded.flatMap(({ live }) => live.groupIds)));
  return { state: 'ok', summary: `${groups}: open to ${formatList(unique(sources))}` };
}

export function checkNodeRules(path: Path): Finding {
  const { service, observed } = path.context;
  if (path.listeners.length === 0) return NO_LISTENER;
  const groupIds = new Set<string>();
  const withPods = instancesWithPods(path);
  let warning: Finding | undefined;
  // That no rule admits a wrong node port is beside the point.
  for (const listener of path.listeners.filter((each) => !isAstray(service, each))) {
    const instances = instancesBehind(observed, listener);
    const hosts = asksPods(path, listener) ? instances.filter(({ id }) => withPods?.has(id)) : [];
    // Under the Local policy, the others get no traffic today.
    const serving = hosts.length > 0 ? hosts : instances;
    const closed = [...groupBy(instances, (each) => each.groupIds.join()).values()].flatMap((alike) => {
      const closure = alike[0] && closureOf(path, listener, alike[0]);
      const servingCount = alike.length - without(alike, serving).length;
      return closure ? { ...closure, count: alike.length, servingCount } : [];
    });
    for (const id of instances.flatMap((instance) => instance.groupIds)) groupIds.add(id);
    const count = closed.reduce((sum, each) => sum + each.count, 0);
    // A Node that fails its probe gets no traffic. One that passes it and is closed to traffic loses its share.
    const felt = closed.filter(({ servingCount }) => servingCount > 0);
    const lossy = felt.find(({ failsProbe }) => !failsProbe);
    const worst = lossy ?? felt[0] ?? closed[0];
    if (!worst) continue;
    const { summary, remedy } = describe(path, worst);
    const finding = {
      summary: `${summary} That shuts off ${count} of ${instances.length} backends.`,
      remedy,
    };
    const shutsOutAll = felt.reduce((sum, each) => sum + each.servingCount, 0) === serving.length;
    if (lossy || shutsOutAll) return { state: 'broken', ...finding };
    warning ??= { state: 'warning', ...finding };
  }
  if (groupIds.size === 0)
    return { state: 'skipped', summary: "No Node gets traffic on the Service's node ports." };
  return (
    warning ?? { state: 'ok', summary: `${formatList([...groupIds].sort())}: open to traffic and the probe` }
  );
}

function closureOf(
  path: Path,
  listener: ListenerOf,
  instance: Instance,
): (Closure & { failsProbe: boolean }) | undefined {
  const { live, nodePort, transports, probe } = listener;
  const { groupIds } = instance;
  const probed = { protocol: 'tcp', port: probe.port };
  const failsProbe = !admitsBalancer(path.context, live, instance, probed);
  for (const protocol of transports) {
    const endpoint = { protocol, port: nodePort };
    const who = isOpenedByClient(path, listener, instance)
      ? clientsShutOut(
          path,
          groupIds,
          endpoint,
          rulesFor(path, groupIds, endpoint).filter((rule) => isForClients(live.name, rule)),
        )
      : !admitsBalancer(path.context, live, instance, endpoint) && 'the balancer';
    if (who) return { groupIds, endpoint, who, failsProbe };
  }
  return failsProbe ? { groupIds, endpoint: probed, who: 'the probe', failsProbe } : undefined;
}

/** Behind an NLB without a group, a Node's rules see each client's own address. */
function isOpenedByClient(
  { context }: Path,
  { live, healthKey }: ListenerOf,
  { groupIds }: Instance,
): boolean {
  const { observed, settings } = context;
  const attributes = observed.networkAttributes.get(healthKey) ?? askedTargetAttributes(settings);
  return (
    live.kind === 'network' &&
    live.groupIds.length === 0 &&
    attributes.get(PRESERVES_CLIENT_IP) !== 'false' &&
    groupIds.every((id) => observed.groups.has(id))
  );
}

function isForClients(balancerName: string, rule: Rule): boolean {
  return (isFromCidr(rule) || isPrefixList(rule)) && rule.description !== healthRuleMark(balancerName);
}

/** Who should get in and does not, if anyone. How wide a user's own rules are is the user's choice. */
function clientsShutOut(
  path: Path,
  groupIds: readonly string[],
  endpoint: Endpoint,
  present: readonly Rule[],
): string | undefined {
  if (present.length === 0) return 'clients';
  if (present.some(isPrefixList)) return undefined;
  const admitted = new RangeSet(present.map(({ source }) => source));
  const missing = plannedRules(path, groupIds, endpoint).filter(
    (rule) =>
      isFromCidr(rule) &&
      !admitted.covers(rule.source) &&
      !path.listeners.some(({ live }) => rule.description === healthRuleMark(live.name)),
  );
  return formatList(unique(missing.map(({ source }) => source))) || undefined;
}

function rulesFor({ context }: Path, groupIds: readonly string[], { protocol, port }: Endpoint): Rule[] {
  return groupIds.flatMap(
    (id) => context.observed.groups.get(id)?.rules.filter((rule) => admitsPort(rule, protocol, port)) ?? [],
  );
}

/** The rules for this port that the controller would make sure of in these groups. */
function plannedRules({ plan }: Path, groupIds: readonly string[], { protocol, port }: Endpoint): Rule[] {
  return plan.steps
    .flatMap(({ action }) =>
      (action.kind === 'authorize' || action.kind === 'open') && groupIds.includes(action.groupId)
        ? action.rules
        : [],
    )
    .filter((rule) => admitsPort(rule, protocol, port));
}

function describe(path: Path, { groupIds, endpoint, who }: Closure): Pick<Finding, 'summary' | 'remedy'> {
  const [groups, port] = [formatList(groupIds), titleOfPorts([endpoint])];
  const isPlanned =
    plannedRules(path, groupIds, endpoint).length > 0 ||
    path.plan.steps.some(({ action }) => action.kind === 'set-groups');
  return {
    summary: `No rule in ${groups} admits ${who} on ${port}.`,
    remedy: repairOf(
      path,
      isPlanned,
      `Admit ${who} on ${port} in ${groups}: the controller does not add that rule.`,
    ),
  };
}

function isPrefixList({ source }: Rule): boolean {
  return source.startsWith('pl-');
}
