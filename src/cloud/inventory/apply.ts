import type { Context } from '../../base/context.ts';
import type { NetworkWrites } from '../balancing/network-writes.ts';
import type { Rejected } from '../calls/isolate.ts';
import type { Action, ClassicAction, NetworkAction } from '../model/actions.ts';
import type { Inventory } from './inventory.ts';

export interface Applied {
  /** The ID of a new group, or the ARN of a new network balancer or target group. */
  readonly id?: string;
  /** The instances that the cloud would not register. The others are registered all the same. */
  readonly rejected: readonly Rejected<string>[];
}

type Writers = Omit<Inventory, 'apply' | 'snapshot' | 'capabilities'>;

export async function apply(ctx: Context, writers: Writers, action: Action): Promise<Applied> {
  const result = await perform(ctx, writers, action);
  return {
    id: typeof result === 'string' ? result : undefined,
    rejected: Array.isArray(result) ? (result as Rejected<string>[]) : [],
  };
}

async function perform(ctx: Context, writers: Writers, action: Action): Promise<unknown> {
  const { groups, networkWrites } = writers;
  switch (action.kind) {
    case 'create-group':
      return groups.create(ctx, action.name, action.description, action.tags);
    case 'tag-group':
      return groups.retag(ctx, action.groupId, action.change);
    case 'authorize':
    case 'revoke':
      return groups[action.kind](ctx, action.groupId, action.rules);
    case 'delete-group':
      return groups.delete(ctx, action.groupId);
    default:
      if ('name' in action) return performClassic(ctx, writers, action);
      if (!networkWrites) throw new Error('This cloud has no network balancers.');
      return performNetwork(ctx, networkWrites, action);
  }
}

async function performClassic(ctx: Context, inventory: Writers, action: ClassicAction): Promise<unknown> {
  const { balancerWrites: writes, publicIps } = inventory;
  const { name } = action;
  switch (action.kind) {
    case 'create-balancer': {
      const spec = { ...action.spec, groupIds: action.spec.groupIds };
      return action.publicIp && publicIps
        ? publicIps.take(ctx, name, action.publicIp, (address) => writes.create(ctx, spec, address))
        : writes.create(ctx, spec);
    }
    case 'delete-balancer':
      return writes.delete(ctx, name);
    case 'tag-balancer':
      return writes.retag(ctx, name, action.change);
    case 'set-groups':
      return writes.setGroups(ctx, name, action.groupIds);
    case 'attach-subnet':
      return writes.attachSubnet(ctx, name, action.subnetId, action.zone);
    case 'detach-subnet':
      return writes.detachSubnet(ctx, name, action.subnetId, action.zone);
    case 'add-listeners':
      return writes.addListeners(ctx, name, action.listeners);
    case 'remove-listeners':
      return writes.removeListeners(ctx, name, action.ports);
    case 'set-certificate':
      return writes.setCertificate(ctx, name, action.port, action.certificate);
    case 'create-policy':
      return writes.createPolicy(ctx, name, action.policy);
    case 'set-listener-policies':
      return writes.setListenerPolicies(ctx, name, action.port, action.policyNames);
    case 'set-backend-policies':
      return writes.setBackendPolicies(ctx, name, action.port, action.policyNames);
    case 'set-health-check':
      return writes.setHealthCheck(ctx, name, action.healthCheck);
    case 'set-attributes':
      return writes.setAttributes(ctx, name, action.attributes);
    case 'set-public-ip':
      return publicIps?.assign(ctx, name, action.publicIp);
    case 'register':
      return writes.register(ctx, name, action.instanceIds);
    case 'deregister':
      return writes.deregister(ctx, name, action.instanceIds);
  }
}

async function performNetwork(ctx: Context, writes: NetworkWrites, action: NetworkAction): Promise<unknown> {
  switch (action.kind) {
    case 'create-network-balancer': {
      const { spec } = action;
      return writes.create(ctx, { ...spec, groupIds: spec.groupIds });
    }
    case 'delete-network-balancer':
      return writes.delete(ctx, action.balancer);
    case 'tag-network-balancer':
      return writes.retag(ctx, action.balancer, action.change);
    case 'set-network-groups':
      return writes.setGroups(ctx, action.balancer, action.groupIds);
    case 'set-subnets':
      return writes.setMappings(ctx, action.balancer, action.mappings);
    case 'set-dual-stack':
      return writes.setDualStack(ctx, action.balancer, action.dualStack);
    case 'set-network-attributes':
      return writes.setAttributes(ctx, action.balancer, action.attributes);
    case 'put-network-listener': {
      const listener = { ...action.listener, targetGroupArn: action.listener.targetGroupArn };
      return writes.putListener(ctx, action.balancer, listener, action.listenerArn, action.tags);
    }
    case 'remove-network-listener':
      return writes.deleteListener(ctx, action.balancer, action.listenerArn);
    case 'create-target-group':
      return writes.createTargetGroup(ctx, action.spec);
    case 'delete-target-group':
      return writes.deleteTargetGroup(ctx, action.group);
    case 'tag-target-group':
      return writes.retagTargetGroup(ctx, action.group, action.change);
    case 'set-target-health-check':
      return writes.setHealthCheck(ctx, action.group, action.healthCheck);
    case 'set-target-attributes':
      return writes.setTargetAttributes(ctx, action.group, action.attributes);
    case 'register-targets':
      return writes.register(ctx, action.group, action.instanceIds);
    case 'deregister-targets':
      return writes.deregister(ctx, action.group, action.instanceIds);
  }
}
