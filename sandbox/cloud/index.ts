// An emulated AWS or Outscale on loopback: the real wire protocols, as strict as the real clouds.
// cloud.ts describes what `startCloud` returns, and state.ts the records that it holds.

export { granting, type PolicyDocument, type Statement, withdrawing } from './access/policy.ts';
export {
  type PolicyName,
  type PolicyOptions,
  PUBLISHED_POLICIES,
  publishedPolicy,
} from './access/published.ts';
export type { BalancerSeed } from './balancing/build.ts';
export type { Behaviour } from './behaviour.ts';
export type { Call, CallListener, Service } from './calls.ts';
export type * from './cloud.ts';
export {
  type Cluster,
  type ClusterOptions,
  type Machines,
  seedCluster,
  seedClusterOutsideNet,
} from './cluster.ts';
export type { DialectName, Quotas } from './dialects.ts';
export type { FailureOptions, FaultOptions, Faults, Match, RemoveFault } from './faults.ts';
export type { Credentials, Keys, Role } from './keys.ts';
export type { Lag } from './lag.ts';
export type { NetworkBalancerSeed, TargetGroupSeed } from './network-balancing/build.ts';
export type * from './network-balancing/state.ts';
export type { InstanceSeed, Seeding, SubnetSeed } from './seeding.ts';
export { startCloud } from './start.ts';
export type * from './state.ts';
export { DEFAULT_USER_DATA, LBU_SOURCE_GROUP } from './state.ts';
export type { RateLimits } from './token-buckets.ts';
