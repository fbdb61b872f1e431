import { sortBy, unique } from '../../../base/lists.ts';
import type {
  Instance,
  NetworkInterface,
  Route,
  RouteTable,
  Rule,
  SecurityGroup,
  Subnet,
} from '../../model/resources.ts';
import { ALL_PROTOCOLS, isFromCidr } from '../../model/rules.ts';
import { fromWireTags } from '../../model/tags.ts';
import type { BalancingProfile } from '../../profiles/balancing.ts';
import { launchOf, nonEmpty, trafficOf } from '../wire.ts';
import type * as wire from './types.ts';

export function toInstance(vm: wire.Vm): Instance {
  const inUse = (vm.Nics ?? []).filter(({ State = 'in-use' }) => State === 'in-use');
  return {
    id: vm.VmId ?? '',
    state: vm.State ?? '',
    type: vm.VmType ?? '',
    zone: vm.Placement?.SubregionName ?? '',
    vpcId: nonEmpty(vm.NetId),
    subnetId: nonEmpty(vm.SubnetId),
    privateIp: nonEmpty(vm.PrivateIp),
    publicIp: nonEmpty(vm.PublicIp),
    privateDnsName: nonEmpty(vm.PrivateDnsName),
    publicDnsName: nonEmpty(vm.PublicDnsName),
    interfaces: sortBy(inUse.map(toInterface), ({ deviceIndex, id }) => [deviceIndex, id]),
    // Sorted, because OAPI returns them in varying order, which would look like a change.
    groupIds: (vm.SecurityGroups ?? []).flatMap(({ SecurityGroupId }) => SecurityGroupId ?? []).sort(),
    sourceDestCheck: vm.IsSourceDestChecked ?? true,
    ...launchOf(vm.ClientToken, vm.CreationDate),
    tags: fromWireTags(vm.Tags),
  };
}

function toInterface({ NicId = '', LinkNic, PrivateIps = [] }: wire.Nic): NetworkInterface {
  const primaryFirst = sortBy(PrivateIps, ({ IsPrimary = false, PrivateIp = '' }) => [IsPrimary, PrivateIp]);
  return {
    id: NicId,
    deviceIndex: LinkNic?.DeviceNumber ?? Infinity,
    ipv4: unique(primaryFirst.flatMap(({ PrivateIp }) => nonEmpty(PrivateIp) ?? [])),
    ipv6: [],
  };
}

export function toSubnet(subnet: wire.Subnet): Subnet {
  return {
    id: subnet.SubnetId ?? '',
    vpcId: subnet.NetId ?? '',
    zone: subnet.SubregionName ?? '',
    cidr: subnet.IpRange ?? '',
    hasIpv6: false,
    freeAddresses: subnet.AvailableIpsCount,
    tags: fromWireTags(subnet.Tags),
  };
}

export function toRouteTable({
  RouteTableId = '',
  LinkRouteTables = [],
  Routes = [],
  Tags,
}: wire.RouteTable): RouteTable {
  return {
    id: RouteTableId,
    main: LinkRouteTables.some(({ Main }) => Main),
    subnetIds: LinkRouteTables.flatMap(({ SubnetId }) => nonEmpty(SubnetId) ?? []),
    routes: Routes.filter(({ DestinationIpRange }) => DestinationIpRange).map(toRoute),
    tags: fromWireTags(Tags),
  };
}

function toRoute(route: wire.Route): Route {
  const { VmId, GatewayId, NatServiceId, NetPeeringId, NetAccessPointId } = route;
  const hasTarget = [VmId, GatewayId, NatServiceId, NetPeeringId, NetAccessPointId].some(Boolean);
  return {
    destination: route.DestinationIpRange ?? '',
    gatewayId: nonEmpty(GatewayId),
    instanceId: nonEmpty(VmId),
    interfaceId: nonEmpty(route.NicId),
    // `State` is always `active`. A dead VM's route may keep its VM, or be left without a target.
    blackhole: !hasTarget && route.CreationMethod !== 'CreateRouteTable',
  };
}

export function toGroup(group: wire.SecurityGroup, { outsideSource }: BalancingProfile): SecurityGroup {
  return {
    id: group.SecurityGroupId ?? '',
    name: group.SecurityGroupName ?? '',
    description: group.Description ?? '',
    rules: (group.InboundRules ?? []).flatMap((rule) => fromWireRule(rule, outsideSource)),
    tags: fromWireTags(group.Tags),
  };
}

/** One entry can hold several ranges and groups. The cloud's own group goes by name, which a reply may omit. */
function fromWireRule(rule: wire.Rule, cloudGroup: BalancingProfile['outsideSource']): Rule[] {
  const traffic = trafficOf(rule.IpProtocol, rule.FromPortRange, rule.ToPortRange);
  return [
    ...(rule.IpRanges ?? []).map((source) => ({ ...traffic, source })),
    ...(rule.SecurityGroupsMembers ?? []).map(({ SecurityGroupId, SecurityGroupName, AccountId }) => {
      const isCloudGroup =
        cloudGroup && (SecurityGroupName === cloudGroup.name || AccountId === cloudGroup.owner);
      const source = isCloudGroup ? cloudGroup.name : (nonEmpty(SecurityGroupId) ?? SecurityGroupName ?? '');
      return { ...traffic, source, sourceOwner: nonEmpty(AccountId) };
    }),
  ];
}

export function toWireRule(rule: Rule): wire.Rule {
  const { protocol, fromPort, toPort, source, sourceOwner } = rule;
  const group = source.startsWith('sg-') ? { SecurityGroupId: source } : { SecurityGroupName: source };
  return {
    IpProtocol: protocol,
    ...(protocol !== ALL_PROTOCOLS && { FromPortRange: fromPort, ToPortRange: toPort }),
    ...(isFromCidr(rule)
      ? { IpRanges: [source] }
      : { SecurityGroupsMembers: [{ ...group, AccountId: sourceOwner }] }),
  };
}
