import { createServer } from 'node:http';
import type { Socket } from 'node:net';

/** The response header in which an instance repeats the PROXY line that it was sent. */
export const PROXY_ECHO = 'x-proxy-line';

/** Plays the instances' side of a connection: takes a PROXY line if one comes, then answers HTTP. */
export function nodePortServer(): (socket: Socket, page: () => string | undefined) => void {
  const visits = new WeakMap<Socket, { page: () => string | undefined; proxyLine?: string }>();
  const server = createServer((request, response) => {
    const visit = visits.get(request.socket);
    const page = visit?.page();
    if (page === undefined) return void response.destroy();
    if (visit?.proxyLine) response.setHeader(PROXY_ECHO, visit.proxyLine);
    response.setHeader('content-type', 'text/plain').end(page);
  });

  return (socket, page) => {
    const hangUp = () => socket.end();
    socket.once('end', hangUp);
    // A balancer writes the line in one piece, so it arrives in one.
    socket.once('data', (chunk: Buffer) => {
      const [consumed = '', proxyLine] = /^(PROXY [^\r]*)\r\n/.exec(chunk.toString('latin1')) ?? [];
      visits.set(socket, { page, proxyLine });
      socket.off('end', hangUp).pause().unshift(chunk.subarray(consumed.length));
      server.emit('connection', socket);
      socket.resume();
    });
  };
}
