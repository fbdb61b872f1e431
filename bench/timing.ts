import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';

const POLL_MS = 20;
const TIMEOUT_MS = 10 * 60_000;
/** As many requests as the product keeps in flight. */
const CONCURRENCY = 32;

export async function until(what: string, isDone: () => boolean | Promise<boolean>): Promise<void> {
  const deadline = performance.now() + TIMEOUT_MS;
  while (!(await isDone())) {
    if (performance.now() > deadline) throw new Error(`Gave up waiting for ${what}.`);
    await sleep(POLL_MS);
  }
}

export function inParallel<T, Result>(
  items: readonly T[],
  work: (item: T, index: number) => Promise<Result>,
): Promise<Result[]> {
  const queue = new PQueue({ concurrency: CONCURRENCY });
  return queue.addAll(items.map((item, index) => () => work(item, index)));
}

/** Runs `count` steps in turn, starting one each `periodMs` unless it has fallen behind. */
export async function atFixedRate(
  count: number,
  periodMs: number,
  step: (index: number) => Promise<unknown>,
): Promise<void> {
  const startedAt = performance.now();
  for (let index = 0; index < count; index++) {
    await step(index);
    await sleep(Math.max(0, startedAt + (index + 1) * periodMs - performance.now()));
  }
}

export async function secondsFor(work: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await work();
  return (performance.now() - startedAt) / 1000;
}
