// The policies that the Go controllers' users have, action for action.
import type { DialectName } from '../dialects.ts';
import type { PolicyDocument, Statement } from './policy.ts';

export const PUBLISHED_POLICIES = {
  osc: ['osc-0.2', 'osc-1.x', 'osc-1.x-early'],
  aws: ['aws-documented', 'aws-cluster-api', 'aws-kops'],
} as const satisfies Record<DialectName, readonly string[]>;

export type PolicyName = (typeof PUBLISHED_POLICIES)[DialectName][number];

/** Only kOps's policy depends on any of these. */
export interface PolicyOptions {
  /** `demo` by default, as in `seedCluster`. */
  clusterId?: string;
  /** The cluster has `NLBSecurityGroupMode = Managed`. */
  managedGroups?: boolean;
  /** The cluster has cloud routes, as with kubenet. */
  cloudRoutes?: boolean;
}

const prefixed = (prefix: string) => (names: string) =>
  names
    .trim()
    .split(/\s+/)
    .map((name) => `${prefix}:${name}`);
const api = prefixed('api');
const ec2 = prefixed('ec2');
const elb = prefixed('elasticloadbalancing');
const autoscaling = prefixed('autoscaling');

// cloud-provider-osc, deploy/eim-policy.example.json at v0.2.8, v1.0.0 and v1.34.3.
const OSC_COMMON = [
  ...api(`ReadVms ReadSubnets ReadSecurityGroups CreateSecurityGroup DeleteSecurityGroup
    CreateSecurityGroupRule DeleteSecurityGroupRule CreateTags`),
  ...elb(`DescribeLoadBalancers CreateLoadBalancerPolicy SetLoadBalancerPoliciesForBackendServer
    DescribeLoadBalancerAttributes ModifyLoadBalancerAttributes`),
];
const OSC_0_2 = [
  ...OSC_COMMON,
  ...api('ReadRouteTables UpdateVm CreateRoute DeleteRoute'),
  ...elb(`CreateLoadBalancer DeleteLoadBalancer AddTags RegisterInstancesWithLoadBalancer
    DeregisterInstancesFromLoadBalancer SetLoadBalancerPoliciesOfListener DescribeLoadBalancerPolicies
    AttachLoadBalancerToSubnets DetachLoadBalancerFromSubnets CreateLoadBalancerListeners
    DeleteLoadBalancerListeners ApplySecurityGroupsToLoadBalancer ConfigureHealthCheck`),
];
const OSC_EARLY_1_X = [
  ...OSC_COMMON,
  ...api(`ReadLoadBalancers CreateLoadBalancer UpdateLoadBalancer DeleteLoadBalancer
    CreateLoadBalancerListeners DeleteLoadBalancerListeners RegisterVmsInLoadBalancer
    DeregisterVmsInLoadBalancer ReadPublicIps`),
];

// What all three policies for AWS allow, in the groups that kOps gives different conditions.
const AWS_READS = [
  ...autoscaling('DescribeAutoScalingGroups DescribeTags'),
  ...ec2(`DescribeInstances DescribeRegions DescribeRouteTables DescribeSecurityGroups DescribeSubnets
    DescribeVpcs`),
  ...elb(`DescribeLoadBalancers DescribeLoadBalancerAttributes DescribeListeners
    DescribeLoadBalancerPolicies DescribeTargetGroups DescribeTargetHealth`),
  'iam:CreateServiceLinkedRole',
  'kms:DescribeKey',
];
const AWS_CREATES = [
  ...ec2('CreateSecurityGroup'),
  ...elb('CreateLoadBalancer CreateListener CreateTargetGroup'),
];
const AWS_CHANGES = [
  ...ec2(
    'ModifyInstanceAttribute AuthorizeSecurityGroupIngress RevokeSecurityGroupIngress DeleteSecurityGroup',
  ),
  ...elb(`AddTags AttachLoadBalancerToSubnets DetachLoadBalancerFromSubnets
    ApplySecurityGroupsToLoadBalancer CreateLoadBalancerListeners DeleteLoadBalancerListeners
    CreateLoadBalancerPolicy SetLoadBalancerPoliciesForBackendServer SetLoadBalancerPoliciesOfListener
    ConfigureHealthCheck ModifyLoadBalancerAttributes DeleteLoadBalancer
    RegisterInstancesWithLoadBalancer DeregisterInstancesFromLoadBalancer
    ModifyListener DeleteListener ModifyTargetGroup DeleteTargetGroup RegisterTargets DeregisterTargets`),
];
const AWS_ROUTES = ec2('CreateRoute DeleteRoute');
const AWS_ZONES = ec2('DescribeAvailabilityZones DescribeInstanceTopology');

// cloud-provider-aws's docs/prerequisites.md, and Cluster API's policy for the control plane.
const AWS_UNCONDITIONAL = [
  ...AWS_READS,
  ...AWS_CREATES,
  ...AWS_CHANGES,
  ...AWS_ROUTES,
  ...autoscaling('DescribeLaunchConfigurations'),
  ...ec2('CreateTags DescribeVolumes CreateVolume ModifyVolume AttachVolume DetachVolume DeleteVolume'),
  ...elb('SetSecurityGroups'),
];

const ACTIONS: Record<Exclude<PolicyName, 'aws-kops'>, string[]> = {
  'osc-0.2': OSC_0_2,
  'osc-1.x': [...OSC_EARLY_1_X, ...api('ReadRouteTables')],
  'osc-1.x-early': OSC_EARLY_1_X,
  'aws-documented': [...AWS_UNCONDITIONAL, ...AWS_ZONES],
  'aws-cluster-api': [...AWS_UNCONDITIONAL, ...ec2('AssignIpv6Addresses DescribeImages')],
};

export function publishedPolicy(name: PolicyName, options: PolicyOptions = {}): PolicyDocument {
  const Statement = name === 'aws-kops' ? kopsStatements(options) : [allow([...ACTIONS[name]])];
  return { Version: '2012-10-17', Statement };
}

/** AddCCMPermissions in kOps's pkg/model/iam/iam_builder.go. */
function kopsStatements({ clusterId = 'demo', managedGroups, cloudRoutes }: PolicyOptions): Statement[] {
  const inRequest = { 'aws:RequestTag/KubernetesCluster': clusterId };
  const onResource = { 'aws:ResourceTag/KubernetesCluster': clusterId };
  const groups = 'arn:aws:ec2:*:*:security-group/*';
  const changes = [
    ...AWS_CHANGES,
    ...elb('ModifyTargetGroupAttributes'),
    ...(managedGroups ? elb('SetSecurityGroups') : []),
    ...(cloudRoutes ? AWS_ROUTES : []),
  ];
  return [
    allow([...AWS_READS, ...AWS_ZONES, ...elb('DescribeTargetGroupAttributes')]),
    allow(changes, '*', { StringEquals: onResource }),
    allow([...AWS_CREATES], '*', { StringEquals: inRequest }),
    allow(ec2('CreateSecurityGroup'), 'arn:aws:ec2:*:*:vpc/*'),
    allow(ec2('CreateTags'), groups, {
      StringEquals: { ...inRequest, 'ec2:CreateAction': 'CreateSecurityGroup' },
    }),
    allow(ec2('CreateTags DeleteTags'), groups, {
      Null: { 'aws:RequestTag/KubernetesCluster': 'true' },
      StringEquals: onResource,
    }),
  ];
}

function allow(Action: string[], Resource = '*', Condition?: Statement['Condition']): Statement {
  return { Effect: 'Allow', Action, Resource, ...(Condition && { Condition }) };
}
