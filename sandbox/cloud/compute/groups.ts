import type { Account } from '../account.ts';
import { familyOf } from '../cidr.ts';
import { balancersWithInterfaces, isGone, networkBalancersWithInterfaces } from '../relations.ts';
import { type Group, LBU_SOURCE_GROUP, type State, type Tags } from '../state.ts';
import { type ApiRequest, refuse, type Reply } from '../wire/action.ts';
import { list, type Listing, tagSet } from './listing.ts';
import { lookUp } from './lookup.ts';
import { describeRules, groupNamed, namedGroup, readLabel, sourceGroupName } from './permissions.ts';
import { tagsAtCreation } from './tags.ts';

/** What an API calls each field of a new group. */
type GroupFields = Record<'name' | 'description' | 'vpcId', string>;

const GROUP_FIELDS: GroupFields = { name: 'GroupName', description: 'GroupDescription', vpcId: 'VpcId' };
const ALL_OUTBOUND = { ipProtocol: '-1', groups: [], ipRanges: [{ cidrIp: '0.0.0.0/0' }] };

function groupListing(state: State): Listing<Group> {
  const sources = ({ rules }: Group, family: string | undefined) =>
    rules.map(({ source }) => source).filter((source) => familyOf(source) === family);
  return {
    ids: { kind: 'sg', parameter: 'GroupId' },
    tagsOf: ({ tags }) => tags,
    filters: {
      'group-id': ({ id }) => id,
      'group-name': ({ name }) => name,
      description: ({ description }) => description,
      'vpc-id': ({ vpcId }) => vpcId,
      'ip-permission.cidr': (group) => sources(group, 'ipv4'),
      'ip-permission.ipv6-cidr': (group) => sources(group, 'ipv6'),
      'ip-permission.group-id': (group) => sources(group, undefined).filter((id) => id !== LBU_SOURCE_GROUP),
      'ip-permission.group-name': (group) =>
        sources(group, undefined).map((id) => sourceGroupName(state, id)),
      'ip-permission.protocol': ({ rules }) => rules.map(({ protocol }) => protocol),
      'ip-permission.from-port': ({ rules }) => rules.map(({ fromPort }) => fromPort),
      'ip-permission.to-port': ({ rules }) => rules.map(({ toPort }) => toPort),
    },
  };
}

export function describeSecurityGroups(request: ApiRequest): Reply {
  const { account, params, state } = request;
  const named = params.texts('GroupName').map((name) => groupNamed(state, name));
  const candidates = named.length > 0 ? new Map(named.map((group) => [group.id, group])) : state.groups;
  const { page, nextToken } = list(request, candidates, groupListing(state));
  const securityGroupInfo = page.map((group) => ({
    ownerId: account.id,
    groupId: group.id,
    groupName: group.name,
    groupDescription: group.description,
    vpcId: group.vpcId,
    ipPermissions: describeRules(request, group),
    ipPermissionsEgress: group.vpcId ? [ALL_OUTBOUND] : [],
    tagSet: tagSet(group.tags),
  }));
  return { securityGroupInfo, nextToken };
}

export function createSecurityGroup(request: ApiRequest): Reply {
  const { id, tags } = createGroup(request, GROUP_FIELDS, tagsAtCreation(request, 'security-group'));
  return { return: true, groupId: id, tagSet: tagSet(tags) };
}

export function createGroup(request: ApiRequest, fields: GroupFields, tags: Tags): Group {
  const { account, params, state, lag } = request;
  const name = readLabel(params, fields.name) ?? params.missing(fields.name);
  const description = readLabel(params, fields.description) ?? params.missing(fields.description);
  if (name.startsWith('sg-')) params.invalid(fields.name, 'may not start with sg-');
  const vpcId = params.text(fields.vpcId);
  if (vpcId !== undefined) lookUp('vpc', state.vpcs, vpcId);
  else if (!account.dialect.publicCloud) refuse('VPCIdNotSpecified', 'No default VPC for this user');

  const hasSameName = (group: Group) =>
    group.vpcId === vpcId && group.name.toLowerCase() === name.toLowerCase();
  if ([...state.groups.values()].some(hasSameName)) {
    refuse('InvalidGroup.Duplicate', `The security group '${name}' already exists.`);
  }
  if (state.groups.size >= account.quotas.groups) {
    refuse('SecurityGroupLimitExceeded', 'The maximum number of security groups has been reached.');
  }
  const id = account.newId('sg');
  const group = { id, name, description, ...(vpcId && { vpcId }), rules: [], tags };
  state.groups.set(id, group);
  if (lag.newGroupsHiddenMs > 0) lag.hide(id, lag.newGroupsHiddenMs);
  return group;
}

export function deleteSecurityGroup({ account, params, state }: ApiRequest): Reply {
  deleteGroup(account, namedGroup(state, params));
  return { return: true };
}

export function deleteGroup({ dialect, state }: Account, { id, name }: Group): void {
  if (name === 'default') refuse('CannotDelete', `The default group ${id} cannot be deleted.`);
  // Like the real clouds, it does not say what the dependent object is.
  if (isInUse(state, id)) refuse(dialect.groupInUseCode, `resource ${id} has a dependent object`);
  state.groups.delete(id);
}

function isInUse(state: State, id: string): boolean {
  const instances = [...state.instances.values()].filter((instance) => !isGone(instance));
  const balancers = [...balancersWithInterfaces(state), ...networkBalancersWithInterfaces(state)];
  const members = [...instances, ...balancers, ...state.interfaces.values()];
  const refersToIt = (group: Group) => group.id !== id && group.rules.some(({ source }) => source === id);
  return members.some(({ groupIds }) => groupIds.includes(id)) || [...state.groups.values()].some(refersToIt);
}
