import * as sdk from '@aws-sdk/client-elastic-load-balancing';
import { implementing } from '../driver.ts';
import type { CallsOf } from './sdk.ts';

/** Every call we make to classic ELB, or to LBU on Outscale. */
export const ELB_COMMANDS = {
  AddTags: sdk.AddTagsCommand,
  ApplySecurityGroupsToLoadBalancer: sdk.ApplySecurityGroupsToLoadBalancerCommand,
  AttachLoadBalancerToSubnets: sdk.AttachLoadBalancerToSubnetsCommand,
  ConfigureHealthCheck: sdk.ConfigureHealthCheckCommand,
  CreateLoadBalancer: sdk.CreateLoadBalancerCommand,
  CreateLoadBalancerListeners: sdk.CreateLoadBalancerListenersCommand,
  CreateLoadBalancerPolicy: sdk.CreateLoadBalancerPolicyCommand,
  DeleteLoadBalancer: sdk.DeleteLoadBalancerCommand,
  DeleteLoadBalancerListeners: sdk.DeleteLoadBalancerListenersCommand,
  DeregisterInstancesFromLoadBalancer: sdk.DeregisterInstancesFromLoadBalancerCommand,
  DescribeInstanceHealth: sdk.DescribeInstanceHealthCommand,
  DescribeLoadBalancerAttributes: sdk.DescribeLoadBalancerAttributesCommand,
  DescribeLoadBalancers: sdk.DescribeLoadBalancersCommand,
  DescribeTags: sdk.DescribeTagsCommand,
  DetachLoadBalancerFromSubnets: sdk.DetachLoadBalancerFromSubnetsCommand,
  ModifyLoadBalancerAttributes: sdk.ModifyLoadBalancerAttributesCommand,
  RegisterInstancesWithLoadBalancer: sdk.RegisterInstancesWithLoadBalancerCommand,
  RemoveTags: sdk.RemoveTagsCommand,
  SetLoadBalancerListenerSSLCertificate: sdk.SetLoadBalancerListenerSSLCertificateCommand,
  SetLoadBalancerPoliciesForBackendServer: sdk.SetLoadBalancerPoliciesForBackendServerCommand,
  SetLoadBalancerPoliciesOfListener: sdk.SetLoadBalancerPoliciesOfListenerCommand,
};

export type ElbCalls = CallsOf<typeof ELB_COMMANDS>;

export const elb = implementing<ElbCalls>();
