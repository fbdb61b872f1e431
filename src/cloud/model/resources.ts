// Cloud resources as the controllers see them: plain data, and only the fields they use.

export type Tags = ReadonlyMap<string, string>;

export type IpFamily = 'ipv4' | 'ipv6';

export interface NetworkInterface {
  readonly id: string;
  readonly deviceIndex: number;
  /** The primary address comes first. */
  readonly ipv4: readonly string[];
  readonly ipv6: readonly string[];
}

export interface Instance {
  readonly id: string;
  /** As the cloud spells it: pending, running, stopping, stopped, shutting-down, terminated, quarantine. */
  readonly state: string;
  readonly type: string;
  readonly zone: string;
  readonly vpcId?: string;
  readonly subnetId?: string;
  readonly privateIp?: string;
  readonly publicIp?: string;
  readonly privateDnsName?: string;
  readonly publicDnsName?: string;
  /** Those in use, by device index. */
  readonly interfaces: readonly NetworkInterface[];
  readonly groupIds: readonly string[];
  readonly sourceDestCheck: boolean;
  /** That of the request which launched it, if that was Outrigger's. */
  readonly clientToken?: string;
  /** In epoch milliseconds. Kept only beside a client token. */
  readonly launchedAt?: number;
  readonly tags: Tags;
}

export interface Subnet {
  readonly id: string;
  readonly vpcId: string;
  readonly zone: string;
  readonly cidr: string;
  readonly hasIpv6: boolean;
  readonly isOnOutpost?: boolean;
  readonly freeAddresses?: number;
  readonly tags: Tags;
}

export interface Route {
  /** A CIDR of either family. */
  readonly destination: string;
  readonly gatewayId?: string;
  readonly instanceId?: string;
  readonly interfaceId?: string;
  readonly blackhole: boolean;
}

export interface RouteTable {
  readonly id: string;
  /** The main table serves every subnet that has none of its own. */
  readonly main: boolean;
  readonly subnetIds: readonly string[];
  readonly routes: readonly Route[];
  readonly tags: Tags;
}

/** One inbound permission from one source. */
export interface Rule {
  /** `tcp`, `udp`, `icmp`, a protocol number, or `-1` for all. */
  readonly protocol: string;
  /** For ICMP the two ports hold type and code. For all protocols both are -1. */
  readonly fromPort: number;
  readonly toPort: number;
  /** A CIDR, the ID of a group or prefix list, or the name of a group of the cloud's own. */
  readonly source: string;
  /** The account of a source group. */
  readonly sourceOwner?: string;
  readonly description?: string;
}

export interface SecurityGroup {
  readonly id: string;
  readonly name: string;
  readonly description: string;
  readonly rules: readonly Rule[];
  readonly tags: Tags;
}

export type Scheme = 'internal' | 'internet-facing';

export interface Listener {
  readonly port: number;
  /** Protocols are in upper case. */
  readonly protocol: string;
  readonly backendPort: number;
  readonly backendProtocol: string;
  readonly certificate?: string;
}

export interface HealthCheck {
  /** Such as `TCP:30080` or `HTTP:10256/healthz`. */
  readonly target: string;
  readonly intervalSeconds: number;
  readonly timeoutSeconds: number;
  readonly healthyThreshold: number;
  readonly unhealthyThreshold: number;
}

/** What a balancer's probe has found out about one instance. */
export interface BackendHealth {
  readonly isHealthy: boolean;
  /** Whether the first probes are still under way. */
  readonly isPending?: boolean;
  /** Why it is not healthy, in the cloud's words. */
  readonly reason?: string;
}

/** A setting that the cloud does not report, or that we leave to it, is absent. */
export interface Attributes {
  readonly idleTimeoutSeconds?: number;
  readonly crossZone?: boolean;
  readonly draining?: boolean;
  readonly drainingTimeoutSeconds?: number;
  readonly accessLog?: boolean;
  readonly accessLogBucket?: string;
  readonly accessLogPrefix?: string;
  readonly accessLogIntervalMinutes?: number;
}

export interface Policy {
  readonly name: string;
  readonly type: string;
  readonly attributes: Readonly<Record<string, string>>;
}

/** What every kind of balancer has. */
export interface BalancerBase {
  readonly name: string;
  readonly scheme: Scheme;
  /** Empty outside a network, where the zone alone places the balancer. */
  readonly subnetIds: readonly string[];
  readonly zones: readonly string[];
  readonly groupIds: readonly string[];
  readonly tags: Tags;
}

/** What a classic balancer or an LBU is made from. */
export interface BalancerSpec extends BalancerBase {
  readonly listeners: readonly Listener[];
}

export interface Balancer extends BalancerSpec {
  readonly kind: 'classic';
  readonly dnsName: string;
  readonly vpcId?: string;
  /** Set while the policy denies reading its tags, if it could be ours at all. `tags` is then empty. */
  readonly tagsUnknown?: boolean;
  /**
   * Outscale keeps listing a deleted balancer for a while. It serves no traffic, but its name and its groups
   * are still in use.
   */
  readonly isDeleting?: boolean;
  /** Whether the cloud is still setting it up. Only Outscale's OAPI tells this. */
  readonly isProvisioning?: boolean;
  readonly healthCheck?: HealthCheck;
  readonly instanceIds: readonly string[];
  /** The policies defined on the balancer, apart from those for stickiness. */
  readonly policyNames: readonly string[];
  readonly stickinessPolicyNames: readonly string[];
  /** Policy names by listener port. */
  readonly listenerPolicies: ReadonlyMap<number, readonly string[]>;
  /** Policy names by backend port. */
  readonly backendPolicies: ReadonlyMap<number, readonly string[]>;
}

/** Tags to set, and keys to remove. */
export interface TagChange {
  readonly set: Tags;
  readonly remove: readonly string[];
}

/** Where a balancer can be reached. Only Outscale's OAPI tells this, and not at once for a new balancer. */
export interface BalancerAddresses {
  readonly publicIp?: string;
  readonly privateIp?: string;
}

export interface PublicIp {
  readonly id: string;
  readonly address: string;
  readonly pool?: string;
  readonly inUse: boolean;
  readonly instanceId?: string;
}

/** One of the account's public IPs, or any free one from a pool. */
export type IpChoice = { readonly address: string } | { readonly pool: string };
