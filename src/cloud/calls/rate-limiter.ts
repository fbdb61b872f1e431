import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import { type Context, PRIORITY_RANK } from '../../base/context.ts';
import type { TokenBucket } from '../profiles/calls.ts';
import { CloudError, POSTPONED } from './cloud-error.ts';
import { RateEstimate } from './rate-estimate.ts';

/** AWS's lowest rate limit, which is the one for creating load balancers. */
const MIN_PER_SECOND = 0.2;
const RECOVERY_PER_SECOND = 1.05;
/** Concurrent calls are throttled together, so throttling errors within this window count as one. */
const THROTTLE_WINDOW_MS = 1000;
/** Leaves a little in the cloud's bucket, since calls do not arrive as evenly as they are sent. */
const SLACK_SECONDS = 0.3;
/**
 * Each accepted over-limit call allows this many more in flight. An account that exceeds a published limit has
 * had it raised by much. A guessed limit may be near the real one, where all calls in flight are throttled.
 */
const OVER_LIMIT_GROWTH = { configured: 0, published: 3, guessed: 0.125 };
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

  readonly #estimate: RateEstimate | undefined;

  constructor(private readonly bucket: TokenBucket) {
    this.#estimate = bucket.origin === 'guessed' ? new RateEstimate(bucket) : undefined;
  }

  /** Infinite while calls may exceed the bucket. */
  get limitPerSecond(): number {
    return this.#mayExceedLimit ? Infinity : this.#perSecond;
  }

  get isOverLimit(): boolean {
    return this.#overLimitCalls > 0;
  }

  /** Whether calls wait because the cloud allows no more. */
  get isHoldingCalls(): boolean {
    return !this.#mayExceedLimit && this.#queue.size > 0;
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
      return (wasAccepted) => this.#noteResult(wasAccepted);
    };
    return this.#queue.add(waitForToken, { signal, priority: PRIORITY_RANK[priority] });
  }

  /**
   * Stops calls from exceeding the bucket. If none was exceeding it, other clients must share the limit, so
   * the rate is halved and then recovers gradually. A guessed rate is measured first.
   */
  slowDown(): void {
    const now = performance.now();
    if (now - this.#throttledAt < THROTTLE_WINDOW_MS) return;
    const isMeasuring = this.#estimate && this.#mayExceedLimit;
    if (isMeasuring) this.#estimate.noteThrottled(now);
    else if (!this.isOverLimit)
      this.#slowed = { perSecond: Math.max(MIN_PER_SECOND, this.#perSecond / 2), at: now };
    this.#throttledAt = this.#filledAt = now;
    this.#tokens = -SLACK_SECONDS * this.#perSecond;
    this.#maxOverLimitCalls = 1;
  }

  get #mayExceedLimit(): boolean {
    const cooldownMs = this.#estimate?.isMeasuring ? THROTTLE_WINDOW_MS : OVER_LIMIT_COOLDOWN_MS;
    return this.bucket.origin !== 'configured' && performance.now() - this.#throttledAt > cooldownMs;
  }

  get #fullRate(): number {
    return (this.#estimate ?? this.bucket).perSecond;
  }

  get #perSecond(): number {
    if (!this.#slowed) return this.#fullRate;
    const seconds = (performance.now() - this.#slowed.at) / 1000;
    return Math.min(this.#fullRate, this.#slowed.perSecond * RECOVERY_PER_SECOND ** seconds);
  }

  #noteResult(wasAccepted: boolean): void {
    if (wasAccepted) this.#estimate?.noteAccepted();
  }

  #startOverLimitCall(): Release {
    this.#overLimitCalls++;
    return (wasAccepted) => {
      this.#overLimitCalls--;
      this.#noteResult(wasAccepted);
      if (wasAccepted && this.#mayExceedLimit)
        this.#maxOverLimitCalls += OVER_LIMIT_GROWTH[this.bucket.origin];
      this.#onOverLimitCallDone?.();
    };
  }

  #refill(): number {
    const now = performance.now();
    const size = Math.max(1, (this.bucket.burst * this.#perSecond) / this.#fullRate);
    this.#tokens = Math.min(size, this.#tokens + ((now - this.#filledAt) / 1000) * this.#perSecond);
    this.#filledAt = now;
    if (this.#tokens === size) {
      // The headroom seen in the last burst may be gone, so start over. A guess grows too slowly for that.
      if (this.#estimate) this.#estimate.noteIdle();
      else this.#maxOverLimitCalls = 1;
    }
    return this.#tokens;
  }
}
