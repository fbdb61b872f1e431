import type { Context } from '../../base/context.ts';
import type { Handle, NetworkWrites } from '../../cloud/balancing/network-writes.ts';
import type { NetworkAction } from '../plan/steps.ts';
import type { Symbols } from './applier.ts';

export async function performNetwork(
  ctx: Context,
  writes: NetworkWrites,
  action: NetworkAction,
  symbols: Symbols,
): Promise<unknown> {
  const real = ({ name, arn }: Handle): Handle => ({ name, arn: symbols.id(arn) });
  switch (action.kind) {
    case 'create-network-balancer': {
      const { spec } = action;
      return symbols.define(
        spec.name,
        writes.create(ctx, { ...spec, groupIds: spec.groupIds.map(symbols.id) }),
      );
    }
    case 'delete-network-balancer':
      return writes.delete(ctx, action.balancer);
    case 'tag-network-balancer':
      return writes.retag(ctx, action.balancer, action.change);
    case 'set-network-groups':
      return writes.setGroups(ctx, action.balancer, action.groupIds.map(symbols.id));
    case 'set-subnets':
      return writes.setMappings(ctx, action.balancer, action.mappings);
    case 'set-dual-stack':
      return writes.setDualStack(ctx, action.balancer, action.dualStack);
    case 'set-network-attributes':
      return writes.setAttributes(ctx, real(action.balancer), action.attributes);
    case 'put-network-listener': {
      const listener = { ...action.listener, targetGroupArn: symbols.id(action.listener.targetGroupArn) };
      return writes.putListener(ctx, real(action.balancer), listener, action.listenerArn);
    }
    case 'remove-network-listener':
      return writes.deleteListener(ctx, action.balancer, action.listenerArn);
    case 'create-target-group':
      return symbols.define(action.spec.name, writes.createTargetGroup(ctx, action.spec));
    case 'delete-target-group':
      return writes.deleteTargetGroup(ctx, action.group);
    case 'tag-target-group':
      return writes.retagTargetGroup(ctx, action.group, action.change);
    case 'set-target-health-check':
      return writes.setHealthCheck(ctx, action.group, action.healthCheck);
    case 'set-target-attributes':
      return writes.setTargetAttributes(ctx, real(action.group), action.attributes);
    case 'register-targets':
      return writes.register(ctx, real(action.group), action.instanceIds);
    case 'deregister-targets':
      return writes.deregister(ctx, action.group, action.instanceIds);
  }
}
