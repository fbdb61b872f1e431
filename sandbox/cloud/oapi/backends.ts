import { requireRegistered, deregister, register } from '../balancing/backends.ts';
import { requestedBalancer } from '../balancing/lookup.ts';
import { BackendProbe } from '../traffic/backend-probe.ts';
import { type ApiRequest, refuse, type Reply } from '../wire/action.ts';
import { writableBalancer } from './balancer-states.ts';
import { validateVmId, liveVm } from './vms.ts';

/** One bad VM fails the whole batch. One that is stopped, or registered already, is fine. */
export function registerVms(request: ApiRequest): Reply {
  const { account, params, state } = request;
  const balancer = writableBalancer(request);
  const ids = params.requiredTexts('BackendVmIds');
  for (const id of ids) {
    if (liveVm(state, id).vpcId !== balancer.vpcId) refuse('4086', `The VM ${id} is in another Net.`);
  }
  register(account, balancer, ids);
  return {};
}

export function deregisterVms(request: ApiRequest): Reply {
  const balancer = writableBalancer(request);
  const ids = request.params.requiredTexts('BackendVmIds');
  for (const id of ids) validateVmId(request.state, id);
  deregister(request.account, balancer, new Set(ids));
  return {};
}

export function readVmsHealth(request: ApiRequest): Reply {
  const { account, params, state } = request;
  const balancer = requestedBalancer(request);
  const named = params.texts('BackendVmIds');
  requireRegistered(balancer, named);
  const healthy = account.behaviour.healthyVmState;
  const unhealthy = healthy === 'UP' ? 'DOWN' : 'OutOfService';
  const probe = new BackendProbe(account, request.lag.unhidden(state), balancer);
  const BackendVmHealth = (named.length > 0 ? named : balancer.instanceIds).map((VmId) => {
    const Description = probe.unhealthyReason(VmId);
    return Description
      ? { VmId, State: unhealthy, StateReason: 'Instance', Description }
      : { VmId, State: healthy };
  });
  return { BackendVmHealth };
}
