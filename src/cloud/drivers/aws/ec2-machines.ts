import * as sdk from '@aws-sdk/client-ec2';
import { ignoring } from '../../calls/cloud-error.ts';
import type { LaunchRequest } from '../../model/machines.ts';
import { fromWireTags, toWireTags } from '../../model/tags.ts';
import type { Profile } from '../../profiles/profile.ts';
import { implementing, type Implementations } from '../driver.ts';
import { allPages, launched, nonEmpty, USUAL_ROOT_DEVICE } from '../wire.ts';
import { toInstance } from './ec2-wire.ts';
import { sdkDriver, type CallsOf } from './sdk.ts';

/** The calls to EC2, or to FCU on Outscale, that only node pools make. */
const CALLS = {
  AssociateAddress: sdk.AssociateAddress$,
  CreateTags: sdk.CreateTags$,
  DescribeAddresses: sdk.DescribeAddresses$,
  DescribeImages: sdk.DescribeImages$,
  DescribeInstanceTypes: sdk.DescribeInstanceTypes$,
  DescribeSecurityGroups: sdk.DescribeSecurityGroups$,
  RunInstances: sdk.RunInstances$,
  TerminateInstances: sdk.TerminateInstances$,
};

const ec2 = implementing<CallsOf<typeof sdk, typeof CALLS>>();

const MACHINES: Implementations = {
  'read-account-id': ec2('DescribeSecurityGroups', async (call) => {
    const { SecurityGroups } = await call({ Filters: [{ Name: 'group-name', Values: ['default'] }] });
    return SecurityGroups?.[0]?.OwnerId;
  }),
  'read-images': ec2('DescribeImages', (call, query) => {
    const request =
      'id' in query
        ? { Filters: [{ Name: 'image-id', Values: [query.id] }] }
        : { Owners: [query.owner], Filters: [{ Name: 'name', Values: [query.name] }] };
    return allPages(async (NextToken) => {
      const page = await call({ ...request, NextToken });
      const images = (page.Images ?? []).map((image) => ({
        id: image.ImageId ?? '',
        name: image.Name ?? '',
        createdAt: image.CreationDate ?? '',
        isAvailable: image.State === 'available',
        rootDevice: nonEmpty(image.RootDeviceName) ?? USUAL_ROOT_DEVICE,
      }));
      return [images, page.NextToken];
    });
  }),
  'read-instance-size': ec2('DescribeInstanceTypes', async (call, { type }) => {
    const { InstanceTypes } = await call({ InstanceTypes: [type as sdk._InstanceType] });
    const { VCpuInfo, MemoryInfo, ProcessorInfo } = InstanceTypes?.[0] ?? {};
    if (!VCpuInfo?.DefaultVCpus || !MemoryInfo?.SizeInMiB) return undefined;
    const architecture = ProcessorInfo?.SupportedArchitectures?.includes('arm64') ? 'arm64' : 'amd64';
    return { cpus: VCpuInfo.DefaultVCpus, memoryMiB: MemoryInfo.SizeInMiB, architecture };
  }),
  'read-public-ips': ec2('DescribeAddresses', async (call, _, { machines }) =>
    ((await call({})).Addresses ?? []).map((address) => ({
      id: address.AllocationId ?? '',
      address: address.PublicIp ?? '',
      pool: fromWireTags(address.Tags).get(machines.ipPoolTag),
      inUse: nonEmpty(address.AssociationId) !== undefined,
      instanceId: nonEmpty(address.InstanceId),
    })),
  ),

  'launch-instance': ec2('RunInstances', async (call, request, profile) => {
    const [instance] = (await call(toWireRequest(request, profile))).Instances ?? [];
    return launched(instance && toInstance(instance));
  }),
  'terminate-instance': ec2('TerminateInstances', (call, { instanceId }) =>
    call({ InstanceIds: [instanceId] }).catch(ignoring('InvalidInstanceID.NotFound')),
  ),
  'add-instance-tags': ec2('CreateTags', (call, { ids, tags }) =>
    call({ Resources: [...ids], Tags: toWireTags(tags) }),
  ),
  'link-public-ip': ec2('AssociateAddress', (call, { instanceId, publicIpId }) =>
    call({ InstanceId: instanceId, AllocationId: publicIpId, AllowReassociation: false }),
  ),
};

function toWireRequest(request: LaunchRequest, { machines }: Profile): sdk.RunInstancesRequest {
  const { rootDevice, rootVolumeGiB, instanceProfile } = request;
  const Tags = toWireTags(request.tags);
  return {
    MinCount: 1,
    MaxCount: 1,
    ClientToken: request.clientToken,
    ImageId: request.imageId,
    InstanceType: request.type as sdk._InstanceType,
    SubnetId: request.subnetId,
    SecurityGroupIds: [...request.groupIds],
    UserData: request.userData.toString('base64'),
    KeyName: request.keyName,
    BlockDeviceMappings: [
      { DeviceName: rootDevice, Ebs: { VolumeSize: rootVolumeGiB, DeleteOnTermination: true } },
    ],
    ...(instanceProfile && { IamInstanceProfile: { Name: instanceProfile } }),
    ...(machines.hasMetadataTokens && { MetadataOptions: { HttpTokens: 'required' } }),
    ...(machines.tagsAtLaunch && {
      TagSpecifications: [
        { ResourceType: 'instance', Tags },
        { ResourceType: 'volume', Tags },
      ],
    }),
  };
}

export const ec2MachineDriver = sdkDriver('ec2', CALLS, MACHINES);
