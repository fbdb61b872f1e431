import type { ProtocolEnum } from '@aws-sdk/client-elastic-load-balancing-v2';
import type { Context } from '../../base/context.ts';
import { chunks, unique, without } from '../../base/lists.ts';
import { type CloudError, hasCode, ignoring } from '../calls/cloud-error.ts';
import { isolating, type Rejected } from '../calls/isolate.ts';
import type { TaggedListCache } from '../inventory/tagged-list-cache.ts';
import { INITIAL_BALANCER_ATTRIBUTES, INITIAL_TARGET_ATTRIBUTES } from '../model/defaults.ts';
import {
  type Handle,
  type Mapping,
  type NetworkAttributes,
  type NetworkBalancer,
  type NetworkBalancerSpec,
  type NetworkListenerSpec,
  placed,
  type TargetGroup,
  type TargetGroupSpec,
  type TargetHealthCheck,
} from '../model/network-balancers.ts';
import type { TagChange, Tags } from '../model/resources.ts';
import { changeTags, toWireTags, withTags } from '../model/tags.ts';
import * as wire from './elbv2.ts';
import type { NetworkBalancers } from './network-balancers.ts';

const TARGETS_PER_CALL = 100;

/** Each write to a network balancer or a target group, with what it changes in the inventory. */
export class NetworkWrites {
  constructor(
    private readonly elb: wire.ElbV2,
    private readonly known: NetworkBalancers,
    private readonly vpcId: string | undefined,
  ) {}

  /** Returns the new balancer's ARN. */
  async create(ctx: Context, spec: NetworkBalancerSpec): Promise<string> {
    const { listing, listeners, attributes } = this.known;
    const { LoadBalancers: [made = {}] = [] } = await listing.writing(
      this.elb(ctx, 'CreateLoadBalancer', {
        Name: spec.name,
        Type: 'network',
        Scheme: spec.scheme,
        IpAddressType: spec.dualStack ? 'dualstack' : 'ipv4',
        SubnetMappings: spec.mappings.map(wire.toWireMapping),
        SecurityGroups: spec.groupIds.length > 0 ? [...spec.groupIds] : undefined,
        Tags: toWireTags(spec.tags),
      }),
    );
    const { LoadBalancerArn: arn = '', DNSName: dnsName = '' } = made;
    listing.record(spec.name, (seen) =>
      seen?.arn === arn ? withTags(seen, spec.tags) : { ...spec, kind: 'network', arn, dnsName },
    );
    listeners.start(arn, []);
    attributes.start(arn, INITIAL_BALANCER_ATTRIBUTES);
    return arn;
  }

  async delete(ctx: Context, { name, arn }: Handle): Promise<void> {
    const { listing } = this.known;
    await listing.writing(
      this.elb(ctx, 'DeleteLoadBalancer', { LoadBalancerArn: arn }).catch(ignoring('LoadBalancerNotFound')),
    );
    listing.record(name, (seen) => (seen?.arn === arn ? undefined : seen));
  }

  retag(ctx: Context, balancer: Handle, change: TagChange): Promise<void> {
    return this.#retag(ctx, this.known.listing, balancer, change);
  }

