import type { Instance } from '../../cloud/model/resources.ts';
import type { Launch, Machine } from '../api/types.ts';

/** What has come of an attempt's requests. */
export interface Attempt {
  readonly clientToken: string;
  instance?: Instance;
  refusal?: string;
  sentAt?: number;
  /** When a request last got no clear answer. */
  unclearAt?: number;
}

/** What this process knows about each Machine's open attempt. */
export class Attempts {
  /** By the Machine's UID. */
  readonly #attempts = new Map<string, Attempt>();

  /** Call once this process has stored the attempt, so that nothing can have been sent for it yet. */
  opened({ metadata }: Machine, { clientToken }: Launch): void {
    this.#attempts.set(metadata.uid, { clientToken });
  }

  /** An earlier process may have sent the request of an attempt that this one does not know, a moment ago. */
  of({ metadata }: Machine, { clientToken }: Launch): Attempt {
    const known = this.#attempts.get(metadata.uid);
    if (known?.clientToken === clientToken) return known;
    const attempt = { clientToken, sentAt: performance.now(), unclearAt: performance.now() };
    this.#attempts.set(metadata.uid, attempt);
    return attempt;
  }

  forget({ metadata }: Machine): void {
    this.#attempts.delete(metadata.uid);
  }
}
