import { tagList } from '../balancing/tags.ts';
import { listedToken, whileAlive } from '../compute/instances.ts';
import { lookUp } from '../compute/lookup.ts';
import { isGone } from '../relations.ts';
import { DEFAULT_USER_DATA, type Instance, type NetworkInterface, type State } from '../state.ts';
import { type ApiRequest, refuse, type Reply } from '../wire/action.ts';
import { type Filters, list, TAG_FILTERS } from './listing.ts';

/** There is none for a DNS name. */
const FILTERS: Filters<Instance> = {
  VmIds: ({ id }) => id,
  VmStateNames: ({ state }) => state,
  ImageIds: ({ imageId }) => imageId,
  VmTypes: ({ type }) => type,
  SubregionNames: ({ zone }) => zone,
  NetIds: whileAlive(({ vpcId }) => vpcId),
  SubnetIds: whileAlive(({ subnetId }) => subnetId),
  PrivateIps: whileAlive(({ privateIp }) => privateIp),
  PublicIps: whileAlive(({ publicIp }) => publicIp),
  SecurityGroupIds: whileAlive(({ groupIds }) => groupIds),
  NicNicIds: whileAlive(({ interfaces }) => interfaces.map(({ id }) => id)),
  NicPrivateIpsPrivateIps: whileAlive(({ interfaces }) => interfaces.flatMap(({ ipv4 }) => ipv4)),
  ...TAG_FILTERS,
};

/** One malformed ID fails the whole read. */
export function readVms(request: ApiRequest): Reply {
  const { account, params, state } = request;
  for (const id of params.child('Filters')?.texts('VmIds') ?? []) validateVmId(account.state, id);
  const filters = { ...FILTERS, ClientTokens: (vm: Instance) => listedToken(request, vm) };
  const { page, nextToken } = list(request, state.instances, filters);
  return { Vms: page.map((vm) => describeVm(request, vm)), NextPageToken: nextToken };
}

export function updateVm(request: ApiRequest): Reply {
  const { params, state } = request;
  const vm = liveVm(state, params.required('VmId'));
  vm.sourceDestCheck = params.boolean('IsSourceDestChecked') ?? params.missing('IsSourceDestChecked');
  return { Vm: describeVm(request, vm) };
}

/** A seeded VM may have any ID. */
export function validateVmId(state: State, id: string): void {
  if (state.instances.has(id) || /^i-[\da-f]{8}$/.test(id)) return;
  refuse(id.startsWith('i-') ? '4105' : '4104', `The ID '${id}' is malformed.`);
}

export function liveVm(state: State, id: string): Instance {
  validateVmId(state, id);
  const vm = lookUp('i', state.instances, id);
  return isGone(vm) || vm.state === 'shutting-down' ? refuse('6003', `The VM ${id} is ${vm.state}.`) : vm;
}

export function describeVm(request: ApiRequest, vm: Instance): Reply {
  const { account } = request;
  const identity = {
    VmId: vm.id,
    State: vm.state,
    VmType: vm.type,
    ImageId: vm.imageId,
    ClientToken: listedToken(request, vm),
    KeypairName: vm.keyName,
    CreationDate: new Date(vm.launchedAt).toISOString(),
    Placement: { SubregionName: vm.zone, Tenancy: 'default' },
    UserData: vm.userDataBase64 ?? Buffer.from(vm.userData ?? DEFAULT_USER_DATA).toString('base64'),
    Tags: tagList(vm.tags),
  };
  if (isGone(vm)) return identity;
  const nics = account.inListingOrder(vm.id, vm.interfaces).map((nic) => describeNic(request, vm, nic));
  return {
    ...identity,
    NetId: vm.vpcId,
    SubnetId: vm.subnetId,
    PrivateIp: vm.privateIp,
    PrivateDnsName: vm.privateDnsName,
    PublicIp: vm.publicIp,
    PublicDnsName: vm.publicDnsName,
    IsSourceDestChecked: vm.sourceDestCheck,
    SecurityGroups: describeGroups(request, account.inListingOrder(`groups of ${vm.id}`, vm.groupIds)),
    Nics: vm.vpcId && nics,
  };
}

function describeNic(request: ApiRequest, vm: Instance, nic: NetworkInterface): Reply {
  const { id, region } = request.account;
  const isPrimary = nic.deviceIndex === 0;
  const LinkPublicIp =
    isPrimary && vm.publicIp ? { PublicIp: vm.publicIp, PublicDnsName: vm.publicDnsName } : undefined;
  return {
    NicId: nic.id,
    AccountId: id,
    NetId: vm.vpcId,
    SubnetId: nic.subnetId,
    State: nic.status,
    MacAddress: nic.mac,
    IsSourceDestChecked: isPrimary ? vm.sourceDestCheck : (nic.sourceDestCheck ?? true),
    SecurityGroups: describeGroups(request, vm.groupIds),
    LinkNic: { DeviceNumber: nic.deviceIndex, State: nic.status === 'in-use' ? 'attached' : nic.status },
    LinkPublicIp,
    PrivateIps: nic.ipv4.map((PrivateIp, index) => ({
      PrivateIp,
      PrivateDnsName: `ip-${PrivateIp.replaceAll('.', '-')}.${region}.compute.internal`,
      IsPrimary: index === 0,
      LinkPublicIp: index === 0 ? LinkPublicIp : undefined,
    })),
  };
}

function describeGroups({ state }: ApiRequest, ids: string[]): Reply[] {
  return ids.map((id) => ({ SecurityGroupId: id, SecurityGroupName: state.groups.get(id)?.name }));
}
