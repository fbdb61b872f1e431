import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';

import { createSecureContext } from 'node:tls';
import { buildQueryString } from '@smithy/core/protocols';
import type { HttpRequest, HttpResponse } from '@smithy/types';
import { HttpProxyAgent, HttpsProxyAgent } from 'hpagent';
import { MAX_REFUSAL_BYTES, MEBIBYTE, upTo } from '../../base/size-limit.ts';
import { isRead } from '../profiles/calls.ts';
import { MAX_CONCURRENT_CALLS } from './api-invoker.ts';

const POOL = { keepAlive: true, maxSockets: MAX_CONCURRENT_CALLS };
/** A proxy that never answers would otherwise keep a socket for each call that gave up on it. */
const TUNNEL_TIMEOUT_MS = 30_000;
/** A page of 1,000 instances takes 5 to 30 MiB, depending on their interfaces. */
const MAX_REPLY_BYTES = 64 * MEBIBYTE;

export interface TlsSettings {
  readonly ca: string[];
  readonly cert?: string;
  readonly key?: string;
  readonly rejectUnauthorized: boolean;
}

export type HttpHandler = Pick<CloudTransport, 'handle'>;

/** The connections to one origin. */
interface Pool {
  readonly agent: http.Agent;

  readonly readsInFlight: Set<AbortController>;
}

/** The query APIs name the action in the form, and OAPI at the end of the path. */
export function actionOf({ body, path }: HttpRequest): string {
  const inForm = typeof body === 'string' ? /^(?!\{)(?:.*&)?Action=(\w+)/.exec(body)?.[1] : undefined;
  return inForm ?? path.slice(path.lastIndexOf('/') + 1);
}

/**
 * The HTTP handler for every cloud call, including STS, so that the proxy, the TLS settings and the size
 * limits apply to all. A response's body is a Buffer.
 */
export class CloudTransport {
  readonly #byOrigin = new Map<string, Pool>();

  constructor(
    private readonly proxyFor: (target: URL) => URL | undefined,
    private readonly tls: TlsSettings,
  ) {}

  async handle(
    request: HttpRequest,
    { abortSignal: signal }: { abortSignal: AbortSignal },
  ): Promise<{ response: HttpResponse }> {
    const pool = this.#poolFor(request);
    signal.throwIfAborted();
    const exchange = new AbortController();
    const giveUp = (): void => {
      exchange.abort(signal.reason);
      retire(pool);
    };
    signal.addEventListener('abort', giveUp);
    if (isRead(actionOf(request))) pool.readsInFlight.add(exchange);
    try {
      return { response: await send(request, pool.agent, exchange.signal) };
    } catch (error) {
      exchange.signal.throwIfAborted();
      throw error;
    } finally {
      signal.removeEventListener('abort', giveUp);
      pool.readsInFlight.delete(exchange);
    }
  }

  #poolFor({ protocol, hostname, port }: HttpRequest): Pool {
    const origin = `${protocol}//${hostname}:${port ?? ''}`;
    let pool = this.#byOrigin.get(origin);
    if (!pool) {
      pool = { agent: this.#agentFor(new URL(origin)), readsInFlight: new Set() };
      this.#byOrigin.set(origin, pool);
    }
    return pool;
  }

  #agentFor(target: URL): http.Agent {
    const { rejectUnauthorized, ...certificates } = this.tls;
    const proxy = this.proxyFor(target);
    const tunnel = proxy && {
      proxy,
      proxyRequestOptions: { ca: certificates.ca },
      timeout: TUNNEL_TIMEOUT_MS,
    };
    if (target.protocol === 'http:')
      return tunnel ? new HttpProxyAgent({ ...POOL, ...tunnel }) : new http.Agent(POOL);
    // One context for all connections, because parsing the authorities is slow.
    const secure = { ...POOL, rejectUnauthorized, secureContext: createSecureContext(certificates) };
    return tunnel ? new HttpsProxyAgent({ ...secure, ...tunnel }) : new https.Agent(secure);
  }
}

async function send(request: HttpRequest, agent: http.Agent, signal: AbortSignal): Promise<HttpResponse> {
  const { protocol, hostname, port, method, headers } = request;
  const query = buildQueryString(request.query ?? {});
  const path = query ? `${request.path}?${query}` : request.path;
  const host = hostname.replace(/^\[|\]$/g, '');
  const outgoing = (protocol === 'http:' ? http : https).request({
    host,
    port,
    method,
    path,
    headers,
    agent,
    signal,
  });
  // A failure after the headers also fails the body, and is reported from there.
  outgoing.on('error', () => {}).end(request.body);
  // A request that waits for a proxy's tunnel has no socket yet, and so does not notice the signal itself.
  const [incoming] = (await once(outgoing, 'response', { signal })) as [http.IncomingMessage];
  const { statusCode = 0 } = incoming;
  const chunks: Buffer[] = [];
  for await (const chunk of upTo(
    statusCode < 300 ? MAX_REPLY_BYTES : MAX_REFUSAL_BYTES,
    incoming as AsyncIterable<Buffer>,
  ))
    chunks.push(chunk);
  return { statusCode, headers: incoming.headers as HttpResponse['headers'], body: Buffer.concat(chunks) };
}

/**
 * The other connections took the same route as the one that fell silent, and each would cost a deadline to
 * find out. Reads fail so that they are sent again. Writes are left to finish, as they cannot be.
 */
function retire({ agent, readsInFlight }: Pool): void {
  for (const socket of Object.values(agent.freeSockets).flat()) socket?.destroy();
  const message = 'its connection was closed, because another to the same endpoint fell silent';
  for (const read of readsInFlight)
    read.abort(Object.assign(new Error(message), { code: 'ConnectionRetired' }));
}
