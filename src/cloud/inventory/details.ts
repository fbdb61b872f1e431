import type { Context } from '../../base/context.ts';
import { isCloudError } from '../calls/cloud-error.ts';

interface Known<T> {
  readonly value: T;
  readonly readAt: number;
  readonly writtenAt: number;
}

/**
 * What costs a call for each resource, such as its attributes. It is read once, kept in step with our own
 * writes, and read again only on request. For `lagMs` after a write no read is made, as it could be behind.
 */
export class Details<T> {
  readonly #known = new Map<string, Known<T>>();

  constructor(private readonly lagMs: number) {}

  async read(ctx: Context, id: string, maxAgeMs: number, fetch: (ctx: Context) => Promise<T>): Promise<T> {
    const now = performance.now();
    const known = this.#known.get(id);
    if (known && (now - known.readAt <= maxAgeMs || now - known.writtenAt < this.lagMs)) return known.value;
    const value = await fetch(ctx);
    this.#known.set(id, { value, readAt: now, writtenAt: -Infinity });
    return value;
  }

  /** For a resource that we have just made. */
  start(id: string, value: T): void {
    this.#known.set(id, { value, readAt: performance.now(), writtenAt: performance.now() });
  }

  /** Awaits a write and records what it changed. After a failure we may have been wrong, so we read again. */
  async update<Reply>(
    id: string,
    write: Promise<Reply>,
    change: (known: T, reply: Reply) => T,
  ): Promise<void> {
    try {
      const reply = await write;
      const known = this.#known.get(id);
      if (known)
        this.#known.set(id, { ...known, value: change(known.value, reply), writtenAt: performance.now() });
    } catch (error) {
      if (!isCloudError(error, 'invalid')) this.#known.delete(id);
      throw error;
    }
  }

  keepOnly(ids: ReadonlySet<string>): void {
    for (const id of this.#known.keys()) if (!ids.has(id)) this.#known.delete(id);
  }
}
