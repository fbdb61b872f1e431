import PQueue from 'p-queue';
import type { Logger } from 'pino';
import { backoffMs, type Backoff } from '../base/backoff.ts';
import type { Context } from '../base/context.ts';
import { messageOf } from '../base/errors.ts';
import { onAbort, pause } from './abort.ts';
import type { KubeClient } from './client.ts';
import { KubeError, isConflict, isNotFound } from './errors.ts';
import type { KubeObject, ObjectMeta } from './objects.ts';
import { type ApiResource, collectionPath } from './resource.ts';

const EVENTS: ApiResource = { group: '', version: 'v1', plural: 'events', namespaced: true };

export interface EventLimits {
  /** How many events of one type an object may have before they are rate-limited. */
  readonly burst: number;
  readonly refillMs: number;
  /** The most events of each type that may wait to be written, and the most that are remembered. */
  readonly capacity: number;
  readonly backoff: Backoff;
}

const DEFAULT_LIMITS: EventLimits = {
  burst: 25,
  refillMs: 5 * 60_000,
  capacity: 12_000,
  backoff: { firstMs: 1000, maxMs: 15_000 },
};
const CONCURRENCY = 4;
const MAX_ATTEMPTS = 6;
const MAX_MESSAGE_LENGTH = 4096;

type EventType = 'Normal' | 'Warning';

/** An event and its repeats, which share one Event object. */
interface Series {
  readonly name: string;
  readonly involvedObject: Pick<KubeObject, 'apiVersion' | 'kind'> &
    Pick<ObjectMeta, 'name' | 'namespace' | 'uid'>;
  readonly type: EventType;
  readonly reason: string;
  readonly message: string;
  readonly firstAt: number;
  lastAt: number;
  count: number;
  isCreated: boolean;
  /** The count to write. Rate-limited repeats are added to it with the next repeat that is allowed. */
  dueCount: number;
  isPending: boolean;
}

interface TokenBucket {
  tokens: number;
  countedAt: number;
}

/** Writes core v1 Events in the background. Recording never waits and never fails; under pressure it drops. */
export class EventRecorder {
  readonly #client: KubeClient;
  readonly #component: string;
  readonly #ctx: Context;
  readonly #log: Logger;
  readonly #limits: EventLimits;
  readonly #series = new Map<string, Series>();
  readonly #buckets = new Map<string, TokenBucket>();
  readonly #backlog = new PQueue({ concurrency: CONCURRENCY });
  readonly #pending = { Normal: 0, Warning: 0 };
  #hasWarned = false;

  constructor(
    client: KubeClient,
    component: string,
    signal: AbortSignal,
    log: Logger,
    limits: Partial<EventLimits> = {},
  ) {
    this.#client = client;
    this.#component = component;
    this.#ctx = { signal, priority: 'background' };
    this.#log = log;
    this.#limits = { ...DEFAULT_LIMITS, ...limits };
    onAbort(signal, () => this.#backlog.clear());
  }

  normal(object: KubeObject, reason: string, message: string): void {
    this.#record(object, 'Normal', reason, message);
  }

  warning(object: KubeObject, reason: string, message: string): void {
    this.#record(object, 'Warning', reason, message);
  }

  /** Resolves when all that was recorded has been written or dropped. */
  flushed(): Promise<void> {
    return this.#backlog.onIdle();
  }

  #record(object: KubeObject, type: EventType, reason: string, fullMessage: string): void {
    if (this.#ctx.signal.aborted) return;
    const message = fullMessage.slice(0, MAX_MESSAGE_LENGTH);
    const bucketKey = `${object.metadata.uid} ${type}`;
    const series = this.#getOrCreate(this.#series, `${bucketKey} ${reason} ${message}`, () =>
      newSeries(object, type, reason, message),
    );
    series.count++;
    series.lastAt = Date.now();
    if (!this.#takeToken(bucketKey)) return;
    series.dueCount = series.count;
    if (!series.isPending) this.#enqueue(series);
  }

  #takeToken(key: string): boolean {
    const { burst, refillMs } = this.#limits;
    const now = performance.now();
    const bucket = this.#getOrCreate(this.#buckets, key, () => ({ tokens: burst, countedAt: now }));
    bucket.tokens = Math.min(burst, bucket.tokens + (now - bucket.countedAt) / refillMs);
    bucket.countedAt = now;
    if (bucket.tokens < 1) return false;
    bucket.tokens--;
    return true;
  }

