import type * as wire from '@aws-sdk/client-ec2';
import { sortBy } from '../../../base/lists.ts';
import type { Instance, NetworkInterface, RouteTable, SecurityGroup, Subnet } from '../../model/resources.ts';
import { fromWireTags } from '../../model/tags.ts';
import { launchOf, nonEmpty } from '../wire.ts';
import { fromPermission } from './permissions.ts';

export function toInstance(instance: wire.Instance): Instance {
  const inUse = (instance.NetworkInterfaces ?? []).filter(({ Status = 'in-use' }) => Status === 'in-use');
  return {
    id: instance.InstanceId ?? '',
    state: instance.State?.Name ?? '',
    type: instance.InstanceType ?? '',
    zone: instance.Placement?.AvailabilityZone ?? '',
    vpcId: nonEmpty(instance.VpcId),
    subnetId: nonEmpty(instance.SubnetId),
    privateIp: nonEmpty(instance.PrivateIpAddress),
    publicIp: nonEmpty(instance.PublicIpAddress),
    privateDnsName: nonEmpty(instance.PrivateDnsName),
    publicDnsName: nonEmpty(instance.PublicDnsName),
    interfaces: sortBy(inUse, positionOf).map(toInterface),
    groupIds: (instance.SecurityGroups ?? []).flatMap(({ GroupId }) => GroupId ?? []),
    sourceDestCheck: instance.SourceDestCheck ?? true,
    ...launchOf(instance.ClientToken, instance.LaunchTime),
    tags: fromWireTags(instance.Tags),
  };
}

/** Each network card counts its devices from zero. */
function positionOf({
  Attachment,
  NetworkInterfaceId = '',
}: wire.InstanceNetworkInterface): [number, number, string] {
  return [Attachment?.DeviceIndex ?? Infinity, Attachment?.NetworkCardIndex ?? 0, NetworkInterfaceId];
}

function toInterface(nic: wire.InstanceNetworkInterface): NetworkInterface {
  const secondary = (nic.PrivateIpAddresses ?? []).map(({ PrivateIpAddress }) => PrivateIpAddress);
  const primary =
    nonEmpty(nic.PrivateIpAddress) ??
    nic.PrivateIpAddresses?.find(({ Primary }) => Primary)?.PrivateIpAddress;
  const ipv6 = sortBy(nic.Ipv6Addresses ?? [], ({ IsPrimaryIpv6 = false }) => [IsPrimaryIpv6]);
  return {
    id: nic.NetworkInterfaceId ?? '',
    deviceIndex: nic.Attachment?.DeviceIndex ?? Infinity,
    ipv4: [...new Set([primary, ...secondary.sort()])].flatMap((ip) => nonEmpty(ip) ?? []),
    ipv6: ipv6.flatMap(({ Ipv6Address }) => nonEmpty(Ipv6Address) ?? []),
  };
}

export function toSubnet(subnet: wire.Subnet): Subnet {
  return {
    id: subnet.SubnetId ?? '',
    vpcId: subnet.VpcId ?? '',
    zone: subnet.AvailabilityZone ?? '',
    cidr: subnet.CidrBlock ?? '',
    hasIpv6: (subnet.Ipv6CidrBlockAssociationSet ?? []).some(
      ({ Ipv6CidrBlockState }) => Ipv6CidrBlockState?.State === 'associated',
    ),
    freeAddresses: subnet.AvailableIpAddressCount,
    tags: fromWireTags(subnet.Tags),
  };
}

export function toRouteTable({
  RouteTableId = '',
  Associations = [],
  Routes = [],
  Tags,
}: wire.RouteTable): RouteTable {
  return {
    id: RouteTableId,
    main: Associations.some(({ Main }) => Main),
    subnetIds: Associations.flatMap(({ SubnetId }) => nonEmpty(SubnetId) ?? []),
    routes: Routes.flatMap((route) => {
      const destination = nonEmpty(route.DestinationCidrBlock) ?? nonEmpty(route.DestinationIpv6CidrBlock);
      if (destination === undefined) return [];
      return {
        destination,
        gatewayId: nonEmpty(route.GatewayId),
        instanceId: nonEmpty(route.InstanceId),
        interfaceId: nonEmpty(route.NetworkInterfaceId),
        blackhole: route.State === 'blackhole',
      };
    }),
    tags: fromWireTags(Tags),
  };
}

/** A Fargate machine is visible in the account only as a network interface, so its IP serves as its ID. */
export function toFargateMachine(nic: wire.NetworkInterface): Instance {
  return toInstance({
    InstanceId: nic.PrivateIpAddress,
    State: { Name: 'running' },
    Placement: { AvailabilityZone: nic.AvailabilityZone },
    PrivateIpAddress: nic.PrivateIpAddress,
    PrivateDnsName: nic.PrivateDnsName,
  });
}

export function toGroup(group: wire.SecurityGroup, cloudGroupName: string | undefined): SecurityGroup {
  return {
    id: group.GroupId ?? '',
    name: group.GroupName ?? '',
    description: group.Description ?? '',
    rules: (group.IpPermissions ?? []).flatMap((permission) => fromPermission(permission, cloudGroupName)),
    tags: fromWireTags(group.Tags),
  };
}
