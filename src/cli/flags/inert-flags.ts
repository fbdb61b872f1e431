import type { Flag, FlagTable } from './parser.ts';
import { boolean, text } from './types.ts';

export const NO_EFFECT = 'Accepted, with no effect';

/** Why the flags have no effect, those that take a value, and those that are booleans. */
const REASONS: readonly (readonly [why: string, valued: string, booleans?: string])[] = [
  ['kube-controller-manager allocates pod ranges.', 'cidr-allocator-type', 'allocate-node-cidrs'],
  [
    'The Go controllers ignore it too.',
    'external-cloud-volume-plugin node-sync-period',
    'allow-untagged-cloud',
  ],
  ['Nodes are worked on all at once.', 'concurrent-node-syncs concurrent-node-status-updates'],
  ['Controllers start together.', 'controller-start-interval'],
  ['Sweeps follow --cloud-resync-period.', 'min-resync-period'],
  ['There are no feature gates.', 'feature-gates'],
  ['Requests to Kubernetes are bounded in number and slow down when it asks.', 'kube-api-qps kube-api-burst'],
  ['Requests to Kubernetes are JSON.', 'kube-api-content-type'],
  [
    'Cloud calls are retried by their kind of failure.',
    'oapi-retry-count oapi-retry-wait-min oapi-retry-wait-max',
  ],
  ['HTTP/2 is never served.', 'http2-max-streams-per-connection', 'disable-http2-serving'],
  [
    'The port is never shared, and can be bound again at once.',
    '',
    'permit-port-sharing permit-address-sharing',
  ],
  ['Profiles are never served.', '', 'profiling contention-profiling'],
  [
    'A failed lookup is always tolerated, and tokens still work.',
    '',
    'authentication-tolerate-lookup-failure',
  ],
  [
    "A front proxy's headers are never trusted.",
    `requestheader-client-ca-file requestheader-allowed-names requestheader-username-headers
     requestheader-uid-headers requestheader-group-headers requestheader-extra-headers-prefix`,
  ],
  [
    'There are no webhooks.',
    `webhooks webhook-bind-address webhook-secure-port webhook-cert-dir webhook-tls-cert-file
     webhook-tls-private-key-file webhook-tls-cipher-suites webhook-tls-curve-preferences
     webhook-tls-min-version webhook-tls-sni-cert-key`,
    'webhook-disable-http2-serving',
  ],
  [
    'The log is always unbuffered, on stderr, and at the level of -v.',
    'vmodule log-flush-frequency log-text-info-buffer-size log-json-info-buffer-size stderrthreshold',
    'log-text-split-stream log-json-split-stream logtostderr alsologtostderr',
  ],
];

/** The Go controllers' flags that mean nothing here. None restricts access to anything that is served. */
export const INERT_FLAGS: FlagTable = Object.fromEntries(
  REASONS.flatMap(([help, valued, booleans = '']) => [
    ...declare(valued, { group: NO_EFFECT, type: text('VALUE'), default: '', help }),
    ...declare(booleans, { group: NO_EFFECT, type: boolean, default: 'false', help }),
  ]),
);

function declare(names: string, flag: Flag<unknown>): [string, Flag<unknown>][] {
  return (names.match(/\S+/g) ?? []).map((name) => [name, flag]);
}

/** One line for the log about each given flag that has no effect. */
export function noticesOfNoEffect(table: FlagTable, given: Iterable<string>): string[] {
  return [...given].flatMap((name) => {
    const { group, help = '' } = table[name] ?? {};
    const why = group === NO_EFFECT ? help : /^Has no effect: (.*)/.exec(help)?.[1];
    return why === undefined ? [] : [`--${name} has no effect: ${why}`];
  });
}