  /** Evicts the least recently used entry when the cache is full. */
  #getOrCreate<T>(cache: Map<string, T>, key: string, create: () => T): T {
    const value = cache.get(key) ?? create();
    cache.delete(key);
    cache.set(key, value);
    if (cache.size > this.#limits.capacity) cache.delete(cache.keys().next().value ?? key);
    return value;
  }

  #enqueue(series: Series): void {
    if (this.#pending[series.type] >= this.#limits.capacity) {
      this.#logDropped(series, 'Too many events are waiting to be written');
      return;
    }
    series.isPending = true;
    this.#pending[series.type]++;
    void this.#backlog.add(() => this.#deliver(series), { priority: series.type === 'Warning' ? 1 : 0 });
  }

  async #deliver(series: Series): Promise<void> {
    for (let written = 0, failures = 0; written < series.dueCount && !this.#ctx.signal.aborted;) {
      try {
        const { count } = series;
        await this.#write(series);
        written = count;
        this.#hasWarned = false;
      } catch (error) {
        if (++failures === MAX_ATTEMPTS || (error instanceof KubeError && error.status < 500)) {
          this.#logDropped(series, messageOf(error), isNamespaceTerminating(error));
          break;
        }
        await pause(backoffMs(this.#limits.backoff, failures), this.#ctx.signal);
      }
    }
    series.isPending = false;
    this.#pending[series.type]--;
  }

  async #write(series: Series): Promise<void> {
    const { name, involvedObject, type, reason, message, count } = series;
    const path = collectionPath(EVENTS, involvedObject.namespace ?? 'default');
    const progress = { count, lastTimestamp: new Date(series.lastAt).toISOString() };
    const update = (): Promise<unknown> => this.#client.patch(this.#ctx, `${path}/${name}`, progress);
    const create = (): Promise<unknown> =>
      this.#client.create(this.#ctx, path, {
        metadata: { name },
        involvedObject,
        source: { component: this.#component },
        reportingComponent: this.#component,
        firstTimestamp: new Date(series.firstAt).toISOString(),
        type,
        reason,
        message,
        ...progress,
      });
    try {
      await (series.isCreated ? update() : create());
    } catch (error) {
      // An Event expires after an hour, and a creation whose answer was lost may have succeeded.
      if (series.isCreated && isNotFound(error)) await create();
      else if (isConflict(error)) await update();
      else throw error;
    }
    series.isCreated = true;
  }

  /** Warns only for the first of consecutive drops. */
  #logDropped({ involvedObject, reason }: Series, cause: string, isExpected = false): void {
    const level = isExpected || this.#hasWarned ? 'debug' : 'warn';
    this.#log[level]({ about: involvedObject, reason }, `Dropped an event. ${cause}`);
    if (!isExpected) this.#hasWarned = true;
  }
}

let lastSerial = 0n;

function newSeries(
  { apiVersion = 'v1', kind, metadata }: KubeObject,
  type: EventType,
  reason: string,
  message: string,
): Series {
  const { name, namespace, uid } = metadata;
  const now = Date.now();
  // Named by time in nanoseconds, as Go does, so that events of the same second still list in order.
  const nanoseconds = BigInt(now) * 1_000_000n;
  lastSerial = nanoseconds > lastSerial ? nanoseconds : lastSerial + 1n;
  return {
    name: `${name.slice(0, 230).replace(/[.-]+$/, '')}.${lastSerial.toString(16)}`,
    involvedObject: { apiVersion, kind, name, namespace, uid },
    type,
    reason,
    message,
    firstAt: now,
    lastAt: now,
    count: 0,
    dueCount: 0,
    isCreated: false,
    isPending: false,
  };
}

/** A namespace that is being deleted takes no new events, though its Services still have things to report. */
function isNamespaceTerminating(error: unknown): boolean {
  if (!(error instanceof KubeError)) return false;
  return isNotFound(error) || error.causes.some(({ reason }) => reason === 'NamespaceTerminating');
}
