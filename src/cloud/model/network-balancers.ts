// AWS's network load balancers and their parts, as the controllers see them.
import type { Balancer, BalancerBase, Tags } from './resources.ts';

export type AnyBalancer = Balancer | NetworkBalancer;

/** A classic and a network balancer may have the same name. */
export type BalancerRef = Pick<AnyBalancer, 'kind' | 'name'>;

/** A balancer's subnet and address in one zone. */
export interface Mapping {
  readonly subnetId: string;
  readonly zone: string;
  /** The Elastic IP's allocation ID or the private address, where one was chosen. */
  readonly address?: string;
}

export interface NetworkBalancerSpec extends BalancerBase {
  readonly mappings: readonly Mapping[];
  readonly dualStack: boolean;
}

/** Other ELBv2 balancers are listed too, without their tags: they take up names and use groups. */
export interface NetworkBalancer extends NetworkBalancerSpec {
  readonly kind: 'network';
  readonly arn: string;
  readonly dnsName: string;
  /** As for a classic balancer. */
  readonly tagsUnknown?: boolean;
  /** Why the cloud could not set it up. */
  readonly failure?: string;
  /** Why it cannot scale, though it carries traffic. */
  readonly impairment?: string;
  /** Whether the cloud is still setting it up, so that it carries no traffic yet. */
  readonly isProvisioning?: boolean;
}

export interface NetworkListenerSpec {
  readonly port: number;
  /** TCP, UDP, TCP_UDP or TLS. */
  readonly protocol: string;
  readonly targetGroupArn: string;
  readonly certificate?: string;
  readonly tlsPolicy?: string;
}

export interface NetworkListener extends NetworkListenerSpec {
  readonly arn: string;
  /** Those beside the default one, where they have been read. */
  readonly moreCertificates?: readonly string[];
}

export interface TargetHealthCheck {
  readonly protocol: string;
  /** A number, or `traffic-port`. */
  readonly port: string;
  readonly path?: string;
  readonly intervalSeconds: number;
  readonly timeoutSeconds: number;
  readonly healthyThreshold: number;
  readonly unhealthyThreshold: number;
}

export interface TargetGroupSpec {
  readonly name: string;
  readonly protocol: string;
  readonly port: number;
  readonly healthCheck: TargetHealthCheck;
  readonly tags: Tags;
}

export interface TargetGroup extends TargetGroupSpec {
  readonly arn: string;
  readonly balancerArns: readonly string[];
  /** As for a classic balancer. */
  readonly tagsUnknown?: boolean;
}

/** Named and spelt as on the wire, such as `proxy_protocol_v2.enabled`. */
export type NetworkAttributes = ReadonlyMap<string, string>;

/** A balancer or a target group. */
export interface Handle {
  readonly name: string;
  readonly arn: string;
}

export function placed(
  mappings: readonly Mapping[],
): Pick<NetworkBalancer, 'mappings' | 'subnetIds' | 'zones'> {
  return {
    mappings,
    subnetIds: mappings.map(({ subnetId }) => subnetId),
    zones: mappings.map(({ zone }) => zone),
  };
}
