import { setMaxListeners } from 'node:events';
import type { Logger } from 'pino';
import type { Context } from '../base/context.ts';
import { messageOf, toError } from '../base/errors.ts';
import type { Metrics } from '../metrics/metrics.ts';
import { onAbort, pause, unlessAborted } from './abort.ts';
import { KubeClient } from './client.ts';
import type { Connection } from './connection.ts';
import { hasStatus, KubeError } from './errors.ts';
import { EventRecorder } from './events.ts';
import { LeaseLock, type LockSettings } from './lease-lock.ts';
import { asEventSubject } from './lease.ts';

export interface ElectionSettings extends LockSettings {
  readonly renewDeadlineMs: number;
  readonly retryPeriodMs: number;
}

/** How long the work gets to end: a little over the deadline of a cloud write that was just sent. */
const WORK_END_TIMEOUT_MS = 32_000;
/** For releasing the Lease, or for the work to end once the Lease is lost. */
const SHUTDOWN_TIMEOUT_MS = 5000;
const FAILURES_UNTIL_UNREADY = 3;

/** One term as the leader: stand by, lead, and release. */
export class Election {
  readonly #lock: LeaseLock;
  readonly #client: KubeClient;
  readonly #events: EventRecorder;
  readonly #labels: { name: string };
  readonly #log: Logger;
  #failures = 0;
  #renewedAt: number | undefined;

  constructor(
    connection: Connection,
    private readonly settings: ElectionSettings,
    private readonly metrics: Metrics,
    log: Logger,
  ) {
    this.#labels = { name: settings.name };
    this.#log = log.child({ lease: `${settings.namespace}/${settings.name}` });
    // A client of its own, so that a renewal never waits behind the controllers' requests.
    const requestTimeoutMs = Math.max(1000, settings.renewDeadlineMs / 2);
    this.#client = new KubeClient(connection, { metrics, log, requestTimeoutMs });
    this.#lock = new LeaseLock(this.#client, settings, () => metrics.leaderSlowPath.inc(this.#labels));
    this.#events = new EventRecorder(
      this.#client,
      'cloud-controller-manager',
      new AbortController().signal,
      log,
    );
    metrics.leaderStatus.set(this.#labels, 0);
  }

  /** Whether the Lease has been out of reach for several attempts, so that this process could not lead. */
  get isFailing(): boolean {
    return this.#failures >= FAILURES_UNTIL_UNREADY;
  }

