import { mention, without } from '../../base/lists.ts';
import { describeRule, ruleKey } from '../../cloud/compute/rules.ts';
import type { Rule, SecurityGroup, TagChange } from '../../cloud/model.ts';
import type { Desired } from '../desired/desired.ts';
import type { Draft } from '../desired/draft.ts';
import type { ManagedGroup } from '../desired/groups.ts';
import { contains, type Needs } from '../desired/rules.ts';
import { isMarkedFor, MTU_RULE_MARK } from '../ownership/names.ts';
import { isOurRule } from '../ownership/rules.ts';
import type { Action, Role, Step } from './steps.ts';
import { birthTags, missingOwnerTags, OWN_TAGS, planTags, tagStep } from './tags.ts';

/** The steps for a Service's security groups: those that come before its balancers, and those after. */
export interface GroupSteps {
  readonly before: readonly Step[];
  readonly after: readonly Step[];
}

export function planGroups(draft: Draft, desired: Desired): GroupSteps {
  const { own, backend } = desired.groups;
  const rules = own && planOwnRules(draft, own, desired.ownRules);
  const spare = draft.observed.owned.groups.filter(({ id }) => id !== own?.id);
  const isAttached = ({ id }: SecurityGroup): boolean =>
    draft.observed.owned.balancers.some(({ groupIds }) => groupIds.includes(id));
  const isHeldByAnother = ({ id }: SecurityGroup): boolean =>
    without(draft.observed.owned.balancers, draft.serving).some(({ groupIds }) => groupIds.includes(id));
  // Outscale's 0.x controller makes a group even for a balancer that does not use it.
  const unwanted = spare.filter(
    (group) =>
      !isHeldByAnother(group) && !draft.past.inherits('spare group', group.id, null, !isAttached(group)),
  );

  return {
    before: [
      ...(own ? planOwnGroup(draft, own, desired) : []),
      ...(backend ? planBackendGroup(draft, backend) : []),
      ...unwanted.flatMap((group) => markGroup(draft, group)),
      ...planOpening(draft, desired.needs),
      ...(rules?.before ?? []),
    ],
    after: [...(rules?.after ?? []), ...unwanted.map(deleteGroup)],
  };
}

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

/** Once its balancer is gone, nothing else would tell that a predecessor's group is the Service's. */
export function markGroup(draft: Draft, group: SecurityGroup): Step[] {
  const change = { set: missingOwnerTags(draft, group.tags), remove: [] };
  return tagStep('path', titleOfGroup(group), group.tags, change, retagGroup(group));
}

export function deleteGroup(group: SecurityGroup): Step {
  return {
    role: 'cleanup',
    action: { kind: 'delete-group', groupId: group.id },
    change: { resource: titleOfGroup(group), before: group.id },
  };
}

export function ruleStep(
  role: Role,
  kind: 'authorize' | 'revoke',
  group: Pick<SecurityGroup, 'id' | 'name'>,
  rules: readonly Rule[],
): Step[] {
  if (rules.length === 0) return [];
  const side = kind === 'authorize' ? 'after' : 'before';
  const change = { resource: titleOfGroup(group), part: 'rule', [side]: mention(rules.map(describeRule)) };
  return [{ role, action: { kind, groupId: group.id, rules }, change }];
}

export function titleOfGroup({ name }: { readonly name: string }): string {
  return `security group ${name}`;
}

export function retagGroup({ id }: SecurityGroup): (change: TagChange) => Action {
  return (change) => ({ kind: 'tag-group', groupId: id, change });
}

function planOwnGroup(draft: Draft, own: ManagedGroup, { userTags }: Desired): Step[] {
  const { live } = own;
  if (!live) return [createGroup(own, birthTags(draft, userTags))];
  return planTags(draft, userTags, {
    resource: titleOfGroup(live),
    tags: live.tags,
    retag: retagGroup(live),
  });
}

function planBackendGroup({ site }: Draft, backend: ManagedGroup): Step[] {
  const { live } = backend;
  const set = site.cluster.ownerTags();
  if (!live) return [createGroup(backend, set)];
  return site.cluster.owns(live.tags)
    ? []
    : tagStep('path', titleOfGroup(live), live.tags, { set, remove: [] }, retagGroup(live));
}

function createGroup({ name, description }: ManagedGroup, tags: SecurityGroup['tags']): Step {
  return {
    role: 'path',
    action: { kind: 'create-group', name, description, tags },
    change: { resource: titleOfGroup({ name }), after: description },
  };
}

function planOwnRules({ site, past }: Draft, own: ManagedGroup, wanted: readonly Rule[]): GroupSteps {
  const present = own.live?.rules ?? [];
  let missing = without(wanted, present, ruleKey);
  // Outscale's current controller writes no rule for path MTU discovery.
  const mtu = missing.filter(({ protocol }) => protocol.startsWith('icmp'));
  const lacksAllMtu =
    own.live !== undefined &&
    site.profile.balancing.opensUserGroups &&
    !present.some(({ protocol }) => protocol === 'icmp');
  if (mtu.length > 0 && past.inherits('mtu rules', null, mtu.map(ruleKey), lacksAllMtu))
    missing = without(missing, mtu);

  // A rule that serves none of the wanted clients can go even if adding failed, which may make room.
  const unwanted = without(present, wanted, ruleKey);
  const servesWanted = (rule: Rule): boolean =>
    wanted.some(({ source }) => contains(source, rule.source) || contains(rule.source, source));
  const isCovered = (rule: Rule): boolean =>
    wanted.some(
      (other) =>
        contains(other.source, rule.source) && ruleKey({ ...other, source: rule.source }) === ruleKey(rule),
    );
  return {
    before: ruleStep('path', 'authorize', own, missing),
    after: ruleStep(unwanted.some(servesWanted) ? 'path' : 'always', 'revoke', own, unwanted).map((step) => ({
      ...step,
      disruptive: !unwanted.every(isCovered),
    })),
  };
}
