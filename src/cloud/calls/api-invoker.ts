import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import type { Logger } from 'pino';
import { type Backoff, backoffMs } from '../../base/backoff.ts';
import { type Context, PRIORITY_RANK } from '../../base/context.ts';
import { Stopping, toError, UserError } from '../../base/errors.ts';
import type { Metrics } from '../../metrics/metrics.ts';
import { type CallProfile, type CallRate, isRead } from '../profiles/calls.ts';
import { AuthCircuitBreaker, type Keys } from './auth-circuit-breaker.ts';
import { acceptedTheKeys, CloudError, type Refusal, toCloudError } from './cloud-error.ts';
import { RateLimiters } from './rate-limiters.ts';
import { SentWrites } from './sent-writes.ts';

export const MAX_CONCURRENT_CALLS = 64;
const DEADLINE_MS = 30_000;
const RETRY_BACKOFF: Backoff = { firstMs: 100, maxMs: 2000 };
const THROTTLED_ATTEMPTS = 6;
const READ_ATTEMPTS = 3;
const FIXED_KEYS: Keys = { keyVersion: 0, refresh: () => Promise.resolve() };
const TIMED_OUT = 'DeadlineExceeded';

/** The `request` labels that the Go controllers use, where they are not just the action in snake case. */
const REQUEST_LABELS: Readonly<Record<string, string>> = { DescribeInstances: 'describe_instance' };
const SERVICE_LABELS: Readonly<Record<string, string>> = {
  ec2: 'EC2',
  elasticloadbalancing: 'Elastic Load Balancing',
};

export interface ApiInvokerOptions {
  readonly profile: CallProfile;
  /** The rate limit for clouds that publish no limits of their own. */
  readonly callsPerSecond: CallRate;
  readonly keys?: Keys;
  readonly metrics: Metrics;
  readonly log: Logger;
  readonly deadlineMs?: number;
}

type Send<T> = (signal: AbortSignal) => Promise<T>;

/**
 * Every cloud call goes through this class. It applies rate limits, a concurrency limit, deadlines and
 * retries, and converts failures to CloudErrors.
 */
export class ApiInvoker {
  readonly #authBreaker: AuthCircuitBreaker;
  readonly #queue: PQueue;
  readonly #rateLimiters: RateLimiters;
  readonly sentWrites: SentWrites;

  /** `sameAccount` is the invoker of other keys, with which this one shares the account's limits. */
  constructor(
    private readonly options: ApiInvokerOptions,
    sameAccount?: ApiInvoker,
  ) {
    const { keys = FIXED_KEYS, metrics } = options;
    this.#authBreaker = new AuthCircuitBreaker(keys);
    this.#queue = sameAccount ? sameAccount.#queue : new PQueue({ concurrency: MAX_CONCURRENT_CALLS });
    this.#rateLimiters = sameAccount ? sameAccount.#rateLimiters : new RateLimiters(metrics);
    this.sentWrites = sameAccount?.sentWrites ?? new SentWrites(DEADLINE_MS);
  }

  withKeys(keys: Keys): ApiInvoker {
    return new ApiInvoker({ ...this.options, keys }, this);
  }

  /** The APIs that refuse our credentials. */
  get refusingApis(): string[] {
    return this.#authBreaker.refusingApis;
  }

  /** For a call that several callers can share: see `RateLimiters.gather`. */
  gather(): Promise<void> {
    return this.#rateLimiters.gather();
  }

