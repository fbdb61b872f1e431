import {
  AuthorizeSecurityGroupIngressCommand,
  CreateRouteCommand,
  CreateSecurityGroupCommand,
  CreateTagsCommand,
  DeleteRouteCommand,
  DeleteSecurityGroupCommand,
  DeleteTagsCommand,
  DescribeAvailabilityZonesCommand,
  DescribeInstancesCommand,
  DescribeInstanceTopologyCommand,
  DescribeNetworkInterfacesCommand,
  DescribeRouteTablesCommand,
  DescribeSecurityGroupsCommand,
  DescribeSubnetsCommand,
  type Filter,
  ModifyInstanceAttributeCommand,
  ModifyNetworkInterfaceAttributeCommand,
  RevokeSecurityGroupIngressCommand,
} from '@aws-sdk/client-ec2';
import type { SdkApi } from '../calls/sdk-api.ts';

/** Every call we make to EC2, or to FCU on Outscale. */
export const EC2_COMMANDS = {
  AuthorizeSecurityGroupIngress: AuthorizeSecurityGroupIngressCommand,
  CreateRoute: CreateRouteCommand,
  CreateSecurityGroup: CreateSecurityGroupCommand,
  CreateTags: CreateTagsCommand,
  DeleteRoute: DeleteRouteCommand,
  DeleteSecurityGroup: DeleteSecurityGroupCommand,
  DeleteTags: DeleteTagsCommand,
  DescribeAvailabilityZones: DescribeAvailabilityZonesCommand,
  DescribeInstances: DescribeInstancesCommand,
  DescribeInstanceTopology: DescribeInstanceTopologyCommand,
  DescribeNetworkInterfaces: DescribeNetworkInterfacesCommand,
  DescribeRouteTables: DescribeRouteTablesCommand,
  DescribeSecurityGroups: DescribeSecurityGroupsCommand,
  DescribeSubnets: DescribeSubnetsCommand,
  ModifyInstanceAttribute: ModifyInstanceAttributeCommand,
  ModifyNetworkInterfaceAttribute: ModifyNetworkInterfaceAttributeCommand,
  RevokeSecurityGroupIngress: RevokeSecurityGroupIngressCommand,
};

export interface Ec2 {
  readonly call: SdkApi<typeof EC2_COMMANDS>;
  /** The `MaxResults` to send for a call that allows at most `most`. */
  pageSize(most: number): number | undefined;
}

/** The cloud allows 200 values in all the filters of one call. */
export const MAX_FILTER_VALUES = 150;

export function filter(name: string, values: readonly string[]): Filter[] {
  return [{ Name: name, Values: [...values] }];
}

/** No filter for a cluster outside any network, as on Outscale's public cloud. */
export function inVpc(vpcId: string | undefined): Filter[] | undefined {
  return vpcId === undefined ? undefined : filter('vpc-id', [vpcId]);
}
