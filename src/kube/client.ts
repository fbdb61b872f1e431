import PQueue from 'p-queue';
import type { Logger } from 'pino';
import { type Context, PRIORITY_RANK } from '../base/context.ts';
import { MEBIBYTE, tooLarge } from '../base/size-limit.ts';
import type { Metrics } from '../metrics/metrics.ts';
import { pause, unlessAborted } from './abort.ts';
import { type Connection, type ConnectionFlags, findConnection } from './connection.ts';
import { KubeError, type Status } from './errors.ts';
import type { PatchType, Untrimmed } from './objects.ts';
import { type Request, Transport } from './transport.ts';

export { KubeError, isConflict, isNotFound } from './errors.ts';

export interface ClientOptions {
  readonly metrics: Metrics;
  readonly log: Logger;
  /** How many requests may be in flight. Watches do not count. */
  readonly concurrency?: number;
  /** How long a request may take once it has left the queue, body included. */
  readonly requestTimeoutMs?: number;
}

export interface WatchOptions {
  readonly resourceVersion: string;
  /** When the server is asked to end the watch. One that outlives this by a request's timeout fails. */
  readonly timeoutSeconds: number;
  readonly fieldSelector?: string;
}

export interface WatchEvent {
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  readonly object: Untrimmed;
}

const JSON_TYPE = 'application/json';
const PATCH_TYPES = {
  strategic: 'application/strategic-merge-patch+json',
  merge: 'application/merge-patch+json',
};
const IS_IT_THE_SERVER = 'Is this address that of a Kubernetes API server?';
const MAX_ATTEMPTS = 10;
/** For one reply once it is decompressed, and for one event of a watch. */
const MAX_REPLY_BYTES = 64 * MEBIBYTE;

export async function connectKube(options: ConnectionFlags & ClientOptions): Promise<KubeClient> {
  return new KubeClient(await findConnection(options), options);
}

/** Plain JSON requests to the API server. Their number in flight is bounded, but not their rate. */
export class KubeClient {
  /** Describes the credentials, for error messages. */
  readonly identity: string;
  /** The kubeconfig's context, if one is used. */
  readonly context: string | undefined;
  readonly #host: string;
  readonly #transport: Transport;
  readonly #inFlight: PQueue;
  readonly #timeoutMs: number;
  readonly #metrics: Metrics;
  readonly #log: Logger;

  constructor(connection: Connection, options: ClientOptions) {
    const { metrics, log, concurrency = 32, requestTimeoutMs = 30_000 } = options;
    this.identity = connection.identity;
    this.context = connection.context;
    this.#host = connection.server.host;
    this.#transport = new Transport(connection, metrics);
    this.#inFlight = new PQueue({ concurrency });
    this.#timeoutMs = requestTimeoutMs;
    this.#metrics = metrics;
    this.#log = log;
  }

  get<T = unknown>(ctx: Context, path: string): Promise<T> {
    return this.#request(ctx, { method: 'GET', path, headers: { 'Accept-Encoding': 'gzip' } });
  }

  create<T = unknown>(ctx: Context, path: string, object: object): Promise<T> {
    return this.#request(ctx, { method: 'POST', path, ...payload(JSON_TYPE, object) });
  }

  replace<T = unknown>(ctx: Context, path: string, object: object): Promise<T> {
    return this.#request(ctx, { method: 'PUT', path, ...payload(JSON_TYPE, object) });
  }

  patch<T = unknown>(ctx: Context, path: string, patch: object, type: PatchType = 'strategic'): Promise<T> {
    return this.#request(ctx, { method: 'PATCH', path, ...payload(PATCH_TYPES[type], patch) });
  }

  delete<T = unknown>(ctx: Context, path: string, deleteOptions: object = {}): Promise<T> {
    return this.#request(ctx, { method: 'DELETE', path, ...payload(JSON_TYPE, deleteOptions) });
  }

