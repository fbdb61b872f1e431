import type { Context } from '../../base/context.ts';
import type { Metrics } from '../../metrics/metrics.ts';
import type { TokenBucket } from '../profiles/calls.ts';
import { RateLimiter, type Settle } from './rate-limiter.ts';

export type Verdict = 'accepted' | 'throttled' | 'unknown';

/** The pace of each budget that calls have drawn on. */
export class RateLimiters {
  readonly #limiters = new Map<string, RateLimiter>();

  constructor(metrics: Metrics) {
    metrics.onScrape(metrics.cloudCallRateLimit, (gauge) => {
      for (const [name, { limitPerSecond }] of this.#limiters) gauge.set({ class: name }, limitPerSecond);
    });
  }

  /** Waits for each budget, narrowest first. The result must be told how the call went. */
  async draw(ctx: Context, buckets: readonly TokenBucket[]): Promise<(verdict: Verdict) => void> {
    const limiters = buckets.map((bucket) => this.#limiterOf(bucket));
    const settles: Settle[] = [];
    const report = (verdict: Verdict): void => {
      if (verdict === 'throttled') for (const limiter of suspects(limiters)) limiter.slowDown();
      for (const settle of settles) settle(verdict === 'accepted');
    };
    try {
      for (const bucket of buckets)
        settles.push(await this.#limiterOf(bucket).take(ctx, bucket.postponement));
      return report;
    } catch (error) {
      report('unknown');
      throw error;
    }
  }

  #limiterOf(bucket: TokenBucket): RateLimiter {
    const limiter = this.#limiters.get(bucket.name) ?? new RateLimiter(bucket);
    this.#limiters.set(bucket.name, limiter);
    return limiter;
  }
}

/** A throttle answer does not say which budget ran out. */
function suspects(limiters: readonly RateLimiter[]): RateLimiter[] {
  const overdrawn = limiters.filter(({ isOverdrawn }) => isOverdrawn);
  return overdrawn.length > 0 ? overdrawn : limiters.slice(0, 1);
}
