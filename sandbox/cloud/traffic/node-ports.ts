import { createServer } from 'node:http';
import type { Socket } from 'node:net';
import { splitProxyHeader } from './proxy-protocol.ts';

/** The response headers in which an instance tells of the PROXY header and the address that it saw. */
export const PROXY_ECHO = 'x-proxy-line';
export const SEEN_IP_ECHO = 'x-seen-ip';

export interface Visit {
  page: () => string | undefined;
  /** Every real connection comes from loopback, so the emulated address travels beside it. */
  seenIp?: string;
}

/** Plays the instances' side of a connection: takes a PROXY header if one comes, then answers HTTP. */
export function nodePortServer(): (socket: Socket, visit: Visit) => void {
  const visits = new WeakMap<Socket, Visit & { proxyLine?: string }>();
  const server = createServer((request, response) => {
    const visit = visits.get(request.socket);
    const page = visit?.page();
    if (page === undefined) return void response.destroy();
    if (visit?.proxyLine) response.setHeader(PROXY_ECHO, visit.proxyLine);
    if (visit?.seenIp) response.setHeader(SEEN_IP_ECHO, visit.seenIp);
    response.setHeader('content-type', 'text/plain').end(page);
  });

  return (socket, visit) => {
    const hangUp = () => socket.end();
    socket.once('end', hangUp);
    // A balancer writes the header in one piece, so it arrives in one.
    socket.once('data', (chunk: Buffer) => {
      const { line, rest } = splitProxyHeader(chunk);
      visits.set(socket, { ...visit, proxyLine: line });
      socket.off('end', hangUp).pause().unshift(rest);
      server.emit('connection', socket);
      socket.resume();
    });
  };
}
