import { generate } from 'selfsigned';
import { scratchFile } from '../../support/scratch.ts';

/** A certificate, as text and as files. Without an issuer it is its own authority. */
export async function makeCertificate(name: string, { issuer = undefined, groups = [], hosts = [] } = {}) {
  const subject = [
    { name: 'commonName', value: name },
    ...groups.map((value) => ({ shortName: 'O', value })),
  ];
  const altNames = [{ type: 7, ip: '127.0.0.1' }, ...hosts.map((value) => ({ type: 2, value }))];
  const { cert, private: key } = await generate(subject, {
    keyType: 'ec',
    algorithm: 'sha256',
    notBeforeDate: new Date(Date.now() - 60_000),
    ca: issuer && { cert: issuer.cert, key: issuer.key },
    extensions: [
      { name: 'basicConstraints', cA: !issuer },
      { name: 'subjectAltName', altNames },
    ],
  });
  return { cert, key, certFile: scratchFile('tls.crt', cert), keyFile: scratchFile('tls.key', key) };
}
