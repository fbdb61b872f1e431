// How an instance goes from pending to running, and from shutting down to terminated.
import type { Account } from '../account.ts';
import { lookUp, notFound } from '../compute/lookup.ts';
import { isGone } from '../relations.ts';
import type { Instance, InstanceState } from '../state.ts';
import type { ApiRequest } from '../wire/action.ts';

export interface StateChange {
  id: string;
  previous: InstanceState;
  current: InstanceState;
}

export function boot({ behaviour }: Account, instance: Instance): void {
  after(behaviour.startingMs, () => {
    if (instance.state === 'pending') instance.state = 'running';
  });
}

/** One unknown ID fails the call, and then nothing is terminated. */
export function terminate(request: ApiRequest, ids: string[]): StateChange[] {
  const instances = [...new Set(ids)].map((id) => visibleInstance(request, id));
  return instances.map((instance) => {
    const { id, state: previous } = instance;
    if (previous === 'terminated' || previous === 'shutting-down') return { id, previous, current: previous };
    shutDown(request.account, instance);
    return { id, previous, current: 'shutting-down' };
  });
}

/** An instance that reads do not show yet is unknown to writes too. */
export function visibleInstance({ state, lag }: ApiRequest, id: string): Instance {
  return lag.hides(id) ? notFound('i', id) : lookUp('i', state.instances, id);
}

function shutDown({ behaviour, state }: Account, instance: Instance): void {
  instance.state = 'shutting-down';
  after(behaviour.shuttingDownMs, () => {
    if (isGone(instance)) return;
    instance.state = 'terminated';
    for (const { subnetId, ipv4 } of instance.interfaces) {
      const subnet = state.subnets.get(subnetId);
      if (subnet) subnet.freeAddresses += ipv4.length;
    }
  });
}

function after(ms: number, change: () => void): void {
  if (ms <= 0) change();
  // A timer would take Infinity to mean at once.
  else if (ms < Infinity) setTimeout(change, ms).unref();
}
