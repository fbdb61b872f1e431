import { without } from '../../base/lists.ts';
import type { Rule, SecurityGroup } from '../../cloud/model/resources.ts';
import { ruleKey } from '../../cloud/model/rules.ts';
import { isMarkedFor, MTU_RULE_MARK } from '../observe/names.ts';
import { networkBalancersIn } from '../observe/ownership.ts';
import { isOurRule } from '../observe/rule-ownership.ts';
import type { PlanContext } from '../plan/context.ts';
import type { Needs, Step } from '../steps/steps.ts';

/** Asks for the rules that are missing, and claims those that a predecessor added for the Service. */
export function planOpening(context: PlanContext, needs: Needs): Step[] {
  const { observed } = context;
  const nlbNames = networkBalancersIn(observed.owned.balancers).map(({ name }) => name);
  const groups =
    nlbNames.length > 0
      ? [...observed.groups.values()]
      : [...needs.keys()].flatMap((id) => observed.groups.get(id) ?? []);
  return groups.flatMap((group): Step[] => {
    const needed = needs.get(group.id) ?? [];
    const rules = without(needed, needed.length > 0 ? group.rules : [], ruleKey);
    const adoptedRules = adoptedRulesIn(context, group, needed, nlbNames);
    if (rules.length + adoptedRules.length === 0) return [];
    const action = { kind: 'open', groupId: group.id, rules, adoptedRules } as const;
    return [
      { role: 'path', action, bookkeeping: rules.length === 0, settings: ['targetRole', 'sourceRanges'] },
    ];
  });
}

/** An NLB's rules say whose they are. Others count as the predecessor's if they are needed at adoption. */
function adoptedRulesIn(
  { cloud, observed, stored }: PlanContext,
  group: SecurityGroup,
  needed: readonly Rule[],
  nlbNames: readonly string[],
): Rule[] {
  if (!stored.adopting && nlbNames.length === 0) return [];
  if (cloud.config.disableSecurityGroupIngress && needed.length === 0) return [];
  const marked = group.rules.filter((rule) => nlbNames.some((name) => isMarkedFor(name, rule)));
  const neededKeys = new Set(needed.map(ruleKey));
  const isPredecessors = (rule: Rule): boolean => {
    if (rule.description === MTU_RULE_MARK) return marked.some(({ source }) => source === rule.source);
    // The cloud's own source is let in once for all balancers, maybe by the installer.
    const isPlain = nlbNames.length === 0 && rule.source !== cloud.profile.balancing.outsideSource?.name;
    return marked.includes(rule) || (isPlain && stored.adopting && neededKeys.has(ruleKey(rule)));
  };
  return group.rules.filter(
    (rule) => isPredecessors(rule) && !isOurRule(cloud, group, rule, observed.groups, observed.owned.groups),
  );
}
