import type { Context } from '../../base/context.ts';
import { isCloudError } from '../calls/cloud-error.ts';
import { readInParts } from '../calls/isolate.ts';
import type { Instance } from '../model/resources.ts';
import { describeAttachedInterfaces, describeInstances } from './describe.ts';
import { type Ec2, filter, inVpc } from './ec2.ts';

/** The two ways to read machines of one kind. */
export interface InstanceSource {
  inNetwork(ctx: Context): Promise<Instance[]>;
  withIds(ctx: Context, ids: readonly string[]): Promise<readonly Instance[]>;
}

export function virtualMachines(ec2: Ec2, vpcId: string | undefined): InstanceSource {
  return {
    inNetwork: (ctx) => describeInstances(ctx, ec2, inVpc(vpcId)),
    // Outscale does not say how many values a filter may hold.
    withIds: (ctx, ids) =>
      readInParts(
        ids,
        (part) => describeInstances(ctx, ec2, filter('instance-id', part)),
        (error) => isCloudError(error, 'quota', 'invalid'),
      ),
  };
}

/** All that the account sees of a Fargate machine is a network interface, so its IP serves as its ID. */
export function fargateMachines(ec2: Ec2, vpcId: string | undefined): InstanceSource {
  const network = inVpc(vpcId) ?? [];
  return {
    inNetwork: (ctx) => describeAttachedInterfaces(ctx, ec2, network),
    withIds: (ctx, ips) =>
      describeAttachedInterfaces(ctx, ec2, [...network, ...filter('private-ip-address', ips)]),
  };
}
