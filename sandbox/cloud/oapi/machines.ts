import { type Disk, type Launch, type LaunchCodes, launchInstances } from '../machines/launch.ts';
import { terminate } from '../machines/life-cycle.ts';
import type { ApiRequest, Reply } from '../wire/action.ts';
import type { Params, Range } from '../wire/params.ts';
import { describeVm, validateVmId } from './vms.ts';

const CODES: LaunchCodes = {
  unknownType: '5024',
  tooLong: '4106',
  otherNetwork: '4086',
  repeatedToken: '4119',
};
const COUNTS: Range = [1, 1000];

export function createVms(request: ApiRequest): Reply {
  const vms = launchInstances(request.account, readLaunch(request), CODES);
  return { Vms: vms.map((vm) => describeVm(request, vm)) };
}

export function deleteVms(request: ApiRequest): Reply {
  const ids = request.params.requiredTexts('VmIds');
  for (const id of ids) validateVmId(request.state, id);
  const Vms = terminate(request, ids).map(({ id, previous, current }) => ({
    VmId: id,
    PreviousState: previous,
    CurrentState: current,
  }));
  return { Vms };
}

function readLaunch({ account, params }: ApiRequest): Launch {
  const minCount = params.integer('MinVmsCount', COUNTS) ?? 1;
  return {
    imageId: params.required('ImageId'),
    type: params.text('VmType') ?? account.dialect.instanceType,
    minCount,
    maxCount: params.integer('MaxVmsCount', COUNTS) ?? minCount,
    subnetId: params.text('SubnetId'),
    groupIds: params.texts('SecurityGroupIds'),
    zone: params.child('Placement')?.text('SubregionName'),
    disks: params.list('BlockDeviceMappings').map(readDisk),
    tags: {},
    clientToken: params.text('ClientToken'),
    userDataBase64: params.text('UserData'),
    keyName: params.text('KeypairName'),
  };
}

function readDisk(mapping: Params): Disk {
  const volume = mapping.child('Bsu');
  return {
    device: mapping.required('DeviceName'),
    sizeGiB: volume?.integer('VolumeSize', [1, 14_901]),
    type: volume?.choice('VolumeType', ['standard', 'gp2', 'io1']),
    deleteOnTermination: volume?.boolean('DeleteOnVmDeletion'),
  };
}
