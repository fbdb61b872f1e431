import http from 'node:http';
import https from 'node:https';
import { Readable } from 'node:stream';
import { createSecureContext } from 'node:tls';
import { NodeHttpHandler } from '@smithy/node-http-handler';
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

export type HttpHandler = Pick<NodeHttpHandler, 'handle'>;
type Handle = HttpHandler['handle'];
type Request = Parameters<Handle>[0];

/** The connections to one origin. */
interface Pool {
  readonly agent: http.Agent;
  readonly handler: NodeHttpHandler;
  readonly readsInFlight: Set<AbortController>;
}

/** The query APIs name the action in the form, and OAPI at the end of the path. */
export function actionOf({ body, path }: Request): string {
  const inForm = typeof body === 'string' ? /^(?!\{)(?:.*&)?Action=(\w+)/.exec(body)?.[1] : undefined;
  return inForm ?? path.slice(path.lastIndexOf('/') + 1);
}

/**
 * The HTTP handler for every cloud call, including STS, so that the proxy, the TLS settings and the size
 * limits apply to all. A response's body is a Buffer.
 */
export class CloudTransport extends NodeHttpHandler {
  readonly #byOrigin = new Map<string, Pool>();

  constructor(
    private readonly proxyFor: (target: URL) => URL | undefined,
    private readonly tls: TlsSettings,
  ) {
    super();
  }

  override async handle(...[request, options]: Parameters<Handle>): ReturnType<Handle> {
    const pool = this.#poolFor(request);
    const signal = options?.abortSignal as AbortSignal | undefined;
    signal?.throwIfAborted();
    const exchange = new AbortController();
    const giveUp = (): void => {
      exchange.abort(signal?.reason);
      retire(pool);
    };
    signal?.addEventListener('abort', giveUp);
    if (isRead(actionOf(request))) pool.readsInFlight.add(exchange);
    try {
      const { response } = await pool.handler.handle(request, { ...options, abortSignal: exchange.signal });
      const maxBytes = response.statusCode < 300 ? MAX_REPLY_BYTES : MAX_REFUSAL_BYTES;
      const body = Readable.from(upTo(maxBytes, response.body as AsyncIterable<Buffer>));
      response.body = Buffer.concat(await body.toArray());
      return { response };
    } catch (error) {
      exchange.signal.throwIfAborted();
      throw error;
    } finally {
      signal?.removeEventListener('abort', giveUp);
      pool.readsInFlight.delete(exchange);
    }
  }

  #poolFor({ protocol, hostname, port }: Request): Pool {
    const origin = `${protocol}//${hostname}:${port ?? ''}`;
    let pool = this.#byOrigin.get(origin);
    if (!pool) {
      const agent = this.#agentFor(new URL(origin));
      const handler = new NodeHttpHandler(
        protocol === 'http:' ? { httpAgent: agent } : { httpsAgent: agent },
      );
      pool = { agent, handler, readsInFlight: new Set() };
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
