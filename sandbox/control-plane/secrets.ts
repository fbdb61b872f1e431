import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { generate } from 'selfsigned';

export interface Secrets {
  certificate: string;
  adminToken: string;
  /** The kube-apiserver flags that name the files. */
  flags: string[];
}

const DNS_NAME = 2;
const IP_ADDRESS = 7;
const DAY_MS = 24 * 60 * 60 * 1000;

/** Makes the keys that one API server needs. They are elliptic because RSA takes a second to generate. */
export async function writeSecrets(directory: string): Promise<Secrets> {
  const serving = await generate([{ name: 'commonName', value: 'outrigger-sandbox' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    notBeforeDate: new Date(Date.now() - DAY_MS),
    extensions: [
      { name: 'basicConstraints', cA: true },
      {
        name: 'subjectAltName',
        altNames: [
          { type: DNS_NAME, value: 'localhost' },
          { type: IP_ADDRESS, ip: '127.0.0.1' },
        ],
      },
    ],
  });
  const signing = generateKeyPairSync('ec', {
    namedCurve: 'P-256',
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'sec1', format: 'pem' },
  });
  const adminToken = randomBytes(24).toString('hex');

  const files = {
    'tls-cert-file': serving.cert,
    'tls-private-key-file': serving.private,
    'service-account-key-file': signing.publicKey,
    'service-account-signing-key-file': signing.privateKey,
    'token-auth-file': `${adminToken},admin,admin,system:masters\n`,
  };
  const flags = await Promise.all(
    Object.entries(files).map(async ([flag, contents]) => {
      const path = join(directory, flag);
      await writeFile(path, contents, { mode: 0o600 });
      return `--${flag}=${path}`;
    }),
  );
  return { certificate: serving.cert, adminToken, flags };
}
