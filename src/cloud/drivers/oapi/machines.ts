import type { Image } from '../../model/machines.ts';
import type { Driver, Implementations } from '../driver.ts';
import { launched, nonEmpty, USUAL_ROOT_DEVICE } from '../wire.ts';
import { BALANCERS } from './balancers.ts';
import { toInstance } from './compute-wire.ts';
import { COMPUTE } from './compute.ts';
import { oapiDriver } from './oapi.ts';
import { ignoringAbsence, readAll } from './requests.ts';
import type * as wire from './types.ts';
import { oapi } from './types.ts';

/** The operations of OAPI that node pools use. */
const MACHINES: Implementations = {
  // OAPI has no word for the caller's own account, and every account has a default group.
  'read-account-id': oapi('ReadSecurityGroups', async (call) => {
    const { SecurityGroups } = await call({ Filters: { SecurityGroupNames: ['default'] } });
    return SecurityGroups?.[0]?.AccountId;
  }),
  // Whether a filter takes wildcards is unconfirmed, so all of the owner's images are read.
  'read-images': oapi('ReadImages', (call, query) => {
    const ownerFilter = (owner: string): object =>
      /^\d+$/.test(owner) ? { AccountIds: [owner] } : { AccountAliases: [owner] };
    return readAll(
      call,
      'Images',
      'id' in query ? { ImageIds: [query.id] } : ownerFilter(query.owner),
      toImage,
    );
  }),
  'read-public-ips': BALANCERS['read-public-ips'],

  'launch-instance': oapi('CreateVms', async (call, request) => {
    const { Vms: [vm] = [] } = await call({
      ClientToken: request.clientToken,
      ImageId: request.imageId,
      VmType: request.type,
      SubnetId: request.subnetId,
      SecurityGroupIds: request.groupIds,
      UserData: request.userData.toString('base64'),
      KeypairName: request.keyName,
      BlockDeviceMappings: [
        {
          DeviceName: request.rootDevice,
          Bsu: { VolumeSize: request.rootVolumeGiB, DeleteOnVmDeletion: true },
        },
      ],
    });
    return launched(vm && toInstance(vm));
  }),
  'terminate-instance': oapi('DeleteVms', (call, { instanceId }) =>
    call({ VmIds: [instanceId] }).catch(ignoringAbsence),
  ),
  'add-instance-tags': COMPUTE['add-instance-tags'],
  'link-public-ip': oapi('LinkPublicIp', (call, { instanceId, publicIpId }) =>
    call({ VmId: instanceId, PublicIpId: publicIpId, AllowRelink: false }),
  ),
};

function toImage(image: wire.Image): Image {
  return {
    id: image.ImageId ?? '',
    name: image.ImageName ?? '',
    createdAt: image.CreationDate ?? '',
    isAvailable: image.State === 'available',
    rootDevice: nonEmpty(image.RootDeviceName) ?? USUAL_ROOT_DEVICE,
  };
}

export const oapiMachineDriver: Driver = { ...oapiDriver, operations: MACHINES };
