import { toError } from '../base/errors.ts';

type Callback = (reason: Error) => void;

const callbacksBySignal = new WeakMap<AbortSignal, Set<Callback>>();

/**
 * Calls back when `signal` aborts, at once if it has. Returns the function that unsubscribes.
 *
 * Thousands of calls wait on one long-lived signal. They share a listener, because Node walks all of a
 * signal's listeners to add one, and because `AbortSignal.any` leaks on Node 20.
 */
export function onAbort(signal: AbortSignal, callback: Callback): () => void {
  if (signal.aborted) {
    callback(toError(signal.reason));
    return () => undefined;
  }
  const callbacks = callbacksBySignal.get(signal) ?? subscribe(signal);
  callbacks.add(callback);
  return () => void callbacks.delete(callback);
}

function subscribe(signal: AbortSignal): Set<Callback> {
  const callbacks = new Set<Callback>();
  const notify = (): void => callbacks.forEach((callback) => callback(toError(signal.reason)));
  signal.addEventListener('abort', notify, { once: true });
  callbacksBySignal.set(signal, callbacks);
  return callbacks;
}

/** Settles as `promise` does, or rejects as soon as `signal` aborts. */
export function unlessAborted<T>(signal: AbortSignal, promise: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const unsubscribe = onAbort(signal, reject);
    promise.finally(unsubscribe).then(resolve, reject);
  });
}

/** Waits for `ms`, or less if `signal` aborts. It never rejects. */
export function pause(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(() => {
      unsubscribe();
      resolve();
    }, timerDelay(ms));
    const unsubscribe = onAbort(signal, () => {
      clearTimeout(timer);
      resolve();
    });
  });
}

/** Node fires a timer at once if its delay overflows 32 bits, which a period such as 9999h does. */
export function timerDelay(ms: number): number {
  return Math.max(0, Math.min(ms, 2 ** 31 - 1));
}
