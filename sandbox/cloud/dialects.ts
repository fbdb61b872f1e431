// Everything in which the two clouds differ, as data.
import { type Behaviour, OAPI_BEHAVIOUR } from './behaviour.ts';

export type DialectName = 'aws' | 'osc';
export type Api = 'compute' | 'loadBalancing' | 'oapi' | 'sts';

export interface Quotas {
  /** Those that are not terminated. */
  instances: number;
  balancers: number;
  listenersPerBalancer: number;
  instancesPerBalancer: number;
  groupsPerBalancer: number;
  networkBalancers: number;
  listenersPerNetworkBalancer: number;
  targetGroups: number;
  targetsPerGroup: number;
  targetsPerNetworkBalancer: number;
  /** For each network balancer. */
  targetsPerZone: number;
  groups: number;
  rulesPerGroup: number;
  routesPerTable: number;
  tagsPerResource: number;
  filterValues: number;
  /** Classic balancers in one DescribeTags. */
  namesPerTagRead: number;
  /** The most that one reply holds, whatever the client asks for. */
  pageSize: number;
}

export interface TagLimits {
  keyLength: number;
  valueLength: number;
  /** What keys and values must look like, where not any text will do. */
  pattern?: RegExp;
}

export interface Dialect {
  name: DialectName;
  defaultRegion: string;
  idDigits: number;
  instanceType: string;
  rootDevice: string;
  /** The most user data, and whether it is measured before or after base64. */
  userDataLimit: { bytes: number; of: 'plain' | 'encoded' };
  /** Whether a client token may be used again in another zone. */
  zonalClientTokens: boolean;
  /** Parameters of RunInstances that this cloud does not offer. */
  missingLaunchOptions: string[];
  /** Actions that this cloud has never heard of. */
  unknownActions: string[];
  /** Whether `Version` must be that of the API. */
  checksVersion: boolean;
  /** Whether a policy can tell resources and tags apart, and a create with tags needs the right to tag. */
  policiesSeeResources: boolean;
  /** Whether a route to `10.1.2.3/24` is taken to mean `10.1.2.0/24`, or refused. */
  clearsRouteHostBits: boolean;
  /** Only AWS spreads a balancer over zones; an LBU sits in one subnet and reaches them all. */
  zonalBalancers: boolean;
  /** Whether balancers can live outside a VPC. */
  publicCloud: boolean;
  /** Whether an internet-facing balancer in a private subnet is refused, or merely unreachable. */
  requiresPublicSubnet: boolean;
  /** Whether a listener's two protocols must be of one layer, and agree with others on its instance port. */
  pairsListenerProtocols: boolean;
  /** The policy that a new TLS listener is given. */
  defaultTlsPolicy?: string;
  ipv6Rules: boolean;
  policyTypes: string[];
  unknownPolicyTypeCode: string;
  /** Whether creating a policy that is already there, identical, succeeds. The Go controller counts on it. */
  acceptsRepeatedPolicy: boolean;
  /** Whether a backend policy needs a listener that forwards to its port. */
  backendPolicyNeedsListener: boolean;
  /** Whether a balancer's name stays taken while it is being deleted. */
  deletingHoldsName: boolean;
  /** Whether deleting a missing balancer, or deregistering an instance that is not registered, succeeds. */
  ignoresMissingResources: boolean;
  maxHealthCheckInterval: number;
  balancerTags: TagLimits;
  computeTags: TagLimits;
  groupInUseCode: string;
  balancingThrottleStatus: number;
  /** How the balancing API answers an access key that it does not know. */
  balancingUnknownKey: { code: string; status: number };
  publicDnsName(dashedIp: string, region: string): string;
  balancerDomain(region: string): string;
  certificateId(accountId: string, name: string): string;
  behaviour: Behaviour;
  quotas: Quotas;
}

