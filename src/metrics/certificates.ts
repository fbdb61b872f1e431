import { X509Certificate } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createSecureContext } from 'node:tls';

export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

export interface NamedKeyPair extends KeyPair {
  serves(serverName: string): boolean;
}

export interface CertificateSettings {
  readonly certFile: string | undefined;
  readonly keyFile: string | undefined;
  readonly directory: string | undefined;
  /** An RSA key is slow to make, so it is made only for cipher suites that need one. */
  readonly keyType: 'ec' | 'rsa';
}

/** Returns a function that reads the current serving certificate. */
export async function servingCertificate(settings: CertificateSettings): Promise<() => Promise<KeyPair>> {
  const { certFile, keyFile, directory, keyType } = settings;
  if (certFile && keyFile)
    return () => readKeyPair(certFile, keyFile, '--tls-cert-file and --tls-private-key-file');
  if (certFile ?? keyFile)
    throw new Error('--tls-cert-file and --tls-private-key-file go together. Set both.');
  if (!directory) {
    const pair = await selfSign(keyType);
    return () => Promise.resolve(pair);
  }
  const stem = join(directory, 'cloud-controller-manager');
  if (!existsSync(`${stem}.crt`) && !existsSync(`${stem}.key`)) {
    const { cert, key } = await selfSign(keyType);
    try {
      await mkdir(directory, { recursive: true });
      await writeFile(`${stem}.key`, key, { mode: 0o600 });
      await writeFile(`${stem}.crt`, cert);
    } catch (error) {
      throw new Error(`--cert-dir holds no certificate and cannot be written (${codeOf(error)}).`);
    }
  }
  return () => readKeyPair(`${stem}.crt`, `${stem}.key`, '--cert-dir');
}

/** `use` is one use of `--tls-sni-cert-key`. Without names, those in the certificate count. */
export async function readNamedKeyPair(use: string): Promise<NamedKeyPair> {
  const [, certFile, keyFile, list] =
    /^([^,:]+),([^,:]+)(?::(.+))?$/.exec(use.replace(/\s*([,:])\s*/g, '$1')) ?? [];
  if (!certFile || !keyFile) throw new Error('--tls-sni-cert-key must be CERT,KEY or CERT,KEY:NAME,NAME.');
  const pair = await readKeyPair(certFile, keyFile, '--tls-sni-cert-key');
  const names = list?.toLowerCase().split(',');
  const certificate = new X509Certificate(pair.cert);
  return {
    ...pair,
    serves: (name) =>
      names
        ? names.includes(name) || names.includes(name.replace(/^[^.]+/, '*'))
        : certificate.checkHost(name) !== undefined,
  };
}

export async function readPem(file: string, flags: string): Promise<string> {
  const text = await readFile(file, 'utf8').catch((error: unknown) => {
    throw new Error(`Cannot read ${file}, from ${flags} (${codeOf(error)}).`);
  });
  if (text.includes('-----BEGIN ')) return text;
  throw new Error(`${file}, from ${flags}, is not a PEM file.`);
}

async function readKeyPair(certFile: string, keyFile: string, flags: string): Promise<KeyPair> {
  const pair = { cert: await readPem(certFile, flags), key: await readPem(keyFile, flags) };
  try {
    createSecureContext(pair);
    return pair;
  } catch {
    throw new Error(`${certFile} and ${keyFile}, from ${flags}, are not a matching certificate and key.`);
  }
}

export async function selfSign(keyType: 'ec' | 'rsa'): Promise<KeyPair> {
  // Loaded on demand, since it is large.
  const { generateKeyPair } = await import('./self-signed.ts');
  return generateKeyPair(keyType);
}

function codeOf(error: unknown): string {
  return (error as NodeJS.ErrnoException).code ?? 'unknown cause';
}
