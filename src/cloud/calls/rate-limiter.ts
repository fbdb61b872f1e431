import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import { type Context, PRIORITY_RANK } from '../../base/context.ts';
import type { TokenBucket } from '../profiles/calls.ts';
import { CloudError, POSTPONED } from './cloud-error.ts';

/** AWS's lowest rate limit, which is the one for creating load balancers. */
const MIN_PER_SECOND = 0.2;
const RECOVERY_PER_SECOND = 1.05;
/** Concurrent calls are throttled together, so throttling errors within this window count as one. */
const THROTTLE_WINDOW_MS = 1000;
/** Leaves a little in the cloud's bucket, since calls do not arrive as evenly as they are sent. */
const SLACK_SECONDS = 0.3;
/**
 * Each accepted over-limit call allows this many more in flight, so their number quadruples per round trip.
 */
const OVER_LIMIT_GROWTH = 3;
const OVER_LIMIT_COOLDOWN_MS = 60_000;

/** Must be called when the call has finished, with whether the cloud accepted it. */
export type Release = (wasAccepted: boolean) => void;

/**
 * A token bucket that mirrors one of the cloud's rate limits. Where the account's real limit may be higher,
 * calls may exceed the bucket: one at a time at first, and more as the cloud accepts them. An account with a
 * raised limit is then hardly slowed, and one without sees a single throttling error instead of many.
 */
export class RateLimiter {
  readonly #queue = new PQueue({ concurrency: 1 });
  #tokens = Infinity;
  #filledAt = performance.now();
  #slowed?: { readonly perSecond: number; readonly at: number };
  #throttledAt = -Infinity;
  #overLimitCalls = 0;
  #maxOverLimitCalls = 1;
  #onOverLimitCallDone?: () => void;

  constructor(private readonly bucket: TokenBucket) {}

  /** Infinite while calls may exceed the bucket. */
  get limitPerSecond(): number {
    return this.#mayExceedLimit ? Infinity : this.#perSecond;
  }

  get isOverLimit(): boolean {
    return this.#overLimitCalls > 0;
  }

  /** Resolves when one call may go. Urgent callers are served first. */
  take({ signal, priority }: Context, postponement?: string): Promise<Release> {
    const waitForToken = async (): Promise<Release> => {
      while (this.#refill() < 1) {
        if (this.#mayExceedLimit && this.#overLimitCalls < this.#maxOverLimitCalls)
          return this.#startOverLimitCall();
        if (!this.#mayExceedLimit && postponement) throw new CloudError(postponement, 'throttled', POSTPONED);
        await Promise.race([
          sleep((1000 * (1 - this.#tokens)) / this.#perSecond, null, { signal }),
          new Promise<void>((resolve) => (this.#onOverLimitCallDone = resolve)),
        ]);
      }
      this.#tokens -= 1;
      return () => undefined;
    };
    return this.#queue.add(waitForToken, { signal, priority: PRIORITY_RANK[priority] });
  }

  /**
   * Stops calls from exceeding the bucket. If none was exceeding it, other clients must share the limit, so
   * the rate is halved and then recovers gradually.
   */
  slowDown(): void {
    const now = performance.now();
    if (now - this.#throttledAt < THROTTLE_WINDOW_MS) return;
    if (!this.isOverLimit)
      this.#slowed = { perSecond: Math.max(MIN_PER_SECOND, this.#perSecond / 2), at: now };
    this.#throttledAt = this.#filledAt = now;
    this.#tokens = -SLACK_SECONDS * this.#perSecond;
    this.#maxOverLimitCalls = 1;
  }

  get #mayExceedLimit(): boolean {
    return this.bucket.mayBeLarger && performance.now() - this.#throttledAt > OVER_LIMIT_COOLDOWN_MS;
  }

  get #perSecond(): number {
    if (!this.#slowed) return this.bucket.perSecond;
    const seconds = (performance.now() - this.#slowed.at) / 1000;
    return Math.min(this.bucket.perSecond, this.#slowed.perSecond * RECOVERY_PER_SECOND ** seconds);
  }

  #startOverLimitCall(): Release {
    this.#overLimitCalls++;
    return (wasAccepted) => {
      this.#overLimitCalls--;
      if (wasAccepted && this.#mayExceedLimit) this.#maxOverLimitCalls += OVER_LIMIT_GROWTH;
      this.#onOverLimitCallDone?.();
    };
  }

  #refill(): number {
    const now = performance.now();
    const size = Math.max(1, (this.bucket.burst * this.#perSecond) / this.bucket.perSecond);
    this.#tokens = Math.min(size, this.#tokens + ((now - this.#filledAt) / 1000) * this.#perSecond);
    this.#filledAt = now;
    // The bucket is full again, so start over: the headroom seen in the last burst may be gone.
    if (this.#tokens === size) this.#maxOverLimitCalls = 1;
    return this.#tokens;
  }
}
