import { randomInt } from 'node:crypto';
import { createServer } from 'node:net';

// Below the range that kernels hand out, so no outgoing connection takes a port between our
// probe and the program's bind, or while the program restarts.
const FIRST_PORT = 12_000;
const LAST_PORT = 29_999;
const ATTEMPTS = 100;

const handedOut = new Set<number>();

/** A loopback port for a program that cannot be told to choose its own. */
export async function freePort(): Promise<number> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const port = randomInt(FIRST_PORT, LAST_PORT + 1);
    if (handedOut.has(port)) continue;
    handedOut.add(port);
    if (await canListen(port)) return port;
  }
  throw new Error(`found no free port on 127.0.0.1 between ${FIRST_PORT} and ${LAST_PORT}`);
}

function canListen(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer();
    server.once('error', () => resolve(false));
    server.listen(port, '127.0.0.1', () => server.close(() => resolve(true)));
  });
}
