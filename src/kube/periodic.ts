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
  if (periodMs > 0) void repeat(periodMs, signal, log, work);
}

async function repeat(
  periodMs: number,
  signal: AbortSignal,
  log: Logger,
  work: () => Promise<void>,
): Promise<void> {
  let startedAt = performance.now();
  for (;;) {
    // The jitter only shortens the wait, so "within one period" stays true.
    await pause(startedAt + periodMs * (1 - JITTER * Math.random()) - performance.now(), signal);
    if (signal.aborted) return;
    startedAt = performance.now();
    try {
      await work();
    } catch (error) {
      report(error);
    }
  }

  function report(error: unknown): void {
    if (!signal.aborted) log.error(stackField(log, error), messageOf(error));
  }
}
