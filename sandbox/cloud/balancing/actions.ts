import type { ActionSet } from '../wire/action.ts';
import { describeLoadBalancerAttributes, modifyLoadBalancerAttributes } from './attributes.ts';
import {
  configureHealthCheck,
  deregisterInstancesFromLoadBalancer,
  describeInstanceHealth,
  registerInstancesWithLoadBalancer,
} from './backends.ts';
import { describeLoadBalancers } from './describe.ts';
import { createLoadBalancer, deleteLoadBalancer } from './lifecycle.ts';
import {
  createLoadBalancerListeners,
  deleteLoadBalancerListeners,
  setLoadBalancerListenerSslCertificate,
} from './listeners.ts';
import {
  applySecurityGroupsToLoadBalancer,
  attachLoadBalancerToSubnets,
  detachLoadBalancerFromSubnets,
} from './placement.ts';
import {
  createLoadBalancerPolicy,
  deleteLoadBalancerPolicy,
  describeLoadBalancerPolicies,
  setLoadBalancerPoliciesForBackendServer,
  setLoadBalancerPoliciesOfListener,
} from './policies.ts';
import { addTags, describeTags, removeTags } from './tags.ts';

/** Classic ELB, and Outscale's LBU. */
export const classicBalancing: ActionSet = {
  version: '2012-06-01',
  namespace: 'http://elasticloadbalancing.amazonaws.com/doc/2012-06-01/',
  actions: {
    AddTags: addTags,
    ApplySecurityGroupsToLoadBalancer: applySecurityGroupsToLoadBalancer,
    AttachLoadBalancerToSubnets: attachLoadBalancerToSubnets,
    ConfigureHealthCheck: configureHealthCheck,
    CreateLoadBalancer: createLoadBalancer,
    CreateLoadBalancerListeners: createLoadBalancerListeners,
    CreateLoadBalancerPolicy: createLoadBalancerPolicy,
    DeleteLoadBalancer: deleteLoadBalancer,
    DeleteLoadBalancerListeners: deleteLoadBalancerListeners,
    DeleteLoadBalancerPolicy: deleteLoadBalancerPolicy,
    DeregisterInstancesFromLoadBalancer: deregisterInstancesFromLoadBalancer,
    DescribeInstanceHealth: describeInstanceHealth,
    DescribeLoadBalancerAttributes: describeLoadBalancerAttributes,
    DescribeLoadBalancerPolicies: describeLoadBalancerPolicies,
    DescribeLoadBalancers: describeLoadBalancers,
    DescribeTags: describeTags,
    DetachLoadBalancerFromSubnets: detachLoadBalancerFromSubnets,
    ModifyLoadBalancerAttributes: modifyLoadBalancerAttributes,
    RegisterInstancesWithLoadBalancer: registerInstancesWithLoadBalancer,
    RemoveTags: removeTags,
    SetLoadBalancerListenerSSLCertificate: setLoadBalancerListenerSslCertificate,
    SetLoadBalancerPoliciesForBackendServer: setLoadBalancerPoliciesForBackendServer,
    SetLoadBalancerPoliciesOfListener: setLoadBalancerPoliciesOfListener,
  },
};
