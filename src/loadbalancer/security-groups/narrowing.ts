import { unique, without } from '../../base/lists.ts';
import { project } from '../../cloud/inventory/project.ts';
import type { AnyBalancer } from '../../cloud/model/network-balancers.ts';
import type { Rule, SecurityGroup } from '../../cloud/model/resources.ts';
import { admitsPort, isFromCidr, ruleKey } from '../../cloud/model/rules.ts';
import { allBalancers } from '../../cloud/model/snapshot.ts';
import type { Observed } from '../observe/inputs.ts';
import { siblingsOf } from '../observe/ownership.ts';
import { isOurRule, storedRules } from '../observe/rule-ownership.ts';
import type { ClientRules, PlanContext } from '../plan/context.ts';
import { isAnnounced } from '../plan/ingress.ts';
import { attempt, collect } from '../spec/diagnostics.ts';
import { RangeSet } from '../spec/range-set.ts';
import { askedRanges, MAX_RULES } from '../spec/source-ranges.ts';
import { changeRules } from '../steps/builders.ts';
import { balancerKey, isCloudAction, type Action, type Role, type Step } from '../steps/steps.ts';
import { groupsAsAttached } from './attached-groups.ts';

/**
 * The steps after which no rule admits a client that the source ranges leave out. They never admit a new one, and
 * need no other setting to be valid.
 */
export function planNarrowing(context: PlanContext): Step[] {
  const { kind, serving } = context;
  const asked = serving.length > 0 ? collect(attempt(askedRanges(context))).value : undefined;
  if (!asked) return [];
  const ranges = new RangeSet(asked);
  const all = [...groupsToNarrow(context), ...serving.flatMap((live) => kind.clientRules(context, live))];
  // A balancer that the Service has yet to announce must not get backends until it is closed.
  const role = isAnnounced(context) ? 'independent' : 'always';
  return all.flatMap((clientRules) => narrow(clientRules, ranges, role));
}

/** What reads will show once those steps are taken. */
export function afterNarrowing(observed: Observed, steps: readonly Step[]): Observed {
  const after = steps.reduce((before, { action }) => {
    if (action.kind === 'open') return project(before, { ...action, kind: 'authorize' });
    return isCloudAction(action) ? project(before, action) : before;
  }, observed);
  const groups = observed.owned.groups.map((group) => after.groups.get(group.id) ?? group);
  return { ...after, owned: { ...observed.owned, groups } };
}

function groupsToNarrow(context: PlanContext): ClientRules[] {
  const { cloud, observed } = context;
  const { own, supplied } = groupsAsAttached(context);
  const opened = supplied.filter((group) => storedRules(cloud, group).size > 0);
  return [
    ...(own?.live ? [{ group: own.live, rules: own.live.rules }] : []),
    ...opened.map((group) => {
      const ports = new Set(unsharedPorts(context, group));
      const rules = group.rules.filter(
        (rule) => ports.has(rule.fromPort) && isOurRule(cloud, group, rule, observed.groups),
      );
      return { group, rules, isSupplied: true };
    }),
  ];
}

/** The Service's ports that nothing else in the group uses. A rule for any other port may be another Service's. */
function unsharedPorts({ service, observed, serving }: PlanContext, { id }: SecurityGroup): number[] {
  const portsOf = (balancers: readonly AnyBalancer[]): number[] =>
    balancers.flatMap((live) => ('listeners' in live ? live.listeners.map(({ port }) => port) : []));
  const ours = new Set([...serving, ...siblingsOf(observed.owned)].map(balancerKey));
  const others = allBalancers(observed).filter(
    (live) => live.groupIds.includes(id) && !ours.has(balancerKey(live)),
  );
  const shared = [...portsOf(others), ...(observed.portsOfOthers?.get(id) ?? [])];
  return without([...service.spec.ports.map(({ port }) => port), ...portsOf(serving)], shared);
}

function narrow(
  { group, rules, probeRules = [], isSupplied }: ClientRules,
  ranges: RangeSet,
  role: Role,
): Step[] {
  const tooWide = rules.filter((rule) => isFromCidr(rule) && !ranges.covers(rule.source));
  const partsOf = (rule: Rule): Rule[] => [
    ...ranges.within(rule.source).map((source) => ({ ...rule, source })),
    ...probeRules.filter(
      (probe) => admitsPort(rule, 'tcp', probe.fromPort) && new RangeSet([rule.source]).covers(probe.source),
    ),
  ];
  const parts = new Map(tooWide.map((rule) => [rule, partsOf(rule)]));
  const missing = without(unique([...parts.values()].flat(), ruleKey), group.rules, ruleKey);
  // A rule that admits no wanted client goes first, which may make room for the others.
  const unused = tooWide.filter((rule) => parts.get(rule)?.length === 0);
  const revoke = (some: readonly Rule[], dependsOn?: Action[]): Step[] =>
    changeRules('revoke', group.id, some).map((step) => ({
      ...step,
      role,
      dependsOn,
      disruptive: true,
      settings: ['sourceRanges'],
    }));
  if (missing.length > MAX_RULES) return revoke(unused);

  const addition = { groupId: group.id, rules: missing };
  const action: Action = isSupplied
    ? { kind: 'open', ...addition, adoptedRules: [] }
    : { kind: 'authorize', ...addition };
  if (missing.length === 0) return revoke(tooWide);
  return [
    ...revoke(unused),
    { role: 'always', action, settings: ['sourceRanges'] },
    ...revoke(without(tooWide, unused), [action]),
  ];
}
