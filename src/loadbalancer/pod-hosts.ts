import { messageOf } from '../base/errors.ts';
import { sameMembers } from '../base/lists.ts';
import { pause } from '../kube/abort.ts';
import type { ControllerContext } from '../kube/controller.ts';
import { ENDPOINT_SLICES, type EndpointSlice, keyOf, type Service } from '../kube/objects.ts';
import { WatchCache } from '../kube/watch-cache.ts';

/** How long a worker waits for the first list, which is retried without end. */
const MAX_WAIT_MS = 5000;

/** The names of the Nodes that run the Service's pods, ready or not. */
export function hostsAmong(slices: readonly EndpointSlice[], service: Service): Set<string> {
  const key = keyOf(service);
  return new Set(slices.filter(({ serviceKey }) => serviceKey === key).flatMap(({ nodeNames }) => nodeNames));
}

/**
 * Tracks where pods run, and notifies on change. Few clusters need to know, and the Go controllers' roles do
 * not allow it, so the watch starts with the first question.
 */
export class PodHosts {
  readonly #askers = new Set<string>();
  #slices?: WatchCache<EndpointSlice>;
  #start?: Promise<void>;

  constructor(
    private readonly context: ControllerContext,
    private readonly onChange: (serviceKey: string) => void,
  ) {}

  /** Undefined while the slices cannot be read. */
  async of(service: Service): Promise<ReadonlySet<string> | undefined> {
    await (this.#start ??= Promise.race([this.#watch(), pause(MAX_WAIT_MS, this.context.signal)]));
    this.#askers.add(keyOf(service));
    return this.#slices && hostsAmong(this.#slices.list(), service);
  }

  forget(serviceKey: string): void {
    this.#askers.delete(serviceKey);
  }

  async #watch(): Promise<void> {
    const { sharedClient, signal, log } = this.context;
    const slices = new WatchCache(sharedClient, ENDPOINT_SLICES, log);
    try {
      await slices.start({ signal, priority: 'urgent' });
    } catch (error) {
      log.debug(messageOf(error));
      this.#start = undefined;
      return;
    }
    this.#slices = slices;
    slices.onChange((before, after) => {
      const key = (after ?? before)?.serviceKey ?? '';
      if (this.#askers.has(key) && !sameMembers(before?.nodeNames ?? [], after?.nodeNames ?? []))
        this.onChange(key);
    });
    for (const key of this.#askers) this.onChange(key);
  }
}
