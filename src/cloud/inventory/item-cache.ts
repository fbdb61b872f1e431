import type { Context } from '../../base/context.ts';
import { changedNothing, CloudError } from '../calls/cloud-error.ts';
import type { Effect, Store } from './stores.ts';

interface Reading<T> {
  /** In the future for a new resource, which a read might not even find. */
  readAt: number;
  recentWrites: { readonly effect: Effect<T>; readonly at: number }[];
  /** Whether a write has failed since, so that the value may be wrong. */
  isInvalid?: boolean;
}

/**
 * What costs a call for each resource, such as its attributes. It is read once, kept in step with our own
 * writes, and read again only on request. As in a `ListCache`, each write is laid over reads for `lagMs`.
 */
export class ItemCache<T> implements Store<T> {
  readonly #items = new Map<string, T>();
  readonly #readings = new Map<string, Reading<T>>();

  constructor(private readonly lagMs: number) {}

  get items(): ReadonlyMap<string, T> {
    return this.#items;
  }

  async read(ctx: Context, id: string, maxAgeMs: number, fetch: (ctx: Context) => Promise<T>): Promise<T> {
    const now = performance.now();
    const last = this.#readings.get(id);
    if (last && !last.isInvalid && now - last.readAt <= maxAgeMs) return this.#items.get(id) as T;
    const seen = await fetch(ctx);
    const recentWrites = this.#stillLagging(id, now);
    const value = recentWrites.reduce<T>((before, { effect }) => effect(before) ?? before, seen);
    this.#items.set(id, value);
    this.#readings.set(id, { readAt: now, recentWrites });
    return value;
  }

  /** An effect that gives a value for an unknown ID is that of creating the resource. */
  record(id: string, effect: Effect<T>): void {
    const value = effect(this.#items.get(id));
    if (value === undefined) return;
    const at = performance.now();
    const recentWrites = [...this.#stillLagging(id, at), { effect, at }];
    this.#items.set(id, value);
    this.#readings.set(id, { readAt: at + this.lagMs, ...this.#readings.get(id), recentWrites });
  }

  noteFailedWrite(id: string, error: unknown): void {
    const last = this.#readings.get(id);
    const isHarmless = error instanceof CloudError && (error.kind === 'invalid' || changedNothing(error));
    if (last && !isHarmless) last.isInvalid = true;
  }

  keepOnly(ids: ReadonlySet<string>): void {
    for (const id of this.#items.keys()) {
      if (ids.has(id)) continue;
      this.#items.delete(id);
      this.#readings.delete(id);
    }
  }

  #stillLagging(id: string, readAt: number): Reading<T>['recentWrites'] {
    return this.#readings.get(id)?.recentWrites.filter(({ at }) => at + this.lagMs > readAt) ?? [];
  }
}
