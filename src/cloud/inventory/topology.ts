import type { Context } from '../../base/context.ts';
import { hasCode, isCapabilityOff } from '../calls/cloud-error.ts';
import type { Dispatcher } from '../dispatch/dispatcher.ts';
import type { Instance } from '../model/resources.ts';
import { Batcher } from './batcher.ts';

const MAX_IDS = 100;
/** AWS allows this call once a second. */
const MAX_GAP_MS = 1000;
const SKIP_MS = 24 * 60 * 60_000;
const PAUSE_AFTER_FAILURE_MS = 5 * 60_000;

/** Special keys of the skip list, which otherwise holds instance IDs and instance types. */
const EVERYTHING = '*';
const UNEXPECTED = '?';

interface Lookup {
  readonly instance: Instance;
  readonly isExpected: boolean;
  layers?: readonly string[];
}

/** Reads AWS's instance topology. Few instance types have one, so this remembers which lookups to skip. */
export class Topology {
  readonly #reads = new Batcher((ctx) => this.#read(ctx), MAX_GAP_MS);
  readonly #skipUntil = new Map<string, number>();
  #lookups: Lookup[] = [];

  constructor(private readonly dispatcher: Dispatcher) {}

  /** The network nodes above an instance, top first. `isExpected` says that its type is known to have some. */
  async layersOf(ctx: Context, instance: Instance, isExpected: boolean): Promise<readonly string[]> {
    const lookup: Lookup = { instance, isExpected };
    const isOff = this.dispatcher.capabilities.get('instance-topology')?.state === 'off';
    if (isOff || instance.state !== 'running' || this.#isSkipped(lookup)) return [];
    this.#lookups.push(lookup);
    await this.#reads.next(ctx);
    return lookup.layers ?? [];
  }

  async #read(ctx: Context): Promise<void> {
    let pending = this.#lookups.splice(0);
    for (const [key, until] of this.#skipUntil) if (until < performance.now()) this.#skipUntil.delete(key);
    try {
      // One batch at a time, because each response may show that the rest can be skipped.
      while ((pending = pending.filter((lookup) => !this.#isSkipped(lookup))).length > 0) {
        await this.#readBatch(ctx, pending.splice(0, MAX_IDS));
      }
    } catch (error) {
      if (isCapabilityOff(error)) return;
      if (hasCode(error, 'UnsupportedOperation')) {
        this.#skip(EVERYTHING, SKIP_MS);
        return;
      }
      this.#skip(UNEXPECTED, PAUSE_AFTER_FAILURE_MS);
      throw error;
    }
  }

  async #readBatch(ctx: Context, batch: readonly Lookup[]): Promise<void> {
    const ids = new Set(batch.map(({ instance }) => instance.id));
    const answers = await this.dispatcher.run(ctx, 'read-topology', { ids: [...ids] });
    for (const lookup of batch) lookup.layers = answers.get(lookup.instance.id);
    const answeredTypes = new Set(batch.flatMap(({ instance, layers }) => (layers ? instance.type : [])));
    for (const { instance, isExpected, layers } of batch) {
      if (layers) continue;
      this.#skip(isExpected || answeredTypes.has(instance.type) ? instance.id : instance.type, SKIP_MS);
    }
  }

  #skip(key: string, forMs: number): void {
    this.#skipUntil.set(key, performance.now() + forMs);
  }

  #isSkipped({ instance, isExpected }: Lookup): boolean {
    const keys = [EVERYTHING, instance.id, instance.type, ...(isExpected ? [] : [UNEXPECTED])];
    return keys.some((key) => (this.#skipUntil.get(key) ?? 0) > performance.now());
  }
}
