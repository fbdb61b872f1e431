import type { FlagTable } from './parser.ts';
import { boolean, objectName, oneOf, optionalText, period } from './types.ts';

const group = 'Leader election';

export const ELECTION_FLAGS = {
  'leader-elect': {
    group,
    type: boolean,
    default: 'true',
    help: 'Run the controllers only while holding the Lease.',
  },
  'leader-elect-lease-duration': {
    group,
    type: period,
    default: '15s',
    help: 'How long a standby waits on a Lease that is not renewed.',
  },
  'leader-elect-renew-deadline': {
    group,
    type: period,
    default: '10s',
    help: 'How long after its last renewal a leader stops writing and exits.',
  },
  'leader-elect-retry-period': { group, type: period, default: '2s', help: 'The time between renewals.' },
  'leader-elect-resource-name': {
    group,
    type: objectName,
    default: 'cloud-controller-manager',
    help: 'The name of the Lease.',
  },
  'leader-elect-resource-namespace': {
    group,
    type: objectName,
    default: 'kube-system',
    help: 'The namespace of the Lease.',
  },
  'leader-elect-resource-lock': {
    group,
    type: oneOf(['leases']),
    default: 'leases',
    help: 'The kind of lock. There is one choice.',
  },
  'enable-leader-migration': {
    group,
    type: boolean,
    default: 'false',
    help: 'Take the Service, route and Node lifecycle controllers over from kube-controller-manager, by a second Lease.',
  },
  'leader-migration-config': {
    group,
    type: optionalText('FILE'),
    default: '',
    help: 'A LeaderMigrationConfiguration, which names that Lease and its controllers.',
  },
} as const satisfies FlagTable;