  /** `api` is the prefix that the action has in a policy, such as `ec2`. A `family` shares rate limits. */
  async call<T>(ctx: Context, api: string, action: string, send: Send<T>, family = api): Promise<T> {
    const { profile, callsPerSecond, metrics, log } = this.options;
    const buckets = profile.bucketsOf(family, action, callsPerSecond);

    for (let attempt = 1; ; attempt++) {
      const recordWait = metrics.cloudCallWait.startTimer({ priority: ctx.priority });
      let keyVersion = 0;
      const sendOnce = async (): Promise<T> => {
        recordWait();
        keyVersion = await this.#authBreaker.admit(api);
        ctx.signal.throwIfAborted();
        const reply = this.#timed(ctx, action, send);
        if (!isRead(action)) this.sentWrites.follow(reply, (thrown) => toCloudError(thrown, action, profile));
        return reply;
      };
      const report = await this.#rateLimiters.draw(ctx, buckets);
      try {
        const reply = await this.#queue.add(sendOnce, {
          signal: ctx.signal,
          priority: PRIORITY_RANK[ctx.priority],
        });
        report('accepted');
        log.trace({ api, action }, 'cloud call succeeded');
        this.#authBreaker.accepted(api);
        return reply;
      } catch (thrown) {
        const error = toCloudError(thrown, `${api}:${action}`, profile);
        report(error.kind === 'throttled' ? 'throttled' : 'unknown');
        ctx.signal.throwIfAborted();
        // These two error types are thrown before the request is sent, so they are not cloud failures.
        if (thrown instanceof UserError || thrown instanceof CloudError) throw thrown;
        log.debug(
          { api, action, attempt, code: error.code, requestId: error.requestId },
          'cloud call failed',
        );
        this.#countFailure(api, action, error, thrown);
        if (acceptedTheKeys(error)) this.#authBreaker.accepted(api);
        if (error.kind === 'unauthenticated' && (await this.#authBreaker.refused(api, keyVersion, error)))
          continue;
        if (attempt >= attemptsAllowed(error, action)) throw error;
        await sleep(backoffMs(RETRY_BACKOFF, attempt), null, { signal: ctx.signal });
      }
    }
  }

  #countFailure(service: string, operation: string, { kind }: CloudError, thrown: unknown): void {
    const { metrics } = this.options;
    const status = (thrown as Refusal | undefined)?.$metadata?.httpStatusCode ?? 0;
    metrics.cloudRequestErrors.inc({ request: requestLabel(operation) });
    if (kind === 'throttled') metrics.cloudThrottled.inc({ operation_name: operation });
    if (status >= 400) {
      metrics.cloudResponseStatus.inc({
        service: SERVICE_LABELS[service] ?? service,
        operation,
        status_code: status,
      });
    }
  }

  /**
   * Enforces the deadline with Promise.race as well as an abort signal, because the SDK does not check its
   * signal at every stage.
   */
  async #timed<T>(ctx: Context, action: string, send: Send<T>): Promise<T> {
    const { metrics, deadlineMs = DEADLINE_MS } = this.options;
    const attempt = new AbortController();
    const aborted = new Promise<never>((_, reject) => {
      attempt.signal.addEventListener('abort', () => reject(toError(attempt.signal.reason)));
    });
    // Hanging up does not take a write back. It only hides when the write lands.
    const stop = (): void => {
      if (isRead(action) || !(ctx.signal.reason instanceof Stopping)) attempt.abort(ctx.signal.reason);
    };
    const deadline = setTimeout(() => {
      attempt.abort(Object.assign(new Error(`no answer within ${deadlineMs / 1000} s`), { code: TIMED_OUT }));
    }, deadlineMs);
    ctx.signal.addEventListener('abort', stop);
    try {
      const recordDuration = metrics.cloudRequestDuration.startTimer({ request: requestLabel(action) });
      const reply = await Promise.race([aborted, send(attempt.signal)]);
      recordDuration();
      return reply;
    } finally {
      clearTimeout(deadline);
      ctx.signal.removeEventListener('abort', stop);
    }
  }
}

function requestLabel(action: string): string {
  return REQUEST_LABELS[action] ?? action.replace(/(?<=[a-z])[A-Z]/g, '_$&').toLowerCase();
}

/** A write that may have taken effect is never retried here: the next reconcile reads the state first. */
function attemptsAllowed(error: CloudError, action: string): number {
  if (error.kind === 'throttled') return THROTTLED_ATTEMPTS;
  return error.kind === 'unavailable' && error.code !== TIMED_OUT && isRead(action) ? READ_ATTEMPTS : 1;
}
