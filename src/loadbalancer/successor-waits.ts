import { MAX_SUCCESSOR_WAIT_MS } from './plan/backends.ts';

const FIRST_RETRY_MS = 2000;
const MAX_RETRY_MS = 15_000;

/** How long each Service has kept its last backends while it waits for a healthy successor. */
export class SuccessorWaits {
  readonly #since = new Map<string, number>();

  /** Starts the wait if it has not begun. */
  isOverdue(key: string): boolean {
    if (!this.#since.has(key)) this.#since.set(key, performance.now());
    return this.#waitedMs(key) >= MAX_SUCCESSOR_WAIT_MS;
  }

  retryAfterMs(key: string): number {
    return Math.min(MAX_RETRY_MS, Math.max(FIRST_RETRY_MS, this.#waitedMs(key) / 4));
  }

  forget(key: string): void {
    this.#since.delete(key);
  }

  #waitedMs(key: string): number {
    return performance.now() - (this.#since.get(key) ?? performance.now());
  }
}
