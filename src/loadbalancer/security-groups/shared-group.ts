import { unique, without } from '../../base/lists.ts';
import type { CloudInfo } from '../../cloud/cloud.ts';
import type { AnyBalancer } from '../../cloud/model/network-balancers.ts';
import type { Rule, SecurityGroup } from '../../cloud/model/resources.ts';
import { isFromCidr, ruleKey } from '../../cloud/model/rules.ts';
import { allBalancers, type CloudSnapshot } from '../../cloud/model/snapshot.ts';
import { writeEntries } from '../adoption/state-codec.ts';
import { isRetained } from '../observe/group-proof.ts';
import { balancerInMark, healthRuleMark, MTU_RULE_MARK } from '../observe/names.ts';
import { isMarkedForCollection, ownerOfGroup } from '../observe/ownership.ts';
import { isOurRule, isPlainlyOurs, ruleEntry, rulesTag, storedRules } from '../observe/rule-ownership.ts';
import { changeOwnTags, changeRules } from '../steps/builders.ts';
import { balancerKey, type Step } from '../steps/steps.ts';
import type { ClaimIndex } from './claim-index.ts';

/** All that the plan of a shared group depends on. */
export interface SharedGroupInputs extends CloudSnapshot {
  readonly cloud: CloudInfo;
  readonly claimIndex: ClaimIndex;
  /** Whether enough reads agree that what they do not show does not exist. */
  readonly isSure: boolean;
  /** Whether we added the rule behind this entry so lately that reads may not show it. */
  readonly isNew?: (groupId: string, entry: string) => boolean;
  /** Whether the Service with this key exists and is ours to serve or to clean up. */
  readonly isReconciled: (key: string) => boolean;
}

export interface RuleRequest {
  readonly rules: readonly Rule[];
  readonly adoptedRules: readonly Rule[];
}

/** Adds what several Services ask for in one go. A rule that is not plainly ours is recorded before it is added. */
export function planAdditions(
  { cloud, groups }: SharedGroupInputs,
  group: SecurityGroup,
  requests: readonly RuleRequest[],
): Step[] {
  const missing = without(
    unique(
      requests.flatMap(({ rules }) => rules),
      ruleKey,
    ),
    group.rules,
    ruleKey,
  );
  const unmarked = [...missing, ...requests.flatMap(({ adoptedRules }) => adoptedRules)].filter(
    (rule) => !isPlainlyOurs(cloud, group, rule, groups),
  );
  return [
    ...planRulesTag(cloud, group, [...storedRules(cloud, group), ...unmarked.map(ruleEntry)]),
    ...changeRules('authorize', group.id, missing),
  ];
}

/** Revokes our rules that nobody needs. */
export function planRevocations(inputs: SharedGroupInputs, group: SecurityGroup): Step[] {
  const { cloud, claimIndex, groups, isSure, isNew } = inputs;
  const needless = group.rules.filter(
    (rule) =>
      !claimIndex.needsRule(group.id, rule) &&
      isOurRule(cloud, group, rule, groups) &&
      !mayBeNeeded(inputs, group, rule),
  );
  const existing = [...storedRules(cloud, group)];
  const present = existing.length > 0 ? new Set(group.rules.map(ruleEntry)) : new Set();
  const entries = without(existing, needless.map(ruleEntry)).filter(
    (entry) => !isSure || present.has(entry) || isNew?.(group.id, entry),
  );
  return [...changeRules('revoke', group.id, needless), ...planRulesTag(cloud, group, entries)];
}

/** Whether something may need the rule that has not said what it needs. */
function mayBeNeeded(inputs: SharedGroupInputs, group: SecurityGroup, rule: Rule): boolean {
  const { cloud, claimIndex, groups, isReconciled, isSure } = inputs;
  if (rule.description === MTU_RULE_MARK || balancerInMark(rule) !== undefined)
    return mayNlbRuleBeNeeded(inputs, group, rule);
  const source = groups.get(rule.source);
  const owner = source && !isMarkedForCollection(cloud, source) ? ownerOfGroup(cloud, source) : undefined;
  const hasCommitted = owner !== undefined && claimIndex.hasCommitted('service', owner);
  if (owner !== undefined && isReconciled(owner) && !hasCommitted) return true;

  // A balancer that needs it may be missing from a read, even one that lists others.
  if (!isSure && !hasCommitted) return true;

  const mayDependOnIt = ({ kind, groupIds, tags }: AnyBalancer): boolean => {
    if (isFromCidr(rule)) return groupIds.includes(group.id);
    if (rule.source !== cloud.profile.balancing.outsideSource?.name) return groupIds.includes(rule.source);
    return (
      kind === 'classic' &&
      groupIds.length === 0 &&
      (cloud.cluster.owns(tags) || !cloud.cluster.namesAnyCluster(tags))
    );
  };
  return allBalancers(inputs)
    .filter(mayDependOnIt)
    .some(
      (balancer) =>
        !isRetained(balancer, groups) && !claimIndex.hasCommitted('balancer', balancerKey(balancer)),
    );
}

/** Such a rule names one balancer, but those for path MTU and for a shared probe port serve others too. */
function mayNlbRuleBeNeeded(
  { claimIndex, networkBalancers, targetGroups, isSure }: SharedGroupInputs,
  group: SecurityGroup,
  rule: Rule,
): boolean {
  const isUncommitted = (name?: string): boolean =>
    name !== undefined &&
    (networkBalancers.has(name) || !isSure) &&
    !claimIndex.hasCommitted('balancer', balancerKey({ kind: 'network', name }));
  if (rule.description === MTU_RULE_MARK) {
    return group.rules.some((other) => other.source === rule.source && isUncommitted(balancerInMark(other)));
  }
  if (isUncommitted(balancerInMark(rule))) return true;
  // Another NLB with the same probe port may be missing from a read.
  if (!isSure && rule.description === healthRuleMark(balancerInMark(rule) ?? '')) return true;
  const probing = [...targetGroups.values()].filter(
    ({ healthCheck }) => healthCheck.port === String(rule.fromPort),
  );
  const arns = probing.flatMap(({ balancerArns }) => balancerArns);
  return (
    arns.length > 0 &&
    [...networkBalancers.values()].some(({ arn, name }) => arns.includes(arn) && isUncommitted(name))
  );
}

function planRulesTag(cloud: CloudInfo, group: SecurityGroup, entries: readonly string[]): Step[] {
  return changeOwnTags(group, writeEntries(group.tags, entries, rulesTag(cloud)));
}
