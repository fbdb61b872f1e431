import type { Context } from '../../base/context.ts';
import type { Rejected } from '../calls/isolate.ts';
import type { Action } from '../model/actions.ts';
import { capabilityFor } from '../model/capabilities.ts';
import type { IpChoice } from '../model/resources.ts';
import type { BalancingProfile } from '../profiles/balancing.ts';
import { applyBackends, applyRules } from './apply-batches.ts';
import { applyTags } from './apply-tags.ts';
import type { Writer } from './writer.ts';

export interface Applied {
  /** The ID of a new group, or the ARN of a new network balancer or target group. */
  readonly id?: string;
  /** The instances that the cloud would not register. The others are registered all the same. */
  readonly rejected: readonly Rejected<string>[];
}

/** Turns an action into the operations that carry it out. */
export async function apply(
  ctx: Context,
  writer: Writer,
  profile: BalancingProfile,
  action: Action,
  checksOwner = false,
): Promise<Applied> {
  if ('instanceIds' in action) return { rejected: await applyBackends(ctx, writer, action) };
  if (action.kind === 'create-group')
    return { id: await createGroup(ctx, writer, profile, action), rejected: [] };
  if (action.kind === 'create-network-balancer' || action.kind === 'create-target-group') {
    const input = { ...action, vpcId: writer.vpcId };
    return { id: await writer.send(ctx, action, action.kind, input, checksOwner), rejected: [] };
  }
  if (action.kind === 'create-balancer' && !action.publicIp) {
    await writer.send(ctx, action, action.kind, action, checksOwner);
    return { rejected: [] };
  }
  await change(ctx, writer, action);
  return { rejected: [] };
}

async function createGroup(
  ctx: Context,
  writer: Writer,
  { tagsGroupsOnCreate }: BalancingProfile,
  action: Extract<Action, { kind: 'create-group' }>,
): Promise<string> {
  const creation = { ...action, tags: tagsGroupsOnCreate ? action.tags : new Map(), vpcId: writer.vpcId };
  const groupId = (await writer.send(ctx, creation, 'create-group', creation)) ?? '';
  if (!tagsGroupsOnCreate)
    await applyTags(ctx, writer, { kind: 'tag-group', groupId, change: { set: action.tags, remove: [] } });
  return groupId;
}

function change(ctx: Context, writer: Writer, action: Action): Promise<unknown> {
  if ('change' in action) return applyTags(ctx, writer, action);
  if ('rules' in action) return applyRules(ctx, writer, action);
  const { publicIps, network } = writer.caches;
  switch (action.kind) {
    case 'create-balancer': {
      const { spec, publicIp } = action;
      return publicIps.take(ctx, publicIp as IpChoice, (address) =>
        writer.send(ctx, action, 'create-balancer-with-ip', { spec, address }),
      );
    }
    case 'set-public-ip': {
      const link = (address?: string): Promise<unknown> =>
        writer.send(ctx, action, 'set-public-ip', { name: action.name, address });
      return action.publicIp ? publicIps.take(ctx, action.publicIp, link) : link();
    }
    case 'create-policy': {
      const isProxy = capabilityFor(action) === 'proxy-protocol';
      return writer.send(ctx, action, isProxy ? 'create-proxy-policy' : 'create-tls-policy', action);
    }
    case 'put-network-listener': {
      const isNew = action.listenerArn === undefined;
      return writer.send(ctx, action, isNew ? 'create-network-listener' : 'change-network-listener', action);
    }
    case 'add-listener-certificate':
    case 'remove-listener-certificate': {
      const listener = network.listeners.items
        .get(action.balancer.arn)
        ?.find(({ port }) => port === action.port);
      return writer.send(ctx, action, action.kind, {
        ...action,
        listenerArn: listener?.arn,
        vpcId: writer.vpcId,
      });
    }
    default:
      return writer.send(ctx, action, action.kind, { ...action, vpcId: writer.vpcId });
  }
}
