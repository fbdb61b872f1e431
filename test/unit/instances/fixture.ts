import type { Instance } from '../../../src/cloud/model/resources.ts';
import { NODES, UNINITIALIZED_TAINT } from '../../../src/kube/objects.ts';

export const ctx = { signal: new AbortController().signal, priority: 'urgent' } as const;
export const UNINITIALIZED = { key: UNINITIALIZED_TAINT, effect: 'NoSchedule' };

export function instance({ tags = {}, ...fields }: Record<string, unknown> = {}): Instance {
  return {
    id: 'i-0000000a',
    state: 'running',
    type: 'small',
    zone: 'eu-west-2a',
    interfaces: [],
    groupIds: [],
    sourceDestCheck: true,
    tags: new Map(Object.entries(tags)),
    ...fields,
  };
}

export function node({ labels = {}, annotations = {}, addresses = [], conditions = [], ...spec } = {}) {
  const metadata = {
    name: 'n1',
    uid: 'u1',
    resourceVersion: '1',
    creationTimestamp: '',
    labels,
    annotations,
  };
  return NODES.trim({ metadata, spec, status: { addresses, conditions } });
}
