import type { Capability } from '../model/capabilities.ts';

/** Which permissions the Go controllers' published policies lack, and how the cloud checks permissions. */
export interface RightsProfile {
  /**
   * The features that some published policy denies, or that need an API which may be absent. Everything else
   * is required.
   */
  readonly capabilities: readonly Capability[];
  /** Of those, the ones that every published policy allows. */
  readonly alwaysAllowed: readonly Capability[];
  /** Whether a policy can allow a write on one resource and deny it on the next, as that of kOps does. */
  readonly hasResourceConditions: boolean;
  readonly deniedProbesPerMinute: number;
}

export const awsRights: RightsProfile = {
  capabilities: [
    'read-balancer-tags',
    'remove-balancer-tags',
    'remove-group-tags',
    'swap-certificate',
    'backend-health',
    'change-nlb-groups',
    'change-nlb-subnets',
    'change-nlb-ip-families',
    'target-group-attributes',
    'several-certificates',
    'account-limits',
    'routes',
    'interface-source-check',
    'zone-ids',
    'instance-topology',
    'fargate',
    'tag-instances',
    'untag-instances',
  ],
  alwaysAllowed: [],
  hasResourceConditions: true,
  deniedProbesPerMinute: Infinity,
};

export const outscaleRights: RightsProfile = {
  capabilities: [
    'read-balancer-tags',
    'change-balancer-tags',
    'remove-balancer-tags',
    'remove-group-tags',
    'swap-certificate',
    'backend-health',
    'tls-policy',
    'proxy-protocol',
    'balancer-attributes',
    'change-balancer-groups',
    'public-ips',
    'balancer-addresses',
    'route-tables',
    'routes',
    'interface-source-check',
    'untag-instances',
  ],
  alwaysAllowed: ['proxy-protocol', 'balancer-attributes', 'change-balancer-groups'],
  hasResourceConditions: false,
  // Four refused keys lock the account. Whether denials count as such is unconfirmed.
  deniedProbesPerMinute: 3,
};
