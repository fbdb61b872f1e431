import type { AwsCredentialIdentity, AwsCredentialIdentityProvider } from '@smithy/types';
import type { Logger } from 'pino';
import { messageOf } from '../../../base/errors.ts';
import type { CredentialSource } from './source.ts';

const REREAD_KEYS_MS = 60_000;
const RENEW_AHEAD_MS = 5 * 60_000;
const RETRY_MS = 30_000;
const MIN_REFRESH_GAP_MS = 1000;

/** Keeps credentials current: keys are read again every minute, and temporary ones before they expire. */
export class RotatingCredentials {
  #identity: AwsCredentialIdentity;
  #keyVersion = 0;
  #refreshedAt = -Infinity;
  #dueAt: number;
  #reading: Promise<void> | undefined;

  /** `find` looks at the files or the Secret afresh, and `first` is what the source `origin` gave. */
  constructor(
    readonly origin: string,
    first: AwsCredentialIdentity,
    private readonly find: () => Promise<CredentialSource>,
    private readonly log: Logger,
  ) {
    this.#identity = first;
    this.#dueAt = dueAt(first);
  }

  /** Incremented whenever the keys change. */
  get keyVersion(): number {
    return this.#keyVersion;
  }

  readonly provider: AwsCredentialIdentityProvider = async () => {
    if (Date.now() >= this.#dueAt || this.#hasExpired()) {
      const reading = this.#read();
      // Unexpired credentials are used during the refresh, so a slow source does not delay calls.
      if (this.#hasExpired()) await reading;
      else reading.catch(() => undefined);
    }
    // Marked as expired, or the SDK would keep them for ever.
    return { ...this.#identity, expiration: new Date() };
  };

  /** Looks for new credentials after the cloud has refused these, at most once a second. */
  async refresh(): Promise<void> {
    const isDue = Date.now() - this.#refreshedAt >= MIN_REFRESH_GAP_MS;
    if (isDue) this.#refreshedAt = Date.now();
    await (isDue ? this.#read() : this.#reading)?.catch(() => undefined);
  }

  #hasExpired(): boolean {
    return (this.#identity.expiration?.getTime() ?? Infinity) <= Date.now();
  }

  #read(): Promise<void> {
    return (this.#reading ??= this.#replace().finally(() => (this.#reading = undefined)));
  }

  async #replace(): Promise<void> {
    try {
      const source = await this.find();
      // If a credentials file disappears, do not fall back to the node's own role, which has broader
      // permissions.
      if (source.origin !== this.origin) throw new Error(`There are none in ${this.origin} any more.`);
      this.#adopt(await source.provider());
    } catch (error) {
      this.#dueAt = Date.now() + RETRY_MS;
      // Never a UserError, because the call that needed them should be tried again.
      if (this.#hasExpired()) throw new Error(messageOf(error));
      this.log.warn(`Keeping the present credentials. ${messageOf(error)}`);
    }
  }

  #adopt(identity: AwsCredentialIdentity): void {
    const { accessKeyId, secretAccessKey, sessionToken } = this.#identity;
    const isSame =
      identity.accessKeyId === accessKeyId &&
      identity.secretAccessKey === secretAccessKey &&
      identity.sessionToken === sessionToken;
    this.#identity = identity;
    this.#dueAt = dueAt(identity);
    // Each new session of a role has new keys, which says nothing about why the last were refused.
    if (isSame || identity.expiration) return;
    this.#keyVersion++;
    this.log.info(`Using new credentials from ${this.origin}`);
  }
}

function dueAt({ expiration }: AwsCredentialIdentity): number {
  if (!expiration) return Date.now() + REREAD_KEYS_MS;
  return Math.max(expiration.getTime() - RENEW_AHEAD_MS, Date.now() + RETRY_MS);
}
