import { CloudError } from '../../cloud/calls/cloud-error.ts';

/** Keeps two Services from acting on one balancer's name at once, each on a plan that was made without the other's. */
export class NameLocks {
  readonly #locked = new Set<string>();

  /** Call it in the same tick as the plan is made. Rejects with a wait if another Service has one of the names. */
  async whileLocked<T>(names: readonly string[], work: () => Promise<T>): Promise<T> {
    const taken = names.find((name) => this.#locked.has(name));
    if (taken !== undefined)
      throw new CloudError(
        `Waiting for another Service to finish with the name ${taken}.`,
        'busy',
        'NameLocked',
      );
    for (const name of names) this.#locked.add(name);
    try {
      return await work();
    } finally {
      for (const name of names) this.#locked.delete(name);
    }
  }
}
