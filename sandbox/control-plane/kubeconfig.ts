import { stringify } from 'yaml';

/** All that a client needs to reach an API server. */
export interface Access {
  url: string;
  /** The PEM certificate to trust. */
  certificate: string;
  token: string;
}

const NAME = 'outrigger-sandbox';

export function renderKubeconfig({ url, certificate, token }: Access): string {
  const authority = Buffer.from(certificate).toString('base64');
  return stringify({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': NAME,
    contexts: [{ name: NAME, context: { cluster: NAME, user: NAME } }],
    clusters: [{ name: NAME, cluster: { server: url, 'certificate-authority-data': authority } }],
    users: [{ name: NAME, user: { token } }],
  });
}
