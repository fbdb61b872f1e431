import { backoffMs, type Backoff } from '../base/backoff.ts';
import type { Context } from '../base/context.ts';
import type { Cloud } from '../cloud/cloud.ts';
import { keyOf, type Condition, type Service } from '../kube/objects.ts';
import { servingContext } from './evaluate.ts';
import { NO_BACKENDS_REASON, PROBE_PENDING } from './health/causes.ts';
import { judgeBackends, NO_LISTENERS, unknownHealth } from './health/verdict.ts';
import { MISSING_RIGHT, stateOf } from './observe/capabilities.ts';
import type { Inputs, Observed } from './observe/inputs.ts';
import { Observer } from './observe/observer.ts';
import type { PlanContext } from './plan/context.ts';
import { BACKENDS_HEALTHY, conditionOf, readyConditionOf } from './spec/mode.ts';
import { addsBackends, type Step } from './steps/steps.ts';

const POLL_BACKOFF: Backoff = { firstMs: 1000, maxMs: 60_000 };
/** About ten minutes of polling. After that, the sweep's reads are enough. */
const MAX_POLLS = 15;
const RIGHT_UNTRIED = 'RightUntried';
/** Verdicts that rest on no read, or that time alone ends. */
const PROVISIONAL = [NO_BACKENDS_REASON, NO_LISTENERS, PROBE_PENDING, MISSING_RIGHT, RIGHT_UNTRIED];

/** What a reconcile knows about whether health may have changed. */
export interface HealthCue {
  readonly done: readonly Step[];
  readonly isSweepsTurn: boolean;
  /** As this reconcile has read it already, if it has. */
  readonly health?: Observed['health'];
}

/** Decides when the health of a Service's backends is read. A restart and a joining Node cost no read. */
export class HealthMonitor {
  /** For the Services that have changed, and have not been seen healthy since. */
  readonly #polls = new Map<string, { readonly count: number; readonly dueAt: number }>();

  constructor(
    private readonly cloud: Cloud,
    private readonly observer: Observer,
  ) {}

  /** The condition `BackendsHealthy`, or undefined if nothing new is known. */
  async check(ctx: Context, inputs: Inputs, cue: HealthCue): Promise<Condition | undefined> {
    const key = keyOf(inputs.service);
    if (this.#startsPolling(inputs.service, cue.done)) this.#polls.set(key, { count: 0, dueAt: 0 });
    const context = servingContext(withHealth(inputs, cue.health));
    let verdict = judgeBackends(context);
    const poll = this.#polls.get(key);
    const isPollDue = poll !== undefined && poll.dueAt <= performance.now();
    if (verdict === 'unread' && (isPollDue || cue.isSweepsTurn))
      verdict = await this.#read(ctx, inputs, context);

    const isSettled =
      verdict !== 'unread' &&
      (verdict?.status === 'True' || [MISSING_RIGHT, NO_BACKENDS_REASON].includes(verdict?.reason ?? ''));
    if (isSettled) this.#polls.delete(key);
    else if (isPollDue && (verdict !== undefined || poll.count > 0)) {
      const count = poll.count + 1;
      const dueAt = count < MAX_POLLS ? performance.now() + backoffMs(POLL_BACKOFF, count) : Infinity;
      this.#polls.set(key, { count, dueAt });
    }
    return verdict === 'unread' ? undefined : verdict;
  }

  /** How long until the Service's next poll, if one lies ahead. */
  nextPollMs(key: string): number | undefined {
    const { count = 0, dueAt = Infinity } = this.#polls.get(key) ?? {};
    return count > 0 && dueAt < Infinity
      ? Math.max(POLL_BACKOFF.firstMs / 2, dueAt - performance.now())
      : undefined;
  }

  forget(key: string): void {
    this.#polls.delete(key);
  }

  #startsPolling(service: Service, done: readonly Step[]): boolean {
    const earlier = conditionOf(service, BACKENDS_HEALTHY);
    const changes = done.filter(({ bookkeeping }) => !bookkeeping);
    if (changes.some((step) => earlier?.status === 'False' || !addsBackends(step))) return true;
    // An earlier process may have stopped between a change and its verdict.
    const isOpen = earlier
      ? PROVISIONAL.includes(earlier.reason ?? '')
      : readyConditionOf(service)?.status === 'False';
    return isOpen && !this.#polls.has(keyOf(service));
  }

  /** A read that fails leaves the verdict as it is, and says nothing about whether the balancer is ready. */
  async #read(
    ctx: Context,
    inputs: Inputs,
    { kind, observed }: PlanContext,
  ): Promise<ReturnType<typeof judgeBackends>> {
    const { inventory } = this.cloud;
    const capability = kind.capabilities.health;
    if (capability && stateOf(observed, capability) === 'unknown' && !(await inventory.tryHealthRight(ctx))) {
      const message =
        'The right to read health is yet to be tried. Other calls were just denied, and too many denials may lock the account.';
      return conditionOf(inputs.service, BACKENDS_HEALTHY)?.reason === MISSING_RIGHT
        ? 'unread'
        : unknownHealth(RIGHT_UNTRIED, message);
    }
    return judgeBackends(servingContext(await this.observer.withHealth(ctx, inputs)));
  }
}

function withHealth(inputs: Inputs, health = inputs.observed.health): Inputs {
  return { ...inputs, observed: { ...inputs.observed, health } };
}
