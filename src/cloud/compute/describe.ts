import type * as wire from '@aws-sdk/client-ec2';
import type { Context } from '../../base/context.ts';
import { sortBy } from '../../base/lists.ts';
import { allPages } from '../calls/sdk-api.ts';
import type { Instance, NetworkInterface, RouteTable, Subnet } from '../model/resources.ts';
import { fromWireTags } from '../model/tags.ts';
import { type Ec2, filter } from './ec2.ts';

// These go by filters, never by ID lists: one unknown ID in a list fails the whole call.
type Filters = wire.Filter[] | undefined;

export function describeInstances(ctx: Context, ec2: Ec2, Filters: Filters): Promise<Instance[]> {
  return allPages(async (NextToken) => {
    const page = await ec2.call(ctx, 'DescribeInstances', {
      Filters,
      NextToken,
      MaxResults: ec2.pageSize(1000),
    });
    const instances = (page.Reservations ?? []).flatMap(({ Instances = [] }) => Instances);
    return [instances.map(toInstance), page.NextToken];
  });
}

export function describeSubnets(ctx: Context, ec2: Ec2, Filters: Filters): Promise<Subnet[]> {
  return allPages(async (NextToken) => {
    const page = await ec2.call(ctx, 'DescribeSubnets', {
      Filters,
      NextToken,
      MaxResults: ec2.pageSize(1000),
    });
    return [(page.Subnets ?? []).map(toSubnet), page.NextToken];
  });
}

export function describeRouteTables(ctx: Context, ec2: Ec2, Filters: Filters): Promise<RouteTable[]> {
  return allPages(async (NextToken) => {
    const page = await ec2.call(ctx, 'DescribeRouteTables', {
      Filters,
      NextToken,
      MaxResults: ec2.pageSize(100),
    });
    return [(page.RouteTables ?? []).map(toRouteTable), page.NextToken];
  });
}

/** Each interface as a machine of its own, with its IP for an ID. */
export function describeAttachedInterfaces(
  ctx: Context,
  ec2: Ec2,
  filters: wire.Filter[],
): Promise<Instance[]> {
  return allPages(async (NextToken) => {
    const page = await ec2.call(ctx, 'DescribeNetworkInterfaces', {
      Filters: [...filters, ...filter('attachment.status', ['attached'])],
      NextToken,
      MaxResults: ec2.pageSize(1000),
    });
    const machines = (page.NetworkInterfaces ?? []).map((nic) =>
      toInstance({
        InstanceId: nic.PrivateIpAddress,
        State: { Name: 'running' },
        Placement: { AvailabilityZone: nic.AvailabilityZone },
        PrivateIpAddress: nic.PrivateIpAddress,
        PrivateDnsName: nic.PrivateDnsName,
      }),
    );
    return [machines, page.NextToken];
  });
}

export async function describeZoneIds(ctx: Context, ec2: Ec2): Promise<[name: string, id: string][]> {
  const { AvailabilityZones = [] } = await ec2.call(ctx, 'DescribeAvailabilityZones', {});
  return AvailabilityZones.flatMap(({ ZoneName, ZoneId }) =>
    ZoneName && ZoneId ? [[ZoneName, ZoneId]] : [],
  );
}

/** The one read by ID list, since it has no such filter. An instance without a topology is left out. */
export async function describeNetworkLayers(
  ctx: Context,
  ec2: Ec2,
  InstanceIds: string[],
): Promise<Map<string, string[]>> {
  const found = await allPages(async (NextToken) => {
    const page = await ec2.call(ctx, 'DescribeInstanceTopology', { InstanceIds, NextToken });
    return [page.Instances ?? [], page.NextToken];
  });
  return new Map(
    found.flatMap(({ InstanceId = '', NetworkNodes = [] }) =>
      NetworkNodes.length > 0 ? [[InstanceId, NetworkNodes]] : [],
    ),
  );
}

/** The cloud sends an empty element for what a resource does not have. */
export function nonEmpty(text: string | undefined): string | undefined {
  return text === '' ? undefined : text;
}

function toInstance(instance: wire.Instance): Instance {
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
    interfaces: sortBy(inUse.map(toInterface), ({ deviceIndex, id }) => [deviceIndex, id]),
    groupIds: (instance.SecurityGroups ?? []).flatMap(({ GroupId }) => GroupId ?? []),
    sourceDestCheck: instance.SourceDestCheck ?? true,
    tags: fromWireTags(instance.Tags),
  };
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

function toSubnet(subnet: wire.Subnet): Subnet {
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

function toRouteTable({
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
