import { createSecureContext } from 'node:tls';
import { NodeHttpHandler } from '@smithy/node-http-handler';
import { HttpProxyAgent, HttpsProxyAgent } from 'hpagent';
import { MAX_CONCURRENT_CALLS } from './api-invoker.ts';

const POOL = { keepAlive: true, maxSockets: MAX_CONCURRENT_CALLS };
/** A proxy that never answers would otherwise keep a socket for each call that gave up on it. */
const TUNNEL_TIMEOUT_MS = 30_000;

export interface TlsSettings {
  readonly ca: string[];
  readonly cert?: string;
  readonly key?: string;
  readonly rejectUnauthorized: boolean;
}

type Handle = NodeHttpHandler['handle'];

/** The HTTP handler for every cloud call, including STS, so that the proxy and TLS settings apply to all. */
export class CloudTransport extends NodeHttpHandler {
  readonly #byOrigin = new Map<string, NodeHttpHandler>();

  constructor(
    private readonly proxyFor: (target: URL) => URL | undefined,
    private readonly tls: TlsSettings,
  ) {
    super();
  }

  override handle(...[request, options]: Parameters<Handle>): ReturnType<Handle> {
    const origin = `${request.protocol}//${request.hostname}:${request.port ?? ''}`;
    const handler = this.#byOrigin.get(origin) ?? this.#connect(new URL(origin));
    this.#byOrigin.set(origin, handler);
    return handler.handle(request, options);
  }

  #connect(target: URL): NodeHttpHandler {
    const { rejectUnauthorized, ...certificates } = this.tls;
    const proxy = this.proxyFor(target);
    const tunnel = proxy && {
      proxy,
      proxyRequestOptions: { ca: certificates.ca },
      timeout: TUNNEL_TIMEOUT_MS,
    };
    if (target.protocol === 'http:') {
      return new NodeHttpHandler({ httpAgent: tunnel ? new HttpProxyAgent({ ...POOL, ...tunnel }) : POOL });
    }
    // One context for all connections, because parsing the authorities is slow.
    const secure = { ...POOL, rejectUnauthorized, secureContext: createSecureContext(certificates) };
    return new NodeHttpHandler({
      httpsAgent: tunnel ? new HttpsProxyAgent({ ...secure, ...tunnel }) : secure,
    });
  }
}
