/** What a failed call means to its caller, whichever cloud and API it came from. */
export type ErrorKind =
  | 'throttled'
  | 'unauthenticated'
  | 'denied'
  | 'not-found'
  | 'exists'
  | 'in-use'
  | 'quota'
  | 'invalid'
  | 'unavailable';

/** How a cloud wants to be called, and how it says no. */
export interface CallProfile {
  /** Whether calls are paced from the start, and not only after a throttle answer. */
  readonly pacedFromStart: boolean;
  /** Calls of one class draw on one budget, so a throttle answer to one of them slows them all. */
  readonly classOf: (api: string, action: string) => string;
  /** Whether compute reads may name a page size. */
  readonly takesPageSize: boolean;
  /** The first pattern that matches an error code gives its kind. */
  readonly errorCodes: readonly (readonly [RegExp, ErrorKind])[];
  /** What the cloud calls the place where rights are granted. */
  readonly policyName: string;
}

export function isRead(action: string): boolean {
  return /^(Describe|Read)/.test(action);
}

const QUERY_API_CODES: CallProfile['errorCodes'] = [
  [/^(RequestLimitExceeded|Throttling(Exception)?)$/, 'throttled'],
  [/^(AuthFailure|SignatureDoesNotMatch|IncompleteSignature|InvalidClientTokenId)$/, 'unauthenticated'],
  [/^(RequestExpired|ExpiredToken|MissingAuthenticationToken)$/, 'unauthenticated'],
  [/^(UnauthorizedOperation|AccessDenied(Exception)?)$/, 'denied'],
  [/NotFound$/, 'not-found'],
  [/^Duplicate|Duplicate$|AlreadyExists$/, 'exists'],
  [/^(DependencyViolation|ResourceInUse)$/, 'in-use'],
  [/^TooMany|LimitExceeded$/, 'quota'],
];

// AWS gives these their own, smaller buckets, which should not slow other writes.
const AWS_OWN_BUCKETS = /^CreateLoadBalancer$|^(Register|Deregister)|Tags$/;

export const awsCalls: CallProfile = {
  pacedFromStart: false,
  classOf: (api, action) =>
    `${api}:${isRead(action) ? 'read' : (AWS_OWN_BUCKETS.exec(action)?.[0] ?? 'write')}`,
  takesPageSize: true,
  errorCodes: QUERY_API_CODES,
  policyName: 'IAM policy',
};

export const outscaleCalls: CallProfile = {
  pacedFromStart: true,
  classOf: () => 'account',
  // Unconfirmed for FCU, whose next-page tokens are followed all the same.
  takesPageSize: false,
  errorCodes: [
    [/^(6|24|25)$/, 'throttled'],
    [/^5\d{3}$/, 'not-found'],
    [/^(9008|9012|9013)$/, 'exists'],
    [/^(InvalidGroup\.InUse|9031|9085)$/, 'in-use'],
    [/^10\d{3}$/, 'quota'],
    ...QUERY_API_CODES,
  ],
  policyName: 'EIM policy',
};
