// Go's names for TLS settings, in OpenSSL's terms. What cannot be honoured is an error, never dropped.
import { getCiphers, type SecureContextOptions, type SecureVersion } from 'node:tls';

export type TlsPolicy = Pick<SecureContextOptions, 'minVersion' | 'ciphers' | 'ecdhCurve'>;

export const TLS_VERSIONS = {
  VersionTLS10: 'TLSv1',
  VersionTLS11: 'TLSv1.1',
  VersionTLS12: 'TLSv1.2',
  VersionTLS13: 'TLSv1.3',
} as const satisfies Record<string, SecureVersion>;

const TLS13_SUITES = ['TLS_AES_128_GCM_SHA256', 'TLS_AES_256_GCM_SHA384', 'TLS_CHACHA20_POLY1305_SHA256'];
/** Go still knows these, and OpenSSL has dropped them. */
const RETIRED_SUITES = /^TLS_\w+_WITH_(RC4_128|3DES_EDE_CBC)_SHA$/;
const CURVES: Readonly<Record<string, string>> = {
  23: 'P-256',
  24: 'P-384',
  25: 'P-521',
  29: 'X25519',
  4588: 'X25519MLKEM768',
};

export function tlsPolicy(
  minVersion: keyof typeof TLS_VERSIONS,
  suites: readonly string[],
  curveIds: readonly string[],
): TlsPolicy {
  return {
    minVersion: TLS_VERSIONS[minVersion],
    ...(suites.length > 0 && { ciphers: cipherList(suites) }),
    ...(curveIds.length > 0 && { ecdhCurve: curveIds.map(curveName).join(':') }),
  };
}

function cipherList(suites: readonly string[]): string {
  const usable = suites.filter((suite) => !RETIRED_SUITES.test(suite));
  if (usable.length === 0)
    throw new Error('--tls-cipher-suites names only RC4 and 3DES, which are not offered.');
  // A list for TLS 1.2 does not turn TLS 1.3 off.
  const modern = usable.some((suite) => TLS13_SUITES.includes(suite)) ? [] : TLS13_SUITES;
  return [...modern, ...usable].map(openSslName).join(':');
}

function openSslName(suite: string): string {
  if (TLS13_SUITES.includes(suite)) return suite;
  const name = suite
    .replace(/^TLS_(RSA_)?/, '')
    .replace(/WITH_|CBC_/g, '')
    .replace('AES_', 'AES')
    .replace('POLY1305_SHA256', 'POLY1305')
    .replaceAll('_', '-');
  if (suite.includes('_WITH_') && getCiphers().includes(name.toLowerCase())) return name;
  throw new Error(
    `--tls-cipher-suites names the unknown suite ${suite}. Use IANA names, such as TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256.`,
  );
}

function curveName(id: string): string {
  const name = Object.hasOwn(CURVES, id) ? CURVES[id] : undefined;
  if (name) return name;
  throw new Error(
    `--tls-curve-preferences cannot hold ${id}. Choose from ${Object.keys(CURVES).join(', ')}.`,
  );
}
