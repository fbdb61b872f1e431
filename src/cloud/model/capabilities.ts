import type { Action } from './actions.ts';
import { PROXY_POLICY } from './defaults.ts';

/** A feature that needs a permission that not every predecessor's policy granted. */
export type Capability =
  | 'read-balancer-tags'
  | 'change-balancer-tags'
  | 'remove-balancer-tags'
  | 'remove-group-tags'
  | 'swap-certificate'
  | 'backend-health'
  | 'tls-policy'
  | 'proxy-protocol'
  | 'balancer-attributes'
  | 'change-balancer-groups'
  | 'change-nlb-groups'
  | 'change-nlb-subnets'
  | 'change-nlb-ip-families'
  | 'target-group-attributes'
  | 'several-certificates'
  | 'account-limits'
  | 'public-ips'
  | 'balancer-addresses'
  | 'route-tables'
  | 'routes'
  | 'interface-source-check'
  | 'zone-ids'
  | 'instance-topology'
  | 'fargate'
  | 'tag-instances'
  | 'untag-instances';

export interface CapabilityStatus {
  /** `unknown` until a call has shown it. */
  readonly state: 'on' | 'off' | 'unknown';
  /** What turns it on, as a clause: "allow ec2:DeleteTags in the IAM policy". */
  readonly remedy: string;
}

/**
 * The capabilities' states at one moment. A capability has no entry if the cloud does not have it, or if no
 * policy on that cloud denies it.
 */
export type Capabilities = ReadonlyMap<Capability, CapabilityStatus>;

const CAPABILITY_BY_KIND: Readonly<Partial<Record<Action['kind'], Capability>>> = {
  'tag-balancer': 'change-balancer-tags',
  'tag-network-balancer': 'change-balancer-tags',
  'tag-target-group': 'change-balancer-tags',
  'set-groups': 'change-balancer-groups',
  'set-certificate': 'swap-certificate',
  'set-listener-policies': 'tls-policy',
  'set-backend-policies': 'proxy-protocol',
  'set-attributes': 'balancer-attributes',
  'set-public-ip': 'public-ips',
  'set-network-groups': 'change-nlb-groups',
  'set-subnets': 'change-nlb-subnets',
  'set-dual-stack': 'change-nlb-ip-families',
  'add-listener-certificate': 'several-certificates',
  'remove-listener-certificate': 'several-certificates',
  'set-target-attributes': 'target-group-attributes',
};

/** The capability that a write needs. Removing a tag needs a further one, unless the tag is our own. */
export function capabilityFor(action: Action): Capability | undefined {
  if (action.kind === 'create-balancer') return action.publicIp && 'public-ips';
  if (action.kind === 'create-policy')
    return action.policy.type === PROXY_POLICY.type ? 'proxy-protocol' : 'tls-policy';
  return CAPABILITY_BY_KIND[action.kind];
}
