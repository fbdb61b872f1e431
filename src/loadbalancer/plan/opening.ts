import { mention, without } from '../../base/lists.ts';
import { describeRule, ruleKey } from '../../cloud/compute/rules.ts';
import type { Rule, SecurityGroup } from '../../cloud/model.ts';
import type { Draft } from '../desired/draft.ts';
import type { Needs } from '../desired/rules.ts';
import { isMarkedFor, MTU_RULE_MARK } from '../ownership/names.ts';
import { isOurRule } from '../ownership/rules.ts';
import type { Step } from './steps.ts';
import { OWN_TAGS } from './tags.ts';
import { titleOfGroup } from './titles.ts';

/** Asks for the rules that are missing, and claims those that a predecessor added for the Service. */
export function planOpening(draft: Draft, needs: Needs): Step[] {
  const { observed } = draft;
  const nlbNames = observed.owned.balancers.flatMap(({ kind, name }) => (kind === 'network' ? name : []));
  const groups =
    nlbNames.length > 0
      ? [...observed.groups.values()]
      : [...needs.keys()].flatMap((id) => observed.groups.get(id) ?? []);
  return groups.flatMap((group): Step[] => {
    const needed = needs.get(group.id) ?? [];
    const rules = without(needed, needed.length > 0 ? group.rules : [], ruleKey);
    const claims = claimsIn(draft, group, needed, nlbNames);
    if (rules.length + claims.length === 0) return [];
    const change =
      rules.length > 0
        ? { part: 'rule', after: mention(rules.map(describeRule)) }
        : { part: OWN_TAGS, after: `claiming ${mention(claims.map(describeRule))}` };
    const action = { kind: 'open', groupId: group.id, rules, claims } as const;
    return [{ role: 'path', action, change: { resource: titleOfGroup(group), ...change } }];
  });
}

/** An NLB's rules say whose they are. Others count as the predecessor's if they are needed at adoption. */
function claimsIn(
  { site, observed, past }: Draft,
  group: SecurityGroup,
  needed: readonly Rule[],
  nlbNames: readonly string[],
): Rule[] {
  if (!past.adopting && nlbNames.length === 0) return [];
  if (site.config.disableSecurityGroupIngress && needed.length === 0) return [];
  const marked = group.rules.filter((rule) => nlbNames.some((name) => isMarkedFor(name, rule)));
  const neededKeys = new Set(needed.map(ruleKey));
  const isPredecessors = (rule: Rule): boolean => {
    if (rule.description === MTU_RULE_MARK) return marked.some(({ source }) => source === rule.source);
    // The cloud's own source is let in once for all balancers, maybe by the installer.
    const isPlain = nlbNames.length === 0 && rule.source !== site.profile.balancing.outsideSource?.name;
    return marked.includes(rule) || (isPlain && past.adopting && neededKeys.has(ruleKey(rule)));
  };
  return group.rules.filter(
    (rule) => isPredecessors(rule) && !isOurRule(site, group, rule, observed.groups, observed.owned.groups),
  );
}
