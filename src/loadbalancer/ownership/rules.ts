import type { Site } from '../../cloud/cloud.ts';
import { ALL_PROTOCOLS, ruleKey } from '../../cloud/compute/rules.ts';
import type { Rule, SecurityGroup } from '../../cloud/model.ts';
import { OWN_TAG_PREFIX } from '../../cloud/tags.ts';
import { digest, type Memory, recall } from './memory.ts';
import { isBackendGroup, isLetGo, ownerOfGroup } from './ownership.ts';

// Which rules are ours in a group that is not. Outscale's rules have no description to say so.

/** Clusters may share a group, so each has a memory of its own there. */
export function ruleMemoryTag({ cluster }: Site): string {
  return `${OWN_TAG_PREFIX}rules-${digest(cluster.id)}`;
}

export function ruleWord(rule: Rule): string {
  return digest(ruleKey(rule));
}

export function recallRules(site: Site, group: SecurityGroup): Memory {
  return recall(group.tags, ruleMemoryTag(site));
}

export function isOurRule(
  site: Site,
  group: SecurityGroup,
  rule: Rule,
  groups: ReadonlyMap<string, SecurityGroup>,
  adopted: readonly SecurityGroup[] = [],
): boolean {
  if (isPlainlyOurs(site, group, rule, groups, adopted)) return true;
  return group.tags.has(ruleMemoryTag(site)) && recallRules(site, group).has(ruleWord(rule));
}

/** Whether the rule is ours by its shape alone, which spares a tag for the usual case. */
export function isPlainlyOurs(
  site: Site,
  group: SecurityGroup,
  rule: Rule,
  groups: ReadonlyMap<string, SecurityGroup>,
  adopted: readonly SecurityGroup[] = [],
): boolean {
  const source = groups.get(rule.source);
  if (!source || site.config.disableSecurityGroupIngress || !site.cluster.owns(group.tags)) return false;
  // A predecessor that marks a group for its own collector leaves its rules, port by port, to that collector.
  const { collectTag } = site.profile.balancing;
  if (collectTag !== undefined && source.tags.has(collectTag) && isLetGo(site, source)) return true;
  return rule.protocol === ALL_PROTOCOLS && (adopted.includes(source) || isManaged(site, source));
}

/** Whether the group is one that we make and delete. */
export function isManaged(site: Site, group: SecurityGroup): boolean {
  return ownerOfGroup(site, group) !== undefined || isBackendGroup(site, group) || isLetGo(site, group);
}
