import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from '../../base/context.ts';
import type { Metrics } from '../../metrics/metrics.ts';
import type { TokenBucket } from '../profiles/calls.ts';
import { RateLimiter, type Release } from './rate-limiter.ts';

const GATHER_MS = 1000;

export type CallOutcome = 'accepted' | 'throttled' | 'unknown';

/** One rate limiter for each of the cloud's token buckets, created on first use. */
export class RateLimiters {
  readonly #limiters = new Map<string, RateLimiter>();
  #gathering: Promise<void> | undefined;

  constructor(metrics: Metrics) {
    metrics.onScrape(metrics.cloudCallRateLimit, (gauge) => {
      for (const [name, { limitPerSecond }] of this.#limiters) gauge.set({ class: name }, limitPerSecond);
    });
  }

  /** Takes a token from each bucket, narrowest first. Call the returned function with the call's outcome. */
  async draw(ctx: Context, buckets: readonly TokenBucket[]): Promise<(outcome: CallOutcome) => void> {
    const limiters = buckets.map((bucket) => this.#limiterOf(bucket));
    const releases: Release[] = [];
    const report = (outcome: CallOutcome): void => {
      if (outcome === 'throttled') for (const limiter of likelyExhausted(limiters)) limiter.slowDown();
      for (const release of releases) release(outcome === 'accepted');
    };
    try {
      for (const bucket of buckets)
        releases.push(await this.#limiterOf(bucket).take(ctx, bucket.postponement));
      return report;
    } catch (error) {
      report('unknown');
      throw error;
    }
  }

  /**
   * While a rate limit holds calls back, Services finish each step one by one, and would each make their own
   * next call. This releases them together once a second, so that they share it. Otherwise it does not wait.
   */
  async gather(): Promise<void> {
    if ([...this.#limiters.values()].some(({ isHoldingCalls }) => isHoldingCalls))
      this.#gathering ??= sleep(GATHER_MS).then(() => (this.#gathering = undefined));
    await this.#gathering;
  }

  #limiterOf(bucket: TokenBucket): RateLimiter {
    const limiter = this.#limiters.get(bucket.name) ?? new RateLimiter(bucket);
    this.#limiters.set(bucket.name, limiter);
    return limiter;
  }
}

/** A throttling error does not say which bucket ran out, so this picks the most likely ones. */
function likelyExhausted(limiters: readonly RateLimiter[]): RateLimiter[] {
  const overLimit = limiters.filter(({ isOverLimit }) => isOverLimit);
  return overLimit.length > 0 ? overLimit : limiters.slice(0, 1);
}
