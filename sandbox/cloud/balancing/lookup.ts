import type { Balancer, Listener, State } from '../state.ts';
import { type ApiRequest, refuse } from '../wire/action.ts';
import type { Range } from '../wire/params.ts';

export const PORTS: Range = [1, 65_535];

export function balancerNamed(state: State, name: string): Balancer {
  return (
    state.balancers.get(name) ??
    refuse('LoadBalancerNotFound', `There is no ACTIVE Load Balancer named '${name}'`)
  );
}

export function requestedBalancer({ params, state }: ApiRequest): Balancer {
  return balancerNamed(state, params.required('LoadBalancerName'));
}

export function listenerOn({ name, listeners }: Balancer, port: number): Listener {
  const listener = listeners.find((each) => each.port === port);
  return listener ?? refuse('ListenerNotFound', `The load balancer ${name} has no listener on port ${port}.`);
}

/** The refusal of a request that is well formed and does not fit the balancer. */
export function misconfigured(message: string): never {
  return refuse('InvalidConfigurationRequest', message, 409);
}
