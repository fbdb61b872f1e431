import type { Context } from '../../base/context.ts';
import { isCloudError } from '../calls/cloud-error.ts';

interface Known<T> {
  value: T;
  /** In the future for a new resource, which a read might not even find. */
  readAt: number;
  recentWrites: { readonly effect: (seen: T) => T; readonly at: number }[];
  /** Whether a write has failed since the last read, so that we may have been wrong. */
  isDoubted?: boolean;
}

/**
 * What costs a call for each resource, such as its attributes. It is read once, kept in step with our own
 * writes, and read again only on request. As in a `Listing`, each write is laid over reads for `lagMs`.
 */
export class ItemCache<T> {
  readonly #known = new Map<string, Known<T>>();

  readonly items = new Map<string, T>();

  constructor(private readonly lagMs: number) {}

  async read(ctx: Context, id: string, maxAgeMs: number, fetch: (ctx: Context) => Promise<T>): Promise<T> {
    const now = performance.now();
    const known = this.#known.get(id);
    if (known && !known.isDoubted && now - known.readAt <= maxAgeMs) return known.value;
    const seen = await fetch(ctx);
    const recentWrites = this.#stillLagging(this.#known.get(id), now);
    const value = recentWrites.reduce<T>((before, { effect }) => effect(before), seen);
    this.#known.set(id, { value, readAt: now, recentWrites });
    this.items.set(id, value);
    return value;
  }

  /** For a resource that we have just made. */
  start(id: string, value: T): void {
    this.#known.set(id, { value, readAt: performance.now() + this.lagMs, recentWrites: [] });
    this.items.set(id, value);
  }

  /** Awaits a write and records what it changed. Making that change twice must be the same as once. */
  async update<Reply>(
    id: string,
    write: Promise<Reply>,
    change: (known: T, reply: Reply) => T,
  ): Promise<void> {
    try {
      const reply = await write;
      const known = this.#known.get(id);
      if (!known) return;
      const recent = { effect: (seen: T) => change(seen, reply), at: performance.now() };
      known.value = recent.effect(known.value);
      this.items.set(id, known.value);
      known.recentWrites = [...this.#stillLagging(known, recent.at), recent];
    } catch (error) {
      const known = this.#known.get(id);
      if (known && !isCloudError(error, 'invalid')) known.isDoubted = true;
      throw error;
    }
  }

  keepOnly(ids: ReadonlySet<string>): void {
    for (const id of this.#known.keys()) if (!ids.has(id) && this.#known.delete(id)) this.items.delete(id);
  }

  #stillLagging(known: Known<T> | undefined, readAt: number): Known<T>['recentWrites'] {
    return known?.recentWrites.filter(({ at }) => at + this.lagMs > readAt) ?? [];
  }
}
