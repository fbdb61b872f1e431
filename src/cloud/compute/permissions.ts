import type { IpPermission } from '@aws-sdk/client-ec2';
import ipaddr from 'ipaddr.js';
import type { Rule } from '../model/resources.ts';
import { ALL_PROTOCOLS } from '../model/rules.ts';
import { nonEmpty } from './describe.ts';

const PROTOCOL_NAMES: Readonly<Record<string, string>> = {
  '1': 'icmp',
  '6': 'tcp',
  '17': 'udp',
  '58': 'icmpv6',
};

/** `byName` is a group of the cloud's own, which rules refer to by name because its ID is not ours to know. */
export function fromPermission(permission: IpPermission, byName: string | undefined): Rule[] {
  const { IpProtocol = ALL_PROTOCOLS, FromPort = -1, ToPort = -1 } = permission;
  const protocol = PROTOCOL_NAMES[IpProtocol] ?? IpProtocol.toLowerCase();
  const [fromPort, toPort] = protocol === ALL_PROTOCOLS ? [-1, -1] : [FromPort, ToPort];
  const rule = (source = '', description?: string, sourceOwner?: string): Rule => ({
    protocol,
    fromPort,
    toPort,
    source,
    sourceOwner,
    description: nonEmpty(description),
  });
  return [
    ...(permission.IpRanges ?? []).map((range) => rule(range.CidrIp, range.Description)),
    ...(permission.Ipv6Ranges ?? []).map((range) => rule(range.CidrIpv6, range.Description)),
    ...(permission.PrefixListIds ?? []).map((list) => rule(list.PrefixListId, list.Description)),
    ...(permission.UserIdGroupPairs ?? []).map(({ GroupId, GroupName, Description, UserId }) => {
      const named = GroupName !== undefined && GroupName === byName;
      return rule(named ? GroupName : (nonEmpty(GroupId) ?? GroupName), Description, nonEmpty(UserId));
    }),
  ];
}

export function toPermission(rule: Rule): IpPermission {
  const ports = rule.protocol === ALL_PROTOCOLS ? {} : { FromPort: rule.fromPort, ToPort: rule.toPort };
  return { IpProtocol: rule.protocol, ...ports, ...toSource(rule) };
}

function toSource({ source, sourceOwner: UserId, description: Description }: Rule): IpPermission {
  if (ipaddr.IPv4.isValidCIDR(source)) return { IpRanges: [{ CidrIp: source, Description }] };
  if (ipaddr.IPv6.isValidCIDR(source)) return { Ipv6Ranges: [{ CidrIpv6: source, Description }] };
  if (source.startsWith('pl-')) return { PrefixListIds: [{ PrefixListId: source, Description }] };
  const group = source.startsWith('sg-') ? { GroupId: source } : { GroupName: source };
  return { UserIdGroupPairs: [{ ...group, UserId, Description }] };
}
