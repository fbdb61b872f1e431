import { AsyncLocalStorage } from 'node:async_hooks';

const exemption = new AsyncLocalStorage<true>();

/** Lets one piece of work, and nothing that runs beside it, reach the network. For installing tools. */
export function outsideGuard<T>(work: () => T): T {
  return exemption.run(true, work);
}

export function isExempt() {
  return exemption.getStore() === true;
}
