/** AWS's classic and network load balancers, and Outscale's. */
export type BalancerType = 'CLB' | 'NLB' | 'LBU';

/** A cloud's rules for load balancer names, subnets and security groups, and what its Go controllers did. */
export interface BalancingProfile {
  /** The kinds of balancer that the cloud has, the default first. */
  readonly balancerTypes: readonly [BalancerType, ...BalancerType[]];
  /** The words before `-load-balancer-` that this cloud reads in annotations, the preferred one first. */
  readonly annotationPrefixes: readonly ['aws'] | readonly ['osc', 'aws'];
  /** Goes before the Service's UID in a default name. */
  readonly namePrefix: string;
  /** A tag holding the Service's name without its namespace, by which a predecessor knows its balancers. */
  readonly shortNameTag?: string;
  /** A tag with which a predecessor marks a group for its collector. */
  readonly collectTag?: string;
  /** Tag keys that affect a controller's behaviour, and that a Service therefore may not set. */
  readonly reservedTags: RegExp;

  /** Whether creating a balancer under a name that is taken can succeed, and return the one that has it. */
  readonly acceptsRepeatedCreate: boolean;

  /** With `one`, a balancer sits in one subnet for good and reaches the whole network from there. */
  readonly subnetsPerBalancer: 'one' | 'one-per-zone';
  /** Tags that mark a subnet for each scheme, the strongest first. */
  readonly subnetRoleTags: Readonly<Record<'internal' | 'internet-facing', readonly string[]>>;
  /** Whether subnets without a cluster tag are always candidates, or only when no subnet is tagged. */
  readonly untaggedSubnets: 'compete' | 'stand-in';
  readonly minFreeAddresses: number;

  readonly tagsGroupsOnCreate: boolean;
  /** Prefixes of the tags that mark the Nodes' group: one ends in a role, the other in a cluster ID. */
  readonly nodeGroupTags?: { readonly role: string; readonly main: string };
  /** Whether a predecessor opens listener ports in a group that the user supplies. */
  readonly opensUserGroups: boolean;
  /** Whether a predecessor never changes the groups of a live balancer. */
  readonly groupsWereFixed: boolean;
  /** The cloud's own group, from which a balancer outside any network reaches its backends. */
  readonly outsideSource?: { readonly owner: string; readonly name: string };

  /** Whether OAPI is there, to choose or read an address and to change a balancer's groups. */
  readonly hasOapi: boolean;
  readonly crossZoneIsOptional: boolean;
  readonly maxHealthIntervalSeconds: number;
  /** Our default first, then those of the predecessors. */
  readonly unhealthyThresholds: readonly [number, ...number[]];
}

export const awsBalancing: BalancingProfile = {
  balancerTypes: ['CLB', 'NLB'],
  annotationPrefixes: ['aws'],
  namePrefix: 'a',
  reservedTags: /^(aws:|kubernetes\.io\/(cluster\/|service-name$)|KubernetesCluster$|outrigger\.ccm\/)/i,
  acceptsRepeatedCreate: true,
  subnetsPerBalancer: 'one-per-zone',
  subnetRoleTags: {
    'internet-facing': ['kubernetes.io/role/elb'],
    internal: ['kubernetes.io/role/internal-elb'],
  },
  untaggedSubnets: 'compete',
  minFreeAddresses: 8,
  tagsGroupsOnCreate: true,
  opensUserGroups: false,
  groupsWereFixed: false,
  hasOapi: false,
  crossZoneIsOptional: true,
  maxHealthIntervalSeconds: 300,
  unhealthyThresholds: [6],
};

export const outscaleBalancing: BalancingProfile = {
  balancerTypes: ['LBU'],
  annotationPrefixes: ['osc', 'aws'],
  namePrefix: '',
  shortNameTag: 'OscK8sService',
  collectTag: 'OscK8sToDelete',
  reservedTags: /^(OscK8s|kubernetes\.io\/service-name$|outrigger\.ccm\/)/i,
  acceptsRepeatedCreate: false,
  subnetsPerBalancer: 'one',
  subnetRoleTags: {
    'internet-facing': ['kubernetes.io/role/elb', 'OscK8sRole/service', 'OscK8sRole/loadbalancer'],
    internal: [
      'kubernetes.io/role/internal-elb',
      'OscK8sRole/service.internal',
      'OscK8sRole/service',
      'OscK8sRole/loadbalancer',
    ],
  },
  untaggedSubnets: 'stand-in',
  minFreeAddresses: 1,
  tagsGroupsOnCreate: false,
  nodeGroupTags: { role: 'OscK8sRole/', main: 'OscK8sMainSG/' },
  opensUserGroups: true,
  groupsWereFixed: true,
  outsideSource: { owner: 'outscale-elb', name: 'outscale-elb-sg' },
  hasOapi: true,
  crossZoneIsOptional: false,
  maxHealthIntervalSeconds: 600,
  unhealthyThresholds: [3, 6],
};
