import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import { type Context, PRIORITY_RANK } from '../../base/context.ts';
import type { TokenBucket } from '../profiles/calls.ts';
import { CloudError, POSTPONED } from './cloud-error.ts';

/** AWS's smallest budget, which is for creating balancers. */
const MIN_PER_SECOND = 0.2;
const RECOVERY_PER_SECOND = 1.05;
/** Calls in flight together are throttled together, which is one signal and not many. */
const SAME_SIGNAL_MS = 1000;
/** Leaves a little in the cloud's bucket, since calls do not arrive as evenly as they are sent. */
const SLACK_SECONDS = 0.3;
/** Each loan that the cloud accepts makes room for so many more, so a round trip quadruples them. */
const LOAN_GROWTH = 3;
const NO_LOANS_FOR_MS = 60_000;

/** Called once the call is over, with whether the cloud took it. */
export type Settle = (wasAccepted: boolean) => void;

/**
 * Paces the calls that draw on one budget, with a token bucket like the cloud's own. Where the real budget
 * may be larger, calls go beyond it as loans: one at first, and more as they are accepted. So an account
 * with room is hardly slowed, and one without sees a single refusal where it would have seen a volley.
 */
export class RateLimiter {
  readonly #line = new PQueue({ concurrency: 1 });
  #tokens = Infinity;
  #filledAt = performance.now();
  #slowed?: { readonly perSecond: number; readonly at: number };
  #throttledAt = -Infinity;
  #loans = 0;
  #loansAllowed = 1;
  #onRepaid?: () => void;

  constructor(private readonly bucket: TokenBucket) {}

  /** Infinite while loans are made. */
  get limitPerSecond(): number {
    return this.#lends ? Infinity : this.#perSecond;
  }

  get isOverdrawn(): boolean {
    return this.#loans > 0;
  }

  /** Resolves when one call may go. Urgent callers are served first. */
  take({ signal, priority }: Context, postponement?: string): Promise<Settle> {
    const inTurn = async (): Promise<Settle> => {
      while (this.#refill() < 1) {
        if (this.#lends && this.#loans < this.#loansAllowed) return this.#lend();
        if (!this.#lends && postponement) throw new CloudError(postponement, 'throttled', POSTPONED);
        await Promise.race([
          sleep((1000 * (1 - this.#tokens)) / this.#perSecond, null, { signal }),
          new Promise<void>((resolve) => (this.#onRepaid = resolve)),
        ]);
      }
      this.#tokens -= 1;
      return () => undefined;
    };
    return this.#line.add(inTurn, { signal, priority: PRIORITY_RANK[priority] });
  }

  /** Ends the loans. If there were none, others use the budget too: the rate halves, and then grows back. */
  slowDown(): void {
    const now = performance.now();
    if (now - this.#throttledAt < SAME_SIGNAL_MS) return;
    if (!this.isOverdrawn)
      this.#slowed = { perSecond: Math.max(MIN_PER_SECOND, this.#perSecond / 2), at: now };
    this.#throttledAt = this.#filledAt = now;
    this.#tokens = -SLACK_SECONDS * this.#perSecond;
    this.#loansAllowed = 1;
  }

  get #lends(): boolean {
    return this.bucket.mayBeLarger && performance.now() - this.#throttledAt > NO_LOANS_FOR_MS;
  }

  get #perSecond(): number {
    if (!this.#slowed) return this.bucket.perSecond;
    const seconds = (performance.now() - this.#slowed.at) / 1000;
    return Math.min(this.bucket.perSecond, this.#slowed.perSecond * RECOVERY_PER_SECOND ** seconds);
  }

  #lend(): Settle {
    this.#loans++;
    return (wasAccepted) => {
      this.#loans--;
      if (wasAccepted && this.#lends) this.#loansAllowed += LOAN_GROWTH;
      this.#onRepaid?.();
    };
  }

  #refill(): number {
    const now = performance.now();
    const size = Math.max(1, (this.bucket.burst * this.#perSecond) / this.bucket.perSecond);
    this.#tokens = Math.min(size, this.#tokens + ((now - this.#filledAt) / 1000) * this.#perSecond);
    this.#filledAt = now;
    // What the last burst learnt may no longer hold.
    if (this.#tokens === size) this.#loansAllowed = 1;
    return this.#tokens;
  }
}
