import { once } from 'node:events';
import { Server as HttpServer } from 'node:http';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';

const HOST = '127.0.0.1';
/** Room for a client that opens a connection for each of a thousand balancers at once. */
const BACKLOG = 4096;

/** Makes a TCP connection and gives both of its ends. */
export type Dial = () => Promise<[near: Socket, far: Socket]>;

/** Every server and socket of one cloud, so that closing it leaves none, not even those that hang. */
export class Loopback {
  readonly #servers: Server[] = [];
  readonly #sockets = new Set<Socket>();

  /** Listens on a free port and gives the URL. */
  async serve(server: Server): Promise<string> {
    // Closing idle connections would now and then reset a request that no test asked to fail.
    if (server instanceof HttpServer) server.keepAliveTimeout = 0;
    return `http://${HOST}:${await this.#listen(server)}`;
  }

  async dialer(): Promise<Dial> {
    const server = createServer({ allowHalfOpen: true, noDelay: true });
    const port = await this.#listen(server);
    // Either end may learn of the connection first, so they meet by the caller's port.
    const unclaimed = new Map<number | undefined, Socket>();
    const waiting = new Map<number | undefined, (far: Socket) => void>();
    server.on('connection', (far) => {
      const claim = waiting.get(far.remotePort);
      if (claim) claim(far);
      else unclaimed.set(far.remotePort, far);
    });
    return async () => {
      const near = connect({ host: HOST, port, noDelay: true });
      this.#track(near);
      await nextEvent(near, 'connect');
      const { localPort } = near;
      const far =
        unclaimed.get(localPort) ??
        (await new Promise<Socket>((resolve, reject) => {
          waiting.set(localPort, resolve);
          near.once('close', () => reject(closedEarly()));
        }));
      unclaimed.delete(localPort);
      waiting.delete(localPort);
      return [near, far];
    };
  }

  async close(): Promise<void> {
    const closed = this.#servers.splice(0).map((server) => once(server.close(), 'close'));
    for (const socket of this.#sockets) socket.destroy();
    await Promise.all(closed);
  }

  async #listen(server: Server): Promise<number> {
    this.#servers.push(server);
    server.on('connection', (socket) => this.#track(socket));
    await once(server.listen({ host: HOST, port: 0, backlog: BACKLOG }), 'listening');
    return (server.address() as AddressInfo).port;
  }

  #track(socket: Socket): void {
    this.#sockets.add(socket);
    socket.on('close', () => this.#sockets.delete(socket));
    // A peer may reset at any time, as a killed client does.
    socket.on('error', () => socket.destroy());
  }
}

/** Like `once`, but a socket that is destroyed meanwhile does not leave it waiting. */
function nextEvent(socket: Socket, event: string): Promise<void> {
  return new Promise((resolve, reject) => {
    socket.once(event, resolve).once('error', reject);
    socket.once('close', () => reject(closedEarly()));
  });
}

function closedEarly(): Error {
  return new Error('The emulated cloud has closed.');
}
