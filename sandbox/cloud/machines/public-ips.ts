import { requireOneInterface } from '../compute/instances.ts';
import { addressHolders } from '../relations.ts';
import type { PublicIp } from '../state.ts';
import { type ApiRequest, refuse } from '../wire/action.ts';
import { visibleInstance } from './life-cycle.ts';

export function associationId(allocationId: string): string {
  return allocationId.replace(/^[a-z]+/, 'eipassoc');
}

/** The instance gives up the address that it had. A balancer's address can never be taken. */
export function associate(request: ApiRequest, ip: PublicIp, instanceId: string, mayTake: boolean): void {
  const { state, account } = request;
  const instance = visibleInstance(request, instanceId);
  const { vpcId } = instance;
  if (instance.state !== 'running') {
    refuse(
      'IncorrectInstanceState',
      `The instance '${instanceId}' is not in a valid state for this operation.`,
    );
  }
  requireOneInterface(instance);
  if (vpcId !== undefined && !state.vpcs.get(vpcId)?.internetGatewayId) {
    refuse('Gateway.NotAttached', `Network ${vpcId} is not attached to any internet gateway`);
  }
  const holder = addressHolders(state).get(ip.address);
  if (holder && holder !== instance) {
    if (!mayTake || !('id' in holder)) {
      refuse(
        'Resource.AlreadyAssociated',
        `resource ${ip.id} is already associated with ${associationId(ip.id)}`,
      );
    }
    delete holder.publicIp;
    delete holder.publicDnsName;
  }
  instance.publicIp = ip.address;
  instance.publicDnsName = account.dialect.publicDnsName(ip.address.replaceAll('.', '-'), account.region);
}
