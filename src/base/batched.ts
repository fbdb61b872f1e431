import { setImmediate as endOfTurn } from 'node:timers/promises';

/** Callers in one turn of the event loop share one run of `work`, which comes after them all. */
export function batched<T>(work: () => T): () => Promise<T> {
  let due: Promise<T> | undefined;
  return () =>
    (due ??= endOfTurn().then(() => {
      due = undefined;
      return work();
    }));
}
