import { digest } from '../../base/digest.ts';
import type { CloudInfo } from '../../cloud/cloud.ts';
import type { Rule, SecurityGroup } from '../../cloud/model/resources.ts';
import { ALL_PROTOCOLS, ruleKey } from '../../cloud/model/rules.ts';
import { OWN_TAG_PREFIX } from '../../cloud/model/tags.ts';
import { readEntries, type Entries } from '../adoption/state-codec.ts';
import { isBackendGroup, isMarkedForCollection, ownerOfGroup } from './ownership.ts';

// Which rules are ours in a group that is not. Outscale's rules have no description to say so.

/** Clusters may share a group, so each has a tag of its own there. */
export function rulesTag({ cluster }: CloudInfo): string {
  return `${OWN_TAG_PREFIX}rules-${digest(cluster.id)}`;
}

export function ruleEntry(rule: Rule): string {
  return digest(ruleKey(rule));
}

export function storedRules(cloud: CloudInfo, group: SecurityGroup): Entries {
  return readEntries(group.tags, rulesTag(cloud));
}

export function isOurRule(
  cloud: CloudInfo,
  group: SecurityGroup,
  rule: Rule,
  groups: ReadonlyMap<string, SecurityGroup>,
  adopted: readonly SecurityGroup[] = [],
): boolean {
  if (isPlainlyOurs(cloud, group, rule, groups, adopted)) return true;
  return group.tags.has(rulesTag(cloud)) && storedRules(cloud, group).has(ruleEntry(rule));
}

/** Whether the rule is ours by its shape alone, which spares a tag for the usual case. */
export function isPlainlyOurs(
  cloud: CloudInfo,
  group: SecurityGroup,
  rule: Rule,
  groups: ReadonlyMap<string, SecurityGroup>,
  adopted: readonly SecurityGroup[] = [],
): boolean {
  const source = groups.get(rule.source);
  if (!source || cloud.config.disableSecurityGroupIngress || !cloud.cluster.owns(group.tags)) return false;
  // A predecessor that marks a group for its own collector leaves its rules, port by port, to that collector.
  const { collectTag } = cloud.profile.balancing;
  if (collectTag !== undefined && source.tags.has(collectTag) && isMarkedForCollection(cloud, source))
    return true;
  return rule.protocol === ALL_PROTOCOLS && (adopted.includes(source) || isManaged(cloud, source));
}

/** Whether the group is one that we make and delete. */
export function isManaged(cloud: CloudInfo, group: SecurityGroup): boolean {
  return (
    ownerOfGroup(cloud, group) !== undefined ||
    isBackendGroup(cloud, group) ||
    isMarkedForCollection(cloud, group)
  );
}
