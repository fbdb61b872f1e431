import { createHash } from 'node:crypto';
import { tagList } from '../balancing/tags.ts';
import { familyOf } from '../cidr.ts';
import { createGroup, deleteGroup } from '../compute/groups.ts';
import { lookUp } from '../compute/lookup.ts';
import { groupNamed, sourceGroupName } from '../compute/permissions.ts';
import { type Group, LBU_SOURCE_GROUP, type Rule, type State } from '../state.ts';
import type { ApiRequest, Reply } from '../wire/action.ts';
import { type Filters, list, omitEmpty, TAG_FILTERS } from './listing.ts';

const GROUP_FIELDS = { name: 'SecurityGroupName', description: 'Description', vpcId: 'NetId' };
const ALL_OUTBOUND: Rule = { protocol: '-1', source: '0.0.0.0/0' };

const isRange = (source: string) => familyOf(source) !== undefined;

function filters(state: State): Filters<Group> {
  const sources = ({ rules }: Group) => rules.map(({ source }) => source);
  return {
    SecurityGroupIds: ({ id }) => id,
    SecurityGroupNames: ({ name }) => name,
    Descriptions: ({ description }) => description,
    NetIds: ({ vpcId }) => vpcId,
    InboundRuleIpRanges: (group) => sources(group).filter(isRange),
    InboundRuleSecurityGroupIds: (group) => sources(group).filter((source) => source.startsWith('sg-')),
    InboundRuleSecurityGroupNames: (group) => sources(group).map((id) => sourceGroupName(state, id)),
    ...TAG_FILTERS,
  };
}

export function readSecurityGroups(request: ApiRequest): Reply {
  const { page, nextToken } = list(request, request.state.groups, filters(request.state));
  return { SecurityGroups: page.map((group) => describeGroup(request, group)), NextPageToken: nextToken };
}

export function createSecurityGroup(request: ApiRequest): Reply {
  return { SecurityGroup: describeGroup(request, createGroup(request, GROUP_FIELDS, {})) };
}

export function deleteSecurityGroup({ account, params, state }: ApiRequest): Reply {
  const name = params.has('SecurityGroupId') ? undefined : params.text('SecurityGroupName');
  deleteGroup(
    account,
    name ? groupNamed(state, name) : lookUp('sg', state.groups, params.required('SecurityGroupId')),
  );
  return {};
}

export function describeGroup(request: ApiRequest, group: Group): Reply {
  return {
    SecurityGroupId: group.id,
    SecurityGroupName: group.name,
    Description: group.description,
    AccountId: request.account.id,
    NetId: group.vpcId,
    InboundRules: describeRules(request, group, group.rules),
    OutboundRules: describeRules(request, group, group.vpcId ? [ALL_OUTBOUND] : []),
    Tags: tagList(group.tags),
  };
}

/** One entry lists every source of the same traffic, ranges and groups alike. */
function describeRules({ account }: ApiRequest, group: Group, rules: Rule[]): Reply[] {
  const entries = new Map<string, { rule: Rule; sources: string[] }>();
  for (const rule of rules) {
    const key = [group.id, rule.protocol, rule.fromPort, rule.toPort].join();
    entries.set(key, { rule, sources: [...(entries.get(key)?.sources ?? []), rule.source] });
  }
  const describeMember = (source: string) => {
    if (source !== LBU_SOURCE_GROUP) return { AccountId: account.id, SecurityGroupId: source };
    const [AccountId, SecurityGroupName] = source.split('/');
    return { AccountId, SecurityGroupName };
  };
  return [...entries].map(([key, { rule, sources }]) => ({
    SecurityGroupRuleId: `sgr-${createHash('sha256').update(key).digest('hex').slice(0, 32)}`,
    IpProtocol: rule.protocol,
    FromPortRange: rule.fromPort ?? -1,
    ToPortRange: rule.toPort ?? -1,
    IpRanges: omitEmpty(sources.filter(isRange)),
    SecurityGroupsMembers: omitEmpty(sources.filter((source) => !isRange(source)).map(describeMember)),
  }));
}
