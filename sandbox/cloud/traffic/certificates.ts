import { createSecureContext, type SecureContext } from 'node:tls';

const contexts = new Map<string, Promise<SecureContext>>();

/** A self-signed certificate with this common name, made when it is first presented. */
export function secureContextFor(commonName: string): Promise<SecureContext> {
  const context = contexts.get(commonName) ?? selfSign(commonName);
  contexts.set(commonName, context);
  return context;
}

async function selfSign(commonName: string): Promise<SecureContext> {
  // Loaded late, since most clouds never terminate TLS.
  const { generate } = await import('selfsigned');
  const pems = await generate([{ name: 'commonName', value: commonName }], {
    keyType: 'ec',
    algorithm: 'sha256',
  });
  return createSecureContext({ key: pems.private, cert: pems.cert });
}
