import { AWS_TYPES, type InstanceType } from '../machines/types.ts';
import { type ApiRequest, refuse, type Reply } from '../wire/action.ts';
import { list, type Listing } from './listing.ts';

const TYPES: Listing<InstanceType> = { maxResults: [5, 100], filters: { 'instance-type': ({ id }) => id } };

/** One unknown name fails the whole call, whereas the filter just finds less. */
export function describeInstanceTypes(request: ApiRequest): Reply {
  const names = request.params.texts('InstanceType');
  const unknown = names.filter((name) => !AWS_TYPES.has(name));
  if (unknown.length > 0) {
    refuse(
      'InvalidInstanceType',
      `The following supplied instance types do not exist: [${unknown.join(', ')}]`,
    );
  }
  const named = new Map([...AWS_TYPES].filter(([name]) => names.length === 0 || names.includes(name)));
  const { page, nextToken } = list(request, named, TYPES);
  const instanceTypeSet = page.map(({ id, vcpus, memoryGiB, architecture }) => ({
    instanceType: id,
    vCpuInfo: { defaultVCpus: vcpus },
    memoryInfo: { sizeInMiB: memoryGiB * 1024 },
    processorInfo: { supportedArchitectures: [architecture] },
  }));
  return { instanceTypeSet, nextToken };
}
