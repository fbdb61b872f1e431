import { sameMembers } from '../base/lists.ts';
import type { ControllerKit } from '../kube/controller.ts';
import { ENDPOINT_SLICES, type EndpointSlice, keyOf, type Service } from '../kube/objects.ts';
import { WatchCache } from '../kube/watch-cache.ts';

/** The names of the Nodes that run the Service's pods, ready or not. */
export function hostsAmong(slices: readonly EndpointSlice[], service: Service): Set<string> {
  const key = keyOf(service);
  return new Set(slices.filter(({ serviceKey }) => serviceKey === key).flatMap(({ nodeNames }) => nodeNames));
}

/**
 * Where pods run, and word of when that changes. Few clusters need to know, and the Go controllers' roles do
 * not allow it, so the watch starts with the first question.
 */
export class PodHosts {
  #slices?: Promise<WatchCache<EndpointSlice>>;

  constructor(
    private readonly kit: ControllerKit,
    private readonly onChange: (serviceKey: string) => void,
  ) {}

  async of(service: Service): Promise<ReadonlySet<string>> {
    const slices = await (this.#slices ??= this.#watch());
    return hostsAmong(slices.list(), service);
  }

  async #watch(): Promise<WatchCache<EndpointSlice>> {
    const { sharedClient, signal, log } = this.kit;
    const slices = new WatchCache(sharedClient, ENDPOINT_SLICES, log);
    await slices.start({ signal, priority: 'urgent' }).catch((error: unknown) => {
      this.#slices = undefined;
      throw error;
    });
    slices.onChange((before, after) => {
      const slice = after ?? before;
      if (slice && !sameMembers(before?.nodeNames ?? [], after?.nodeNames ?? []))
        this.onChange(slice.serviceKey);
    });
    return slices;
  }
}
