// The records of ELBv2. Like the rest of the state, they are plain data that a test may change.
import type { Balancer, Tags } from '../state.ts';

export type NetworkProtocol = 'TCP' | 'UDP' | 'TCP_UDP' | 'TLS';

/** Named and spelt as on the wire, such as `deletion_protection.enabled`. */
export type Attributes = Record<string, string>;

/** A balancer's subnet and addresses in one zone. */
export interface Mapping {
  subnetId: string;
  zone: string;
  privateIp: string;
  /** The API shows a private address only when the client chose it. */
  isPrivateIpChosen?: boolean;
  /** The Elastic IP behind `publicIp`, when that is not one of the cloud's own. */
  allocationId?: string;
  publicIp?: string;
  ipv6?: string;
}

export interface NetworkListener {
  arn: string;
  protocol: NetworkProtocol;
  port: number;
  targetGroupArn: string;
  certificateId?: string;
  /** The certificate list, from which a client picks by server name. It may hold the default one too. */
  listedCertificateIds?: string[];
  tlsPolicy?: string;
  alpnPolicy?: string;
  tags: Tags;
}

export interface NetworkBalancer {
  arn: string;
  name: string;
  /** The other types can only be seeded, to stand for somebody else's balancer in a listing. */
  type: 'network' | 'application' | 'gateway';
  dnsName: string;
  scheme: Balancer['scheme'];
  vpcId: string;
  ipAddressType: 'ipv4' | 'dualstack';
  ipv6SourceNat: boolean;
  mappings: Mapping[];
  /** A balancer created without groups accepts all clients, and cannot be given a group later. */
  groupIds: string[];
  listeners: NetworkListener[];
  attributes: Attributes;
  /** Set it to emulate a balancer that failed to provision. */
  failure?: string;
  /** Set it to emulate a balancer that carries traffic but cannot scale. */
  impairment?: string;
  createdAt: number;
  tags: Tags;
}

export interface TargetHealthCheck {
  protocol: 'TCP' | 'HTTP' | 'HTTPS';
  /** A number, or `traffic-port`. */
  port: string;
  path?: string;
  httpCodes?: string;
  interval: number;
  timeout: number;
  healthyThreshold: number;
  unhealthyThreshold: number;
}

export interface Target {
  /** An instance's ID, or in a group of type `ip` an address. */
  id: string;
  port: number;
}

export interface TargetGroup {
  arn: string;
  name: string;
  vpcId: string;
  protocol: NetworkProtocol;
  port: number;
  targetType: 'instance' | 'ip';
  ipAddressType: 'ipv4' | 'ipv6';
  healthCheck: TargetHealthCheck;
  attributes: Attributes;
  targets: Target[];
  /** By target ID. Noted only while `behaviour.backendWarmupMs` is set. */
  probedSince?: Record<string, number>;
  /** Deregistered targets, which DescribeTargetHealth still lists until `goneAt`. */
  draining: (Target & { goneAt: number })[];
  tags: Tags;
}
