import type { Context } from '../../base/context.ts';
import { CloudError, isCloudError } from '../calls/cloud-error.ts';
import type { Dispatcher } from '../dispatch/dispatcher.ts';
import type { Target } from '../dispatch/resource-denials.ts';
import type { Created, Input, WriteOperation } from '../drivers/operations.ts';
import type { Cluster } from '../identity/cluster.ts';
import type { Action } from '../model/actions.ts';
import type { SecurityGroup, Tags } from '../model/resources.ts';
import type { Balancers } from './balancers.ts';
import { recordEffects } from './effects.ts';
import { FRESH, type ListCache } from './list-cache.ts';
import type { NetworkBalancers } from './network-balancers.ts';
import type { PublicIps } from './public-ips.ts';
import type { Stores } from './stores.ts';

export interface Caches {
  readonly groups: ListCache<SecurityGroup>;
  readonly balancers: Balancers;
  readonly network: NetworkBalancers;
  readonly publicIps: PublicIps;
}

type TaggedCache = Pick<
  ListCache<{ readonly tags: Tags; readonly tagsUnknown?: boolean }>,
  'read' | 'unsureForMs'
>;

/** Sends one write, and brings the caches in step with its success or its failure. */
export class Writer {
  readonly #stores: Stores;

  constructor(
    private readonly dispatcher: Dispatcher,
    readonly caches: Caches,
    private readonly cluster: Cluster,
    readonly vpcId: string | undefined,
  ) {
    const { groups, balancers, network, publicIps } = caches;
    this.#stores = {
      groups,
      balancers,
      attributes: balancers.attributes,
      networkBalancers: network.listing,
      targetGroups: network.targetGroups,
      networkAttributes: network.attributes,
      listeners: network.listeners,
      targets: network.targets,
      addresses: publicIps.addresses,
      publicIps: publicIps.listing,
    };
  }

  /** `action` says what the operation changes. Resolves to the ID of what it created. */
  async send<Name extends WriteOperation>(
    ctx: Context,
    action: Action,
    operation: Name,
    input: Input<Name>,
    checksOwner = false,
  ): Promise<string | undefined> {
    // A listing that comes in during the call may no longer show a balancer that is being deleted.
    const dnsName = 'name' in action ? this.caches.balancers.items.get(action.name)?.dnsName : undefined;
    try {
      const result = await this.dispatcher.run(ctx, operation, input, this.#targetOf(ctx, action));
      const created = operation.startsWith('create-') ? ((result ?? {}) as Created) : {};
      if (checksOwner && 'spec' in action) await this.#checkOwner(ctx, action.spec, created.id);
      recordEffects(this.#stores, action, {
        ...created,
        dnsName: created.dnsName ?? dnsName,
        vpcId: this.vpcId,
        publicIp: 'address' in input ? input.address : undefined,
      });
      return created.id;
    } catch (error) {
      this.#noteFailure(action, error, dnsName ?? '');
      throw error;
    }
  }

  /** Records a write that the cloud rejected because the resource was already in that state. */
  recordUnsent(action: Action): void {
    recordEffects(this.#stores, action, {});
  }

  /** AWS answers a repeated create with the balancer that has the name, so only its tags show whose it is. */
  async #checkOwner(
    ctx: Context,
    { name, tags }: { name: string; tags: Tags },
    arn: string | undefined,
  ): Promise<void> {
    const operation = arn === undefined ? 'read-balancer-tags' : 'read-network-tags';
    const [actual] = await this.dispatcher.run(ctx, operation, { ids: [arn ?? name] }).catch(() => []);
    if ([...tags].every(([key, value]) => actual?.get(key) === value)) return;
    // It may be ours and not readable yet, so the result is unknown.
    const { balancers, network } = this.caches;
    (arn === undefined ? balancers : network.listing).noteFailedWrite(undefined);
    throw new CloudError(`Waiting for the tags of ${name} to show whose it is.`, 'busy', 'OwnerUnknown');
  }

  #noteFailure(action: Action, error: unknown, dnsName: string): void {
    const { groups, balancers, network, publicIps } = this.caches;
    if (action.kind === 'create-group' || 'groupId' in action) {
      // Being refused while the balancer's interfaces linger is routine, and no sign of a stale listing.
      if (!isCloudError(error, 'in-use')) groups.noteFailedWrite(error);
    } else if ('name' in action) {
      balancers.noteFailedWrite(error);
      if ('attributes' in action) balancers.attributes.noteFailedWrite(dnsName, error);
      if ('publicIp' in action) publicIps.addresses.noteFailedWrite(error);
    } else if ('attributes' in action) {
      network.attributes.noteFailedWrite(('group' in action ? action.group : action.balancer).arn, error);
    } else if ('instanceIds' in action) {
      network.targets.noteFailedWrite(action.group.arn, error);
    } else if (action.kind === 'create-target-group' || 'group' in action) {
      network.targetGroups.noteFailedWrite(error);
    } else {
      network.listing.noteFailedWrite(error);
      if (
        action.kind === 'put-network-listener' ||
        action.kind === 'remove-network-listener' ||
        'certificate' in action
      )
        network.listeners.noteFailedWrite(action.balancer.arn, error);
    }
  }

  #targetOf(ctx: Context, action: Action): Target {
    const { groups, balancers, network } = this.caches;
    const inCache = (cache: TaggedCache, key: string, id = key): Target => ({
      ids: [id],
      isTagged: async () => {
        const resource = (await cache.read(ctx, FRESH)).get(key);
        // Deleting what is gone is denied too, and a read may not show yet that another process deleted it.
        if (!resource || (action.kind.startsWith('delete-') && cache.unsureForMs > 0)) return false;
        return resource.tagsUnknown ? undefined : this.cluster.hasOwnerTags(resource.tags);
      },
    });
    // The tags of listeners are never read. Release 0.1.0 created them without any.
    if ('listenerArn' in action && action.listenerArn !== undefined)
      return { ids: [action.listenerArn], isTagged: () => Promise.resolve(false) };
    if ('groupId' in action) return inCache(groups, action.groupId);
    if ('balancer' in action) return inCache(network.listing, action.balancer.name, action.balancer.arn);
    if ('group' in action) return inCache(network.targetGroups, action.group.name, action.group.arn);
    // A creation carries the cluster's tags in its request.
    const creation = (name: string): Target => ({ ids: [name], isTagged: () => Promise.resolve(true) });
    if ('spec' in action) return creation(action.spec.name);
    return action.kind === 'create-group' ? creation(action.name) : inCache(balancers.listing, action.name);
  }
}
