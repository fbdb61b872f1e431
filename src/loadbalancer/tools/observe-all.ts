import type { Context } from '../../base/context.ts';
import type { Cloud } from '../../cloud/cloud.ts';
import { CACHED } from '../../cloud/inventory/list-cache.ts';
import type { EndpointSlice, Node, Service } from '../../kube/objects.ts';
import { evaluate } from '../evaluate.ts';
import type { BalancerOptions, Inputs, NodeSet } from '../observe/inputs.ts';
import { readNodeSet } from '../observe/node-set.ts';
import { FROM_CACHE, Observer } from '../observe/observer.ts';
import { readSnapshot } from '../observe/snapshot.ts';
import { hostsAmong } from '../pod-hosts.ts';
import { modeOf } from '../spec/mode.ts';

export interface Scope {
  readonly cloud: Cloud;
  readonly options: BalancerOptions;
  readonly services: readonly Service[];
  readonly nodes: readonly Node[];
  readonly listEndpointSlices: () => Promise<readonly EndpointSlice[]>;
  /** Told each time that one more Service has been read. */
  readonly onProgress?: (done: number, total: number) => void;
}

interface Focus {
  /** The one Service to observe. The others still count in who owns what. */
  readonly only?: Service;
  /** Whether to read the health of the backends even where no plan needs it. */
  readonly readsHealth?: boolean;
}

/** Observes each Service that the controller reconciles, as its first reconcile would. */
export async function observeAll(
  ctx: Context,
  scope: Scope,
  { only, readsHealth }: Focus = {},
): Promise<Inputs[]> {
  const { cloud, options, nodes, listEndpointSlices, onProgress } = scope;
  const services = [...scope.services];
  let nodeSet: Promise<NodeSet> | undefined;
  let slices: Promise<readonly EndpointSlice[]> | undefined;
  const observer = new Observer(cloud, options, {
    allServices: () => services,
    nodeSet: () => (nodeSet ??= readNodeSet(ctx, cloud, nodes, CACHED)),
    podHosts: (service) =>
      (slices ??= listEndpointSlices()).then(
        (all) => hostsAmong(all, service),
        () => undefined,
      ),
  });
  await readSnapshot(ctx, cloud, CACHED);

  const reconciled = (only ? [only] : services).filter(
    (service) => modeOf(service, cloud.profile.balancing) !== 'none',
  );
  // The controller would wait for later reads to agree. A tool shows what it does once they have.
  const observe = async (service: Service): Promise<Inputs> => {
    const { observed, ...rest } = await observer.observe(ctx, service, FROM_CACHE);
    const inputs = { ...rest, observed: { ...observed, isIncomplete: false } };
    const { awaitsHealth, replacement } = evaluate(inputs);
    return readsHealth || awaitsHealth || replacement?.needsHealth
      ? observer.withHealth(ctx, inputs)
      : inputs;
  };
  let done = 0;
  return Promise.all(
    reconciled.map((service) => observe(service).finally(() => onProgress?.(++done, reconciled.length))),
  );
}
