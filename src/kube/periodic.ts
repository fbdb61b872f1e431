import type { Logger } from 'pino';
import { messageOf } from '../base/errors.ts';
import { pause } from './abort.ts';
import { stackField } from './errors.ts';

const JITTER = 0.1;

/**
 * Runs `work` once a period, counted from start to start, until `signal` aborts. The first run comes after
 * one period, runs never overlap, and a failed one is logged. A period of 0 means never.
 */
export function every(periodMs: number, signal: AbortSignal, log: Logger, work: () => Promise<void>): void {
  async function runOnce(): Promise<void> {
    try {
      await work();
    } catch (error) {
      if (!signal.aborted) log.error(stackField(log, error), messageOf(error));
    }
  }

  async function repeat(): Promise<void> {
    let startedAt = performance.now();
    for (;;) {
      // The jitter only shortens the wait, so "within one period" stays true.
      await pause(startedAt + periodMs * (1 - JITTER * Math.random()) - performance.now(), signal);
      if (signal.aborted) return;
      startedAt = performance.now();
      await runOnce();
    }
  }

  if (periodMs > 0) void repeat();
}
