import { isGone } from '../relations.ts';
import type { Instance, InstanceState, NetworkInterface } from '../state.ts';
import { type ApiRequest, refuse, type Reply } from '../wire/action.ts';
import { describeAddresses, groupSet } from './interfaces.ts';
import { list, type Listing, tagSet } from './listing.ts';
import { lookUp } from './lookup.ts';

const STATE_CODES: Record<InstanceState, number> = {
  pending: 0,
  running: 16,
  'shutting-down': 32,
  terminated: 48,
  stopping: 64,
  stopped: 80,
  quarantine: 96,
};

/** A terminated instance has lost its network, so it cannot be found by it either. */
export function whileAlive<Field>(
  read: (instance: Instance) => Field,
): (instance: Instance) => Field | undefined {
  return (instance) => (isGone(instance) ? undefined : read(instance));
}

export function instanceState(name: InstanceState): Reply {
  return { code: STATE_CODES[name], name };
}

export function listedToken({ account }: ApiRequest, { clientToken }: Instance): string | undefined {
  return account.behaviour.listsClientTokens ? clientToken : undefined;
}

const INSTANCES: Listing<Instance> = {
  ids: { kind: 'i', parameter: 'InstanceId' },
  tagsOf: ({ tags }) => tags,
  filters: {
    'instance-id': ({ id }) => id,
    'instance-type': ({ type }) => type,
    'image-id': ({ imageId }) => imageId,
    'instance-state-name': ({ state }) => state,
    'instance-state-code': ({ state }) => STATE_CODES[state],
    'availability-zone': ({ zone }) => zone,
    'vpc-id': whileAlive(({ vpcId }) => vpcId),
    'subnet-id': whileAlive(({ subnetId }) => subnetId),
    'private-dns-name': whileAlive(({ privateDnsName }) => privateDnsName),
    'private-ip-address': whileAlive(({ privateIp }) => privateIp),
    'dns-name': whileAlive(({ publicDnsName }) => publicDnsName),
    'ip-address': whileAlive(({ publicIp }) => publicIp),
    'source-dest-check': whileAlive(({ sourceDestCheck }) => sourceDestCheck),
    'group-id': whileAlive(({ groupIds }) => groupIds),
    'instance.group-id': whileAlive(({ groupIds }) => groupIds),
    'network-interface.network-interface-id': whileAlive(({ interfaces }) => interfaces.map(({ id }) => id)),
    'network-interface.addresses.private-ip-address': whileAlive(({ interfaces }) =>
      interfaces.flatMap(({ ipv4 }) => ipv4),
    ),
    'network-interface.ipv6-addresses.ipv6-address': whileAlive(({ interfaces }) =>
      interfaces.flatMap(({ ipv6 }) => ipv6),
    ),
  },
};

const TOPOLOGY: Listing<Instance> = {
  ids: { kind: 'i', parameter: 'InstanceId' },
  maxResults: [1, 100],
  filters: { 'availability-zone': ({ zone }) => zone, 'instance-type': ({ type }) => type },
};
const MOST_TOPOLOGY_IDS = 100;

export function describeInstances(request: ApiRequest): Reply {
  const filters = { ...INSTANCES.filters, 'client-token': (each: Instance) => listedToken(request, each) };
  const { page, nextToken } = list(request, request.state.instances, { ...INSTANCES, filters });
  const reservationSet = page.map((instance) => ({
    reservationId: instance.id.replace(/^i/, 'r'),
    ownerId: request.account.id,
    instancesSet: [describeInstance(request, instance)],
  }));
  return { reservationSet, nextToken };
}

export function describeInstanceTopology(request: ApiRequest): Reply {
  const { params, state } = request;
  if (params.list('InstanceId').length > MOST_TOPOLOGY_IDS) {
    params.invalid('InstanceId', `may name at most ${MOST_TOPOLOGY_IDS} instances`);
  }
  const { page, nextToken } = list(request, state.instances, TOPOLOGY);
  const instanceSet = page
    .filter((instance) => instance.state === 'running' && instance.networkNodes)
    .map(({ id, type, zone, networkNodes }) => ({
      instanceId: id,
      instanceType: type,
      networkNodeSet: networkNodes,
      availabilityZone: zone,
      zoneId: state.zones.get(zone)?.id,
    }));
  return { instanceSet, nextToken };
}

export function modifyInstanceAttribute({ params, state }: ApiRequest): Reply {
  const instance = lookUp('i', state.instances, params.required('InstanceId'));
  const isNamed = params.text('Attribute') === 'sourceDestCheck';
  const sourceDestCheck = (isNamed ? params : params.child('SourceDestCheck'))?.boolean('Value');
  const groupIds = params.texts('GroupId').map((id) => lookUp('sg', state.groups, id).id);
  if ((sourceDestCheck !== undefined) === groupIds.length > 0) {
    refuse('InvalidParameterCombination', 'Exactly one attribute must be specified.');
  }
  if (isGone(instance)) refuse('IncorrectInstanceState', `The instance '${instance.id}' is terminated.`);
  requireOneInterface(instance);
  if (sourceDestCheck === undefined) instance.groupIds = groupIds;
  else instance.sourceDestCheck = sourceDestCheck;
  return { return: true };
}

export function requireOneInterface({ id, interfaces }: Instance): void {
  if (interfaces.length <= 1) return;
  refuse(
    'InvalidInstanceID',
    `There are multiple interfaces attached to instance '${id}'. Specify an interface ID.`,
  );
}

export function describeInstance(request: ApiRequest, instance: Instance): Reply {
  const identity = {
    instanceId: instance.id,
    instanceState: instanceState(instance.state),
    imageId: instance.imageId,
    clientToken: listedToken(request, instance),
    keyName: instance.keyName,
    instanceType: instance.type,
    launchTime: request.account.timestamp(instance.launchedAt),
    placement: { availabilityZone: instance.zone, tenancy: 'default' },
    tagSet: tagSet(instance.tags),
  };
  if (isGone(instance))
    return { ...identity, privateDnsName: '', dnsName: '', groupSet: [], networkInterfaceSet: [] };
  return {
    ...identity,
    privateDnsName: instance.privateDnsName,
    dnsName: instance.publicDnsName ?? '',
    privateIpAddress: instance.privateIp,
    ipAddress: instance.publicIp,
    vpcId: instance.vpcId,
    subnetId: instance.subnetId,
    sourceDestCheck: instance.sourceDestCheck,
    groupSet: groupSet(request.state, instance.groupIds),
    networkInterfaceSet: request.account
      .inListingOrder(instance.id, instance.interfaces)
      .map((nic) => describeInterface(request, instance, nic)),
  };
}

function describeInterface({ account, state }: ApiRequest, instance: Instance, nic: NetworkInterface): Reply {
  const isPrimary = nic.deviceIndex === 0 && !nic.networkCardIndex;
  const { publicIp, publicDnsName } = instance;
  return {
    networkInterfaceId: nic.id,
    subnetId: nic.subnetId,
    vpcId: instance.vpcId,
    status: nic.status,
    macAddress: nic.mac,
    sourceDestCheck: isPrimary ? instance.sourceDestCheck : (nic.sourceDestCheck ?? true),
    groupSet: groupSet(state, instance.groupIds),
    attachment: {
      deviceIndex: nic.deviceIndex,
      networkCardIndex: nic.networkCardIndex,
      status: nic.status === 'in-use' ? 'attached' : nic.status,
    },
    ...describeAddresses(account, nic, isPrimary && publicIp ? { publicIp, publicDnsName } : undefined),
  };
}
