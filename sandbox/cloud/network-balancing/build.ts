// Resources as the cloud first makes them, with the defaults for whatever a seed leaves out.
import type { Account } from '../account.ts';
import type { Subnet } from '../state.ts';
import { balancerDefaults, targetGroupDefaults } from './attributes.ts';
import type {
  Mapping,
  NetworkBalancer,
  NetworkListener,
  Target,
  TargetGroup,
  TargetHealthCheck,
} from './state.ts';

export const DEFAULT_TLS_POLICY = 'ELBSecurityPolicy-2016-08';

export type MappingSeed = Partial<Mapping> & Pick<Mapping, 'subnetId'>;

/** TCP unless it says otherwise. */
export type ListenerSeed = Partial<NetworkListener> & Pick<NetworkListener, 'port' | 'targetGroupArn'>;

export interface NetworkBalancerSeed extends Omit<Partial<NetworkBalancer>, 'mappings' | 'listeners'> {
  name: string;
  /** A subnet's ID is enough. */
  mappings: (string | MappingSeed)[];
  listeners?: ListenerSeed[];
}

export interface TargetGroupSeed extends Omit<Partial<TargetGroup>, 'healthCheck' | 'targets'> {
  name: string;
  vpcId: string;
  port: number;
  healthCheck?: Partial<TargetHealthCheck>;
  /** An instance's ID is enough. */
  targets?: (string | Target)[];
}

export function buildNetworkBalancer(account: Account, seed: NetworkBalancerSeed): NetworkBalancer {
  const { name, type = 'network', scheme = 'internet-facing', ipAddressType = 'ipv4' } = seed;
  const serial = newSerial(account);
  const arn =
    seed.arn ??
    arnOf(account, `loadbalancer/${type === 'gateway' ? 'gwy' : type.slice(0, 3)}/${name}/${serial}`);
  const mappings = seed.mappings.map((given) =>
    buildMapping(account, { scheme, ipAddressType }, typeof given === 'string' ? { subnetId: given } : given),
  );
  return {
    arn,
    type,
    dnsName: `${name}-${serial}.elb.${account.region}.amazonaws.com`,
    scheme,
    vpcId: subnetOf(account, mappings[0]?.subnetId ?? 'subnet').vpcId,
    ipAddressType,
    ipv6SourceNat: false,
    groupIds: [],
    createdAt: Date.now(),
    tags: {},
    ...seed,
    mappings,
    listeners: (seed.listeners ?? []).map((listener) => buildListener(account, arn, listener)),
    attributes: { ...balancerDefaults(scheme), ...seed.attributes },
  };
}

export function buildMapping(
  account: Account,
  { scheme, ipAddressType }: Pick<NetworkBalancer, 'scheme' | 'ipAddressType'>,
  seed: MappingSeed,
): Mapping {
  const subnet = subnetOf(account, seed.subnetId);
  const elasticIp = account.state.publicIps.get(seed.allocationId ?? '');
  const ownIp = account.newPrivateIp(subnet);
  return {
    zone: subnet.zone,
    privateIp: ownIp,
    ...(seed.privateIp && { isPrivateIpChosen: true }),
    ...(scheme === 'internet-facing' && { publicIp: elasticIp?.address ?? account.newPublicIp() }),
    ...(ipAddressType === 'dualstack' && { ipv6: account.newIpv6(subnet) }),
    ...seed,
  };
}

export function buildListener(account: Account, balancerArn: string, seed: ListenerSeed): NetworkListener {
  return {
    arn: `${balancerArn.replace(':loadbalancer/', ':listener/')}/${newSerial(account)}`,
    protocol: 'TCP',
    ...(seed.protocol === 'TLS' && { tlsPolicy: DEFAULT_TLS_POLICY }),
    tags: {},
    ...seed,
  };
}

export function buildTargetGroup(account: Account, seed: TargetGroupSeed): TargetGroup {
  const { name, port, protocol = 'TCP', targetType = 'instance', targets = [] } = seed;
  return {
    arn: arnOf(account, `targetgroup/${name}/${newSerial(account)}`),
    protocol,
    targetType,
    ipAddressType: 'ipv4',
    draining: [],
    tags: {},
    ...seed,
    healthCheck: { ...defaultHealthCheck(seed.healthCheck?.protocol), ...seed.healthCheck },
    attributes: { ...targetGroupDefaults({ protocol, targetType }), ...seed.attributes },
    targets: targets.map((given) => (typeof given === 'string' ? { id: given, port } : given)),
  };
}

export function defaultHealthCheck(protocol: TargetHealthCheck['protocol'] = 'TCP'): TargetHealthCheck {
  return {
    protocol,
    port: 'traffic-port',
    ...(protocol !== 'TCP' && { path: '/', httpCodes: '200-399' }),
    interval: 30,
    timeout: protocol === 'HTTP' ? 6 : 10,
    healthyThreshold: 5,
    unhealthyThreshold: 2,
  };
}

function arnOf({ region, id }: Account, resource: string): string {
  return `arn:aws:elasticloadbalancing:${region}:${id}:${resource}`;
}

/** A name that is used again gets a new ARN and a new DNS name. */
function newSerial(account: Account): string {
  return account.next('arn').toString(16).padStart(16, '0');
}

function subnetOf({ state }: Account, id: string): Subnet {
  const subnet = state.subnets.get(id);
  if (!subnet) throw new Error(`The emulated cloud has no ${id}.`);
  return subnet;
}
