import { API_PREFERENCES, PROVIDER_NAMES } from '../../cloud/profiles/profile.ts';
import type { LogFormat } from '../output/logger.ts';
import { ELECTION_FLAGS } from './election-flags.ts';
import { INERT_FLAGS } from './inert-flags.ts';
import { NODE_FLAGS } from './node-flags.ts';
import type { FlagTable, ParsedFlags } from './parser.ts';
import { POOL_FLAGS } from './pool-flags.ts';
import { SERVING_FLAGS } from './serving-flags.ts';
import {
  boolean,
  duration,
  integer,
  list,
  map,
  oneOf,
  optionalNamespacedName,
  optionalText,
  period,
  ports,
  rateOrAuto,
  text,
  versionRequest,
} from './types.ts';

/** The controller's flags. Parsing, `--help` and the reference page all come from this table. */
export const FLAGS = {
  'cloud-provider': {
    group: 'Cloud',
    type: oneOf(PROVIDER_NAMES),
    help: 'The cloud: osc for Outscale, or aws.',
  },
  'cloud-config': {
    group: 'Cloud',
    type: optionalText('FILE'),
    default: '',
    help: 'The cloud config. Without one, the controller learns what it needs from its own instance.',
  },
  'cluster-name': {
    group: 'Cloud',
    type: text('NAME'),
    default: 'kubernetes',
    help: 'The name of the cluster. This is not the cluster ID, which decides what the controller owns.',
  },
  'credentials-secret': {
    group: 'Cloud',
    type: optionalNamespacedName,
    default: '',
    help: 'A Secret that holds the access key. It comes ahead of the environment, and may change at any time.',
  },
  'oapi-rate-limit': {
    group: 'Cloud',
    type: rateOrAuto,
    default: 'auto',
    help: "The most calls a second to Outscale's APIs. With auto, the controller starts at 5 and finds the account's own rate.",
  },
  'outscale-api': {
    group: 'Cloud',
    type: oneOf(API_PREFERENCES),
    default: 'auto',
    help: "Which of Outscale's APIs to call where both can do the job. With auto, OAPI unless it is absent or denied.",
  },
  kubeconfig: {
    group: 'Kubernetes',
    type: optionalText('FILE'),
    default: '',
    help: "How to reach the API server. Without it or --master, the pod's service account is used.",
  },
  master: {
    group: 'Kubernetes',
    type: optionalText('URL'),
    default: '',
    help: 'The address of the API server, in place of the one in the kubeconfig.',
  },
  'use-service-account-credentials': {
    group: 'Kubernetes',
    type: boolean,
    default: 'false',
    help: 'Each controller writes as its own ServiceAccount in kube-system.',
  },
  controllers: {
    group: 'Controllers',
    type: list,
    default: '*',
    help: 'The controllers to run. * stands for those that are on by default, and -name leaves one out.',
  },
  'cloud-resync-period': {
    group: 'Controllers',
    type: duration,
    default: '1m',
    help: 'How often to look for changes made in the cloud and repair them. 0 turns this off.',
  },
  'cloud-read-lag': {
    group: 'Controllers',
    type: period,
    default: '15s',
    help: "How far the cloud's reads may trail its writes. A resource counts as gone only when reads this far apart agree.",
  },
  'concurrent-service-syncs': {
    group: 'Controllers',
    type: integer({ min: 1 }),
    default: '64',
    help: 'How many Services are reconciled at once.',
  },
  'extra-loadbalancer-tags': {
    group: 'Controllers',
    type: map,
    default: '',
    help: 'Tags for every load balancer and what belongs to it.',
  },
  'pause-load-balancers': {
    group: 'Controllers',
    type: boolean,
    default: 'false',
    help: 'Write nothing to the cloud for any Service. Nodes are still initialised.',
  },
  'allowed-probe-ports': {
    group: 'Controllers',
    type: ports,
    default: '',
    help: "Ports of a Node's own services, such as 22 or 10250, that a Service may have opened for its probe.",
  },
  'shared-backend-security-group': {
    group: 'Controllers',
    type: boolean,
    default: 'false',
    help: "Put all load balancers in one more group, so that the Nodes' group needs one rule for all of them.",
  },
  'node-monitor-period': {
    group: 'Controllers',
    type: period,
    default: '5s',
    help: 'How often to check the instances of Nodes that are not Ready, and the Machines that are waiting.',
  },
  'node-status-update-frequency': {
    group: 'Controllers',
    type: period,
    default: '5m',
    help: "How often to refresh Nodes' addresses and labels, if more often than --cloud-resync-period.",
  },
  ...NODE_FLAGS,
  ...POOL_FLAGS,
  ...ELECTION_FLAGS,
  ...SERVING_FLAGS,
  v: {
    group: 'General',
    short: 'v',
    type: integer({ min: 0 }),
    default: '0',
    help: 'How much to log: 0 and 1 for info, 2 and 3 for debug, 4 and up for trace.',
  },
  'logging-format': {
    group: 'General',
    // Any value was accepted before this flag had an effect.
    type: {
      placeholder: 'json|text',
      parse: (value): LogFormat => (value.trim().toLowerCase() === 'text' ? 'text' : 'json'),
    },
    default: 'json',
    help: 'The form of the log: JSON lines, or with text, lines for people.',
  },
  version: { group: 'General', type: versionRequest, default: 'false', help: 'Print the version and exit.' },
  help: { group: 'General', short: 'h', type: boolean, default: 'false', help: 'Print this help and exit.' },
  ...INERT_FLAGS,
} as const satisfies FlagTable;

/** Keyed by flag name. Durations are in milliseconds. */
export type Flags = ParsedFlags<typeof FLAGS>;
