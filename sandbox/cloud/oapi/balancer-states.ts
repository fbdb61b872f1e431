// A balancer's `State`, which only OAPI shows, and the writes that it holds up.
import { requestedBalancer } from '../balancing/lookup.ts';
import { isStarting, lingering } from '../relations.ts';
import type { Balancer } from '../state.ts';
import { type ApiRequest, refuse } from '../wire/action.ts';

type BalancerState = 'starting' | 'active' | 'reloading' | 'deleting' | 'deleted';

export function listedBalancers({ account, state }: ApiRequest): Balancer[] {
  const deleted = [...state.deletedBalancers.values()]
    .filter(({ goneAt }) => Date.now() < goneAt + account.behaviour.deletedListedMs)
    .map(({ balancer }) => balancer);
  return [...state.balancers.values(), ...deleted];
}

export function stateOf({ account, state }: ApiRequest, balancer: Balancer): BalancerState {
  if (state.balancers.get(balancer.name) !== balancer) {
    return lingering(state.deletedBalancers).includes(balancer) ? 'deleting' : 'deleted';
  }
  if (isStarting(account, balancer)) return 'starting';
  const { backendsChangedAt } = balancer;
  const isReloading =
    backendsChangedAt !== undefined && Date.now() < backendsChangedAt + account.behaviour.reloadingMs;
  return isReloading ? 'reloading' : 'active';
}

/** One that is being deleted is not found, though it is listed. */
export function writableBalancer(request: ApiRequest, kind?: 'update'): Balancer {
  const balancer = requestedBalancer(request);
  requireIdle(request, balancer, kind);
  return balancer;
}

export function requireIdle(request: ApiRequest, balancer: Balancer, kind?: 'update'): void {
  const { busyStates, busyRefuses } = request.account.behaviour;
  const state = stateOf(request, balancer);
  if (busyStates.some((busy) => busy === state) && (busyRefuses === 'writes' || kind === 'update')) {
    refuse('6031', `The load balancer ${balancer.name} is ${state}.`);
  }
}
