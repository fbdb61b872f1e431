// These go by filters where they can: one unknown ID in a list fails the whole call.
import type { Filter } from '@aws-sdk/client-ec2';
import { type CloudError, hasCode, isCloudError } from '../../calls/cloud-error.ts';
import { isolating, readInParts } from '../../calls/isolate.ts';
import type { Instance, Subnet } from '../../model/resources.ts';
import { fromWireTags } from '../../model/tags.ts';
import type { Profile } from '../../profiles/profile.ts';
import type { Call, Implementations } from '../driver.ts';
import { allPages, MALFORMED_ID, nonEmpty } from '../wire.ts';
import { ec2, type Ec2Calls } from './ec2-calls.ts';
import { toFargateMachine, toGroup, toInstance, toRouteTable, toSubnet } from './ec2-wire.ts';

const NOTHING = { Filters: inVpc('vpc-00000000') };
const NO_INSTANCE = { Filters: filter('instance-id', ['i-00000000']) };

export const EC2_READS: Implementations = {
  'read-instances': ec2(
    'DescribeInstances',
    (call, { vpcId }, profile) => instances(call, inVpc(vpcId), profile),
    NO_INSTANCE,
  ),
  'read-instances-by-id': ec2(
    'DescribeInstances',
    // Outscale does not say how many values a filter may hold.
    (call, { ids, isNamed }, profile) =>
      isNamed
        ? namedInstances(call, ids)
        : readInParts(
            ids,
            (part) => instances(call, filter('instance-id', part), profile),
            (error) => isCloudError(error, 'quota', 'invalid'),
          ),
    NO_INSTANCE,
  ),
  'read-subnets': ec2(
    'DescribeSubnets',
    (call, { vpcId }, profile) => subnets(call, inVpc(vpcId), profile),
    NOTHING,
  ),
  'read-subnets-by-id': ec2('DescribeSubnets', (call, { ids }, profile) =>
    subnets(call, filter('subnet-id', ids), profile),
  ),
  'read-route-tables': ec2(
    'DescribeRouteTables',
    (call, { vpcId }, profile) =>
      allPages(async (NextToken) => {
        const page = await call({ Filters: inVpc(vpcId), NextToken, MaxResults: pageSize(profile, 100) });
        return [(page.RouteTables ?? []).map(toRouteTable), page.NextToken];
      }),
    NOTHING,
  ),
  'read-groups': ec2(
    'DescribeSecurityGroups',
    (call, { vpcId }, profile) =>
      allPages(async (NextToken) => {
        const page = await call({ Filters: inVpc(vpcId), NextToken, MaxResults: pageSize(profile) });
        const groups = (page.SecurityGroups ?? []).filter(({ VpcId }) => nonEmpty(VpcId) === vpcId);
        return [groups.map((group) => toGroup(group, profile.balancing.outsideSource?.name)), page.NextToken];
      }),
    NOTHING,
  ),
  'read-group-networks': ec2(
    'DescribeSecurityGroups',
    (call, _, profile) =>
      allPages(async (NextToken) => {
        const page = await call({ NextToken, MaxResults: pageSize(profile) });
        const groups = page.SecurityGroups ?? [];
        return [
          groups.map(({ VpcId, Tags }) => ({ vpcId: nonEmpty(VpcId), tags: fromWireTags(Tags) })),
          page.NextToken,
        ];
      }),
    NOTHING,
  ),
  'read-fargate-machines': ec2(
    'DescribeNetworkInterfaces',
    (call, { vpcId, ips }, profile) =>
      allPages(async (NextToken) => {
        const Filters = [
          ...(inVpc(vpcId) ?? []),
          ...(ips ? filter('private-ip-address', ips) : []),
          ...filter('attachment.status', ['attached']),
        ];
        const page = await call({ Filters, NextToken, MaxResults: pageSize(profile) });
        return [(page.NetworkInterfaces ?? []).map(toFargateMachine), page.NextToken];
      }),
    NOTHING,
  ),
  'read-zone-ids': ec2(
    'DescribeAvailabilityZones',
    async (call) =>
      ((await call({})).AvailabilityZones ?? []).flatMap(({ ZoneName, ZoneId }): [string, string][] =>
        ZoneName && ZoneId ? [[ZoneName, ZoneId]] : [],
      ),
    {},
  ),
  'read-topology': ec2(
    'DescribeInstanceTopology',
    // By ID list, since it has no such filter. An instance without a topology is left out.
    async (call, { ids }) => {
      const found = await allPages(async (NextToken) => {
        const page = await call({ InstanceIds: [...ids], NextToken });
        return [page.Instances ?? [], page.NextToken];
      });
      return new Map(
        found.flatMap(({ InstanceId = '', NetworkNodes = [] }) =>
          NetworkNodes.length > 0 ? [[InstanceId, NetworkNodes]] : [],
        ),
      );
    },
    { MaxResults: 1 },
  ),
};

function instances(
  call: Call<Ec2Calls, 'DescribeInstances'>,
  Filters: Filter[] | undefined,
  profile: Profile,
): Promise<Instance[]> {
  return allPages(async (NextToken) => {
    const page = await call({ Filters, NextToken, MaxResults: pageSize(profile) });
    return [
      (page.Reservations ?? []).flatMap(({ Instances = [] }) => Instances.map(toInstance)),
      page.NextToken,
    ];
  });
}

async function namedInstances(
  call: Call<Ec2Calls, 'DescribeInstances'>,
  ids: readonly string[],
): Promise<Instance[]> {
  const found: Instance[] = [];
  const read = async (part: readonly string[]): Promise<void> => {
    const { Reservations = [] } = await call({ InstanceIds: [...part] });
    found.push(...Reservations.flatMap(({ Instances = [] }) => Instances.map(toInstance)));
  };
  await isolating(ids, read, (error): error is CloudError =>
    hasCode(error, 'InvalidInstanceID.NotFound', ...MALFORMED_ID),
  );
  return found;
}

function subnets(
  call: Call<Ec2Calls, 'DescribeSubnets'>,
  Filters: Filter[] | undefined,
  profile: Profile,
): Promise<Subnet[]> {
  return allPages(async (NextToken) => {
    const page = await call({ Filters, NextToken, MaxResults: pageSize(profile) });
    return [(page.Subnets ?? []).map(toSubnet), page.NextToken];
  });
}

function pageSize({ calls }: Profile, most = 1000): number | undefined {
  return calls.takesPageSize ? most : undefined;
}

function filter(name: string, values: readonly string[]): Filter[] {
  return [{ Name: name, Values: [...values] }];
}

function inVpc(vpcId: string | undefined): Filter[] | undefined {
  return vpcId === undefined ? undefined : filter('vpc-id', [vpcId]);
}
