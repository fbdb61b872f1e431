import type { FlagTable } from './parser.ts';
import { hosts, integer, objectName } from './types.ts';

/** The flags for node pools. They are part of `FLAGS`. */
export const POOL_FLAGS = {
  'nodepool-namespace': {
    group: 'Node pools',
    type: objectName,
    default: 'kube-system',
    help: 'The one namespace whose NodePools are served. Needs --controllers=*,nodepool.',
  },
  'bootstrap-port': {
    group: 'Node pools',
    type: integer({ min: 0, max: 65_535 }),
    default: '0',
    help: 'The port on which the leader gives new instances their secrets. 0 turns that off.',
  },
  'bootstrap-addresses': {
    group: 'Node pools',
    type: hosts,
    default: '',
    help: "Where new instances look for that port. By default, at the control-plane Nodes' internal IPs.",
  },
} as const satisfies FlagTable;
