import type { Context } from '../../base/context.ts';
import type { Inventory } from '../../cloud/inventory/inventory.ts';
import type { ClassicAction } from '../plan/steps.ts';
import type { Symbols } from './applier.ts';

export async function performClassic(
  ctx: Context,
  inventory: Inventory,
  action: ClassicAction,
  symbols: Symbols,
): Promise<unknown> {
  const { balancerWrites: writes, publicIps } = inventory;
  const { name } = action;
  switch (action.kind) {
    case 'create-balancer': {
      const spec = { ...action.spec, groupIds: action.spec.groupIds.map(symbols.id) };
      return action.publicIp && publicIps
        ? publicIps.take(ctx, name, action.publicIp, (address) => writes.create(ctx, spec, address))
        : writes.create(ctx, spec);
    }
    case 'delete-balancer':
      return writes.delete(ctx, name);
    case 'tag-balancer':
      return writes.retag(ctx, name, action.change);
    case 'set-groups':
      return writes.setGroups(ctx, name, action.groupIds.map(symbols.id));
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
