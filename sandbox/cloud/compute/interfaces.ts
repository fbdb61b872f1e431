import type { Account } from '../account.ts';
import type { Mapping, NetworkBalancer } from '../network-balancing/state.ts';
import { balancersWithInterfaces, isGone, networkBalancersWithInterfaces } from '../relations.ts';
import type { Balancer, Instance, NetworkInterface, StandaloneInterface, State } from '../state.ts';
import { type ApiRequest, refuse, type Reply } from '../wire/action.ts';
import { list, type Listing } from './listing.ts';
import { notFound } from './lookup.ts';

/** An interface as the API shows it, whoever holds it. */
interface Listed extends Pick<NetworkInterface, 'id' | 'subnetId' | 'ipv4' | 'ipv6'> {
  vpcId: string | undefined;
  status: string;
  description: string;
  groupIds: string[];
  sourceDestCheck: boolean;
  instanceId?: string;
  deviceIndex?: number;
}

const INTERFACES: Listing<Listed> = {
  ids: { kind: 'eni', parameter: 'NetworkInterfaceId' },
  tagsOf: () => ({}),
  filters: {
    'network-interface-id': ({ id }) => id,
    'vpc-id': ({ vpcId }) => vpcId,
    'subnet-id': ({ subnetId }) => subnetId,
    status: ({ status }) => status,
    description: ({ description }) => description,
    'group-id': ({ groupIds }) => groupIds,
    'private-ip-address': ({ ipv4 }) => ipv4,
    'addresses.private-ip-address': ({ ipv4 }) => ipv4,
    'ipv6-addresses.ipv6-address': ({ ipv6 }) => ipv6,
    'attachment.instance-id': ({ instanceId }) => instanceId,
    'attachment.status': attachmentStatus,
  },
};

export function describeNetworkInterfaces(request: ApiRequest): Reply {
  const { account, state } = request;
  const all = [
    ...[...state.instances.values()].flatMap(ofInstance),
    ...balancersWithInterfaces(state).flatMap(ofBalancer),
    ...networkBalancersWithInterfaces(state).flatMap(ofNetworkBalancer),
    ...[...state.interfaces.values()].map((standalone) => ofStandalone(state, standalone)),
  ];
  const { page, nextToken } = list(request, new Map(all.map((nic) => [nic.id, nic])), INTERFACES);
  const networkInterfaceSet = page.map((nic) => {
    const status = attachmentStatus(nic);
    return {
      networkInterfaceId: nic.id,
      subnetId: nic.subnetId,
      vpcId: nic.vpcId,
      availabilityZone: state.subnets.get(nic.subnetId)?.zone,
      description: nic.description,
      status: nic.status,
      sourceDestCheck: nic.sourceDestCheck,
      groupSet: groupSet(state, nic.groupIds),
      attachment: status && { instanceId: nic.instanceId, deviceIndex: nic.deviceIndex ?? 1, status },
      ...describeAddresses(account, nic),
    };
  });
  return { networkInterfaceSet, nextToken };
}

export function modifyNetworkInterfaceAttribute({ params, state }: ApiRequest): Reply {
  const [instance, nic] = attachedInterface(state, params.required('NetworkInterfaceId'));
  const sourceDestCheck =
    params.child('SourceDestCheck')?.boolean('Value') ??
    refuse('InvalidParameterCombination', 'No attributes specified.');
  (nic.deviceIndex === 0 ? instance : nic).sourceDestCheck = sourceDestCheck;
  return { return: true };
}

export function attachedInterface(state: State, id: string): [Instance, NetworkInterface] {
  for (const instance of state.instances.values()) {
    const nic = instance.interfaces.find((each) => each.id === id);
    if (nic && !isGone(instance)) return [instance, nic];
  }
  return notFound('eni', id);
}

export function groupSet(state: State, groupIds: string[]): Reply[] {
  return groupIds.map((groupId) => ({ groupId, groupName: state.groups.get(groupId)?.name }));
}

export function describeAddresses(
  { region }: Account,
  { ipv4, ipv6 }: Pick<NetworkInterface, 'ipv4' | 'ipv6'>,
  association?: Reply,
): Reply {
  const address = (ip: string) => ({
    privateIpAddress: ip,
    privateDnsName: `ip-${ip.replaceAll('.', '-')}.${region}.compute.internal`,
  });
  return {
    ...(ipv4[0] !== undefined && address(ipv4[0])),
    association,
    privateIpAddressesSet: ipv4.map((ip, index) => ({
      ...address(ip),
      primary: index === 0,
      association: index === 0 ? association : undefined,
    })),
    ipv6AddressesSet: ipv6.map((ipv6Address) => ({ ipv6Address })),
  };
}

function attachmentStatus({ status }: Listed): string | undefined {
  if (status === 'available') return undefined;
  return status === 'in-use' ? 'attached' : status;
}

function ofInstance(instance: Instance): Listed[] {
  if (isGone(instance)) return [];
  return instance.interfaces.map((nic) => ({
    ...nic,
    vpcId: instance.vpcId,
    description: '',
    groupIds: instance.groupIds,
    sourceDestCheck: nic.deviceIndex === 0 ? instance.sourceDestCheck : (nic.sourceDestCheck ?? true),
    instanceId: instance.id,
  }));
}

/** A classic balancer has one private address here, so it shows one interface, in its first subnet. */
function ofBalancer(balancer: Balancer): Listed[] {
  const { name, subnetIds, privateIp } = balancer;
  return subnetIds.slice(0, 1).map((subnetId) => balancerInterface(name, balancer, { subnetId, privateIp }));
}

function ofNetworkBalancer(balancer: NetworkBalancer): Listed[] {
  const label = balancer.arn.replace(/.*:loadbalancer\//, '');
  return balancer.mappings.map((mapping) => balancerInterface(label, balancer, mapping));
}

function balancerInterface(
  label: string,
  { vpcId, groupIds }: Pick<Balancer, 'vpcId' | 'groupIds'>,
  { subnetId, privateIp, ipv6 }: Omit<Mapping, 'zone'>,
): Listed {
  return {
    id: `eni-${Buffer.from(privateIp.split('.').map(Number)).reverse().toString('hex')}`,
    subnetId,
    vpcId,
    status: 'in-use',
    description: `ELB ${label}`,
    groupIds,
    sourceDestCheck: true,
    ipv4: [privateIp],
    ipv6: ipv6 ? [ipv6] : [],
  };
}

function ofStandalone(state: State, { privateIp, attached, ...nic }: StandaloneInterface): Listed {
  const vpcId = state.subnets.get(nic.subnetId)?.vpcId;
  return {
    ...nic,
    vpcId,
    status: attached ? 'in-use' : 'available',
    sourceDestCheck: true,
    ipv4: [privateIp],
    ipv6: [],
  };
}
