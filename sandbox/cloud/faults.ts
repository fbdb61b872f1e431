import { setTimeout as sleep } from 'node:timers/promises';
import { granting, namesAction, qualified } from './access/policy.ts';
import { actionOf } from './access/requests.ts';
import type { Account } from './account.ts';
import type { Call } from './calls.ts';
import { statusOf } from './oapi/errors.ts';
import type { State } from './state.ts';
import { awsRateLimits, type RateLimits, TokenBuckets } from './token-buckets.ts';
import { wildcard } from './wildcard.ts';

/** An action name (`*` is a wildcard), a pattern for one, or a predicate. Metadata has modes instead. */
export type Match = string | RegExp | ((call: Call) => boolean);

export interface FaultOptions {
  /** How many calls it affects. By default, all until it is removed. */
  count?: number;
}

export interface FailureOptions extends FaultOptions {
  /** By default the one that goes with the code, and 400 for a code that the emulator does not know. */
  status?: number;
  message?: string;
}

export type RemoveFault = () => void;

export type InjectedFailure =
  | { kind: 'error'; code: string; status: number; message: string }
  | {
      kind:
        | 'throttled'
        | 'denied'
        | 'hang'
        | 'lostReply'
        | 'hangMidBody'
        | 'emptyReply'
        | 'errorInOk'
        | 'emptyList';
    }
  | { kind: 'staleRead'; state: State };

interface Fault<Effect> {
  matches: (call: Call) => boolean;
  remaining: number;
  effect: Effect;
}

type Wait = (closing: AbortSignal) => Promise<void>;

/** A call waits for every delay that matches it, and then gets the first other fault that matches. */
export class Faults {
  readonly #waits = new Set<Fault<Wait>>();
  readonly #failures = new Set<Fault<InjectedFailure>>();
  readonly #removers = new Set<RemoveFault>();

  constructor(private readonly account: Account) {}

  /** Refuses with an error code, in the service's own envelope. */
  fail(match: Match, code: string, options: FailureOptions = {}): RemoveFault {
    const { status = usualStatus(code), message = `Injected ${code}.` } = options;
    return this.#add(this.#failures, match, { kind: 'error', code, status, message }, options);
  }

  /** Lets a listing start, and fails the requests that continue it. */
  failSecondPage(match: Match, code = 'InternalError', options: FailureOptions = {}): RemoveFault {
    const matches = matcher(match);
    const continues = ({ params }: Call) =>
      Boolean(params.NextToken ?? params.Marker ?? params.NextPageToken);
    return this.fail((call) => continues(call) && matches(call), code, options);
  }

  /** Gives the throttling answer of the dialect and service. */
  throttle(match: Match, options?: FaultOptions): RemoveFault {
    return this.#add(this.#failures, match, { kind: 'throttled' }, options);
  }

  /** Throttles calls that exceed the token buckets. */
  rateLimit(limits: RateLimits = awsRateLimits): RemoveFault {
    const buckets = new TokenBuckets();
    return this.throttle((call) => !buckets.take(limits(call)));
  }

  /** Denies actions whatever the policy says: `ec2:Describe*`, `api:*`, or a bare `CreateTags`. */
  deny(...patterns: string[]): RemoveFault {
    const actions = patterns.map(qualified);
    return this.#add(this.#failures, (call) => namesAction(actions, actionOf(call)), { kind: 'denied' });
  }

  /** Puts a policy of just these actions in place of the cloud's, to prove that they are enough. */
  allowOnly(...patterns: string[]): RemoveFault {
    const former = this.account.policy;
    this.account.policy = granting({ Statement: [] }, ...patterns);
    return this.#remover(() => void (this.account.policy = former));
  }

  /** Neither performs the call nor responds, even after the fault is removed. */
  hang(match: Match, options?: FaultOptions): RemoveFault {
    return this.#add(this.#failures, match, { kind: 'hang' }, options);
  }

  /** Performs the call, then drops the connection instead of responding. */
  loseReply(match: Match, options?: FaultOptions): RemoveFault {
    return this.#add(this.#failures, match, { kind: 'lostReply' }, options);
  }

