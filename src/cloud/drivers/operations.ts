// All that a driver can be asked to do. Each operation takes one right on each API that has it.
import type { Action } from '../model/actions.ts';
import type { Image, ImageQuery, InstanceSize, LaunchRequest } from '../model/machines.ts';
import type {
  NetworkAttributes,
  NetworkBalancer,
  NetworkListener,
  TargetGroup,
} from '../model/network-balancers.ts';
import type {
  Attributes,
  BackendHealth,
  Balancer,
  BalancerAddresses,
  BalancerSpec,
  Instance,
  PublicIp,
  RouteTable,
  SecurityGroup,
  Subnet,
  Tags,
} from '../model/resources.ts';

/** Undefined for a cluster outside any network, as on Outscale's public cloud. */
interface Network {
  readonly vpcId: string | undefined;
}

interface Ids {
  readonly ids: readonly string[];
}

type Keys = Ids & { readonly keys: readonly string[] };
type Tagging = Ids & { readonly tags: Tags };
type Of<Kind extends Action['kind']> = Action & { readonly kind: Kind };

export interface Created {
  /** An ID or an ARN. */
  readonly id?: string;
  readonly dnsName?: string;
  readonly isProvisioning?: boolean;
}

export interface Listed<T> {
  readonly resource: T;
  /** Whether it is in the cluster's network, and of a type that we make. */
  readonly mayBeOurs: boolean;
}

export interface BalancerList {
  readonly listed: readonly Listed<Balancer>[];
  readonly hasTags: boolean;
  readonly hasBackendPolicies: boolean;
}

export interface RouteTarget {
  readonly instanceId: string;
  /** Needed when the instance has several interfaces, as the cloud then refuses to choose. */
  readonly interfaceId?: string;
}

type Health = [instanceId: string, health: BackendHealth][];

interface RouteKey {
  readonly tableId: string;
  readonly destination: string;
}

/** The input and the output of each. Tags come in the order asked. */
interface Reads {
  'read-instances': [Network, Instance[]];
  /** With `isNamed` the IDs go in a list, not in a filter: dearer if one is unknown, but it outlasts a zone. */
  'read-instances-by-id': [Ids & { readonly isNamed?: boolean }, readonly Instance[]];
  'read-subnets': [Network, Subnet[]];
  'read-subnets-by-id': [Ids, Subnet[]];
  'read-route-tables': [Network, RouteTable[]];
  'read-groups': [Network, SecurityGroup[]];
  /** Every group in the region. Each network has at least one, even after its subnets are gone. */
  'read-group-networks': [undefined, (Network & { readonly tags: Tags })[]];
  'read-fargate-machines': [Network & { readonly ips?: readonly string[] }, Instance[]];
  'read-zone-ids': [undefined, [name: string, id: string][]];
  'read-topology': [Ids, Map<string, string[]>];
  'read-balancers': [Network, BalancerList];
  'read-balancer-policies': [undefined, Balancer[]];
  'read-balancer-tags': [Ids, Tags[]];
  'read-balancer-attributes': [{ readonly name: string }, Attributes];
  'read-balancer-addresses': [undefined, [name: string, BalancerAddresses][]];
  'read-backend-health': [{ readonly name: string }, Health];
  'read-public-ips': [undefined, PublicIp[]];
  'read-network-balancers': [Network, Listed<NetworkBalancer>[]];
  'read-target-groups': [Network, Listed<TargetGroup>[]];
  'read-network-tags': [Ids, Tags[]];
  'read-network-listeners': [NetworkBalancer, NetworkListener[]];
  'read-listener-certificates': [NetworkListener, string[]];
  'read-network-attributes': [NetworkBalancer, NetworkAttributes];
  'read-target-attributes': [TargetGroup, NetworkAttributes];
  'read-targets': [TargetGroup, string[]];
  'read-target-health': [TargetGroup, Health];
  'read-account-limits': [undefined, [name: string, limit: number][]];
  'read-account-id': [undefined, string | undefined];
  'read-images': [ImageQuery, Image[]];
  'read-instance-size': [{ readonly type: string }, InstanceSize | undefined];
}

/** The actions that are not exactly one operation of their own name. */
export type SplitKind =
  `tag-${string}` | 'create-balancer' | 'create-policy' | 'put-network-listener' | 'set-public-ip';

/** The input of each. */
type Writes = { [Kind in Exclude<Action['kind'], SplitKind>]: Of<Kind> & Network } & {
  'add-group-tags': Tagging;
  'remove-group-tags': Keys;
  'add-balancer-tags': Tagging;
  'remove-balancer-tags': Keys;
  'add-network-tags': Tagging;
  'remove-network-tags': Keys;
  'add-instance-tags': Tagging;
  /** A tag with another value stays. */
  'remove-instance-tags': Tagging;
  'create-balancer': { readonly spec: BalancerSpec };
  'create-balancer-with-ip': { readonly spec: BalancerSpec; readonly address: string };
  /** Without an address, the balancer goes back to one that the cloud owns. */
  'set-public-ip': { readonly name: string; readonly address?: string };
  'create-proxy-policy': Of<'create-policy'>;
  'create-tls-policy': Of<'create-policy'>;
  'create-network-listener': Of<'put-network-listener'>;
  'change-network-listener': Of<'put-network-listener'>;
  'add-listener-certificate': { readonly listenerArn?: string };
  'remove-listener-certificate': { readonly listenerArn?: string };
  'create-route': RouteKey & { readonly target: RouteTarget };
  'delete-route': RouteKey;
  'disable-source-check': { readonly instanceId: string };
  'disable-interface-source-check': { readonly interfaceId: string };
  'launch-instance': LaunchRequest;
  'terminate-instance': { readonly instanceId: string };
  /** It never takes an address away from whatever has it. */
  'link-public-ip': { readonly instanceId: string; readonly publicIpId: string };
};

export type WriteOperation = keyof Writes;
export type Operation = keyof Reads | WriteOperation;

export type Input<Name extends Operation> = Name extends keyof Reads
  ? Reads[Name][0]
  : Writes[Name & WriteOperation];

export type Output<Name extends Operation> = Name extends keyof Reads
  ? Reads[Name][1]
  : Name extends `create-${'group' | 'target-group' | 'network-listener' | `${'' | 'network-'}balancer${string}`}`
    ? Created
    : Name extends 'launch-instance'
      ? Instance
      : unknown;

export function isReadOperation(name: Operation): boolean {
  return name.startsWith('read-');
}
