import { createServer } from 'node:http';
import type { Socket } from 'node:net';
import { splitProxyHeader } from './proxy-protocol.ts';

/** The response headers in which an instance echoes the PROXY header and the client address that it saw. */
export const PROXY_ECHO = 'x-proxy-line';
export const SEEN_IP_ECHO = 'x-seen-ip';

export interface ConnectionInfo {
  page: () => string | undefined;
  /** Every real connection comes from loopback, so the emulated client address is passed separately. */
  seenIp?: string;
}

/** The instances' side of a connection: reads a PROXY header if there is one, then serves HTTP. */
export function nodePortServer(): (socket: Socket, info: ConnectionInfo) => void {
  const connections = new WeakMap<Socket, ConnectionInfo & { proxyLine?: string }>();
  const server = createServer((request, response) => {
    const info = connections.get(request.socket);
    const page = info?.page();
    if (page === undefined) return void response.destroy();
    if (info?.proxyLine) response.setHeader(PROXY_ECHO, info.proxyLine);
    if (info?.seenIp) response.setHeader(SEEN_IP_ECHO, info.seenIp);
    response.setHeader('content-type', 'text/plain').end(page);
  });

  return (socket, info) => {
    const hangUp = () => socket.end();
    socket.once('end', hangUp);
    // A balancer writes the header in one piece, so it arrives in one.
    socket.once('data', (chunk: Buffer) => {
      const { line, rest } = splitProxyHeader(chunk);
      connections.set(socket, { ...info, proxyLine: line });
      socket.off('end', hangUp).pause().unshift(rest);
      server.emit('connection', socket);
      socket.resume();
    });
  };
}
