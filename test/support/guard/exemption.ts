import { AsyncLocalStorage } from 'node:async_hooks';

const exemption = new AsyncLocalStorage<true>();
let running = 0;

/** Lets one piece of work, and nothing that runs beside it, reach the network. For installing tools. */
export async function outsideGuard<T>(work: () => Promise<T>): Promise<T> {
  running++;
  try {
    return await exemption.run(true, work);
  } finally {
    // Tracking slows every promise down.
    if (--running === 0) exemption.disable();
  }
}

export function isExempt() {
  return exemption.getStore() === true;
}
