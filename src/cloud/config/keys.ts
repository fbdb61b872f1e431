import type { KeyTable } from './section.ts';
import { boolean, listOf, matching, oneOf, placeName, port, regularExpression, text } from './values.ts';

const identifier = matching(/^[^\s,]+$/, 'one ID, without spaces or commas');

/** The keys of `[Global]`: all that cloud-provider-aws or cloud-provider-osc reads. */
export const GLOBAL_KEYS = {
  zone: {
    name: 'Zone',
    type: placeName,
    help: 'The zone of the controller, which gives the region. Instance metadata supplies it otherwise.',
  },
  region: { name: 'Region', type: placeName, help: 'The region, when `Zone` is not set.' },
  clusterId: {
    name: 'KubernetesClusterID',
    type: text,
    help: "The ID in the cluster tag. The tags of the controller's own instance supply it otherwise.",
  },
  legacyClusterId: {
    name: 'KubernetesClusterTag',
    type: text,
    help: 'The older name of `KubernetesClusterID`. New resources then carry the legacy tag too.',
  },
  vpc: {
    name: 'VPC',
    type: identifier,
    help: 'The VPC or Net of the cluster. Needs a cluster ID, and `SubnetID` or `RoleARN`.',
  },
  subnetId: {
    name: 'SubnetID',
    type: identifier,
    help: 'With `VPC`, the subnet for load balancers when no other qualifies.',
  },
  roleArn: { name: 'RoleARN', type: text, help: 'A role to assume for every cloud call. AWS only.' },
  sourceArn: {
    name: 'SourceARN',
    type: matching(/^arn:[^:\s]+:[^:\s]+:[^:\s]*:\d+:\S+$/, 'an ARN with an account ID in it'),
    help: 'Sent to STS with `RoleARN`, for trust policies that test `aws:SourceArn` or `aws:SourceAccount`.',
  },
  routeTableId: { name: 'RouteTableID', type: identifier, help: 'The route table for pod routes.' },
  disableSecurityGroupIngress: {
    name: 'DisableSecurityGroupIngress',
    type: boolean,
    default: 'false',
    help: "Leave the nodes' security groups alone.",
  },
  elbSecurityGroup: {
    name: 'ElbSecurityGroup',
    type: identifier,
    help: 'One security group for all classic load balancers, instead of one each.',
  },
  disableStrictZoneCheck: {
    name: 'DisableStrictZoneCheck',
    type: boolean,
    default: 'false',
    help: 'Accept a region that is not known, with a warning.',
  },
  nodeIpFamilies: {
    name: 'NodeIPFamilies',
    type: listOf('ipv4', 'ipv6'),
    default: 'ipv4',
    help: "`ipv4`, `ipv6` or both, in the order of a Node's addresses.",
  },
  healthProbeMode: {
    name: 'ClusterServiceLoadBalancerHealthProbeMode',
    type: oneOf('ServiceNodePort', 'Shared'),
    default: 'ServiceNodePort',
    help: 'What to probe for a Service with traffic policy Cluster: its node port, or with `Shared` kube-proxy.',
  },
  sharedProbePort: {
    name: 'ClusterServiceSharedLoadBalancerHealthProbePort',
    type: port,
    default: '10256',
    help: 'The port to probe in `Shared` mode.',
  },
  sharedProbePath: {
    name: 'ClusterServiceSharedLoadBalancerHealthProbePath',
    type: matching(/^\/\S*$/, 'a path that starts with "/"'),
    default: '/healthz',
    help: 'The path to probe in `Shared` mode.',
  },
  nlbSecurityGroupMode: {
    name: 'NLBSecurityGroupMode',
    type: oneOf('Managed'),
    help: '`Managed` gives each new network load balancer a security group. AWS only.',
  },
  topologyInstanceTypePattern: {
    name: 'SupportedTopologyInstanceTypePattern',
    type: regularExpression,
    default: '^(hpc|trn|p)[0-9]',
    help: 'Instance types whose Nodes must get network topology labels. AWS only.',
  },
} as const satisfies KeyTable;

/** The keys of `[ServiceOverride "name"]`. */
export const OVERRIDE_KEYS = {
  service: { name: 'Service', type: text, help: 'Required. The API to redirect.' },
  region: { name: 'Region', type: placeName, help: 'Required. The override applies in this region only.' },
  url: { name: 'URL', type: text, help: 'Required. Where to send the calls.' },
  signingRegion: { name: 'SigningRegion', type: placeName, help: 'Required. The region in the signature.' },
  signingName: {
    name: 'SigningName',
    type: text,
    help: "The service in the signature, if not the API's usual one.",
  },
  signingMethod: { name: 'SigningMethod', type: text, help: 'Calls are always signed with `v4`.' },
} as const satisfies KeyTable;
