import type { Image } from '../state.ts';
import type { ApiRequest, Reply } from '../wire/action.ts';
import { list, type Listing } from './listing.ts';

const IMAGES: Listing<Image> = {
  ids: { kind: 'ami', parameter: 'ImageId' },
  filters: {
    'image-id': ({ id }) => id,
    name: ({ name }) => name,
    'owner-id': ({ ownerId }) => ownerId,
    state: ({ state }) => state,
    architecture: ({ architecture }) => architecture,
  },
};

/** Without an owner it lists everyone's images. Owners are picked after paging, so a page can be empty. */
export function describeImages(request: ApiRequest): Reply {
  const { account, params, state } = request;
  const owners = params.texts('Owner').map((owner) => (owner === 'self' ? account.id : owner));
  const { page, nextToken } = list(request, state.images, IMAGES);
  const imagesSet = page
    .filter(({ ownerId }) => owners.length === 0 || owners.includes(ownerId))
    .map((image) => ({
      imageId: image.id,
      name: image.name,
      imageOwnerId: image.ownerId,
      imageState: image.state,
      isPublic: image.ownerId !== account.id,
      creationDate: new Date(image.createdAt).toISOString(),
      architecture: image.architecture,
      rootDeviceType: 'ebs',
      rootDeviceName: image.rootDevice,
      blockDeviceMapping: [
        { deviceName: image.rootDevice, ebs: { volumeSize: image.sizeGiB, deleteOnTermination: true } },
      ],
    }));
  return { imagesSet, nextToken };
}
