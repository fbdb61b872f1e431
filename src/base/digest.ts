import { createHash } from 'node:crypto';

/** Ten base-36 digits of a SHA-256. It is stored in tags and client tokens, so it must never change. */
export function digest(...values: unknown[]): string {
  const hash = createHash('sha256').update(JSON.stringify(values)).digest();
  return hash.readBigUInt64BE().toString(36).padStart(10, '0').slice(-10);
}
