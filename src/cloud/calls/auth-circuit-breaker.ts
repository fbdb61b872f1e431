import type { CloudError } from './cloud-error.ts';

/** Quick at first, since a new key takes a moment to be known everywhere. */
const WAITS_MS = [2000, 30_000, 120_000];
const LONGEST_WAIT_MS = 300_000;

export interface Keys {
  /** Rises whenever the keys change. */
  readonly keyVersion: number;
  /** Looks for newer keys. */
  doubt(): Promise<void>;
}

interface Refusal {
  readonly error: CloudError;
  readonly keyVersion: number;
  tries: number;
  nextTryAt: number;
}

/**
 * Keeps keys that an API has refused away from it, because Outscale locks an account for longer with every
 * four refusals. Calls then fail unsent, but for one now and then. New keys end this at once.
 */
export class AuthCircuitBreaker {
  readonly #refusals = new Map<string, Refusal>();

  constructor(private readonly keys: Keys) {}

  /** The APIs that refuse the present keys. */
  get refusingApis(): string[] {
    return [...this.#refusals.keys()].filter((api) => this.#refusalBy(api));
  }

  /** Throws the last refusal if the call must not be sent. Gives the version of the keys that it will use. */
  async admit(api: string): Promise<number> {
    if (this.#refusalBy(api)) await this.keys.doubt();
    const refusal = this.#refusalBy(api);
    if (refusal) {
      if (performance.now() < refusal.nextTryAt) throw refusal.error;
      refusal.nextTryAt = nextTryAt(++refusal.tries);
    }
    return this.keys.keyVersion;
  }

  accepted(api: string): void {
    this.#refusals.delete(api);
  }

  /** Resolves to whether there are newer keys to try. */
  async refused(api: string, keyVersion: number, error: CloudError): Promise<boolean> {
    if (keyVersion === this.keys.keyVersion && !this.#refusalBy(api)) {
      const held = error.withHint('Calls are held back until the keys change or a wait is over.');
      this.#refusals.set(api, { error: held, keyVersion, tries: 0, nextTryAt: nextTryAt(0) });
      await this.keys.doubt();
    }
    return keyVersion !== this.keys.keyVersion;
  }

  #refusalBy(api: string): Refusal | undefined {
    const refusal = this.#refusals.get(api);
    return refusal?.keyVersion === this.keys.keyVersion ? refusal : undefined;
  }
}

function nextTryAt(tries: number): number {
  return performance.now() + (WAITS_MS[tries] ?? LONGEST_WAIT_MS);
}