  /** Follows one watch until the server ends it. An error in the stream rejects like an HTTP one. */
  watch(
    ctx: Context,
    path: string,
    options: WatchOptions,
    onEvent: (event: WatchEvent) => void,
  ): Promise<void> {
    const { resourceVersion, timeoutSeconds, fieldSelector } = options;
    const query = new URLSearchParams({
      watch: 'true',
      allowWatchBookmarks: 'true',
      resourceVersion,
      timeoutSeconds: String(timeoutSeconds),
      ...(fieldSelector && { fieldSelector }),
    });
    const deadlineMs = timeoutSeconds * 1000 + this.#timeoutMs;
    const request = { method: 'GET', path: `${path}?${query.toString()}`, deadlineMs } as const;
    let unfinishedLine = new LimitedText();
    return this.#transport.exchange(ctx.signal, request, (text) => {
      // Only the new text is searched, so a long line costs no more than its length.
      const [continuation = '', ...beginnings] = text.split('\n');
      unfinishedLine.add(continuation);
      for (const beginning of beginnings) {
        const event = parseJson(unfinishedLine.text) as WatchEvent | { type: 'ERROR'; object: Status };
        unfinishedLine = new LimitedText();
        unfinishedLine.add(beginning);
        if (event.type === 'ERROR') throw new KubeError(event.object);
        onEvent(event);
      }
    });
  }

  close(): void {
    this.#transport.close();
  }

  #request<T>({ signal, priority }: Context, request: Omit<Request, 'deadlineMs'>): Promise<T> {
    const recordWait = this.#metrics.restClientWait.startTimer({ verb: request.method, host: this.#host });
    const send = (): Promise<T> => {
      recordWait();
      return this.#sendWithRetries(signal, { ...request, deadlineMs: this.#timeoutMs });
    };
    return unlessAborted(signal, this.#inFlight.add(send, { priority: PRIORITY_RANK[priority] }));
  }

  /** A request keeps its concurrency slot between retries, so an overloaded server slows all requests. */
  async #sendWithRetries<T>(signal: AbortSignal, request: Request): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      signal.throwIfAborted();
      try {
        return (await this.#attempt(signal, request)) as T;
      } catch (error) {
        if (!(error instanceof KubeError)) throw error;
        const delayMs = retryDelayMs(error, attempt);
        if (delayMs === undefined) throw error;
        this.#metrics.restClientRetries.inc({ code: error.status, verb: request.method, host: this.#host });
        this.#log.debug(
          { method: request.method, path: request.path, delayMs },
          'Repeating a refused request',
        );
        await pause(delayMs, signal);
      }
    }
  }

  async #attempt(signal: AbortSignal, request: Request): Promise<unknown> {
    const labels = { verb: request.method, host: this.#host };
    const stopTimer = this.#metrics.restClientRequestDuration.startTimer(labels);
    this.#metrics.restClientRequestSize.observe(labels, Buffer.byteLength(request.body ?? ''));
    const body = new LimitedText();
    await this.#transport.exchange(signal, request, (text) => body.add(text)).finally(stopTimer);
    this.#metrics.restClientResponseSize.observe(labels, body.bytes);
    return responseTo(request, parseJson(body.text));
  }
}

function retryDelayMs({ status, causes, retryAfterMs }: KubeError, attempt: number): number | undefined {
  // A disruption budget refuses an eviction with 429 too, and may do so for hours.
  if (attempt === MAX_ATTEMPTS || causes.some(({ reason }) => reason === 'DisruptionBudget'))
    return undefined;
  // The token may have just rotated, and the second attempt reads it afresh.
  if (status === 401) return attempt === 1 ? 0 : undefined;
  if (status === 429) return retryAfterMs ?? 1000;
  return status >= 500 ? retryAfterMs : undefined;
}

class LimitedText {
  text = '';
  bytes = 0;

  add(piece: string): void {
    this.bytes += Buffer.byteLength(piece);
    if (this.bytes > MAX_REPLY_BYTES) throw tooLarge(MAX_REPLY_BYTES);
    this.text += piece;
  }
}

/** Other JSON under a 200 would pass for a Lease with no holder, a Secret with no keys, or a deletion. */
function responseTo({ method, path }: Request, reply: unknown): unknown {
  const { kind, status } = (reply ?? {}) as { kind?: unknown; status?: unknown };
  const isDeletion = (method === 'DELETE' || path.endsWith('/eviction')) && status === 'Success';
  if (!path.startsWith('/api') || (kind === 'Status' ? isDeletion : typeof kind === 'string')) return reply;
  throw new Error(`The answer is not the object that was asked for. ${IS_IT_THE_SERVER}`);
}

function payload(contentType: string, value: object): Pick<Request, 'headers' | 'body'> {
  return { headers: { 'Content-Type': contentType }, body: JSON.stringify(value) };
}

/** JSON.parse quotes its input when it fails, and a response may contain a secret. */
function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(`The answer is not JSON. ${IS_IT_THE_SERVER}`);
  }
}
