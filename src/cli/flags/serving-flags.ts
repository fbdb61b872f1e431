import { TLS_VERSIONS } from '../../metrics/tls-policy.ts';
import type { FlagTable } from './parser.ts';
import { boolean, duration, integer, ipAddress, list, oneOf, optionalText, repeated } from './types.ts';

const group = 'Health and metrics';
const file = { group, type: optionalText('FILE'), default: '' } as const;
const cacheTime = { group, type: duration, default: '10s' } as const;
const version = oneOf(Object.keys(TLS_VERSIONS) as (keyof typeof TLS_VERSIONS)[]);

export const SERVING_FLAGS = {
  'secure-port': {
    group,
    type: integer({ min: 0, max: 65535 }),
    default: '10258',
    help: 'The HTTPS port for health checks and metrics. 0 turns it off.',
  },
  'bind-address': { group, type: ipAddress, default: '0.0.0.0', help: 'The address to serve on.' },
  'tls-cert-file': {
    ...file,
    help: 'The serving certificate, read every minute. Without one, it is self-signed.',
  },
  'tls-private-key-file': { ...file, help: 'The key of --tls-cert-file.' },
  'cert-dir': {
    ...file,
    type: optionalText('DIR'),
    help: 'Holds cloud-controller-manager.crt and .key, or receives the self-signed pair.',
  },
  'tls-sni-cert-key': {
    group,
    type: repeated,
    default: '',
    help: 'CERT,KEY or CERT,KEY:NAME,NAME: a certificate for some server names. May be repeated.',
  },
  'tls-min-version': {
    group,
    // Templated manifests write `--flag=` for a flag that is not set.
    type: { placeholder: 'VERSION', parse: (value: string) => version.parse(value || 'VersionTLS12') },
    default: 'VersionTLS12',
    help: 'The oldest TLS version to accept.',
  },
  'tls-cipher-suites': {
    group,
    type: list,
    default: '',
    help: 'The only cipher suites to accept, by IANA name.',
  },
  'tls-curve-preferences': {
    group,
    type: list,
    default: '',
    help: 'The only key exchange groups to accept, by IANA number.',
  },
  'client-ca-file': { ...file, help: "The authority for client certificates, in place of the cluster's." },
  'authentication-skip-lookup': {
    group,
    type: boolean,
    default: 'false',
    help: "Do not look up the cluster's authority for client certificates.",
  },
  'authentication-kubeconfig': { ...file, help: "The identity that reviews tokens, in place of the pod's." },
  'authorization-kubeconfig': { ...file, help: "The identity that reviews access, in place of the pod's." },
  'authorization-always-allow-paths': {
    group,
    type: list,
    default: '/healthz,/readyz,/livez',
    help: 'The paths that are open to anyone.',
  },
  'authentication-token-webhook-cache-ttl': { ...cacheTime, help: "How long to remember a token's owner." },
  'authorization-webhook-cache-authorized-ttl': {
    ...cacheTime,
    help: 'How long to remember that access is allowed.',
  },
  'authorization-webhook-cache-unauthorized-ttl': {
    ...cacheTime,
    help: 'How long to remember that access is denied.',
  },
} as const satisfies FlagTable;