const aws: Dialect = {
  name: 'aws',
  defaultRegion: 'us-west-2',
  idDigits: 17,
  instanceType: 'm5.large',
  rootDevice: '/dev/xvda',
  userDataLimit: { bytes: 16 * 1024, of: 'plain' },
  zonalClientTokens: true,
  missingLaunchOptions: [],
  unknownActions: [],
  checksVersion: true,
  policiesSeeResources: true,
  clearsRouteHostBits: true,
  zonalBalancers: true,
  publicCloud: false,
  requiresPublicSubnet: false,
  pairsListenerProtocols: true,
  defaultTlsPolicy: 'ELBSecurityPolicy-2016-08',
  ipv6Rules: true,
  policyTypes: ['ProxyProtocolPolicyType', 'SSLNegotiationPolicyType'],
  unknownPolicyTypeCode: 'PolicyTypeNotFound',
  acceptsRepeatedPolicy: true,
  backendPolicyNeedsListener: false,
  deletingHoldsName: false,
  ignoresMissingResources: true,
  maxHealthCheckInterval: 300,
  balancerTags: { keyLength: 128, valueLength: 256, pattern: /^[\p{L}\p{Z}\p{N}_.:/=+\-@]*$/u },
  computeTags: { keyLength: 128, valueLength: 256 },
  groupInUseCode: 'DependencyViolation',
  balancingThrottleStatus: 400,
  balancingUnknownKey: { code: 'InvalidClientTokenId', status: 403 },
  publicDnsName: (dashedIp, region) => `ec2-${dashedIp}.${region}.compute.amazonaws.com`,
  balancerDomain: (region) => `${region}.elb.amazonaws.com`,
  certificateId: (accountId, name) => `arn:aws:iam::${accountId}:server-certificate/${name}`,
  behaviour: {
    ...OAPI_BEHAVIOUR,
    tagOnCreate: 'applied',
    ruleDescriptions: 'kept',
    maxResults: 'honoured',
    subnetTagFilters: 'honoured',
    revokeMissingRule: 'refused',
    repeatListener: 'accepted',
    applySecurityGroups: 'accepted',
    describePolicies: 'accepted',
    crossZoneAttribute: 'kept',
    backendPoliciesIn: 'backends',
    tokenRequest: 'refused',
    timestamps: 'utc',
    shuffleInterfaces: true,
    startingMs: 0,
    shuttingDownMs: 0,
    repeatedToken: 'sameInstance',
    listsClientTokens: true,
    balancerReleaseMs: 0,
    lbuListsDeleting: false,
    publicIpDelayMs: 0,
    provisioningMs: 0,
    backendWarmupMs: 0,
    failsOpen: false,
    lockoutMs: 0,
    denialsLockOut: false,
    missingUnderCondition: 'denied',
    maxClockSkewMs: Infinity,
    signingNames: { compute: ['ec2'], loadBalancing: ['elasticloadbalancing'], oapi: [], sts: ['sts'] },
  },
  quotas: {
    instances: Infinity,
    balancers: 20,
    listenersPerBalancer: 100,
    instancesPerBalancer: 1000,
    groupsPerBalancer: 5,
    networkBalancers: 50,
    listenersPerNetworkBalancer: 50,
    targetGroups: 3000,
    targetsPerGroup: 1000,
    targetsPerNetworkBalancer: 3000,
    targetsPerZone: 500,
    groups: 2500,
    rulesPerGroup: 60,
    routesPerTable: 500,
    tagsPerResource: 50,
    filterValues: 200,
    namesPerTagRead: 20,
    pageSize: 1000,
  },
};

const osc: Dialect = {
  name: 'osc',
  defaultRegion: 'eu-west-2',
  idDigits: 8,
  instanceType: 'tinav6.c4r8p2',
  rootDevice: '/dev/sda1',
  userDataLimit: { bytes: 500 * 1024, of: 'encoded' },
  zonalClientTokens: false,
  missingLaunchOptions: ['IamInstanceProfile', 'MetadataOptions'],
  // FCU has a DescribeInstanceTypes of its own, whose reply an EC2 client cannot read.
  unknownActions: ['DescribeAvailabilityZones', 'DescribeInstanceTopology', 'DescribeInstanceTypes'],
  checksVersion: false,
  policiesSeeResources: false,
  clearsRouteHostBits: false,
  zonalBalancers: false,
  publicCloud: true,
  requiresPublicSubnet: true,
  pairsListenerProtocols: false,
  ipv6Rules: false,
  policyTypes: ['ProxyProtocolPolicyType'],
  unknownPolicyTypeCode: 'InvalidParameterValue',
  acceptsRepeatedPolicy: false,
  backendPolicyNeedsListener: true,
  deletingHoldsName: true,
  ignoresMissingResources: false,
  maxHealthCheckInterval: 600,
  balancerTags: { keyLength: 255, valueLength: 255 },
  computeTags: { keyLength: 255, valueLength: 255 },
  groupInUseCode: 'InvalidGroup.InUse',
  balancingThrottleStatus: 503,
  balancingUnknownKey: { code: 'AuthFailure', status: 401 },
  publicDnsName: (dashedIp, region) => `ows-${dashedIp}.${region}.compute.outscale.com`,
  balancerDomain: (region) => `${region}.lbu.outscale.com`,
  certificateId: (accountId, name) => `orn:ows:idauth::${accountId}:server-certificate/${name}`,
  behaviour: {
    ...aws.behaviour,
    tagOnCreate: 'dropped',
    ruleDescriptions: 'refused',
    maxResults: 'refused',
    subnetTagFilters: 'refused',
    repeatListener: 'refused',
    applySecurityGroups: 'refused',
    describePolicies: 'refused',
    crossZoneAttribute: 'refused',
    backendPoliciesIn: 'listeners',
    lbuListsDeleting: true,
    lockoutMs: 60_000,
    signingNames: {
      compute: ['ec2', 'fcu'],
      loadBalancing: ['elasticloadbalancing', 'lbu'],
      oapi: ['api', 'oapi', 'osc'],
      sts: [],
    },
  },
  quotas: { ...aws.quotas, instancesPerBalancer: Infinity, tagsPerResource: 20 },
};

export const DIALECTS: Record<DialectName, Dialect> = { aws, osc };
