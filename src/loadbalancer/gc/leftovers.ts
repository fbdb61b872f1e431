// What a teardown adds to the orphans: it may be interrupted, and no controller tidies up after it.
import type { TargetGroup } from '../../cloud/model/network-balancers.ts';
import type { SecurityGroup } from '../../cloud/model/resources.ts';
import {
  BALANCER_STATE_TAG,
  entriesInGroup,
  targetGroupEntry,
  writeEntries,
} from '../adoption/state-codec.ts';
import { isAttachedTo } from '../observe/find-owned.ts';
import { attachedGroups } from '../observe/group-proof.ts';
import { isBackendGroup } from '../observe/ownership.ts';
import { ruleEntry, rulesTag, storedRules } from '../observe/rule-ownership.ts';
import { changeOwnTags } from '../steps/builders.ts';
import { titleOfGroup } from '../steps/describe.ts';
import { idOfRule } from './orphaned-rules.ts';
import { findOrphans, type Orphan, type OrphanInputs } from './orphans.ts';

/** The orphans of a cluster that is gone, then its tags on the groups that stay. */
export function findLeftovers(inputs: OrphanInputs): Orphan[] {
  const { cloud, snapshot, proven = [] } = inputs;
  const unreadable = [...snapshot.targetGroups.values()].filter(({ tagsUnknown }) => tagsUnknown);
  const groups = [...snapshot.groups.values()];
  const recorded = groups
    .filter((group) => cloud.cluster.owns(group.tags))
    .flatMap((group) => recordedIn(group, unreadable));
  const orphans = findOrphans({ ...inputs, proven: new Set([...proven, ...recorded.map(({ arn }) => arn)]) });
  const ids = new Set(orphans.map(({ id }) => id));
  const atRisk = unreadable.filter(({ arn }) => ids.has(arn));
  const proofs = keepProofs(inputs, ids, atRisk);
  return [
    ...orphans.map((orphan) => ({ ...orphan, ...proofs.get(orphan.id) })),
    ...groups.filter(({ id }) => !ids.has(id)).flatMap((group) => staleRulesTag(inputs, ids, group)),
  ];
}

function recordedIn(group: SecurityGroup, targetGroups: readonly TargetGroup[]): TargetGroup[] {
  const entries = entriesInGroup(group);
  return entries.size > 0 ? targetGroups.filter((each) => entries.has(targetGroupEntry(each))) : [];
}

type Proof = Pick<Orphan, 'preparation' | 'proves'>;

/**
 * Only its NLB proves a target group whose tags cannot be read, and the NLB has to go first. So the NLB's
 * security group records the target group before that, and outlasts it.
 */
function keepProofs(
  { cloud, snapshot }: OrphanInputs,
  orphanIds: ReadonlySet<string>,
  targetGroups: readonly TargetGroup[],
): Map<string, Proof> {
  const proofs = new Map<string, Proof>();
  const holds = ({ id }: SecurityGroup, held: readonly TargetGroup[]): unknown =>
    proofs.set(id, { proves: [...(proofs.get(id)?.proves ?? []), ...held.map(({ arn }) => arn)] });
  for (const group of snapshot.groups.values()) holds(group, recordedIn(group, targetGroups));
  for (const balancer of snapshot.networkBalancers.values()) {
    const behind = targetGroups.filter((group) => isAttachedTo([balancer], group));
    const own = attachedGroups(balancer, snapshot.groups).find(
      (group) => orphanIds.has(group.id) && !isBackendGroup(cloud, group),
    );
    if (!own || behind.length === 0) continue;
    const entries = [...entriesInGroup(own), ...behind.map(targetGroupEntry)];
    const preparation = changeOwnTags(own, writeEntries(own.tags, entries, BALANCER_STATE_TAG));
    proofs.set(balancer.dnsName, { preparation });
    holds(own, behind);
  }
  return proofs;
}

function staleRulesTag(
  { cloud }: OrphanInputs,
  orphanIds: ReadonlySet<string>,
  group: SecurityGroup,
): Orphan[] {
  const key = rulesTag(cloud);
  const stored = storedRules(cloud, group);
  if (stored.size === 0) return [];
  const proves = group.rules
    .filter((rule) => stored.has(ruleEntry(rule)))
    .map((rule) => idOfRule(group, rule));
  if (!proves.every((id) => orphanIds.has(id))) return [];
  return changeOwnTags(group, writeEntries(group.tags, [], key)).map((deletion) => ({
    kind: 'tag',
    id: `${group.id} ${key}`,
    title: `tag ${key} of ${titleOfGroup(group)}`,
    evidence: ['it records the rules that Outrigger added for this cluster', 'none of them stays'],
    deletion,
    proves,
  }));
}
