// Reads the parameters of RunInstances.
import type { Disk, Launch } from '../machines/launch.ts';
import { type ApiRequest, notImplemented, refuse } from '../wire/action.ts';
import type { Params, Range } from '../wire/params.ts';
import { tagsAtCreation } from './tags.ts';

const COUNTS: Range = [1, 1000];
const VOLUME_TYPES = {
  aws: ['standard', 'gp2', 'gp3', 'io1', 'io2', 'sc1', 'st1'],
  osc: ['standard', 'gp2', 'io1'],
};

export function readLaunch(request: ApiRequest): Launch {
  const { account, params } = request;
  const { dialect } = account;
  for (const name of dialect.missingLaunchOptions)
    if (params.has(name)) notImplemented(`The parameter ${name}`);
  if (
    params.list('NetworkInterface').length > 0 &&
    (params.has('SubnetId') || params.has('SecurityGroupId'))
  ) {
    refuse('InvalidParameterCombination', 'With a network interface, the subnet and the groups go in it.');
  }
  const tokens = params.child('MetadataOptions')?.choice('HttpTokens', ['optional', 'required']);
  return {
    imageId: params.required('ImageId'),
    type: params.text('InstanceType') ?? dialect.instanceType,
    minCount: params.requiredInteger('MinCount', COUNTS),
    maxCount: params.requiredInteger('MaxCount', COUNTS),
    ...placementOf(params),
    zone: params.child('Placement')?.text('AvailabilityZone'),
    disks: params.list('BlockDeviceMapping').map((mapping) => readDisk(mapping, VOLUME_TYPES[dialect.name])),
    tags: tagsAtCreation(request, 'instance', ['volume', 'network-interface']),
    clientToken: params.text('ClientToken'),
    userDataBase64: params.text('UserData'),
    keyName: params.text('KeyName'),
    instanceProfile: profileName(params),
    requiresMetadataTokens: tokens === 'required',
  };
}

/** Refuses nothing, since the policy reads it before the parameters are checked. */
export function placementOf(params: Params): Pick<Launch, 'subnetId' | 'groupIds'> {
  const [source = params] = params.list('NetworkInterface');
  return { subnetId: source.text('SubnetId'), groupIds: source.texts('SecurityGroupId') };
}

export function profileName(params: Params): string | undefined {
  const profile = params.child('IamInstanceProfile');
  return profile?.text('Name') ?? profile?.text('Arn')?.replace(/^arn:.*:instance-profile\/(.*\/)?/, '');
}

function readDisk(mapping: Params, types: string[]): Disk {
  const volume = mapping.child('Ebs');
  return {
    device: mapping.required('DeviceName'),
    sizeGiB: volume?.integer('VolumeSize', [1, 65_536]),
    type: volume?.choice('VolumeType', types),
    deleteOnTermination: volume?.boolean('DeleteOnTermination'),
  };
}
