import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { refuse } from './journal.ts';

let proxyUrl: Promise<string> | undefined;

/**
 * Proxy settings for Go and Python programs, which no preload reaches. Both send whatever is not for
 * loopback to the proxy, unresolved; this one forwards nothing, and fails the test.
 */
export async function blockingProxyEnvironment() {
  const url = await (proxyUrl ??= startBlockingProxy());
  const direct = '127.0.0.1,localhost';
  return {
    HTTP_PROXY: url,
    HTTPS_PROXY: url,
    NO_PROXY: direct,
    http_proxy: url,
    https_proxy: url,
    no_proxy: direct,
  };
}

async function startBlockingProxy() {
  const server = createServer((request, response) => {
    response.writeHead(403, { connection: 'close' }).end(refuse(`a request for ${request.url}`).message);
  });
  server.on('connect', (request, socket) => {
    refuse(`a tunnel to ${request.url}`);
    socket.on('error', () => socket.destroy());
    socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
