/** What a failed call means to its caller, whichever cloud and API it came from. */
export type ErrorKind =
  | 'throttled'
  | 'unauthenticated'
  | 'denied'
  | 'not-found'
  | 'exists'
  | 'in-use'
  /** The resource is being changed, and will take the call in a moment. */
  | 'busy'
  | 'quota'
  /** The cloud has no room for an instance of this type in this place. */
  | 'capacity'
  | 'invalid'
  | 'unavailable';

/**
 * One of the cloud's rate limits. When one call that uses it is throttled, all calls that use it slow down.
 */
export interface TokenBucket {
  readonly name: string;
  readonly burst: number;
  readonly perSecond: number;
  /**
   * Where the figures come from. A `configured` rate is never exceeded. A `published` one may have been raised
   * for the account, and a `guessed` one may be far from the real one, so calls exceed these until throttled.
   */
  readonly origin: 'configured' | 'published' | 'guessed';
  /** If set, a call does not wait for a token. It fails as postponed, with this message. */
  readonly postponement?: string;
}

/** With `auto`, the account's rate is found by trying. */
export type CallRate = number | 'auto';

/** A cloud's rate limits, paging and error codes. */
export interface CallProfile {
  /**
   * The buckets that a call takes tokens from, narrowest first. `callsPerSecond` is the configured rate
   * limit.
   */
  readonly bucketsOf: (family: string, action: string, callsPerSecond: CallRate) => readonly TokenBucket[];
  /** Whether compute reads may name a page size. */
  readonly takesPageSize: boolean;
  /** The first pattern that matches an error code gives its kind. */
  readonly errorCodes: readonly (readonly [RegExp, ErrorKind])[];
  /** The cloud's name for its access policies, for use in messages. */
  readonly policyName: string;
}

export function isRead(action: string): boolean {
  return /^(Describe|Read)/.test(action);
}

const QUERY_API_CODES: CallProfile['errorCodes'] = [
  [/^(RequestLimitExceeded|Throttling(Exception)?|DependencyThrottle)$/, 'throttled'],
  // It may come with HTTP status 400, and says nothing about the request.
  [/^RequestTimeout(Exception)?$/, 'unavailable'],
  [/^(AuthFailure|SignatureDoesNotMatch|IncompleteSignature|InvalidClientTokenId)$/, 'unauthenticated'],
  [/^(RequestExpired|ExpiredToken|MissingAuthenticationToken)$/, 'unauthenticated'],
  [/^(UnauthorizedOperation|AccessDenied(Exception)?)$/, 'denied'],
  // The first comes with HTTP status 500.
  [/^(InsufficientInstanceCapacity|InsufficientFreeAddressesInSubnet|Unsupported)$/, 'capacity'],
  [/^IdempotentParameterMismatch$/, 'exists'],
  [/NotFound$/, 'not-found'],
  [/^Duplicate|Duplicate$|AlreadyExists$/, 'exists'],
  [/^(DependencyViolation|ResourceInUse|Resource\.AlreadyAssociated)$/, 'in-use'],
  [/^TooMany|LimitExceeded$/, 'quota'],
];

type Published = readonly (readonly [actions: RegExp, name: string, burst: number, perSecond: number])[];

// AWS's default buckets, which an account can have raised. The first that matches is the action's own.
const EC2_BUCKETS: Published = [
  [/^DescribeInstanceTopology$/, 'topology', 1, 1],
  [/^Describe/, 'read', 100, 20],
  [/Tags$/, 'tags', 100, 10],
  [/^RunInstances$/, 'launch', 5, 2],
  [/^TerminateInstances$/, 'terminate', 100, 5],
  [/./, 'write', 50, 5],
];
const BALANCING_BUCKETS: Published = [
  [/^Describe/, 'read', 40, 10],
  [/^(Register|Deregister)/, 'registration', 20, 4],
  [/^CreateLoadBalancer$|Subnets$/, 'placement', 10, 0.2],
  [/./, 'write', 20, 3],
];
const ALL_BALANCING: Published[number] = [/./, 'all', 40, 10];
/**
 * By action and bucket. If these waited for a token, a few dozen new Services would hold every worker for minutes,
 * and a Node that joins would wait behind them.
 */
const POSTPONEMENTS: Readonly<Record<string, string>> = {
  'CreateLoadBalancer placement':
    'AWS limits how fast balancers are created, by default to one in five seconds, so this one waits its turn. AWS Support can raise the rate.',
  'CreateSecurityGroup write':
    'AWS limits how fast security groups are changed, by default to five times a second, so this new one waits its turn. AWS Support can raise the rate.',
};
const OUTSCALE_BURST_SECONDS = 4;
/** Outscale publishes no limit. This rate is the default of its own clients. */
const OUTSCALE_GUESS: TokenBucket = { name: 'account', burst: 10, perSecond: 5, origin: 'guessed' };

function awsBucketsOf(family: string, action: string): TokenBucket[] {
  const own = (buckets: Published): Published => buckets.filter(([names]) => names.test(action)).slice(0, 1);
  const buckets = family === 'ec2' ? own(EC2_BUCKETS) : [...own(BALANCING_BUCKETS), ALL_BALANCING];
  return buckets.map(([, name, burst, perSecond]) => ({
    name: `${family}:${name}`,
    burst,
    perSecond,
    origin: 'published',
    postponement: POSTPONEMENTS[`${action} ${name}`],
  }));
}

export const awsCalls: CallProfile = {
  bucketsOf: awsBucketsOf,
  takesPageSize: true,
  errorCodes: QUERY_API_CODES,
  policyName: 'IAM policy',
};

export const outscaleCalls: CallProfile = {
  bucketsOf: (_family, _action, perSecond) => [
    perSecond === 'auto'
      ? OUTSCALE_GUESS
      : { name: 'account', burst: perSecond * OUTSCALE_BURST_SECONDS, perSecond, origin: 'configured' },
  ],
  // Unconfirmed for FCU, whose next-page tokens are followed all the same.
  takesPageSize: false,
  errorCodes: [
    // OAPI answers both of these with HTTP 401.
    [/^(1|11|13|14|15|4000|4120)$/, 'unauthenticated'],
    [/^(4|5|7)$/, 'denied'],
    [/^(6|24|25)$/, 'throttled'],
    [/^5\d{3}$/, 'not-found'],
    // A terminated VM never changes state. The other invalid-state errors are temporary.
    [/^6003$/, 'invalid'],
    [/^6\d{3}$/, 'busy'],
    [/^(4091|4119|9008|9012|9013|9052)$/, 'exists'],
    [/^(InvalidGroup\.InUse|9029|9031|9085)$/, 'in-use'],
    [/^10001$/, 'capacity'],
    [/^10\d{3}$/, 'quota'],
    ...QUERY_API_CODES,
  ],
  policyName: 'EIM policy',
};
