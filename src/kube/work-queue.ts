import type { Logger } from 'pino';
import { backoffMs, type Backoff } from '../base/backoff.ts';
import type { Context, Priority } from '../base/context.ts';
import { UserError, messageOf, toError } from '../base/errors.ts';
import type { Metrics } from '../metrics/metrics.ts';
import { onAbort, timerDelay } from './abort.ts';
import { isConflict, stackField } from './errors.ts';
import { FifoSet } from './fifo-set.ts';

/** Done, or to be requeued after a delay. */
export type Outcome = undefined | { readonly retryAfterMs: number };

export interface WorkQueueOptions {
  readonly name: string;
  readonly concurrency: number;
  readonly backoff: Backoff;
  readonly log: Logger;
  readonly metrics: Metrics;
  /** An error is retried with back-off, except a UserError, which waits for the key to be added again. */
  readonly reconcile: (key: string, ctx: Context, log: Logger) => Promise<Outcome>;
}

/** After this many retries a key drops to background priority. */
const URGENT_RETRIES = 3;
/** A conflict clears as soon as the watch catches up. One that outlasts these retries is a failure. */
const QUIET_CONFLICTS = 6;
const CONFLICT_BACKOFF: Backoff = { firstMs: 25, maxMs: 1000 };
const BACKGROUND_SHARE = 0.75;
const DUPLICATE_ERROR_SECONDS = 10;
const GAUGE_PERIOD_MS = 1000;

/** One reconcile of a key, from when it is queued until it ends. */
interface Task {
  priority: Priority;
  /** When it was queued, or once it runs, when it started. */
  since: number;
  /** Shared by the callers of `run`. */
  result?: Deferred;
}

/** The state of a key until it has converged. */
interface Entry {
  readonly key: string;
  next?: Task;
  delayed?: { readonly timer: NodeJS.Timeout; readonly priority: Priority };
  retries: number;
  failures: number;
  conflicts: number;
  reportedUserError?: string;
}

/**
 * Runs `reconcile` for each key added. Adds of a key merge until it starts, a key never runs twice at once,
 * and urgent keys go first. Background keys leave some workers free, unless there is only one.
 */
export class WorkQueue {
  readonly #options: WorkQueueOptions;
  readonly #labels: { readonly name: string };
  readonly #backgroundLimit: number;
  readonly #entries = new Map<string, Entry>();
  readonly #queued = { urgent: new FifoSet<Entry>(), background: new FifoSet<Entry>() };
  readonly #running = new Map<Entry, Task>();
  readonly #drained = deferred();
  #runningInBackground = 0;
  #lastFailure?: { readonly key: string; readonly message: string; readonly at: number };
  #signal: AbortSignal | undefined;
  #isDispatchDue = false;

  constructor(options: WorkQueueOptions) {
    this.#options = options;
    this.#labels = { name: options.name };
    this.#backgroundLimit = Math.max(1, Math.floor(options.concurrency * BACKGROUND_SHARE));
  }

  /** Works, on the keys added so far too, until `signal` aborts. */
  start(signal: AbortSignal): void {
    if (this.#signal) throw new Error(`The ${this.#options.name} queue was started twice`);
    this.#signal = signal;
    const gauges = setInterval(() => this.#measureRunning(), GAUGE_PERIOD_MS).unref();
    onAbort(signal, (reason) => {
      clearInterval(gauges);
      this.#stop(reason);
    });
    this.#dispatchSoon();
  }

  /** Asks for a reconcile that starts after this call. It cancels any retry delay. */
  add(key: string, priority: Priority = 'urgent'): void {
    if (!this.#signal?.aborted) this.#request(key, priority);
  }

  /** Like `add`, and settles as that reconcile does. Rejects when the queue stops. */
  run(key: string, priority: Priority = 'urgent'): Promise<void> {
    if (this.#signal?.aborted) return Promise.reject(toError(this.#signal.reason));
    return (this.#request(key, priority).result ??= deferred()).promise;
  }

  /** Resolves once the signal has aborted and the last reconcile has ended, or at once if never started. */
  stopped(): Promise<void> {
    return this.#signal ? this.#drained.promise : Promise.resolve();
  }

  #request(key: string, priority: Priority): Task {
    const entry = this.#entries.get(key) ?? { key, retries: 0, failures: 0, conflicts: 0 };
    this.#entries.set(key, entry);
    if (priority === 'urgent') entry.retries = 0;
    return this.#enqueue(entry, priority);
  }

  #enqueue(entry: Entry, priority: Priority): Task {
    if (!entry.next) this.#options.metrics.workqueueAdds.inc(this.#labels);
    const task = (entry.next ??= { priority, since: performance.now() });
    if (priority === 'urgent' || entry.delayed?.priority === 'urgent') {
      task.priority = 'urgent';
      this.#queued.background.delete(entry);
    }
    clearTimeout(entry.delayed?.timer);
    entry.delayed = undefined;
    if (!this.#running.has(entry)) this.#queued[task.priority].add(entry);
    this.#dispatchSoon();
    return task;
  }

  /** Waits for the current burst of events to end, so that its adds merge. */
  #dispatchSoon(): void {
    if (this.#isDispatchDue) return;
    this.#isDispatchDue = true;
    setImmediate(() => {
      this.#isDispatchDue = false;
      this.#fillWorkers();
      this.#options.metrics.workqueueDepth.set(
        this.#labels,
        this.#queued.urgent.size + this.#queued.background.size,
      );
    });
  }

  #fillWorkers(): void {
    const { urgent, background } = this.#queued;
    while (this.#signal?.aborted === false && this.#running.size < this.#options.concurrency) {
      const hasRoom = this.#runningInBackground < this.#backgroundLimit;
      const entry = urgent.takeFirst() ?? (hasRoom ? background.takeFirst() : undefined);
      if (!entry?.next) return;
      void this.#work(entry, entry.next, this.#signal);
    }
  }

  async #work(entry: Entry, task: Task, signal: AbortSignal): Promise<void> {
    const log = this.#options.log.child({ queue: this.#options.name, key: entry.key });
    let retryAfterMs: number | undefined;
    this.#occupyWorker(entry, task);
    try {
      const outcome = await this.#options.reconcile(entry.key, { signal, priority: task.priority }, log);
      retryAfterMs = outcome?.retryAfterMs;
      entry.failures = entry.conflicts = 0;
      entry.reportedUserError = undefined;
      task.result?.resolve();
    } catch (error) {
      if (!signal.aborted) retryAfterMs = this.#handleFailure(entry, error, log);
      task.result?.reject(toError(error));
    }
    this.#freeWorker(entry, task);
    if (!signal.aborted) this.#planNext(entry, task, retryAfterMs);
    else if (this.#running.size === 0) this.#drained.resolve();
  }

  #occupyWorker(entry: Entry, task: Task): void {
    this.#options.metrics.workqueueQueueDuration.observe(this.#labels, secondsSince(task.since));
    task.since = performance.now();
    entry.next = undefined;
    this.#running.set(entry, task);
    if (task.priority === 'background') this.#runningInBackground++;
  }

  #freeWorker(entry: Entry, task: Task): void {
    this.#options.metrics.workqueueWorkDuration.observe(this.#labels, secondsSince(task.since));
    this.#running.delete(entry);
    if (task.priority === 'background') this.#runningInBackground--;
    this.#dispatchSoon();
  }

