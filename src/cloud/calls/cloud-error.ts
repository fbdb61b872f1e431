import { messageOf, UserError } from '../../base/errors.ts';
import type { Capability } from '../model/capabilities.ts';
import type { CallProfile, ErrorKind } from '../profiles/calls.ts';

const MAX_DETAIL_LENGTH = 400;

const REASONS: Readonly<Record<ErrorKind, string>> = {
  throttled: 'CloudThrottled',
  unauthenticated: 'CredentialsRefused',
  denied: 'AccessDenied',
  'not-found': 'CloudRefused',
  exists: 'CloudRefused',
  'in-use': 'CloudRefused',
  busy: 'CloudBusy',
  invalid: 'CloudRefused',
  quota: 'QuotaExceeded',
  capacity: 'NoCapacity',
  unavailable: 'CloudUnavailable',
};

/** The code of a call that was not sent, because a limit on calls would have kept it waiting too long. */
export const POSTPONED = 'Postponed';
/**
 * The error code for an operation that is unavailable for a reason other than the policy: the API has no
 * endpoint, does not respond, or does not have the call.
 */
export const NOT_SERVED = 'NotServed';

/** A failed cloud call. The message names the call, the cloud's code and a remedy, and holds no secret. */
export class CloudError extends Error {
  constructor(
    message: string,
    readonly kind: ErrorKind,
    readonly code: string,
    readonly requestId?: string,
    /** Set on a denial that has turned this capability off. */
    readonly capability?: Capability,
  ) {
    super(message);
  }

  /** A copy of this error with a hint appended to its message. */
  withHint(hint: string): CloudError {
    return new CloudError(`${this.message} ${hint}`, this.kind, this.code, this.requestId, this.capability);
  }
}

export function isCloudError(error: unknown, ...kinds: ErrorKind[]): error is CloudError {
  return error instanceof CloudError && kinds.includes(error.kind);
}

/** An error's reason in a condition or an event. */
export function reasonFor(error: unknown): string {
  if (error instanceof CloudError) return REASONS[error.kind];
  return error instanceof UserError ? error.reason : 'SyncFailed';
}

/** Whether authentication succeeded. Errors such as "denied" or "not found" show that it did. */
export function acceptedTheKeys({ kind }: CloudError): boolean {
  return kind !== 'unauthenticated' && kind !== 'unavailable' && kind !== 'throttled';
}

export function isCapabilityOff(error: unknown): error is CloudError {
  return error instanceof CloudError && error.capability !== undefined;
}

/**
 * Whether a write failed for a reason that does not suggest that our cached copy of the resource is stale.
 */
export function changedNothing({ kind, code, capability }: CloudError): boolean {
  return kind === 'busy' || code === POSTPONED || capability !== undefined;
}

export function hasCode(error: unknown, ...codes: string[]): error is CloudError {
  return error instanceof CloudError && codes.includes(error.code);
}

/** For a write whose failure with one of these codes means that the cloud is already as we want it. */
export function ignoring(...codes: string[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasCode(error, ...codes)) throw error;
  };
}

/** For a 200 that is not the call's own response. Nothing in it is believed, not even an error code. */
export function badReply(): Error {
  return Object.assign(new Error('the answer is not a whole reply to this call'), { code: 'BadReply' });
}

/** How the AWS SDK describes a refusal. Its `name` differs between clients, so `Code` is what counts. */
export interface Refusal {
  readonly Code?: string;
  readonly Error?: { readonly Code?: string };
  readonly $metadata?: { readonly httpStatusCode?: number; readonly requestId?: string };
  readonly RequestID?: string;
  /** Set by Node when the connection failed. */
  readonly code?: string;
}

export function toCloudError(thrown: unknown, call: string, profile: CallProfile): CloudError {
  const refusal = (thrown ?? {}) as Refusal;
  const status = refusal.$metadata?.httpStatusCode;
  const cloudCode = refusal.Code ?? refusal.Error?.Code;
  const kind =
    profile.errorCodes.find(([codes]) => codes.test(cloudCode ?? ''))?.[1] ?? kindOfStatus(status, cloudCode);
  const code = cloudCode ?? refusal.code ?? (status === undefined ? 'NoAnswer' : `HTTP${status}`);
  // The response to a bad signature echoes the signed request, including the session token.
  const detail = kind === 'unauthenticated' ? 'the credentials were refused' : firstSentences(thrown);
  return new CloudError(
    `${call} failed with ${code}: ${detail}. ${remedy(kind, call, profile)}`,
    kind,
    code,
    refusal.$metadata?.requestId ?? refusal.RequestID,
  );
}

function kindOfStatus(status: number | undefined, cloudCode: string | undefined): ErrorKind {
  // This comes from a gateway, and says nothing about the resource.
  if (status === 404 && cloudCode === undefined) return 'unavailable';
  if (status === 408) return 'unavailable';
  if (status === 429) return 'throttled';
  if (status === 401) return 'unauthenticated';
  if (status === 403) return 'denied';
  return status !== undefined && status >= 400 && status < 500 ? 'invalid' : 'unavailable';
}

function firstSentences(thrown: unknown): string {
  const [line = ''] = messageOf(thrown).split(/\n| Encoded authorization failure message/);
  return line.slice(0, MAX_DETAIL_LENGTH).replace(/[.\s]+$/, '');
}

function remedy(kind: ErrorKind, call: string, { policyName }: CallProfile): string {
  switch (kind) {
    case 'throttled':
      return 'If this lasts, find what else uses up the account’s request budget.';
    case 'unauthenticated':
      return 'Check the access key, the secret key, the signing region and this machine’s clock.';
    case 'denied':
      return `Allow ${call} in the controller’s ${policyName}.`;
    case 'quota':
      return 'Raise the quota, or free some of what it counts.';
    case 'capacity':
      return 'If this lasts, offer other instance types or subnets.';
    case 'unavailable':
      return 'If this lasts, check the endpoint and the network path to it.';
    case 'in-use':
      return 'Remove what still uses it.';
    case 'busy':
      return 'It is tried again once the cloud has finished its last change.';
    case 'exists':
      return 'If this lasts, remove or rename what is in the way.';
    case 'not-found':
    case 'invalid':
      return 'If this lasts, correct the setting that it names.';
  }
}
