import type { Account } from '../account.ts';
import { familyOf } from '../cidr.ts';
import { type Group, LBU_SOURCE_GROUP, type Rule, type State } from '../state.ts';
import { type ApiRequest, refuse, type Reply } from '../wire/action.ts';
import { lookUp } from './lookup.ts';
import { namedGroup, readRules } from './permissions.ts';

export function authorizeSecurityGroupIngress(request: ApiRequest): Reply {
  const group = namedGroup(request.state, request.params);
  addRules(request.account, group, readRules(request, group));
  return { return: true };
}

export function addRules({ state, quotas }: Account, group: Group, added: Rule[]): void {
  for (const rule of added) requireReachableSource(state, group, rule);
  if (new Set(added.map(identity)).size < added.length) {
    refuse('InvalidParameterValue', 'The same permission must not appear multiple times');
  }
  const present = new Set(group.rules.map(identity));
  const repeated = added.map(identity).find((rule) => present.has(rule));
  if (repeated) refuse('InvalidPermission.Duplicate', `the specified rule "${repeated}" already exists`);
  if (quotaUse([...group.rules, ...added]) > quotas.rulesPerGroup) {
    refuse(
      'RulesPerSecurityGroupLimitExceeded',
      'The maximum number of rules per security group has been reached.',
    );
  }
  group.rules.push(...added);
}

export function revokeSecurityGroupIngress(request: ApiRequest): Reply {
  const group = namedGroup(request.state, request.params);
  const revoked = new Set(readRules(request, group).map(identity));
  const present = new Set(group.rules.map(identity));
  const missing = [...revoked].find((rule) => !present.has(rule));
  if (missing && request.account.behaviour.revokeMissingRule === 'refused') {
    refuse(
      'InvalidPermission.NotFound',
      `the specified rule "${missing}" does not exist in this security group`,
    );
  }
  group.rules = group.rules.filter((rule) => !revoked.has(identity(rule)));
  return { return: true };
}

/** The description is no part of it. */
export function identity({ protocol, fromPort, toPort, source }: Rule): string {
  return `peer: ${source}, protocol: ${protocol}, from port: ${fromPort ?? 'any'}, to port: ${toPort ?? 'any'}`;
}

/** Each address family has the quota to itself, and a group as the source counts in both. */
function quotaUse(rules: Rule[]): number {
  const countWithout = (family: string) => rules.filter(({ source }) => familyOf(source) !== family).length;
  return Math.max(countWithout('ipv4'), countWithout('ipv6'));
}

function requireReachableSource(state: State, group: Group, { source }: Rule): void {
  if (familyOf(source) || source === LBU_SOURCE_GROUP) return;
  if (lookUp('sg', state.groups, source).vpcId === group.vpcId) return;
  refuse('InvalidGroup.NotFound', 'You have specified two resources that belong to different networks.');
}
