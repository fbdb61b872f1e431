import { without } from '../../base/lists.ts';
import type { AnyBalancer } from '../../cloud/model/network-balancers.ts';
import type { Rule, SecurityGroup } from '../../cloud/model/resources.ts';
import { ruleKey } from '../../cloud/model/rules.ts';
import type { PlanContext } from '../desired/context.ts';
import type { Desired } from '../desired/desired.ts';
import { contains } from '../desired/exposure.ts';
import type { ManagedGroup } from '../desired/groups.ts';
import { planOpening } from './opening.ts';
import type { Role, Step } from './steps.ts';
import { missingOwnerTags, planOwnTags } from './tags.ts';

/** The steps for a Service's security groups, but for making and tagging its own: those that come before its balancers, and those after. */
interface GroupSteps {
  readonly before: readonly Step[];
  readonly after: readonly Step[];
}

export function planGroups(context: PlanContext, desired: Desired): GroupSteps {
  const { own, backend } = desired.groups;
  const rules = own && planOwnRules(context, own, desired.ownRules);
  const unwanted = unwantedGroups(context, own);

  return {
    before: [
      ...(backend ? planBackendGroup(context, backend) : []),
      ...unwanted.flatMap((group) => markGroup(context, group)),
      ...planOpening(context, desired.needs),
      ...(rules?.before ?? []),
    ],
    after: [...(rules?.after ?? []), ...unwanted.map(deleteGroup)],
  };
}

function unwantedGroups(
  { observed: { owned }, serving, stored }: PlanContext,
  own: ManagedGroup | undefined,
): SecurityGroup[] {
  const surplus = without(owned.balancers, serving);
  return owned.groups.filter(({ id }) => {
    const isIn = ({ groupIds }: AnyBalancer): boolean => groupIds.includes(id);
    if (id === own?.id || surplus.some(isIn)) return false;
    // Outscale's 0.x controller makes a group even for a balancer that does not use it.
    return !stored.inherits('spare group', id, null, !owned.balancers.some(isIn));
  });
}

/** Once its balancer is gone, nothing else would tell that a predecessor's group is the Service's. */
export function markGroup(context: PlanContext, group: SecurityGroup): Step[] {
  return planOwnTags(group, { set: missingOwnerTags(context, group.tags), remove: [] });
}

export function deleteGroup(group: SecurityGroup): Step {
  return {
    role: 'cleanup',
    action: { kind: 'delete-group', groupId: group.id },
  };
}

export function ruleStep(
  role: Role,
  kind: 'authorize' | 'revoke',
  group: Pick<SecurityGroup, 'id' | 'name'>,
  rules: readonly Rule[],
): Step[] {
  if (rules.length === 0) return [];
  return [{ role, action: { kind, groupId: group.id, rules } }];
}

function planBackendGroup({ cloud }: PlanContext, backend: ManagedGroup): Step[] {
  const { live } = backend;
  const set = cloud.cluster.ownerTags();
  if (!live) return [createGroup(backend, set)];
  return cloud.cluster.owns(live.tags) ? [] : planOwnTags(live, { set, remove: [] });
}

export function createGroup({ name, description }: ManagedGroup, tags: SecurityGroup['tags']): Step {
  return {
    role: 'path',
    action: { kind: 'create-group', name, description, tags },
  };
}

function planOwnRules(
  { cloud, stored }: PlanContext,
  own: ManagedGroup,
  wanted: readonly Rule[],
): GroupSteps {
  const present = own.live?.rules ?? [];
  let missing = without(wanted, present, ruleKey);
  // Outscale's current controller writes no rule for path MTU discovery.
  const mtu = missing.filter(({ protocol }) => protocol.startsWith('icmp'));
  const lacksAllMtu =
    own.live !== undefined &&
    cloud.profile.balancing.opensUserGroups &&
    !present.some(({ protocol }) => protocol === 'icmp');
  if (mtu.length > 0 && stored.inherits('mtu rules', null, mtu.map(ruleKey), lacksAllMtu))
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
