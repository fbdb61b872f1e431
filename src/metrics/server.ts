import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { createServer, type Server } from 'node:https';
import { createSecureContext, type SecureContext, TLSSocket } from 'node:tls';
import type { KeyPair, NamedKeyPair } from './certificates.ts';
import { limitConnections } from './connection-limit.ts';
import type { HttpResponse } from './health.ts';
import type { TlsPolicy } from './tls-policy.ts';

export interface Certificates {
  readonly serving: KeyPair;
  readonly named: readonly NamedKeyPair[];
  readonly clientCa: string | undefined;
}

/** A request, with the credentials that its client presented. */
export interface RequestInfo {
  readonly verb: string;
  readonly path: string;
  readonly token: string | undefined;
  readonly certificate:
    { readonly name: string; readonly groups: readonly string[] } | 'untrusted' | undefined;
}

export interface ServerOptions {
  readonly policy: TlsPolicy;
  readonly routes: ReadonlyMap<string, (query: URLSearchParams) => HttpResponse | Promise<HttpResponse>>;
  /** Resolves to an error response, or to undefined if the request is allowed. */
  readonly authorize: (request: RequestInfo) => Promise<HttpResponse | undefined>;
  readonly onError: (error: unknown) => void;
}

// Unauthenticated clients must not be able to use up the file descriptors that the controllers need.
const MAX_CONNECTIONS = 256;
const SLOW_CLIENT_MS = 10_000;

/** Serves health checks and metrics, over HTTPS only. */
export class SecureServer {
  readonly #server: Server;
  #named: { readonly pair: NamedKeyPair; readonly context: SecureContext }[] = [];

  constructor(private readonly options: ServerOptions) {
    this.#server = createServer({
      requestCert: true,
      rejectUnauthorized: false,
      handshakeTimeout: SLOW_CLIENT_MS,
      headersTimeout: SLOW_CLIENT_MS,
      requestTimeout: SLOW_CLIENT_MS,
      SNICallback: (name, use) =>
        use(null, this.#named.find(({ pair }) => pair.serves(name.toLowerCase()))?.context),
    });
    limitConnections(this.#server, MAX_CONNECTIONS);
    this.#server.on('request', (request, response) => {
      void this.#answer(request).then(({ status, body, contentType = 'text/plain; charset=utf-8' }) => {
        response
          .writeHead(status, { 'Content-Type': contentType, 'X-Content-Type-Options': 'nosniff' })
          .end(body);
      });
    });
  }

  /** Takes effect for new connections. */
  use({ serving, named, clientCa }: Certificates): void {
    // An empty list, because by default Node would accept any publicly issued client certificate.
    const common = { ...this.options.policy, ca: clientCa ? [clientCa] : [] };
    this.#named = named.map((pair) => ({
      pair,
      context: createSecureContext({ ...common, cert: pair.cert, key: pair.key }),
    }));
    this.#server.setSecureContext({ ...common, ...serving });
  }

  async listen(address: string, port: number): Promise<void> {
    // To Go, 0.0.0.0 means both IP families, which is what Node does when given no address.
    await once(this.#server.listen(port, address === '0.0.0.0' ? undefined : address), 'listening');
    this.#server.on('error', this.options.onError);
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  async #answer(request: IncomingMessage): Promise<HttpResponse> {
    const [path = '', query] = (request.url ?? '').split('?');
    const route = this.options.routes.get(path);
    if (!route) return { status: 404, body: 'Not found\n' };
    try {
      return (
        (await this.options.authorize(requestInfoOf(request, path))) ??
        (await route(new URLSearchParams(query)))
      );
    } catch (error) {
      this.options.onError(error);
      return { status: 500, body: "Cannot answer. The controller's log says why.\n" };
    }
  }
}

function requestInfoOf({ method = '', headers, socket }: IncomingMessage, path: string): RequestInfo {
  const token = /^Bearer +(\S+)/i.exec(headers.authorization ?? '')?.[1];
  return {
    verb: method.toLowerCase(),
    path,
    token,
    certificate: socket instanceof TLSSocket ? certificateOn(socket) : undefined,
  };
}

function certificateOn(socket: TLSSocket): RequestInfo['certificate'] {
  type Subject = Partial<Record<'CN' | 'O', string | string[]>>;
  // Null once the socket has closed, and empty if no certificate was shown.
  const subject = (socket.getPeerCertificate() as { subject?: Subject } | null)?.subject;
  if (!subject) return undefined;
  if (!socket.authorized || typeof subject.CN !== 'string') return 'untrusted';
  return { name: subject.CN, groups: [subject.O ?? []].flat() };
}
