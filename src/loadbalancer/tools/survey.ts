import type { Context } from '../../base/context.ts';
import type { Cloud } from '../../cloud/cloud.ts';
import { CACHED } from '../../cloud/inventory/listing.ts';
import type { EndpointSlice, Node, Service } from '../../kube/objects.ts';
import { dutyFor } from '../duty.ts';
import { readFleet } from '../fleet.ts';
import type { BalancerOptions, Fleet, Inputs } from '../inputs.ts';
import { Observer, readEstate } from '../observe.ts';
import { hostsAmong } from '../pod-hosts.ts';
import { FROM_CACHE } from '../reconcile/turn.ts';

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
export async function survey(ctx: Context, scope: Scope): Promise<Case[]> {
  const { cloud, options, nodes, listEndpointSlices, onProgress } = scope;
  const services = [...scope.services];
  let fleet: Promise<Fleet> | undefined;
  let slices: Promise<readonly EndpointSlice[]> | undefined;
  const observer = new Observer(cloud, {
    allServices: () => services,
    fleet: () => (fleet ??= readFleet(ctx, cloud, nodes, CACHED)),
    podHosts: (service) =>
      (slices ??= listEndpointSlices()).then(
        (all) => hostsAmong(all, service),
        () => undefined,
      ),
  });
  await readEstate(ctx, cloud, CACHED);

  const onDuty = services.filter((service) => dutyFor(service, cloud.profile.balancing) !== 'none');
  let done = 0;
  return Promise.all(
    onDuty.map(async (service): Promise<Case> => {
      const duty = dutyFor(service, cloud.profile.balancing);
      const owning = duty === 'serve' ? undefined : await observer.observeOwned(ctx, service, CACHED);
      const isLeaving = owning !== undefined && (duty === 'remove' || owning.owned.balancers.length === 0);
      const observed = isLeaving ? owning : await observer.observe(ctx, service, FROM_CACHE);
      onProgress?.(++done, onDuty.length);
      return { site: cloud, options, service, observed, isLeaving };
    }),
  );
}
