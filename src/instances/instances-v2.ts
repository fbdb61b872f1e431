import type { Context } from '../base/context.ts';
import { UserError } from '../base/errors.ts';
import type { Cloud } from '../cloud/cloud.ts';
import { locate } from '../cloud/compute/locate.ts';
import { providerIdOf } from '../cloud/compute/provider-id.ts';
import type { Instance } from '../cloud/model.ts';
import type { Node, NodeAddress } from '../kube/objects.ts';
import { instanceAddresses } from './addresses.ts';

export interface InstanceMetadata {
  readonly providerID: string;
  readonly instanceType: string;
  readonly zone: string;
  readonly region: string;
  readonly nodeAddresses: readonly NodeAddress[];
}

/** The three questions that Kubernetes asks a cloud about a Node. What we cannot tell is an error. */
export class InstancesV2 {
  constructor(private readonly cloud: Cloud) {}

  async instanceExists(ctx: Context, node: Node, maxAgeMs: number): Promise<boolean> {
    const instance = await this.#instanceOf(ctx, node, maxAgeMs);
    return instance !== undefined && instance.state !== 'terminated';
  }

  async instanceShutdown(ctx: Context, node: Node, maxAgeMs: number): Promise<boolean> {
    return (await this.#instanceOf(ctx, node, maxAgeMs))?.state === 'stopped';
  }

  async instanceMetadata(ctx: Context, node: Node, maxAgeMs: number): Promise<InstanceMetadata> {
    const instance = await this.#instanceOf(ctx, node, maxAgeMs);
    if (!instance || instance.state === 'terminated') {
      throw new UserError(
        `The cloud has no live instance for providerID ${node.spec.providerID ?? ''}. ` +
          'Check that the controller runs with the account and region of this Node.',
        'InstanceNotFound',
      );
    }
    return {
      providerID: node.spec.providerID ?? providerIdOf(instance),
      instanceType: instance.type,
      zone: instance.zone,
      region: this.cloud.region,
      nodeAddresses: instanceAddresses(instance, this.cloud.config.nodeIpFamilies),
    };
  }

  async #instanceOf(ctx: Context, node: Node, maxAgeMs: number): Promise<Instance | undefined> {
    const clues = { name: node.metadata.name, providerId: node.spec.providerID };
    const location = (await locate(ctx, this.cloud, [clues], maxAgeMs))(clues);
    if (location.kind === 'unmatched') {
      throw new UserError(
        `No instance matches this Node: ${location.why}. Start its kubelet with --provider-id.`,
        'InstanceNotFound',
      );
    }
    return location.kind === 'found' ? location.instance : undefined;
  }
}
