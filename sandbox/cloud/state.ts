// What the emulated account holds. All of it is plain data: read it to see what a client did, and
// change it in place to play someone at the console. Nothing is cached, so a change counts at once.
import type { NetworkBalancer, TargetGroup } from './network-balancing/state.ts';

/** The emulator reads own properties only and replaces tags by spreading, so any key is safe. */
export type Tags = Record<string, string>;

export interface Zone {
  name: string;
  id: string;
  type: 'availability-zone' | 'local-zone' | 'wavelength-zone';
}

export interface Vpc {
  id: string;
  cidr: string;
  internetGatewayId?: string;
  tags: Tags;
}

export interface Subnet {
  id: string;
  vpcId: string;
  zone: string;
  cidr: string;
  ipv6Cidr?: string;
  freeAddresses: number;
  tags: Tags;
}

/** A route to an instance that is not running is reported as a blackhole. */
export interface Route {
  destination: string;
  /** `local`, or the ID of an internet or NAT gateway. */
  gatewayId?: string;
  instanceId?: string;
  interfaceId?: string;
}

export interface RouteTable {
  id: string;
  vpcId: string;
  /** The main table serves every subnet that no other table names. */
  main: boolean;
  subnetIds: string[];
  routes: Route[];
  tags: Tags;
}

export type InstanceState =
  'pending' | 'running' | 'stopping' | 'stopped' | 'shutting-down' | 'terminated' | 'quarantine';

export interface NetworkInterface {
  id: string;
  deviceIndex: number;
  /** Zero if unset. Each card counts its devices from zero. */
  networkCardIndex?: number;
  subnetId: string;
  status: 'in-use' | 'attaching' | 'detaching';
  mac: string;
  /** The primary address comes first. */
  ipv4: string[];
  ipv6: string[];
  /** For secondary interfaces only: the primary one follows its instance. */
  sourceDestCheck?: boolean;
}

/** An interface of no instance or balancer, such as a Fargate Pod's or a database's. */
export interface StandaloneInterface {
  id: string;
  subnetId: string;
  privateIp: string;
  description: string;
  attached: boolean;
  groupIds: string[];
}

export interface Instance {
  id: string;
  state: InstanceState;
  type: string;
  zone: string;
  /** Absent, like the subnet and the interfaces, outside a Net. */
  vpcId?: string;
  subnetId?: string;
  privateIp: string;
  privateDnsName: string;
  publicIp?: string;
  publicDnsName?: string;
  interfaces: NetworkInterface[];
  groupIds: string[];
  sourceDestCheck: boolean;
  /** Set it to emulate an instance that runs, but fails the probes of every balancer. */
  failsProbes?: boolean;
  /** AWS's topology, top layer first. Most instance types have none. */
  networkNodes?: string[];
  /** Outscale's physical placement, which only the metadata service tells. */
  placement?: { cluster: string; server: string };
  /** As plain text. Only OAPI shows it, and shows `DEFAULT_USER_DATA` for an instance that has none. */
  userData?: string;
  /** Exactly as the launch sent it. */
  userDataBase64?: string;
  clientToken?: string;
  /** Of the request that launched it, to tell a repeat from another use of the token. */
  launchDigest?: string;
  imageId?: string;
  keyName?: string;
  /** Its name, also when the launch gave an ARN. */
  instanceProfile?: string;
  /** Without a size it has the image's. */
  rootVolume?: { sizeGiB?: number; deleteOnTermination: boolean };
  requiresMetadataTokens?: boolean;
  launchedAt: number;
  tags: Tags;
}

export type Architecture = 'x86_64' | 'arm64';

/** One of another owner is public. */
export interface Image {
  id: string;
  name: string;
  ownerId: string;
  createdAt: number;
  state: 'pending' | 'available' | 'failed';
  rootDevice: string;
  architecture: Architecture;
  /** The smallest root volume that holds it. */
  sizeGiB: number;
}

/** It holds a secret, as a node's user data does, so that a test can look for it in the output. */
export const DEFAULT_USER_DATA = '#cloud-config\njoin-token: secret-from-user-data\n';

/** One inbound permission for one source. */
export interface Rule {
  /** `tcp`, `udp`, `icmp`, `icmpv6`, a protocol number, or `-1` for all (which has no ports). */
  protocol: string;
  fromPort?: number;
  toPort?: number;
  /** A CIDR of either family, a group ID, or `LBU_SOURCE_GROUP`. */
  source: string;
  description?: string;
}

