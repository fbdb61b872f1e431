/** What needs more rights than every predecessor had. */
export type Capability =
  | 'read-balancer-tags'
  | 'change-balancer-tags'
  | 'remove-balancer-tags'
  | 'remove-group-tags'
  | 'swap-certificate'
  | 'tls-policy'
  | 'proxy-protocol'
  | 'balancer-attributes'
  | 'change-balancer-groups'
  | 'change-nlb-groups'
  | 'change-nlb-subnets'
  | 'change-nlb-ip-families'
  | 'target-group-attributes'
  | 'account-limits'
  | 'public-ips'
  | 'balancer-addresses'
  | 'route-tables';

export interface CapabilityStatus {
  /** `unknown` until a call has shown it. */
  readonly state: 'on' | 'off' | 'unknown';
  /** What turns it on, as a clause: "allow ec2:DeleteTags in the IAM policy". */
  readonly remedy: string;
}

/** As they stood at one moment. One that the cloud lacks, or that no policy withholds there, has no entry. */
export type Capabilities = ReadonlyMap<Capability, CapabilityStatus>;
