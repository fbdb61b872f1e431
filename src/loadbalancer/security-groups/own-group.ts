import { unique, without } from '../../base/lists.ts';
import type { AnyBalancer } from '../../cloud/model/network-balancers.ts';
import type { Rule, SecurityGroup } from '../../cloud/model/resources.ts';
import { ruleKey } from '../../cloud/model/rules.ts';
import { type Difference, inherit } from '../adoption/inherit.ts';
import type { Desired, Groups, ManagedGroup, PlanContext } from '../plan/context.ts';
import { createGroup } from '../plan/stored-state.ts';
import { missingOwnerTags } from '../plan/tags.ts';
import type { Planning } from '../spec/diagnostics.ts';
import type { Ports } from '../spec/ports.ts';
import { RangeSet } from '../spec/range-set.ts';
import { addOwnTags, changeRules } from '../steps/builders.ts';
import type { Step } from '../steps/steps.ts';
import { planOpening } from './opening.ts';
import { listenerRules, mtuRules } from './rules.ts';

// The rules of a Service's own group, and the groups that it no longer needs.

export function* desireOwnRules(
  { cloud, stored }: PlanContext,
  { own }: Groups,
  ports: Ports,
  ranges: readonly string[],
): Planning<Rule[]> {
  const present = own?.live?.rules ?? [];
  const mtu = without(mtuRules(ranges), present, ruleKey);
  // Outscale's current controller writes no rule for path MTU discovery.
  const difference: Difference<Rule[]> = {
    field: 'mtu rules',
    observed: null,
    desired: mtu.map(ruleKey),
    isPredecessorsWay:
      own?.live !== undefined &&
      cloud.profile.balancing.opensUserGroups &&
      !present.some(({ protocol }) => protocol === 'icmp'),
    accept: (rules) => without(rules, mtu, ruleKey),
  };
  const wanted = [...listenerRules(ports, ranges), ...mtuRules(ranges)];
  return yield* inherit(stored, wanted, own && mtu.length > 0 ? [difference] : []);
}

export function findUnwantedGroups(
  { observed: { owned }, serving, stored }: PlanContext,
  { own }: Groups,
): Planning<SecurityGroup[]> {
  const isUsedBy = (balancers: readonly AnyBalancer[], id: string): boolean =>
    balancers.some(({ groupIds }) => groupIds.includes(id));
  const unwanted = owned.groups.filter(
    ({ id }) => id !== own?.id && !isUsedBy(without(owned.balancers, serving), id),
  );
  // Outscale's 0.x controller makes a group even for a balancer that does not use it.
  const differences = unwanted.map((group): Difference<SecurityGroup[]> => ({
    field: 'spare group',
    observed: group.id,
    desired: null,
    isPredecessorsWay: !isUsedBy(owned.balancers, group.id),
    accept: (groups) => without(groups, [group]),
  }));
  return inherit(stored, unwanted, differences);
}

/** The steps for a Service's groups that come before its balancers, and those after. */
export function planGroups(context: PlanContext, desired: Desired): { before: Step[]; after: Step[] } {
  const { own, backend } = desired.groups;
  const present = own?.live?.rules ?? [];
  const additions = own ? changeRules('authorize', own.id, without(desired.ownRules, present, ruleKey)) : [];
  return {
    before: [
      ...(backend ? planBackendGroup(context, backend) : []),
      // Once its balancer has left it, nothing else would tell that a predecessor's group is the Service's.
      ...desired.unwantedGroups.flatMap((group) => addOwnTags(group, missingOwnerTags(context, group))),
      ...planOpening(context, desired.needs),
      ...additions.map((step): Step => ({ ...step, settings: ['sourceRanges'] })),
    ],
    after: own ? planRevocation(own.id, without(present, desired.ownRules, ruleKey), desired.ownRules) : [],
  };
}

function planBackendGroup({ cloud: { cluster } }: PlanContext, backend: ManagedGroup): Step[] {
  if (!backend.live) return [createGroup(backend, cluster.ownerTags())];
  return cluster.owns(backend.live.tags) ? [] : addOwnTags(backend.live, cluster.ownerTags());
}

function planRevocation(groupId: string, unwanted: readonly Rule[], wanted: readonly Rule[]): Step[] {
  const portKey = (rule: Rule): string => ruleKey({ ...rule, source: '' });
  const wantedPorts = new Set(wanted.map(portKey));
  const ranges = new RangeSet(unwanted.length > 0 ? unique(wanted.map(({ source }) => source)) : []);
  const isCovered = (rule: Rule): boolean => wantedPorts.has(portKey(rule)) && ranges.covers(rule.source);
  return changeRules('revoke', groupId, unwanted).map((step) => ({
    ...step,
    disruptive: !unwanted.every(isCovered),
    settings: ['sourceRanges'],
  }));
}
