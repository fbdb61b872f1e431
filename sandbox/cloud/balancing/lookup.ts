import { lingering } from '../relations.ts';
import type { Balancer, Listener, State } from '../state.ts';
import { type ApiRequest, refuse } from '../wire/action.ts';
import type { Range } from '../wire/params.ts';

export const PORTS: Range = [1, 65_535];

export function balancerNamed(state: Pick<State, 'balancers'>, name: string): Balancer {
  return (
    state.balancers.get(name) ??
    refuse('LoadBalancerNotFound', `There is no ACTIVE Load Balancer named '${name}'`)
  );
}

export function requestedBalancer({ params, state }: ApiRequest): Balancer {
  return balancerNamed(state, params.required('LoadBalancerName'));
}

/** The balancers that a read of the classic API finds, which has no state to mark the deleted ones with. */
export function listedBalancers({ account, state }: ApiRequest): Pick<State, 'balancers'> {
  if (!account.behaviour.lbuListsDeleting) return state;
  const deleting = lingering(state.deletedBalancers).map((balancer) => [balancer.name, balancer] as const);
  return { balancers: new Map([...deleting, ...state.balancers]) };
}

export function listenerOn({ name, listeners }: Balancer, port: number): Listener {
  const listener = listeners.find((each) => each.port === port);
  return listener ?? refuse('ListenerNotFound', `The load balancer ${name} has no listener on port ${port}.`);
}

/** The refusal of a request that is well formed and does not fit the balancer. */
export function misconfigured(message: string): never {
  return refuse('InvalidConfigurationRequest', message, 409);
}
