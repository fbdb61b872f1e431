import type { Api } from './dialects.ts';

/**
 * Cloud behaviours that a test may change. Where Outscale's is unconfirmed, the default is the one that is
 * harder for the controller.
 */
export interface Behaviour extends OapiBehaviour {
  /** `TagSpecifications` on CreateSecurityGroup and RunInstances. */
  tagOnCreate: 'applied' | 'dropped' | 'refused';
  ruleDescriptions: 'kept' | 'ignored' | 'refused';
  /** `MaxResults` on the compute API. Replies are cut at `quotas.pageSize` whatever this says. */
  maxResults: 'honoured' | 'ignored' | 'refused';
  subnetTagFilters: 'honoured' | 'ignored' | 'refused';
  revokeMissingRule: 'ignored' | 'refused';
  /** Creating a listener that is already there, identical. */
  repeatListener: 'accepted' | 'refused';
  applySecurityGroups: 'accepted' | 'refused';
  describePolicies: 'accepted' | 'refused';
  crossZoneAttribute: 'kept' | 'ignored' | 'refused';
  /** Whether backend policies show in `BackendServerDescriptions` or in `ListenerDescriptions`. */
  backendPoliciesIn: 'backends' | 'listeners' | 'both';
  /** What a metadata service without tokens makes of a request for one. */
  tokenRequest: 'refused' | 'empty' | 'hangs';
  /** How replies spell the time at which an instance or a classic balancer was made. */
  timestamps: 'utc' | 'offset' | 'empty';
  /** The status of a throttled call, when not the documented one. */
  throttleStatus?: number;
  /** Lists an instance's interfaces, and on OAPI its groups and a table's routes, in a new order each time. */
  shuffleInterfaces: boolean;
  /** How long a launched instance is `pending`. The reply to its launch says so in any case. */
  startingMs: number;
  /** How long an instance is `shutting-down` before it is `terminated`. */
  shuttingDownMs: number;
  /** A launch that is sent again with its client token. `newInstance` ignores tokens altogether. */
  repeatedToken: 'sameInstance' | 'refused' | 'newInstance';
  /** Whether reads show an instance's client token, and find it by that. */
  listsClientTokens: boolean;
  /** How long a deleted balancer lingers and holds its groups. */
  balancerReleaseMs: number;
  /** Whether reads of the classic API show it meanwhile, as if it were live. */
  lbuListsDeleting: boolean;
  /** How long a new LBU is `starting` and shows no public IP. */
  publicIpDelayMs: number;
  /** How long a new network balancer is `provisioning` and carries nothing. */
  provisioningMs: number;
  /**
   * How long a new backend takes to pass its first probes. A target's time starts once a listener uses its
   * group. What was seeded, or registered while this was 0, needs none.
   */
  backendWarmupMs: number;
  /**
   * Whether a network balancer with no healthy target sends to the unhealthy ones, as on AWS. It is off by
   * default, since it hides a probe that can never pass.
   */
  failsOpen: boolean;
  /** How long four bad signatures in a row lock an access key. */
  lockoutMs: number;
  /** Whether a denied call counts toward that lock-out as a bad signature does. */
  denialsLockOut: boolean;
  /** A write to a resource that is gone, under a policy that allows it only on tagged ones. */
  missingUnderCondition: 'denied' | 'notFound';
  /** Unlimited by default, so that a client's clock can be shifted. */
  maxClockSkewMs: number;
  signingNames: Record<Api, string[]>;
  /** The region that signatures must name, when not the cloud's own. */
  signingRegion?: string;
}

/** The answers of Outscale's own API. */
export interface OapiBehaviour {
  /** The code for a call that the policy denies. The status is 401, as for a bad key. */
  denialCode: '4' | '5' | '7';
  /** A dry run of a call that the policy denies. */
  deniedDryRun: 'denied' | 'accepted';
  /** Whether a dry run checks the right alone, or all that the real call would. */
  dryRunChecks: 'right' | 'arguments';
  /** A filter with an empty list. The longest list is `quotas.filterValues`. */
  emptyFilter: 'matchesAll' | 'matchesNone' | 'refused';
  /** Adding a rule that is there. No source gives the code, so these stand for a conflict and a bad value. */
  duplicateRule: '9005' | '4047' | 'ignored';
  /** Deleting a rule that is not there. The codes stand for absence and a bad value. */
  absentRule: '5020' | '4047' | 'ignored';
  absentRoute: '5045' | '9053';
  /** Whether a route still names its VM once that is terminated. It stays `active` either way. */
  deadVmRoute: 'withVm' | 'withoutVm';
  /** Whether a backend policy, which only LBU can set, shows in a listener's `PolicyNames`. */
  proxyPolicyInOapi: 'shown' | 'hidden';
  /** What ReadVmsHealth calls a healthy backend. The opposites are `OutOfService` and `DOWN`. */
  healthyVmState: 'InService' | 'UP';
  /** How long a balancer is `reloading` after a change of its backends. */
  reloadingMs: number;
  /** The states in which a balancer answers 6031. */
  busyStates: ('starting' | 'reloading')[];
  /** Whether it does so to every write, or only to UpdateLoadBalancer. */
  busyRefuses: 'writes' | 'updates';
  /** How long a balancer is listed as `deleted`, after `deleting`. It holds nothing by then. */
  deletedListedMs: number;
}

export const OAPI_BEHAVIOUR: OapiBehaviour = {
  denialCode: '4',
  deniedDryRun: 'denied',
  dryRunChecks: 'arguments',
  emptyFilter: 'matchesAll',
  duplicateRule: '4047',
  absentRule: '4047',
  absentRoute: '9053',
  deadVmRoute: 'withoutVm',
  proxyPolicyInOapi: 'hidden',
  healthyVmState: 'UP',
  reloadingMs: 0,
  busyStates: ['reloading'],
  busyRefuses: 'writes',
  deletedListedMs: 0,
};
