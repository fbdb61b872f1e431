import type { TokenBucket } from '../profiles/calls.ts';

/** What we use of the rate that an account allows. The rest is for its other clients. */
const OUR_SHARE = 0.9;

/**
 * The rate of a bucket whose figures were guessed. The cloud's bucket is empty whenever it throttles, so the
 * calls that it accepts between two throttling errors are exactly what it refilled in that time.
 */
export class RateEstimate {
  perSecond: number;
  #sample?: { readonly startedAt: number; accepted: number };

  constructor(private readonly guess: TokenBucket) {
    this.perSecond = guess.perSecond;
  }

  get isMeasuring(): boolean {
    return this.#sample !== undefined;
  }

  noteAccepted(): void {
    if (this.#sample) this.#sample.accepted++;
  }

  /** The first error starts a measurement, and the second ends it. */
  noteThrottled(now: number): void {
    const sample = this.#sample;
    this.#sample = sample ? undefined : { startedAt: now, accepted: 0 };
    if (!sample) return;

    const measured = (1000 * sample.accepted) / (now - sample.startedAt);
    this.perSecond = OUR_SHARE * Math.max(this.guess.perSecond, measured);
  }

  /** Without calls to make, the count would show our need and not the cloud's limit. */
  noteIdle(): void {
    this.#sample = undefined;
  }
}
