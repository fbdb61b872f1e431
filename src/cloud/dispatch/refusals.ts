import type { CloudError } from '../calls/cloud-error.ts';

/** How long a refused call is not sent again: `firstMs`, and twice as long after each further refusal. */
export interface Pause {
  readonly firstMs: number;
  readonly maxMs: number;
}

/** A capability has a fallback, so there is no hurry. */
export const CAPABILITY_PAUSE: Pause = { firstMs: 5 * 60_000, maxMs: 5 * 60_000 };
/** Short at first, since someone is probably correcting the policy. */
export const WRITE_PAUSE: Pause = { firstMs: 5000, maxMs: 5 * 60_000 };
export const READ_PAUSE: Pause = { firstMs: 5000, maxMs: 60_000 };

/** The latest refusal of each right, resource or API. */
export class Refusals {
  readonly #latest = new Map<string, { error: CloudError; at: number; count: number }>();

  errorOf(key: string): CloudError | undefined {
    return this.#latest.get(key)?.error;
  }

  /** Infinite if there was none. */
  ageMs(key: string): number {
    return performance.now() - (this.#latest.get(key)?.at ?? -Infinity);
  }

  /** How long until the call may be sent again. */
  waitMs(key: string, { firstMs, maxMs }: Pause): number {
    const count = this.#latest.get(key)?.count ?? 1;
    return Math.max(0, Math.min(maxMs, firstMs * 2 ** (count - 1)) - this.ageMs(key));
  }

  add(key: string, error: CloudError): void {
    // Calls that were in flight together are refused together, which counts once.
    const increase = this.ageMs(key) < WRITE_PAUSE.firstMs ? 0 : 1;
    const count = (this.#latest.get(key)?.count ?? 0) + increase;
    this.#latest.set(key, { error, at: performance.now(), count });
  }

  /** Returns true if there was one. */
  delete(key: string): boolean {
    return this.#latest.delete(key);
  }

  deleteOlderThan(ageMs: number): void {
    for (const key of this.#latest.keys()) if (this.ageMs(key) > ageMs) this.#latest.delete(key);
  }
}
