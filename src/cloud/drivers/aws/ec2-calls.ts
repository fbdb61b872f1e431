import * as sdk from '@aws-sdk/client-ec2';
import { implementing } from '../driver.ts';
import type { CallsOf } from './sdk.ts';

/** Every call we make to EC2, or to FCU on Outscale. */
export const EC2_CALLS = {
  AuthorizeSecurityGroupIngress: sdk.AuthorizeSecurityGroupIngress$,
  CreateRoute: sdk.CreateRoute$,
  CreateSecurityGroup: sdk.CreateSecurityGroup$,
  CreateTags: sdk.CreateTags$,
  DeleteRoute: sdk.DeleteRoute$,
  DeleteSecurityGroup: sdk.DeleteSecurityGroup$,
  DeleteTags: sdk.DeleteTags$,
  DescribeAvailabilityZones: sdk.DescribeAvailabilityZones$,
  DescribeInstances: sdk.DescribeInstances$,
  DescribeInstanceTopology: sdk.DescribeInstanceTopology$,
  DescribeNetworkInterfaces: sdk.DescribeNetworkInterfaces$,
  DescribeRouteTables: sdk.DescribeRouteTables$,
  DescribeSecurityGroups: sdk.DescribeSecurityGroups$,
  DescribeSubnets: sdk.DescribeSubnets$,
  ModifyInstanceAttribute: sdk.ModifyInstanceAttribute$,
  ModifyNetworkInterfaceAttribute: sdk.ModifyNetworkInterfaceAttribute$,
  RevokeSecurityGroupIngress: sdk.RevokeSecurityGroupIngress$,
};

export type Ec2Calls = CallsOf<typeof sdk, typeof EC2_CALLS>;

export const ec2 = implementing<Ec2Calls>();
