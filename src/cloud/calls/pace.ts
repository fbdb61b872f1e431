import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import { type Context, PRIORITY_RANK } from '../../base/context.ts';

const BURST_SECONDS = 4;
/** The first throttle answer tells nothing of the budget, so start from a typical one. */
const TYPICAL_PER_SECOND = 10;
/** AWS's smallest budget, which is for creating balancers. */
const MIN_PER_SECOND = 0.2;
const RECOVERY_PER_SECOND = 1.05;
/** Calls in flight together are throttled together, which is one signal and not many. */
const SAME_SIGNAL_MS = 1000;

/** Paces one class of calls: a token bucket whose rate halves when throttled and then grows back. */
export class Pace {
  readonly #line = new PQueue({ concurrency: 1 });
  #slowed?: { readonly perSecond: number; readonly at: number };
  #tokens = Infinity;
  #filledAt = performance.now();

  constructor(private readonly ceilingPerSecond: number) {}

  get perSecond(): number {
    if (!this.#slowed) return this.ceilingPerSecond;
    const seconds = (performance.now() - this.#slowed.at) / 1000;
    return Math.min(this.ceilingPerSecond, this.#slowed.perSecond * RECOVERY_PER_SECOND ** seconds);
  }

  /** Resolves when one call may go. Urgent callers are served first. */
  async take({ signal, priority }: Context): Promise<void> {
    if (this.perSecond === Infinity) return;
    await this.#line.add(
      async () => {
        while (this.#refill() < 1)
          await sleep((1000 * (1 - this.#tokens)) / this.perSecond, null, { signal });
        this.#tokens -= 1;
      },
      { signal, priority: PRIORITY_RANK[priority] },
    );
  }

  slowDown(): void {
    const now = performance.now();
    if (this.#slowed && now - this.#slowed.at < SAME_SIGNAL_MS) return;
    const perSecond = Math.max(MIN_PER_SECOND, Math.min(this.perSecond / 2, TYPICAL_PER_SECOND));
    this.#slowed = { perSecond, at: now };
    this.#tokens = 0;
    this.#filledAt = now;
  }

  #refill(): number {
    const now = performance.now();
    const earned = ((now - this.#filledAt) / 1000) * this.perSecond;
    this.#tokens = Math.min(Math.max(1, this.perSecond * BURST_SECONDS), this.#tokens + earned);
    this.#filledAt = now;
    return this.#tokens;
  }
}
