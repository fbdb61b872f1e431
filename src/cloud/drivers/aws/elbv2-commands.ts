import * as sdk from '@aws-sdk/client-elastic-load-balancing-v2';
import { implementing } from '../driver.ts';
import type { CallsOf } from './sdk.ts';

/** Every call we make to ELBv2. */
export const ELBV2_COMMANDS = {
  AddListenerCertificates: sdk.AddListenerCertificatesCommand,
  AddTags: sdk.AddTagsCommand,
  CreateListener: sdk.CreateListenerCommand,
  CreateLoadBalancer: sdk.CreateLoadBalancerCommand,
  CreateTargetGroup: sdk.CreateTargetGroupCommand,
  DeleteListener: sdk.DeleteListenerCommand,
  DeleteLoadBalancer: sdk.DeleteLoadBalancerCommand,
  DeleteTargetGroup: sdk.DeleteTargetGroupCommand,
  DeregisterTargets: sdk.DeregisterTargetsCommand,
  DescribeAccountLimits: sdk.DescribeAccountLimitsCommand,
  DescribeListenerCertificates: sdk.DescribeListenerCertificatesCommand,
  DescribeListeners: sdk.DescribeListenersCommand,
  DescribeLoadBalancerAttributes: sdk.DescribeLoadBalancerAttributesCommand,
  DescribeLoadBalancers: sdk.DescribeLoadBalancersCommand,
  DescribeTags: sdk.DescribeTagsCommand,
  DescribeTargetGroupAttributes: sdk.DescribeTargetGroupAttributesCommand,
  DescribeTargetGroups: sdk.DescribeTargetGroupsCommand,
  DescribeTargetHealth: sdk.DescribeTargetHealthCommand,
  ModifyListener: sdk.ModifyListenerCommand,
  ModifyLoadBalancerAttributes: sdk.ModifyLoadBalancerAttributesCommand,
  ModifyTargetGroup: sdk.ModifyTargetGroupCommand,
  ModifyTargetGroupAttributes: sdk.ModifyTargetGroupAttributesCommand,
  RegisterTargets: sdk.RegisterTargetsCommand,
  RemoveListenerCertificates: sdk.RemoveListenerCertificatesCommand,
  RemoveTags: sdk.RemoveTagsCommand,
  SetIpAddressType: sdk.SetIpAddressTypeCommand,
  SetSecurityGroups: sdk.SetSecurityGroupsCommand,
  SetSubnets: sdk.SetSubnetsCommand,
};

export type ElbV2Calls = CallsOf<typeof ELBV2_COMMANDS>;

export const elbv2 = implementing<ElbV2Calls>();