  /** Reports a failure, and says how long to wait before the retry if there is to be one. */
  #handleFailure(entry: Entry, error: unknown, log: Logger): number | undefined {
    if (error instanceof UserError) {
      if (entry.reportedUserError !== error.message) log.warn({ reason: error.reason }, error.message);
      entry.reportedUserError = error.message;
      return undefined;
    }
    if (isConflict(error) && ++entry.conflicts <= QUIET_CONFLICTS) {
      log.debug(messageOf(error));
      return backoffMs(CONFLICT_BACKOFF, entry.conflicts);
    }
    const retryInMs = Math.round(backoffMs(this.#options.backoff, ++entry.failures));
    const message = messageOf(error);
    // One failed read fails every key that waited for it, so the error is logged once.
    const last = this.#lastFailure;
    const isDuplicate =
      last?.message === message && last.key !== entry.key && secondsSince(last.at) < DUPLICATE_ERROR_SECONDS;
    if (!isDuplicate) this.#lastFailure = { key: entry.key, message, at: performance.now() };
    log[isDuplicate ? 'debug' : 'error'](
      { failures: entry.failures, retryInMs, ...stackField(log, error) },
      message,
    );
    return retryInMs;
  }

  #planNext(entry: Entry, ended: Task, retryAfterMs: number | undefined): void {
    if (retryAfterMs !== undefined) {
      this.#options.metrics.workqueueRetries.inc(this.#labels);
      const priority = ++entry.retries <= URGENT_RETRIES ? ended.priority : 'background';
      const timer = setTimeout(() => this.#enqueue(entry, priority), timerDelay(retryAfterMs));
      entry.delayed = { timer, priority };
    }
    if (entry.next) this.#enqueue(entry, entry.next.priority);
    else if (!entry.delayed && entry.reportedUserError === undefined) this.#entries.delete(entry.key);
  }

  #stop(reason: Error): void {
    for (const entry of this.#entries.values()) {
      clearTimeout(entry.delayed?.timer);
      entry.next?.result?.reject(reason);
      this.#running.get(entry)?.result?.reject(reason);
    }
    if (this.#running.size === 0) this.#drained.resolve();
  }

  #measureRunning(): void {
    const { workqueueUnfinishedWork, workqueueLongestRunning } = this.#options.metrics;
    const ages = [...this.#running.values()].map(({ since }) => secondsSince(since));
    const total = ages.reduce((sum, age) => sum + age, 0);
    workqueueUnfinishedWork.set(this.#labels, total);
    // The map is in order of starting.
    workqueueLongestRunning.set(this.#labels, ages[0] ?? 0);
  }
}

interface Deferred {
  readonly promise: Promise<void>;
  resolve(): void;
  reject(error: Error): void;
}

/** Node 20 lacks `Promise.withResolvers`. */
function deferred(): Deferred {
  const settlers = {} as Omit<Deferred, 'promise'>;
  const promise = new Promise<void>((resolve, reject) => Object.assign(settlers, { resolve, reject }));
  return { promise, ...settlers };
}

function secondsSince(time: number): number {
  return (performance.now() - time) / 1000;
}
