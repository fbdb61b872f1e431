import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { createSecureContext, rootCertificates } from 'node:tls';
import type { Logger } from 'pino';
import { UserError } from '../../base/errors.ts';
import type { TlsSettings } from '../calls/transport.ts';
import { readTextFile } from '../../base/text-file.ts';
import type { Profile } from '../profiles/profile.ts';
import type { Environment, Setting } from './environment.ts';
import { TLS_VARIABLES } from './variables.ts';

/** Where Go looks, and so where charts mount a private CA. Node by itself reads none of them. */
const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];

/** The certificate authorities that cloud calls trust, and the client certificate that they present. */
export async function resolveTls(
  profile: Profile,
  environment: Environment,
  log: Logger,
): Promise<TlsSettings> {
  const variables = TLS_VARIABLES[profile.name];
  const skipping = environment.setting(variables?.skipVerify);
  const rejectUnauthorized = !skipping || !/^(true|yes)$/i.test(skipping.value);
  if (!rejectUnauthorized) log.warn(`${skipping.origin} is set, so the cloud's certificates are not checked`);
  return {
    ca: await authorities(environment),
    rejectUnauthorized,
    ...(variables && (await clientCertificate(variables, environment))),
  };
}

async function authorities(environment: Environment): Promise<string[]> {
  const only = environment.setting('AWS_CA_BUNDLE');
  if (only) return [await readPem(only)];
  const named = [environment.setting('SSL_CERT_FILE'), environment.setting('NODE_EXTRA_CA_CERTS')];
  const systemBundle = named[0] ? undefined : SYSTEM_BUNDLES.find((path) => existsSync(path));
  return [
    ...rootCertificates,
    ...(systemBundle ? [await readFile(systemBundle, 'utf8')] : []),
    ...(await Promise.all(named.filter((setting) => setting !== undefined).map(readPem))),
  ];
}

async function clientCertificate(
  variables: { readonly cert: string; readonly key: string },
  environment: Environment,
): Promise<{ cert?: string; key?: string }> {
  const read = async (variable: string): Promise<string | undefined> => {
    const file = environment.setting(variable);
    const encoded = environment.setting(`${variable}_B64`);
    return file ? readPem(file) : encoded && Buffer.from(encoded.value, 'base64').toString();
  };
  const cert = await read(variables.cert);
  // One file may hold both.
  const key = (await read(variables.key)) ?? cert;
  if (key === undefined || (cert && isKeyPair(cert, key))) return { cert, key };
  throw new UserError(
    `${variables.cert} and ${variables.key}, or their _B64 forms, must give a matching PEM certificate and key.`,
  );
}

function isKeyPair(cert: string, key: string): boolean {
  try {
    return Boolean(createSecureContext({ cert, key }));
  } catch {
    return false;
  }
}

async function readPem({ value: path, origin }: Setting): Promise<string> {
  // The value is not quoted, since a common mistake is to put the key itself there.
  const text = existsSync(path) ? await readTextFile(path, `the file of ${origin},`) : undefined;
  if (text?.includes('-----BEGIN ')) return text;
  throw new UserError(`${origin} must be the path of a PEM file, and that file is missing or is not PEM.`);
}
