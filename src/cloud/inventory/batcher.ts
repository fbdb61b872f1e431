import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from '../../base/context.ts';

/** Lets callers that were woken by one event share a read. */
const GATHER_MS = 10;
/** A request this soon after the last read is taken for part of a burst. */
const BURST_MS = 100;

interface Round {
  ctx: Context;
  startedAt?: number;
  done: Promise<void>;
}

/**
 * Runs one read at a time for any number of callers. While requests keep coming, the gap between reads
 * doubles up to `maxGapMs`, so that a burst costs a few reads and a lone request does not wait.
 */
export class Batcher {
  #running?: Round;
  #waiting?: Round;
  #gapMs = GATHER_MS;
  #lastEndedAt = -Infinity;

  constructor(
    private readonly read: (ctx: Context, startedAt: number) => Promise<void>,
    private readonly maxGapMs: number,
  ) {}

  /** Settles with a read that starts at `time` or later, which may be one that is under way. */
  since(ctx: Context, time: number): Promise<void> {
    const running = this.#running;
    return running?.startedAt !== undefined && running.startedAt >= time ? running.done : this.next(ctx);
  }

  /** Settles with a read that starts after this call. */
  next(ctx: Context): Promise<void> {
    this.#waiting ??= this.#schedule(ctx);
    if (ctx.priority === 'urgent') this.#waiting.ctx = ctx;
    return this.#waiting.done;
  }

  #schedule(ctx: Context): Round {
    const previous = this.#running;
    const inBurst = previous !== undefined || performance.now() - this.#lastEndedAt < BURST_MS;
    this.#gapMs = inBurst ? Math.min(this.maxGapMs, this.#gapMs * 2) : GATHER_MS;

    const run = async (): Promise<void> => {
      await Promise.allSettled([previous?.done, sleep(this.#gapMs, null, { signal: ctx.signal })]);
      [this.#running, this.#waiting] = [round, undefined];
      round.startedAt = performance.now();
      try {
        await this.read(round.ctx, round.startedAt);
      } finally {
        this.#running = undefined;
        this.#lastEndedAt = performance.now();
      }
    };
    const round: Round = { ctx, done: run() };
    return round;
  }
}
