import type {
  AnyBalancer,
  NetworkAttributes,
  NetworkBalancer,
  NetworkListener,
  TargetGroup,
} from './network-balancers.ts';
import type { Attributes, Balancer, BalancerAddresses, PublicIp, SecurityGroup } from './resources.ts';

/** The load-balancing resources, as far as they have been read. What has not been read has no entry. */
export interface CloudSnapshot {
  /** By ID. */
  readonly groups: ReadonlyMap<string, SecurityGroup>;
  /** These three go by name. */
  readonly balancers: ReadonlyMap<string, Balancer>;
  readonly networkBalancers: ReadonlyMap<string, NetworkBalancer>;
  readonly targetGroups: ReadonlyMap<string, TargetGroup>;
  /** Of classic balancers, by DNS name, which a later balancer of the same name does not share. */
  readonly attributes: ReadonlyMap<string, Attributes>;
  /** Of network balancers and target groups. These three go by ARN. */
  readonly networkAttributes: ReadonlyMap<string, NetworkAttributes>;
  readonly listeners: ReadonlyMap<string, readonly NetworkListener[]>;
  /** The IDs of the registered instances, without those that are draining. */
  readonly targets: ReadonlyMap<string, readonly string[]>;
  /** By balancer name. */
  readonly addresses?: ReadonlyMap<string, BalancerAddresses>;
  /** By address. */
  readonly publicIps?: ReadonlyMap<string, PublicIp>;
}

export function allBalancers({
  balancers,
  networkBalancers,
}: Pick<CloudSnapshot, 'balancers' | 'networkBalancers'>): AnyBalancer[] {
  return [...balancers.values(), ...networkBalancers.values()];
}

export const EMPTY_SNAPSHOT: CloudSnapshot = {
  groups: new Map(),
  balancers: new Map(),
  networkBalancers: new Map(),
  targetGroups: new Map(),
  attributes: new Map(),
  networkAttributes: new Map(),
  listeners: new Map(),
  targets: new Map(),
};
