import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { pipeline, type Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { createGunzip } from 'node:zlib';
import { messageOf } from '../base/errors.ts';
import { MAX_REFUSAL_BYTES, upTo } from '../base/size-limit.ts';
import type { Metrics } from '../metrics/metrics.ts';
import { onAbort, unlessAborted } from './abort.ts';
import type { Connection, Credentials } from './connection.ts';
import { KubeError, type Status } from './errors.ts';

export interface Request {
  readonly method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string;
  /** For the whole exchange, from finding credentials to the body's last byte. */
  readonly deadlineMs: number;
}

const CREDENTIALS_LIFETIME_MS = 60_000;
const IDLE_SOCKET_LIFETIME_MS = 50_000;

/** Single HTTP exchanges with the API server, over one pool of connections. */
export class Transport {
  readonly #connection: Connection;
  readonly #metrics: Metrics;
  readonly #protocol: typeof http | typeof https;
  readonly #agent: http.Agent;
  #credentials: { readonly value: Promise<Credentials>; readonly readAt: number } | undefined;

  constructor(connection: Connection, metrics: Metrics) {
    this.#connection = connection;
    this.#metrics = metrics;
    this.#protocol = connection.server.protocol === 'http:' ? http : https;
    this.#agent =
      connection.proxyAgent ??
      new this.#protocol.Agent({ keepAlive: true, timeout: IDLE_SOCKET_LIFETIME_MS });
  }

  /** Sends a request and hands the body of a successful answer to `onText`, piece by piece. */
  async exchange(signal: AbortSignal, request: Request, onText: (text: string) => void): Promise<void> {
    const attempt = new AbortController();
    const deadline = setTimeout(() => {
      attempt.abort(new Error(`no complete answer within ${request.deadlineMs / 1000} s`));
    }, request.deadlineMs);
    const unsubscribe = onAbort(signal, (reason) => attempt.abort(reason));
    let code = '<error>';
    try {
      const response = await this.#send(attempt.signal, request);
      code = String(response.statusCode);
      this.#count(request, code);
      if (!code.startsWith('2')) throw await errorOf(response);
      for await (const piece of bodyOf(response)) onText(piece as string);
    } catch (error) {
      signal.throwIfAborted();
      if (code === '<error>') this.#count(request, code);
      throw this.#resetAfter(attempt.signal.aborted ? attempt.signal.reason : error);
    } finally {
      clearTimeout(deadline);
      unsubscribe();
    }
  }

  close(): void {
    this.#agent.destroy();
  }

  async #send(signal: AbortSignal, { method, path, headers, body }: Request): Promise<IncomingMessage> {
    const credentials = await unlessAborted(signal, this.#currentCredentials());
    signal.throwIfAborted();
    const { origin, pathname } = this.#connection.server;
    return new Promise((resolve, reject) => {
      const options = {
        ...credentials.tls,
        method,
        agent: this.#agent,
        headers: {
          ...credentials.headers,
          ...headers,
          Accept: 'application/json',
          'User-Agent': 'outrigger',
          // Without a length, Node sends the body of a DELETE unframed.
          ...(body && { 'Content-Length': Buffer.byteLength(body) }),
        },
      };
      const outgoing = this.#protocol.request(origin + pathname.replace(/\/$/, '') + path, options, resolve);
      onAbort(signal, (reason) => {
        outgoing.destroy(reason);
        reject(reason);
      });
      outgoing.on('error', reject).end(body);
    });
  }

  #currentCredentials(): Promise<Credentials> {
    if (!this.#credentials || performance.now() - this.#credentials.readAt > CREDENTIALS_LIFETIME_MS) {
      this.#credentials = { value: this.#connection.readCredentials(), readAt: performance.now() };
    }
    return this.#credentials.value;
  }

  /** Drops whatever may have caused the failure, so that the next request does not meet it again. */
  #resetAfter(error: unknown): Error {
    if (error instanceof KubeError) {
      if (error.status === 401) this.#credentials = undefined;
      return error;
    }
    this.#credentials = undefined;
    // Idle connections are probably dead too, and each would take a full timeout to fail.
    for (const socket of Object.values(this.#agent.freeSockets).flat()) socket?.destroy();
    return new Error(
      `A request to the API server at ${this.#connection.server.origin} failed: ${messageOf(error)}`,
    );
  }

  #count({ method }: Request, code: string): void {
    this.#metrics.restClientRequests.inc({ code, method, host: this.#connection.server.host });
  }
}

function bodyOf(response: IncomingMessage): Readable {
  const isCompressed = response.headers['content-encoding'] === 'gzip';
  // Errors reach the reader through the stream that is returned.
  const body = isCompressed ? pipeline(response, createGunzip(), () => undefined) : response;
  return body.setEncoding('utf8');
}

async function errorOf(response: IncomingMessage): Promise<KubeError> {
  const status = parseStatus(await text(upTo(MAX_REFUSAL_BYTES, bodyOf(response))));
  const retryAfterSeconds = Number.parseInt(response.headers['retry-after'] ?? '', 10);
  return new KubeError({
    code: response.statusCode ?? 0,
    reason: status?.reason,
    message: status?.message ?? response.statusMessage,
    details: { ...status?.details, ...(retryAfterSeconds >= 0 && { retryAfterSeconds }) },
  });
}

/** A proxy's error page is not a Status, and is not quoted: it may echo our headers. */
function parseStatus(body: string): Status | undefined {
  try {
    const status = JSON.parse(body) as Status & { kind?: string };
    return status.kind === 'Status' ? status : undefined;
  } catch {
    return undefined;
  }
}
