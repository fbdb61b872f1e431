import { generate } from 'selfsigned';

const DNS_NAME = 2;
const IP_ADDRESS = 7;
const HOUR_MS = 3_600_000;
/** It is not renewed while the process runs. */
const SELF_SIGNED_LIFETIME_MS = 10 * 365 * 24 * HOUR_MS;

export async function generateKeyPair(keyType: 'ec' | 'rsa'): Promise<{ cert: string; key: string }> {
  const altNames = [
    { type: DNS_NAME, value: 'localhost' },
    { type: IP_ADDRESS, ip: '127.0.0.1' },
  ] as const;
  const made = await generate([{ name: 'commonName', value: 'localhost' }], {
    keyType,
    algorithm: 'sha256',
    notBeforeDate: new Date(Date.now() - HOUR_MS),
    notAfterDate: new Date(Date.now() + SELF_SIGNED_LIFETIME_MS),
    extensions: [{ name: 'subjectAltName', altNames: [...altNames] }],
  });
  return { cert: made.cert, key: made.private };
}
