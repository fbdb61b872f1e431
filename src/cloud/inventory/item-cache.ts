import type { Context } from '../../base/context.ts';
import { changedNothing, CloudError } from '../calls/cloud-error.ts';
import { Absences } from './absences.ts';
import type { ReadLag } from './read-lag.ts';
import type { Effect, Store } from './stores.ts';

interface Reading<T> {
  /** Set to a future time for a new resource, which a read might not find yet. */
  readAt: number;
  recentWrites: { readonly effect: Effect<T>; readonly at: number }[];
  /** Whether a write has failed since, so that the value may be wrong. */
  isInvalid?: boolean;
}

/**
 * Caches data that takes one call per resource, such as attributes. It is read once, updated by our own
 * writes, and read again only on request. As in a `ListCache`, each write is applied on top of reads for
 * a while, and a read that shows nothing is not believed until that is confirmed.
 */
export class ItemCache<T extends object> implements Store<T> {
  readonly #absences: Absences;
  readonly #items = new Map<string, T>();
  readonly #readings = new Map<string, Reading<T>>();

  constructor(private readonly lag: ReadLag) {
    this.#absences = new Absences(lag.maxMs);
  }

  get items(): ReadonlyMap<string, T> {
    return this.#items;
  }

  async read(ctx: Context, id: string, maxAgeMs: number, fetch: (ctx: Context) => Promise<T>): Promise<T> {
    const now = performance.now();
    const last = this.#readings.get(id);
    if (last && !last.isInvalid && !this.isUnlisted(id) && now - last.readAt <= maxAgeMs)
      return this.#items.get(id) as T;
    const seen = await fetch(ctx);
    const recentWrites = this.#stillLagging(id, now);
    const read = recentWrites.reduce<T>((before, { effect }) => effect(before) ?? before, seen);
    const known = this.#items.get(id);
    const isNewlyEmpty = isEmpty(read) && (!known || !isEmpty(known) || this.isUnlisted(id));
    if (!isNewlyEmpty) this.#absences.forget(id);
    const value = isNewlyEmpty && !this.#absences.confirm(id, now) ? (known ?? read) : read;
    this.#items.set(id, value);
    this.#readings.set(id, { readAt: now, recentWrites });
    return value;
  }

  /** Whether the last read showed nothing, and that is yet to be confirmed. */
  isUnlisted(id: string): boolean {
    return this.#absences.isUnconfirmed(id);
  }

  /** An effect that returns a value for an unknown ID means that the resource was just created. */
  record(id: string, effect: Effect<T>): void {
    const value = effect(this.#items.get(id));
    if (value === undefined) return;
    this.#absences.forget(id);
    const at = performance.now();
    const recentWrites = [...this.#stillLagging(id, at), { effect, at }];
    this.#items.set(id, value);
    this.#readings.set(id, { readAt: at + this.lag.trustWritesMs, ...this.#readings.get(id), recentWrites });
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
      this.#absences.forget(id);
    }
  }

  #stillLagging(id: string, readAt: number): Reading<T>['recentWrites'] {
    return (
      this.#readings.get(id)?.recentWrites.filter(({ at }) => at + this.lag.trustWritesMs > readAt) ?? []
    );
  }
}

function isEmpty(value: object): boolean {
  return value instanceof Map ? value.size === 0 : Object.values(value).every((part) => part === undefined);
}
