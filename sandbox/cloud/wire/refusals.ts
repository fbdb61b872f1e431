// The errors that are returned before any action runs, with each API's own codes.
import type { Account } from '../account.ts';
import type { Api } from '../dialects.ts';
import { CloudError } from './action.ts';

export type Refusal =
  | 'unsigned'
  | 'unknownKey'
  | 'lockedOut'
  | 'badSignature'
  | 'expiredToken'
  | 'skewedClock'
  | 'denied'
  | 'throttled'
  | 'unknownAction'
  | 'malformed'
  | 'internal';

type Answers = Record<Refusal, [code: string, status: number]>;

const QUERY: Answers = {
  unsigned: ['MissingAuthenticationToken', 403],
  unknownKey: ['InvalidClientTokenId', 403],
  lockedOut: ['InvalidClientTokenId', 403],
  badSignature: ['SignatureDoesNotMatch', 403],
  expiredToken: ['ExpiredToken', 403],
  skewedClock: ['RequestExpired', 400],
  denied: ['AccessDenied', 403],
  throttled: ['Throttling', 400],
  unknownAction: ['InvalidAction', 400],
  malformed: ['MalformedQueryString', 400],
  internal: ['InternalFailure', 500],
};

const COMPUTE: Answers = {
  ...QUERY,
  unsigned: ['AuthFailure', 401],
  unknownKey: ['AuthFailure', 401],
  lockedOut: ['AuthFailure', 401],
  expiredToken: ['RequestExpired', 400],
  denied: ['UnauthorizedOperation', 403],
  throttled: ['RequestLimitExceeded', 503],
  internal: ['InternalError', 500],
};

const OAPI: Omit<Answers, 'denied'> = {
  unsigned: ['1', 401],
  unknownKey: ['1', 401],
  lockedOut: ['11', 401],
  badSignature: ['1', 401],
  expiredToken: ['1', 401],
  skewedClock: ['15', 401],
  throttled: ['24', 429],
  unknownAction: ['12000', 404],
  malformed: ['3004', 400],
  internal: ['2000', 500],
};

export function refusal(account: Account, api: Api, kind: Refusal, message: string): CloudError {
  const [code, status] = answersOf(account, api)[kind];
  const chosenStatus = kind === 'throttled' ? account.behaviour.throttleStatus : undefined;
  return new CloudError(code, message, chosenStatus ?? status);
}

function answersOf({ dialect, behaviour }: Account, api: Api): Answers {
  if (api === 'oapi') return { ...OAPI, denied: [behaviour.denialCode, 401] };
  if (api !== 'loadBalancing') return { compute: COMPUTE, sts: QUERY }[api];
  const { code, status } = dialect.balancingUnknownKey;
  return {
    ...QUERY,
    unknownKey: [code, status],
    lockedOut: [code, status],
    throttled: ['Throttling', dialect.balancingThrottleStatus],
  };
}
