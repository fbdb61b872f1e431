import type { Account } from '../account.ts';
import type { Call } from '../calls.ts';
import type { Api } from '../dialects.ts';
import type { Keys } from '../keys.ts';
import type { Refusal } from './refusals.ts';
import { isSignedWith, type Received, type Signature, signedAt } from './signature.ts';

const FAILURES_PER_LOCKOUT = 4;
const MOST_LOCKOUT_PERIODS = 10;

type AuthFailure = [kind: Refusal, message: string];

/** Decides who may call, and locks out an access key that keeps failing. */
export class Authenticator {
  readonly #failures = new Map<string, { count: number; lockedUntil: number }>();

  constructor(
    private readonly account: Account,
    private readonly keys: Keys,
  ) {}

  authenticate(api: Api, signature: Signature | undefined, received: Received): AuthFailure | undefined {
    if (!signature) return ['unsigned', 'The request has no valid Authorization header.'];
    const { accessKeyId } = signature;
    const failure = this.#verify(api, signature, received);
    const isLocked = this.#isLocked(accessKeyId);
    if (failure?.[0] === 'unknownKey' || failure?.[0] === 'badSignature') this.#countFailure(accessKeyId);
    if (isLocked) return ['lockedOut', 'The access key is locked after too many failed attempts.'];
    return failure;
  }

  /**
   * For a correctly signed call: resets the key's failure count, unless the call was denied and denials count
   * as failures.
   */
  recordOutcome({ accessKeyId = '', denied }: Call): void {
    if (denied && this.account.behaviour.denialsLockOut) this.#countFailure(accessKeyId);
    else if (!this.#isLocked(accessKeyId)) this.#failures.delete(accessKeyId);
  }

  #isLocked(accessKeyId: string): boolean {
    return (this.#failures.get(accessKeyId)?.lockedUntil ?? 0) > Date.now();
  }

  #verify(api: Api, signature: Signature, received: Received): AuthFailure | undefined {
    const { signingNames, signingRegion = this.account.region, maxClockSkewMs } = this.account.behaviour;
    const key = this.keys.find(signature.accessKeyId);
    if (!key || key.sessionToken !== received.message.headers['x-amz-security-token']) {
      return ['unknownKey', 'The access key or its security token is not valid.'];
    }
    if (signature.signingRegion !== signingRegion) {
      return ['badSignature', `The credential must be scoped to the region '${signingRegion}'.`];
    }
    // An API that this cloud lacks has no name, and refuses every action instead.
    const [usualName] = signingNames[api];
    if (usualName !== undefined && !signingNames[api].includes(signature.signingName)) {
      return ['badSignature', `The credential must be scoped to the service '${usualName}'.`];
    }
    if (!isSignedWith(key.secretAccessKey, signature, received)) {
      return ['badSignature', 'The signature does not match. Check the secret key and the signing method.'];
    }
    if ('expiresAt' in key && key.expiresAt <= Date.now()) {
      return ['expiredToken', 'The security token has expired.'];
    }
    const isTimely = Math.abs(Date.now() - signedAt(received.message)) <= maxClockSkewMs;
    return isTimely ? undefined : ['skewedClock', 'The request has expired.'];
  }

  #countFailure(accessKeyId: string): void {
    const failures = this.#failures.get(accessKeyId) ?? { count: 0, lockedUntil: 0 };
    this.#failures.set(accessKeyId, failures);
    if (++failures.count % FAILURES_PER_LOCKOUT !== 0) return;
    const periods = Math.min(failures.count / FAILURES_PER_LOCKOUT, MOST_LOCKOUT_PERIODS);
    failures.lockedUntil = Date.now() + periods * this.account.behaviour.lockoutMs;
  }
}