/** The owner and name of the group that LBUs outside a Net send from. */
export const LBU_SOURCE_GROUP = 'outscale-elb/outscale-elb-sg';

export interface Group {
  id: string;
  name: string;
  description: string;
  vpcId?: string;
  rules: Rule[];
  tags: Tags;
}

export type ListenerProtocol = 'TCP' | 'SSL' | 'HTTP' | 'HTTPS';

export interface Listener {
  protocol: ListenerProtocol;
  port: number;
  instanceProtocol: ListenerProtocol;
  instancePort: number;
  certificateId?: string;
  policyNames: string[];
}

export interface HealthCheck {
  /** Such as `TCP:30080` or `HTTP:10256/healthz`. */
  target: string;
  interval: number;
  timeout: number;
  healthyThreshold: number;
  unhealthyThreshold: number;
}

export interface BalancerAttributes {
  crossZone: boolean;
  idleTimeout: number;
  draining: { enabled: boolean; timeout: number };
  accessLog: { enabled: boolean; bucket?: string; prefix?: string; interval?: number };
}

export interface Policy {
  name: string;
  type: string;
  attributes: Record<string, string>;
}

export interface Balancer {
  name: string;
  dnsName: string;
  scheme: 'internet-facing' | 'internal';
  /** Absent outside a Net, where a balancer has a zone but no subnets and no groups. */
  vpcId?: string;
  subnetIds: string[];
  zones: string[];
  groupIds: string[];
  listeners: Listener[];
  healthCheck: HealthCheck;
  instanceIds: string[];
  attributes: BalancerAttributes;
  policies: Policy[];
  /** Policy names by instance port. */
  backendPolicies: Record<number, string[]>;
  publicIp?: string;
  privateIp: string;
  createdAt: number;
  /** Noted only while `behaviour.reloadingMs` is set. */
  backendsChangedAt?: number;
  /** By instance ID. Noted only while `behaviour.backendWarmupMs` is set. */
  probedSince?: Record<string, number>;
  tags: Tags;
}

/** Until `goneAt` it holds its groups, IPs and target groups, and on Outscale its name. */
export interface DeletedBalancer<Kind = Balancer> {
  balancer: Kind;
  goneAt: number;
}

/** In use while a balancer or an instance has its address. */
export interface PublicIp {
  id: string;
  address: string;
  tags: Tags;
}

export interface Certificate {
  /** An ARN or an ORN. */
  id: string;
  /** The common name that a TLS client sees. */
  name: string;
}

export interface Bucket {
  name: string;
}

/** Zones, balancers, target groups and buckets are keyed by name, the rest by ID. */
export interface State {
  zones: Map<string, Zone>;
  vpcs: Map<string, Vpc>;
  subnets: Map<string, Subnet>;
  routeTables: Map<string, RouteTable>;
  instances: Map<string, Instance>;
  interfaces: Map<string, StandaloneInterface>;
  groups: Map<string, Group>;
  balancers: Map<string, Balancer>;
  deletedBalancers: Map<string, DeletedBalancer>;
  networkBalancers: Map<string, NetworkBalancer>;
  deletedNetworkBalancers: Map<string, DeletedBalancer<NetworkBalancer>>;
  targetGroups: Map<string, TargetGroup>;
  publicIps: Map<string, PublicIp>;
  certificates: Map<string, Certificate>;
  buckets: Map<string, Bucket>;
  images: Map<string, Image>;
  keyPairs: Set<string>;
  /** Each holds a role of the same name. */
  instanceProfiles: Set<string>;
  /** Where the cloud has no capacity, as `<zone> <type>`. */
  soldOut: Set<string>;
}

export function emptyState(): State {
  return {
    zones: new Map(),
    vpcs: new Map(),
    subnets: new Map(),
    routeTables: new Map(),
    instances: new Map(),
    interfaces: new Map(),
    groups: new Map(),
    balancers: new Map(),
    deletedBalancers: new Map(),
    networkBalancers: new Map(),
    deletedNetworkBalancers: new Map(),
    targetGroups: new Map(),
    publicIps: new Map(),
    certificates: new Map(),
    buckets: new Map(),
    images: new Map(),
    keyPairs: new Set(),
    instanceProfiles: new Set(),
    soldOut: new Set(),
  };
}
