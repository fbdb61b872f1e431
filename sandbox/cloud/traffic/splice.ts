import type { Duplex } from 'node:stream';

/**
 * Pipes two connections together. A clean close is passed on after the pending data. An error destroys both.
 */
export function splice(a: Duplex, b: Duplex): void {
  forward(a, b);
  forward(b, a);
}

function forward(from: Duplex, to: Duplex): void {
  from.pipe(to);
  from.on('error', () => to.destroy());
  from.on('close', () => (from.readableEnded ? to.end(() => to.destroy()) : to.destroy()));
}
