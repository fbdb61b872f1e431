import * as sdk from '@aws-sdk/client-elastic-load-balancing-v2';
import { implementing } from '../driver.ts';
import type { CallsOf } from './sdk.ts';

/** Every call we make to ELBv2. */
export const ELBV2_CALLS = {
  AddListenerCertificates: sdk.AddListenerCertificates$,
  AddTags: sdk.AddTags$,
  CreateListener: sdk.CreateListener$,
  CreateLoadBalancer: sdk.CreateLoadBalancer$,
  CreateTargetGroup: sdk.CreateTargetGroup$,
  DeleteListener: sdk.DeleteListener$,
  DeleteLoadBalancer: sdk.DeleteLoadBalancer$,
  DeleteTargetGroup: sdk.DeleteTargetGroup$,
  DeregisterTargets: sdk.DeregisterTargets$,
  DescribeAccountLimits: sdk.DescribeAccountLimits$,
  DescribeListenerCertificates: sdk.DescribeListenerCertificates$,
  DescribeListeners: sdk.DescribeListeners$,
  DescribeLoadBalancerAttributes: sdk.DescribeLoadBalancerAttributes$,
  DescribeLoadBalancers: sdk.DescribeLoadBalancers$,
  DescribeTags: sdk.DescribeTags$,
  DescribeTargetGroupAttributes: sdk.DescribeTargetGroupAttributes$,
  DescribeTargetGroups: sdk.DescribeTargetGroups$,
  DescribeTargetHealth: sdk.DescribeTargetHealth$,
  ModifyListener: sdk.ModifyListener$,
  ModifyLoadBalancerAttributes: sdk.ModifyLoadBalancerAttributes$,
  ModifyTargetGroup: sdk.ModifyTargetGroup$,
  ModifyTargetGroupAttributes: sdk.ModifyTargetGroupAttributes$,
  RegisterTargets: sdk.RegisterTargets$,
  RemoveListenerCertificates: sdk.RemoveListenerCertificates$,
  RemoveTags: sdk.RemoveTags$,
  SetIpAddressType: sdk.SetIpAddressType$,
  SetSecurityGroups: sdk.SetSecurityGroups$,
  SetSubnets: sdk.SetSubnets$,
};

export type ElbV2Calls = CallsOf<typeof sdk, typeof ELBV2_CALLS>;

export const elbv2 = implementing<ElbV2Calls>();
