import type { Context } from '../../base/context.ts';
import type { Cloud } from '../../cloud/cloud.ts';
import { CACHED } from '../../cloud/inventory/list-cache.ts';
import type { EndpointSlice, Node, Service } from '../../kube/objects.ts';
import type { BalancerOptions, Inputs, NodeSet } from '../inputs.ts';
import { modeOf } from '../mode.ts';
import { readNodeSet } from '../node-set.ts';
import { Observer, readSnapshot } from '../observe.ts';
import { hostsAmong } from '../pod-hosts.ts';
import { FROM_CACHE } from '../reconcile/reconciler.ts';

export interface Scope {
  readonly cloud: Cloud;
  readonly options: BalancerOptions;
  readonly services: readonly Service[];
  readonly nodes: readonly Node[];
  readonly listEndpointSlices: () => Promise<readonly EndpointSlice[]>;
  /** Told each time that one more Service has been read. */
  readonly onProgress?: (done: number, total: number) => void;
}

export interface Case extends Inputs {
  /** Whether the controller would let the Service go, and not serve it. */
  readonly isLeaving: boolean;
}

/** Observes each Service that the controller answers for, as its first reconcile would. */
export async function observeAll(ctx: Context, scope: Scope): Promise<Case[]> {
  const { cloud, options, nodes, listEndpointSlices, onProgress } = scope;
  const services = [...scope.services];
  let nodeSet: Promise<NodeSet> | undefined;
  let slices: Promise<readonly EndpointSlice[]> | undefined;
  const observer = new Observer(cloud, {
    allServices: () => services,
    nodeSet: () => (nodeSet ??= readNodeSet(ctx, cloud, nodes, CACHED)),
    podHosts: (service) =>
      (slices ??= listEndpointSlices()).then(
        (all) => hostsAmong(all, service),
        () => undefined,
      ),
  });
  await readSnapshot(ctx, cloud, CACHED);

  const reconciled = services.filter((service) => modeOf(service, cloud.profile.balancing) !== 'none');
  let done = 0;
  return Promise.all(
    reconciled.map(async (service): Promise<Case> => {
      const mode = modeOf(service, cloud.profile.balancing);
      const owning = mode === 'ensure' ? undefined : await observer.observeOwned(ctx, service, CACHED);
      const isLeaving = owning !== undefined && (mode === 'delete' || owning.owned.balancers.length === 0);
      const observed = isLeaving ? owning : await observer.observe(ctx, service, FROM_CACHE);
      onProgress?.(++done, reconciled.length);
      return { cloud, options, service, observed, isLeaving };
    }),
  );
}
