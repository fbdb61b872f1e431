import type { FlagTable } from './parser.ts';
import { boolean, duration, integer, map, oneOf, optionalText, text } from './types.ts';

const TAGGING_PACE = 'Has no effect: tagging calls are always batched, and paced with all other cloud calls.';

/** The flags for labels, routes and tagging. They are part of `FLAGS`. */
export const NODE_FLAGS = {
  'extra-node-labels': {
    group: 'Nodes',
    type: map,
    default: '',
    help:
      'Labels for every Node. A value may hold {{ .ID }}, {{ .SubRegion }}, {{ .Region }}, {{ .VmType }}, ' +
      '{{ .Tags.key }} and {{ index .Tags "key" }}.',
  },
  'configure-cloud-routes': {
    group: 'Routes',
    type: boolean,
    default: 'true',
    help: "Route each Node's pod range to its instance. Needs --cluster-cidr.",
  },
  'cluster-cidr': {
    group: 'Routes',
    type: optionalText('CIDR[,CIDR]'),
    default: '',
    help: "The cluster's pod range, or one for each IP family. Without it no routes are managed.",
  },
  'route-reconciliation-period': {
    group: 'Routes',
    type: duration,
    default: '0',
    help: 'How often to look for routes changed in the cloud. With 0, --cloud-resync-period decides.',
  },
  tags: {
    group: 'Tagging',
    type: map,
    default: '',
    help: "Tags for every Node's instance. Needs --controllers=*,tagging.",
  },
  resources: {
    group: 'Tagging',
    type: oneOf(['instance']),
    default: 'instance',
    help: 'What to tag. There is one choice.',
  },
  'tagging-controller-rate-limit': { group: 'Tagging', type: text('N'), default: '', help: TAGGING_PACE },
  'tagging-controller-burst-limit': {
    group: 'Tagging',
    type: integer({ min: 0 }),
    default: '0',
    help: TAGGING_PACE,
  },
  'tagging-controller-concurrent-node-syncs': {
    group: 'Tagging',
    type: integer({ min: 0 }),
    default: '0',
    help: TAGGING_PACE,
  },
  'tagging-controller-enable-batching': {
    group: 'Tagging',
    type: boolean,
    default: 'true',
    help: TAGGING_PACE,
  },
} as const satisfies FlagTable;