  /** Performs the call, sends half of the response and then hangs. */
  hangMidBody(match: Match, options?: FaultOptions): RemoveFault {
    return this.#add(this.#failures, match, { kind: 'hangMidBody' }, options);
  }

  /** Does nothing and answers 200 with no body, as a broken proxy might. */
  emptyReply(match: Match, options?: FaultOptions): RemoveFault {
    return this.#add(this.#failures, match, { kind: 'emptyReply' }, options);
  }

  /** Answers a read with a well-formed reply that lists nothing. */
  emptyList(match: Match, options?: FaultOptions): RemoveFault {
    return this.#add(this.#failures, match, { kind: 'emptyList' }, options);
  }

  /** Answers a read from the state as it is now, whatever has changed by then. */
  staleRead(match: Match, options?: FaultOptions): RemoveFault {
    return this.#add(
      this.#failures,
      match,
      { kind: 'staleRead', state: structuredClone(this.account.state) },
      options,
    );
  }

  /** Does nothing and answers 200 with the service's error envelope, as a gateway that drops the status might. */
  errorInOk(match: Match, options?: FaultOptions): RemoveFault {
    return this.#add(this.#failures, match, { kind: 'errorInOk' }, options);
  }

  /** As AWS documents: DescribeInstances fails unless it names instance IDs, all outside the zone. */
  zoneOutage(zone: string): RemoveFault {
    return this.fail(({ action, params }) => {
      const ids = Object.entries(params).flatMap(([key, id]) => (key.startsWith('InstanceId.') ? id : []));
      const isInZone = (id: string) => this.account.state.instances.get(id)?.zone === zone;
      return action === 'DescribeInstances' && (ids.length === 0 || ids.some(isInZone));
    }, 'InternalError');
  }

  /** Adds latency before the call takes effect. */
  delay(match: Match, delayMs: number, options?: FaultOptions): RemoveFault {
    const wait: Wait = (signal) => sleep(delayMs, undefined, { signal });
    return this.#add(this.#waits, match, wait, options);
  }

  /** Keeps calls waiting until the fault is removed and then lets them through, to stage a race. */
  hold(match: Match, options?: FaultOptions): RemoveFault {
    let release: () => void;
    const released = new Promise<void>((resolve) => (release = resolve));
    const remove = this.#add(this.#waits, match, () => released, options);
    return this.#remover(() => {
      remove();
      release();
    });
  }

  clear(): void {
    for (const remove of [...this.#removers]) remove();
  }

  /** For the gateway: waits for the call's delays, and returns the failure to inject, if any. */
  async applyTo(call: Call, closing: AbortSignal): Promise<InjectedFailure | undefined> {
    for (const fault of [...this.#waits]) if (triggers(fault, call)) await fault.effect(closing);
    return [...this.#failures].find((fault) => triggers(fault, call))?.effect;
  }

  #add<Effect>(
    faults: Set<Fault<Effect>>,
    match: Match,
    effect: Effect,
    options?: FaultOptions,
  ): RemoveFault {
    const fault = { matches: matcher(match), remaining: options?.count ?? Infinity, effect };
    faults.add(fault);
    return this.#remover(() => void faults.delete(fault));
  }

  #remover(undo: () => void): RemoveFault {
    const remove = () => {
      this.#removers.delete(remove);
      undo();
    };
    this.#removers.add(remove);
    return remove;
  }
}

function triggers(fault: Fault<unknown>, call: Call): boolean {
  if (fault.remaining <= 0 || !fault.matches(call)) return false;
  fault.remaining--;
  return true;
}

function matcher(match: Match): (call: Call) => boolean {
  if (typeof match === 'function') return match;
  const pattern = typeof match === 'string' ? wildcard(match) : match;
  return ({ action }) => action.search(pattern) >= 0;
}

function usualStatus(code: string): number {
  if (/^\d+$/.test(code)) return statusOf(code);
  if (/^Internal(Error|Failure)$/.test(code)) return 500;
  if (/^(ServiceUnavailable|Unavailable|RequestLimitExceeded)$/.test(code)) return 503;
  if (/^(UnauthorizedOperation|AccessDenied)$/.test(code)) return 403;
  return code === 'AuthFailure' ? 401 : 400;
}
