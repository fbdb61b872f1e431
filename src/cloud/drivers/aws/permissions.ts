import type { IpPermission } from '@aws-sdk/client-ec2';
import ipaddr from 'ipaddr.js';
import type { Rule } from '../../model/resources.ts';
import { ALL_PROTOCOLS } from '../../model/rules.ts';
import { nonEmpty, trafficOf } from '../wire.ts';

/** `byName` is a group of the cloud's own, which rules refer to by name because its ID is not ours to know. */
export function fromPermission(permission: IpPermission, byName: string | undefined): Rule[] {
  const rule = (source = '', description?: string, sourceOwner?: string): Rule => ({
    ...trafficOf(permission.IpProtocol, permission.FromPort, permission.ToPort),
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
