import type { Duplex } from 'node:stream';

/** Joins two connections. An orderly end passes through in order, and anything else cuts both. */
export function splice(a: Duplex, b: Duplex): void {
  forward(a, b);
  forward(b, a);
}

function forward(from: Duplex, to: Duplex): void {
  from.pipe(to);
  from.on('error', () => to.destroy());
  from.on('close', () => (from.readableEnded ? to.end(() => to.destroy()) : to.destroy()));
}
