import { refuse } from '../wire/action.ts';

/** By ID prefix: what to call the resource, and the stems of its two error codes. */
const KINDS = {
  i: { noun: 'instance', notFound: 'InvalidInstanceID', malformed: 'InvalidInstanceID' },
  ami: { noun: 'image', notFound: 'InvalidAMIID', malformed: 'InvalidAMIID' },
  sg: { noun: 'security group', notFound: 'InvalidGroup', malformed: 'InvalidGroupId' },
  subnet: { noun: 'subnet', notFound: 'InvalidSubnetID', malformed: 'InvalidSubnetID' },
  vpc: { noun: 'VPC', notFound: 'InvalidVpcID', malformed: 'InvalidVpcID' },
  rtb: { noun: 'route table', notFound: 'InvalidRouteTableID', malformed: 'InvalidRouteTableId' },
  eni: {
    noun: 'network interface',
    notFound: 'InvalidNetworkInterfaceID',
    malformed: 'InvalidNetworkInterfaceId',
  },
  eipalloc: { noun: 'allocation', notFound: 'InvalidAllocationID', malformed: 'InvalidAllocationID' },
};

export type Kind = keyof typeof KINDS;

export function notFound(kind: Kind, id: string): never {
  const { noun, ...codes } = KINDS[kind];
  if (!id.startsWith(`${kind}-`)) refuse(`${codes.malformed}.Malformed`, `Invalid id: "${id}"`);
  return refuse(`${codes.notFound}.NotFound`, `The ${noun} ID '${id}' does not exist`);
}

export function lookUp<Resource>(kind: Kind, resources: ReadonlyMap<string, Resource>, id: string): Resource {
  return resources.get(id) ?? notFound(kind, id);
}
