import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import type { Logger } from 'pino';
import { upTo } from '../../base/size-limit.ts';
import { isObject } from '../../cloud/environment/environment.ts';
import { canonicalIp } from '../../cloud/identity/ip.ts';
import { onAbort } from '../../kube/abort.ts';
import type { KeyPair } from '../../metrics/certificates.ts';
import { limitConnections } from '../../metrics/connection-limit.ts';
import { BOOTSTRAP_PATH } from './script.ts';

const MAX_REQUEST_BYTES = 1024;
const SLOW_CLIENT_MS = 5000;
const MIN_GAP_MS = 1000;
const MAX_CONNECTIONS = 256;

export interface BootstrapRequest {
  readonly ticket: string;
  readonly claim: string;
  /** The address that the connection comes from. No header counts. */
  readonly peer: string;
}

/** A tar file, a refusal, or "not known yet". */
export type BootstrapReply = Buffer | 403 | 503;

export interface BootstrapServerOptions {
  readonly port: number;
  readonly keyPair: KeyPair;
  /** It never rejects. */
  readonly answer: (request: BootstrapRequest) => Promise<BootstrapReply>;
  readonly onStatus: (status: number) => void;
  readonly log: Logger;
}

/** Resolves once it listens, and serves until `signal` aborts. */
export async function serveBootstrap(
  signal: AbortSignal,
  { port, keyPair, answer, onStatus, log }: BootstrapServerOptions,
): Promise<void> {
  const recentPeers = new Set<string>();

  async function replyTo(request: IncomingMessage): Promise<BootstrapReply | 429> {
    const peer = canonicalIp(request.socket.remoteAddress ?? '') ?? '';
    if (recentPeers.has(peer)) return 429;
    recentPeers.add(peer);
    setTimeout(() => recentPeers.delete(peer), MIN_GAP_MS).unref();

    if (request.method !== 'POST' || request.url !== BOOTSTRAP_PATH) return 403;
    const body = await json(upTo(MAX_REQUEST_BYTES, request)).catch(() => undefined);
    const { ticket, claim } = isObject(body) ? body : {};
    return typeof ticket === 'string' && typeof claim === 'string' && claim
      ? answer({ ticket, claim, peer })
      : 403;
  }

  const server = createServer({
    ...keyPair,
    handshakeTimeout: SLOW_CLIENT_MS,
    headersTimeout: SLOW_CLIENT_MS,
    requestTimeout: SLOW_CLIENT_MS,
    connectionsCheckingInterval: 500,
    maxHeaderSize: MAX_REQUEST_BYTES,
  });
  limitConnections(server, MAX_CONNECTIONS);
  server.on('request', (request, response) => {
    void replyTo(request).then((reply) => {
      const [status, body] = typeof reply === 'number' ? [reply] : [200, reply];
      onStatus(status);
      response
        .writeHead(status, { Connection: 'close', ...(body && { 'Content-Type': 'application/x-tar' }) })
        .end(body);
    });
  });
  await once(server.listen(port), 'listening');
  server.on('error', (error) => log.error(`The bootstrap endpoint failed. ${error.message}`));
  onAbort(signal, () => server.close().closeAllConnections());
}
