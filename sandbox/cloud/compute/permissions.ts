// Rules on the wire, where one permission lists many sources. The state keeps one rule for each source.
import { canonicalCidr, type Family, familyOf } from '../cidr.ts';
import { type Group, LBU_SOURCE_GROUP, type Rule, type State } from '../state.ts';
import { type ApiRequest, notImplemented, refuse, type Reply } from '../wire/action.ts';
import type { Params } from '../wire/params.ts';
import { lookUp } from './lookup.ts';

type Traffic = Pick<Rule, 'protocol' | 'fromPort' | 'toPort'>;

const LABEL = /^[\w .\-:/()#,@[\]+=&;{}!$*]{0,255}$/;
const [LBU_OWNER, LBU_GROUP_NAME] = LBU_SOURCE_GROUP.split('/');
const PROTOCOL_NAMES = new Map(Object.entries({ 1: 'icmp', 6: 'tcp', 17: 'udp', 58: 'icmpv6', all: '-1' }));

/** The name or description of a group or a rule. An empty one counts as none. */
export function readLabel(params: Params, name: string): string | undefined {
  const label = params.text(name);
  if (!label) return undefined;
  return LABEL.test(label)
    ? label
    : params.invalid(name, 'must be at most 255 of the characters a-zA-Z0-9. _-:/()#,@[]+=&;{}!$*');
}

/** A name alone never finds a group in a VPC. */
export function groupNamed(state: State, name: string, vpcId?: string): Group {
  const group = [...state.groups.values()].find((each) => each.name === name && each.vpcId === vpcId);
  return group ?? refuse('InvalidGroup.NotFound', `The security group '${name}' does not exist`);
}

export function namedGroup(state: State, params: Params): Group {
  const name = params.has('GroupId') ? undefined : params.text('GroupName');
  return name ? groupNamed(state, name) : lookUp('sg', state.groups, params.required('GroupId'));
}

export function sourceGroupName(state: State, source: string): string | undefined {
  return source === LBU_SOURCE_GROUP ? LBU_GROUP_NAME : state.groups.get(source)?.name;
}

export function readRules(request: ApiRequest, group: Group): Rule[] {
  const { params, state } = request;
  if (params.has('CidrIp')) return [{ ...readTraffic(params), source: readCidr(params, 'CidrIp', 'ipv4') }];
  const name = params.text('SourceSecurityGroupName');
  if (name) {
    const source = sourceByName(state, group, name, params.text('SourceSecurityGroupOwnerId'));
    return [{ ...(params.has('IpProtocol') ? readTraffic(params) : { protocol: '-1' }), source }];
  }
  return params
    .requiredList('IpPermissions')
    .flatMap((permission) => readPermission(request, group, permission));
}

export function describeRules({ account, state }: ApiRequest, { rules, vpcId }: Group): Reply[] {
  const permissions = new Map<string, Reply & Record<'groups' | 'ipRanges' | 'ipv6Ranges', Reply[]>>();
  for (const { protocol: ipProtocol, fromPort, toPort, source, description } of rules) {
    const key = [ipProtocol, fromPort, toPort].join();
    const permission = permissions.get(key) ?? {
      ipProtocol,
      fromPort,
      toPort,
      groups: [],
      ipRanges: [],
      ipv6Ranges: [],
    };
    permissions.set(key, permission);
    const family = familyOf(source);
    if (family === 'ipv4') permission.ipRanges.push({ cidrIp: source, description });
    else if (family === 'ipv6') permission.ipv6Ranges.push({ cidrIpv6: source, description });
    else if (source === LBU_SOURCE_GROUP)
      permission.groups.push({ userId: LBU_OWNER, groupName: LBU_GROUP_NAME, description });
    else {
      const groupName = vpcId ? undefined : sourceGroupName(state, source);
      permission.groups.push({ userId: account.id, groupId: source, groupName, description });
    }
  }
  return [...permissions.values()];
}

function readPermission(request: ApiRequest, group: Group, permission: Params): Rule[] {
  const traffic = readTraffic(permission);
  const ipv6Ranges = permission.list('Ipv6Ranges');
  if (ipv6Ranges.length > 0 && !request.account.dialect.ipv6Rules) notImplemented('The parameter Ipv6Ranges');
  const rule = (entry: Params, source: string): Rule => ({
    ...traffic,
    source,
    ...readDescription(request, entry),
  });
  const groupOf = (pair: Params) =>
    pair.text('GroupId') ??
    sourceByName(request.state, group, pair.required('GroupName'), pair.text('UserId'));
  const rules = [
    ...permission.list('IpRanges').map((range) => rule(range, readCidr(range, 'CidrIp', 'ipv4'))),
    ...ipv6Ranges.map((range) => rule(range, readCidr(range, 'CidrIpv6', 'ipv6'))),
    ...permission.list('Groups').map((pair) => rule(pair, groupOf(pair))),
  ];
  return rules.length > 0 ? rules : permission.missing('IpRanges');
}

export function readTraffic(
  permission: Params,
  [from, to]: [string, string] = ['FromPort', 'ToPort'],
): Traffic {
  const given = permission.required('IpProtocol').toLowerCase();
  const protocol = PROTOCOL_NAMES.get(given) ?? given;
  if (protocol === 'tcp' || protocol === 'udp') {
    const fromPort = permission.requiredInteger(from, [0, 65_535]);
    return { protocol, fromPort, toPort: permission.requiredInteger(to, [fromPort, 65_535]) };
  }
  if (protocol === 'icmp' || protocol === 'icmpv6') {
    const read = (name: string) =>
      permission.integer(name, [-1, 255]) ?? (protocol === 'icmp' ? permission.missing(name) : -1);
    return { protocol, fromPort: read(from), toPort: read(to) };
  }
  // Any other protocol is opened whole, whatever ports are given.
  const isNumber = protocol === '-1' || (/^\d+$/.test(protocol) && Number(protocol) <= 255);
  return isNumber ? { protocol } : permission.invalid('IpProtocol', 'is not a known protocol');
}

function readCidr(range: Params, name: string, family: Family): string {
  return canonicalCidr(range.required(name), family) ?? range.invalid(name, 'is not a CIDR block');
}

function readDescription({ account }: ApiRequest, entry: Params): Pick<Rule, 'description'> {
  const { ruleDescriptions } = account.behaviour;
  if (!entry.has('Description') || ruleDescriptions === 'ignored') return {};
  if (ruleDescriptions === 'refused') notImplemented('The description of a rule');
  const description = readLabel(entry, 'Description');
  return description ? { description } : {};
}

export function sourceByName(
  state: State,
  { vpcId }: Group,
  name: string,
  owner: string | undefined,
): string {
  const isLbuGroup = vpcId === undefined && name === LBU_GROUP_NAME && owner === LBU_OWNER;
  return isLbuGroup ? LBU_SOURCE_GROUP : groupNamed(state, name, vpcId).id;
}
