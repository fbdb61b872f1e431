import { unique, without } from '../../base/lists.ts';
import type { Site } from '../../cloud/cloud.ts';
import { isFromCidr, ruleKey } from '../../cloud/compute/rules.ts';
import type { Rule, SecurityGroup } from '../../cloud/model.ts';
import type { AnyBalancer } from '../../cloud/network-model.ts';
import { remember } from '../ownership/memory.ts';
import { balancerInMark, MTU_RULE_MARK } from '../ownership/names.ts';
import { allBalancers, type Estate, isLetGo, isRetained, ownerOfGroup } from '../ownership/ownership.ts';
import { isOurRule, isPlainlyOurs, recallRules, ruleMemoryTag, ruleWord } from '../ownership/rules.ts';
import type { Ledger } from '../sharing/ledger.ts';
import { retagGroup, ruleStep } from './groups.ts';
import type { Step } from './steps.ts';
import { tagStep } from './tags.ts';
import { titleOfGroup } from './titles.ts';

/** All that the plan of a shared group depends on. */
export interface Commons extends Estate {
  readonly site: Site;
  readonly ledger: Ledger;
  /** Whether the Service with this key exists and is ours to serve or to clean up. */
  readonly isOnDuty: (key: string) => boolean;
}

export interface Request {
  readonly rules: readonly Rule[];
  readonly claims: readonly Rule[];
}

/** Adds what several Services ask for in one go. A rule that is not plainly ours is recorded before it is added. */
export function planAdditions(
  { site, groups }: Commons,
  group: SecurityGroup,
  requests: readonly Request[],
): Step[] {
  const missing = without(
    unique(
      requests.flatMap(({ rules }) => rules),
      ruleKey,
    ),
    group.rules,
    ruleKey,
  );
  const unmarked = [...missing, ...requests.flatMap(({ claims }) => claims)].filter(
    (rule) => !isPlainlyOurs(site, group, rule, groups),
  );
  return [
    ...planMemory(site, group, [...recallRules(site, group), ...unmarked.map(ruleWord)]),
    ...ruleStep('path', 'authorize', group, missing),
  ];
}

/** Revokes our rules that nobody needs. `isSure` says that no write of ours can be missing from `group`. */
export function planRevocations(commons: Commons, group: SecurityGroup, isSure: boolean): Step[] {
  const { site, ledger, groups } = commons;
  const needless = group.rules.filter(
    (rule) =>
      !ledger.needsRule(group.id, rule) &&
      isOurRule(site, group, rule, groups) &&
      !isInDoubt(commons, group, rule),
  );
  const recalled = [...recallRules(site, group)];
  const present = recalled.length > 0 ? new Set(group.rules.map(ruleWord)) : new Set();
  const words = without(recalled, needless.map(ruleWord)).filter((word) => !isSure || present.has(word));
  return [...ruleStep('path', 'revoke', group, needless), ...planMemory(site, group, words)];
}

/** Whether something may need the rule that has not said what it needs. */
function isInDoubt(commons: Commons, group: SecurityGroup, rule: Rule): boolean {
  const { site, ledger, groups, isOnDuty } = commons;
  if (rule.description === MTU_RULE_MARK || balancerInMark(rule) !== undefined)
    return isNlbRuleInDoubt(commons, group, rule);
  const source = groups.get(rule.source);
  const owner = source && !isLetGo(site, source) ? ownerOfGroup(site, source) : undefined;
  if (owner !== undefined && isOnDuty(owner) && !ledger.hasSettled('service', owner)) return true;

  const mayDependOnIt = ({ kind, groupIds, tags }: AnyBalancer): boolean => {
    if (isFromCidr(rule)) return groupIds.includes(group.id);
    if (rule.source !== site.profile.balancing.outsideSource?.name) return groupIds.includes(rule.source);
    return (
      kind === 'classic' &&
      groupIds.length === 0 &&
      (site.cluster.owns(tags) || !site.cluster.namesAnyCluster(tags))
    );
  };
  return allBalancers(commons).some(
    (balancer) =>
      mayDependOnIt(balancer) && !isRetained(balancer) && !ledger.hasSettled('balancer', balancer.name),
  );
}

/** Such a rule names one balancer, but those for path MTU and for a shared probe port serve others too. */
function isNlbRuleInDoubt(
  { ledger, networkBalancers, targetGroups }: Commons,
  group: SecurityGroup,
  rule: Rule,
): boolean {
  const isUnsettled = (name = ''): boolean =>
    networkBalancers.has(name) && !ledger.hasSettled('balancer', name);
  if (rule.description === MTU_RULE_MARK) {
    return group.rules.some((other) => other.source === rule.source && isUnsettled(balancerInMark(other)));
  }
  if (isUnsettled(balancerInMark(rule))) return true;
  const probing = [...targetGroups.values()].filter(
    ({ healthCheck }) => healthCheck.port === String(rule.fromPort),
  );
  const arns = probing.flatMap(({ balancerArns }) => balancerArns);
  return (
    arns.length > 0 &&
    [...networkBalancers.values()].some(({ arn, name }) => arns.includes(arn) && isUnsettled(name))
  );
}

function planMemory(site: Site, group: SecurityGroup, words: readonly string[]): Step[] {
  return tagStep(
    'path',
    titleOfGroup(group),
    group.tags,
    remember(group.tags, words, ruleMemoryTag(site)),
    retagGroup(group),
  );
}
