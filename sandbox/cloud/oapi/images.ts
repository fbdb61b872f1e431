import type { Image } from '../state.ts';
import type { ApiRequest, Reply } from '../wire/action.ts';
import { type Filters, list } from './listing.ts';

const FILTERS: Filters<Image> = {
  ImageIds: ({ id }) => id,
  ImageNames: ({ name }) => name,
  AccountIds: ({ ownerId }) => ownerId,
  // No owner here has an alias, and `self` is none.
  AccountAliases: () => undefined,
  States: ({ state }) => state,
  Architectures: ({ architecture }) => architecture,
};

export function readImages(request: ApiRequest): Reply {
  const { page, nextToken } = list(request, request.state.images, FILTERS);
  const Images = page.map((image) => ({
    ImageId: image.id,
    ImageName: image.name,
    AccountId: image.ownerId,
    State: image.state,
    CreationDate: new Date(image.createdAt).toISOString(),
    Architecture: image.architecture,
    RootDeviceType: 'bsu',
    RootDeviceName: image.rootDevice,
    BlockDeviceMappings: [
      { DeviceName: image.rootDevice, Bsu: { VolumeSize: image.sizeGiB, DeleteOnVmDeletion: true } },
    ],
    Tags: [],
  }));
  return { Images, NextPageToken: nextToken };
}