  setGroups(ctx: Context, { name, arn }: Handle, groupIds: readonly string[]): Promise<void> {
    return this.#update(
      name,
      this.elb(ctx, 'SetSecurityGroups', { LoadBalancerArn: arn, SecurityGroups: [...groupIds] }),
      { groupIds },
    );
  }

  setMappings(ctx: Context, { name, arn }: Handle, mappings: readonly Mapping[]): Promise<void> {
    const input = { LoadBalancerArn: arn, SubnetMappings: mappings.map(wire.toWireMapping) };
    return this.#update(name, this.elb(ctx, 'SetSubnets', input), placed(mappings));
  }

  setDualStack(ctx: Context, { name, arn }: Handle, dualStack: boolean): Promise<void> {
    const call = this.elb(ctx, 'SetIpAddressType', {
      LoadBalancerArn: arn,
      IpAddressType: dualStack ? 'dualstack' : 'ipv4',
    });
    return this.#update(name, call, { dualStack });
  }

  setAttributes(ctx: Context, { arn }: Handle, changed: NetworkAttributes): Promise<void> {
    const call = this.elb(ctx, 'ModifyLoadBalancerAttributes', {
      LoadBalancerArn: arn,
      Attributes: toWireTags(changed),
    });
    return this.known.attributes.update(arn, call, (known) => new Map([...known, ...changed]));
  }

  /** Creates the listener, or with `listenerArn` changes it in place. */
  putListener(
    ctx: Context,
    { arn }: Handle,
    listener: NetworkListenerSpec,
    listenerArn?: string,
    tags?: Tags,
  ): Promise<void> {
    const call =
      listenerArn === undefined
        ? this.elb(ctx, 'CreateListener', {
            LoadBalancerArn: arn,
            Tags: tags?.size ? toWireTags(tags) : undefined,
            ...wire.toWireListener(listener),
          })
        : this.elb(ctx, 'ModifyListener', { ListenerArn: listenerArn, ...wire.toWireListener(listener) });
    return this.known.listeners.update(
      arn,
      this.known.listing.writing(call),
      (known, reply: { Listeners?: { ListenerArn?: string }[] }) => [
        ...known.filter(({ port }) => port !== listener.port),
        { ...listener, arn: listenerArn ?? reply.Listeners?.[0]?.ListenerArn ?? '' },
      ],
    );
  }

  deleteListener(ctx: Context, { arn }: Handle, ListenerArn: string): Promise<void> {
    const call = this.elb(ctx, 'DeleteListener', { ListenerArn }).catch(ignoring('ListenerNotFound'));
    return this.known.listeners.update(arn, call, (known) =>
      known.filter((listener) => listener.arn !== ListenerArn),
    );
  }

  /** Returns the new group's ARN. */
  async createTargetGroup(ctx: Context, spec: TargetGroupSpec): Promise<string> {
    const { targetGroups, targets, targetAttributes } = this.known;
    const { TargetGroups: [{ TargetGroupArn: arn = '' } = {}] = [] } = await targetGroups.writing(
      this.elb(ctx, 'CreateTargetGroup', {
        Name: spec.name,
        Protocol: spec.protocol as ProtocolEnum,
        Port: spec.port,
        TargetType: 'instance',
        VpcId: this.vpcId,
        Tags: toWireTags(spec.tags),
        ...wire.toWireHealthCheck(spec.healthCheck),
      }),
    );
    targetGroups.record(spec.name, (seen) =>
      seen?.arn === arn ? withTags(seen, spec.tags) : { ...spec, arn, balancerArns: [] },
    );
    targets.start(arn, []);
    targetAttributes.start(arn, INITIAL_TARGET_ATTRIBUTES);
    return arn;
  }

  async deleteTargetGroup(ctx: Context, { name, arn }: Handle): Promise<void> {
    const { targetGroups } = this.known;
    await targetGroups.writing(
      this.elb(ctx, 'DeleteTargetGroup', { TargetGroupArn: arn }).catch(ignoring('TargetGroupNotFound')),
    );
    targetGroups.record(name, (seen) => (seen?.arn === arn ? undefined : seen));
  }

  retagTargetGroup(ctx: Context, group: Handle, change: TagChange): Promise<void> {
    return this.#retag(ctx, this.known.targetGroups, group, change);
  }

  setHealthCheck(ctx: Context, { name, arn }: Handle, healthCheck: TargetHealthCheck): Promise<void> {
    const call = this.elb(ctx, 'ModifyTargetGroup', {
      TargetGroupArn: arn,
      ...wire.toWireHealthCheck(healthCheck),
    });
    return this.known.targetGroups.update(name, call, (seen): TargetGroup => ({ ...seen, healthCheck }));
  }

  setTargetAttributes(ctx: Context, { arn }: Handle, changed: NetworkAttributes): Promise<void> {
    const call = this.elb(ctx, 'ModifyTargetGroupAttributes', {
      TargetGroupArn: arn,
      Attributes: toWireTags(changed),
    });
    return this.known.targetAttributes.update(arn, call, (known) => new Map([...known, ...changed]));
  }

  /** Returns the instances that the cloud would not take. The others are registered all the same. */
  register(ctx: Context, { arn }: Handle, instanceIds: readonly string[]): Promise<Rejected<string>[]> {
    return this.#changeTargets(ctx, 'RegisterTargets', arn, instanceIds, (known, ids) =>
      unique([...known, ...ids]),
    );
  }

  async deregister(ctx: Context, { arn }: Handle, instanceIds: readonly string[]): Promise<void> {
    await this.#changeTargets(ctx, 'DeregisterTargets', arn, instanceIds, (known, ids) =>
      without(known, ids),
    );
  }

  async #changeTargets(
    ctx: Context,
    action: 'RegisterTargets' | 'DeregisterTargets',
    arn: string,
    instanceIds: readonly string[],
    change: (known: readonly string[], ids: readonly string[]) => string[],
  ): Promise<Rejected<string>[]> {
    const send = (ids: readonly string[]): Promise<void> => {
      const call = this.elb(ctx, action, { TargetGroupArn: arn, Targets: ids.map((Id) => ({ Id })) });
      return this.known.targets.update(arn, call, (known) => change(known, ids));
    };
    const blamesATarget = (error: unknown): error is CloudError => hasCode(error, 'InvalidTarget');
    const rejected: Rejected<string>[] = [];
    for (const ids of chunks(instanceIds, TARGETS_PER_CALL))
      rejected.push(...(await isolating(ids, send, blamesATarget)));
    return rejected;
  }

  #retag<T extends Handle & { tags: Tags }>(
    ctx: Context,
    listing: TaggedListCache<T>,
    { name, arn }: Handle,
    change: TagChange,
  ): Promise<void> {
    const ResourceArns = [arn];
    listing.invalidateTags([name]);
    return changeTags(change, {
      set: (tags) =>
        listing.update(name, this.elb(ctx, 'AddTags', { ResourceArns, Tags: toWireTags(tags) }), (seen) =>
          withTags(seen, tags),
        ),
      remove: (keys) =>
        listing.update(name, this.elb(ctx, 'RemoveTags', { ResourceArns, TagKeys: [...keys] }), (seen) =>
          withTags(seen, new Map(), keys),
        ),
    });
  }

  #update(name: string, write: Promise<unknown>, changed: Partial<NetworkBalancer>): Promise<void> {
    return this.known.listing.update(name, write, (seen) => ({ ...seen, ...changed }));
  }
}