  /** Whether this process is still running although its Lease has expired. */
  get isLeaseExpired(): boolean {
    return performance.now() - (this.#renewedAt ?? Infinity) > this.settings.leaseDurationMs;
  }

  /**
   * Runs `work` once the Lease is ours. Its signal aborts with `stop`, or before the Lease can expire, in
   * which case this rejects. The Lease is renewed until `work` has ended, and released only if it resolved:
   * work that failed may have left a write on its way.
   */
  async lead(stop: AbortSignal, work: (signal: AbortSignal) => Promise<void>): Promise<void> {
    if (!(await this.#standBy(stop))) return;
    this.#announce(1, 'became leader');
    const term = new AbortController();
    const renewals = new AbortController();
    setMaxListeners(0, term.signal);
    const lost = this.#renew(renewals.signal);
    onAbort(stop, (reason) => term.abort(reason));

    const working = work(term.signal).finally(() => term.abort(new Error('The controllers have stopped')));
    const ended = Promise.allSettled([working]);
    const loss = await unlessAborted(term.signal, lost).catch(() => undefined);
    term.abort(loss);
    const timeout = AbortSignal.timeout(loss ? SHUTDOWN_TIMEOUT_MS : WORK_END_TIMEOUT_MS);
    const outcome = (await unlessAborted(timeout, ended).catch(() => undefined))?.[0];
    renewals.abort();
    this.metrics.leaderStatus.set(this.#labels, 0);
    if (loss) throw loss;
    if (outcome?.status === 'fulfilled') return this.#release(lost);
    const failure = outcome ? toError(outcome.reason) : new Error('The controllers did not stop in time.');
    this.#log.warn(`The Lease is left to expire. ${failure.message}`);
    throw failure;
  }

  async #standBy(stop: AbortSignal): Promise<boolean> {
    const { retryPeriodMs } = this.settings;
    const watching = new AbortController();
    let wakeUp = new AbortController();
    const unsubscribe = onAbort(stop, () => wakeUp.abort());
    let watch: Promise<void> | undefined;
    try {
      for (let holder: string | undefined; !stop.aborted;) {
        wakeUp = new AbortController();
        if (await this.#attempt(stop)) return true;
        watch ??= this.#watch(watching.signal, () => wakeUp.abort());
        if (this.#lock.holder !== holder)
          this.#log.info({ leader: (holder = this.#lock.holder) }, 'standing by');
        const pollMs = retryPeriodMs * (1 + 1.2 * Math.random());
        await pause(Math.min(pollMs, this.#lock.freeInMs || Infinity), wakeUp.signal);
      }
      return false;
    } finally {
      watching.abort();
      unsubscribe();
      await watch;
    }
  }

  /** Only speeds up failover. The Go controllers' roles may not allow it, and polling goes on regardless. */
  async #watch(signal: AbortSignal, onChange: () => void): Promise<void> {
    while (!signal.aborted) {
      const error = await this.#lock.watch(urgent(signal), onChange).catch((error: unknown) => error);
      if (hasStatus(error, 403)) {
        this.#log.info('The Lease is polled. Grant "watch" on "leases" for a quicker handover');
        return;
      }
      if (error instanceof KubeError) this.#log.debug(`Cannot watch the Lease. ${messageOf(error)}`);
      await pause(this.settings.retryPeriodMs, signal);
    }
  }

  /** Resolves to why the Lease is lost, or to nothing once `signal` aborts. */
  async #renew(signal: AbortSignal): Promise<Error | undefined> {
    const { namespace, name, renewDeadlineMs, retryPeriodMs } = this.settings;
    const lost = (why: string): Error => new Error(`Lost the Lease ${namespace}/${name}: ${why}.`);
    const timeLeftMs = (): number => Math.ceil((this.#renewedAt ?? 0) + renewDeadlineMs - performance.now());
    for (let triedAt = this.#renewedAt ?? 0; ;) {
      await pause(Math.min(triedAt + retryPeriodMs - performance.now(), timeLeftMs()), signal);
      if (signal.aborted) return undefined;
      const leftMs = timeLeftMs();
      if (leftMs <= 0) return lost(`it could not be renewed within ${renewDeadlineMs / 1000} s`);
      triedAt = performance.now();
      await this.#attempt(AbortSignal.timeout(leftMs));
      if (!this.#lock.isOurs) return lost(`it is held by ${this.#lock.holder ?? 'nobody'}`);
    }
  }

  async #attempt(signal: AbortSignal): Promise<boolean> {
    // Others count from when they see the write, which is later than this.
    const startedAt = performance.now();
    try {
      const isClaimed = await this.#lock.claim(urgent(signal));
      if (isClaimed) this.#renewedAt = startedAt;
      this.#failures = 0;
      return isClaimed;
    } catch (error) {
      if (signal.aborted) return false;
      this.metrics.leaderErrors.inc(this.#labels);
      const grant = ` Grant ${this.#client.identity} "get", "create" and "update" on "leases".`;
      const remedy = hasStatus(error, 403) ? grant : '';
      this.#log.error({ failures: ++this.#failures }, `Cannot use the Lease.${remedy} ${messageOf(error)}`);
      return false;
    }
  }

  async #release(lastRenewal: Promise<unknown>): Promise<void> {
    const signal = AbortSignal.timeout(SHUTDOWN_TIMEOUT_MS);
    try {
      await unlessAborted(signal, lastRenewal);
      if (await this.#lock.release(urgent(signal))) this.#announce(0, 'stopped leading');
      await unlessAborted(signal, this.#events.flushed());
    } catch (error) {
      if (this.#lock.isOurs) this.#log.warn(`The Lease is left to expire. ${messageOf(error)}`);
    }
  }

  #announce(status: 0 | 1, what: string): void {
    const { identity } = this.settings;
    const { lease } = this.#lock;
    this.metrics.leaderStatus.set(this.#labels, status);
    this.#log.info({ identity }, what);
    if (lease) this.#events.normal(asEventSubject(lease), 'LeaderElection', `${identity} ${what}`);
  }
}

function urgent(signal: AbortSignal): Context {
  return { signal, priority: 'urgent' };
}
