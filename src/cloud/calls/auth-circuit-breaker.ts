import type { CloudError } from './cloud-error.ts';

/** The first wait is short, because a new key takes a moment to propagate in the cloud. */
const WAITS_MS = [2000, 30_000, 120_000];
const LONGEST_WAIT_MS = 300_000;

export interface Keys {
  /** Incremented whenever the keys change. */
  readonly keyVersion: number;
  /** Checks the credential source for newer keys. */
  refresh(): Promise<void>;
}

interface AuthFailure {
  readonly error: CloudError;
  readonly keyVersion: number;
  tries: number;
  nextTryAt: number;
}

/**
 * Stops calls to an API that has rejected the current keys, because Outscale locks an account for longer
 * after every four authentication failures. Calls then fail without being sent, except for an occasional
 * retry. New keys reset the breaker at once.
 */
export class AuthCircuitBreaker {
  readonly #failures = new Map<string, AuthFailure>();

  constructor(private readonly keys: Keys) {}

  /** The APIs that refuse the present keys. */
  get refusingApis(): string[] {
    return [...this.#failures.keys()].filter((api) => this.#failureOf(api));
  }

  /**
   * Throws the last authentication error if the call must not be sent. Otherwise returns the version of the
   * keys that the call will use.
   */
  async admit(api: string): Promise<number> {
    if (this.#failureOf(api)) await this.keys.refresh();
    const failure = this.#failureOf(api);
    if (failure) {
      if (performance.now() < failure.nextTryAt) throw failure.error;
      failure.nextTryAt = nextTryAt(++failure.tries);
    }
    return this.keys.keyVersion;
  }

  accepted(api: string): void {
    this.#failures.delete(api);
  }

  /** Resolves to whether there are newer keys to try. */
  async refused(api: string, keyVersion: number, error: CloudError): Promise<boolean> {
    if (keyVersion === this.keys.keyVersion && !this.#failureOf(api)) {
      const hinted = error.withHint('Calls are held back until the keys change or a wait is over.');
      this.#failures.set(api, { error: hinted, keyVersion, tries: 0, nextTryAt: nextTryAt(0) });
      await this.keys.refresh();
    }
    return keyVersion !== this.keys.keyVersion;
  }

  #failureOf(api: string): AuthFailure | undefined {
    const failure = this.#failures.get(api);
    return failure?.keyVersion === this.keys.keyVersion ? failure : undefined;
  }
}

function nextTryAt(tries: number): number {
  return performance.now() + (WAITS_MS[tries] ?? LONGEST_WAIT_MS);
}
