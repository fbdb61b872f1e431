import * as sdk from '@aws-sdk/client-elastic-load-balancing';
import { implementing } from '../driver.ts';
import type { CallsOf } from './sdk.ts';

/** Every call we make to classic ELB, or to LBU on Outscale. */
export const ELB_CALLS = {
  AddTags: sdk.AddTags$,
  ApplySecurityGroupsToLoadBalancer: sdk.ApplySecurityGroupsToLoadBalancer$,
  AttachLoadBalancerToSubnets: sdk.AttachLoadBalancerToSubnets$,
  ConfigureHealthCheck: sdk.ConfigureHealthCheck$,
  CreateLoadBalancer: sdk.CreateLoadBalancer$,
  CreateLoadBalancerListeners: sdk.CreateLoadBalancerListeners$,
  CreateLoadBalancerPolicy: sdk.CreateLoadBalancerPolicy$,
  DeleteLoadBalancer: sdk.DeleteLoadBalancer$,
  DeleteLoadBalancerListeners: sdk.DeleteLoadBalancerListeners$,
  DeregisterInstancesFromLoadBalancer: sdk.DeregisterInstancesFromLoadBalancer$,
  DescribeInstanceHealth: sdk.DescribeInstanceHealth$,
  DescribeLoadBalancerAttributes: sdk.DescribeLoadBalancerAttributes$,
  DescribeLoadBalancers: sdk.DescribeLoadBalancers$,
  DescribeTags: sdk.DescribeTags$,
  DetachLoadBalancerFromSubnets: sdk.DetachLoadBalancerFromSubnets$,
  ModifyLoadBalancerAttributes: sdk.ModifyLoadBalancerAttributes$,
  RegisterInstancesWithLoadBalancer: sdk.RegisterInstancesWithLoadBalancer$,
  RemoveTags: sdk.RemoveTags$,
  SetLoadBalancerListenerSSLCertificate: sdk.SetLoadBalancerListenerSSLCertificate$,
  SetLoadBalancerPoliciesForBackendServer: sdk.SetLoadBalancerPoliciesForBackendServer$,
  SetLoadBalancerPoliciesOfListener: sdk.SetLoadBalancerPoliciesOfListener$,
};

export type ElbCalls = CallsOf<typeof sdk, typeof ELB_CALLS>;

export const elb = implementing<ElbCalls>();
