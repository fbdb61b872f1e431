import { isDeepStrictEqual } from 'node:util';
import { parseDuration } from '../../base/duration.ts';
import { sameMembers } from '../../base/lists.ts';
import type { ImageQuery } from '../../cloud/model/machines.ts';
import type { Taint } from '../../kube/objects.ts';
import { POOL_LABEL, type Delivery, type Launch, type NodePool, type Template } from './types.ts';

/** For a Machine whose pool is gone. The CRD has the same default. */
const DEFAULT_JOIN_TIMEOUT_MS = 15 * 60_000;

export function userDataOf({ userData }: Template): { secretName: string; key: string; delivery: Delivery } {
  return { key: 'userData', delivery: 'Direct', ...userData };
}

export function imageQueryOf({ image: { id, name = '', owner = 'self' } }: Template): ImageQuery {
  return id ? { id } : { name, owner };
}

export function joinTimeoutMs(pool: NodePool | undefined): number {
  return parseDuration(pool?.spec.joinTimeout ?? '') ?? DEFAULT_JOIN_TIMEOUT_MS;
}

export function repairAfterMs({ spec }: NodePool): number {
  return parseDuration(spec.repairAfter) || Infinity;
}

export function drainTimeoutMs(pool: NodePool | undefined): number {
  return parseDuration(pool?.spec.drainTimeout ?? '') || Infinity;
}

/** Other instance types or subnets outdate only a Machine whose own is no longer among them. */
export function isOutdated(launch: Launch, template: Template, subnetIds: readonly string[]): boolean {
  const differs = (field: 'instanceTypes' | 'subnets'): boolean =>
    !sameMembers(launch.template[field] ?? [], template[field] ?? []);
  return (
    !isDeepStrictEqual(comparable(launch.template), comparable(template)) ||
    (differs('instanceTypes') && !template.instanceTypes.includes(launch.instanceType)) ||
    (differs('subnets') && !subnetIds.includes(launch.subnetID))
  );
}

/** Both sides get today's defaults, so that neither a new default nor one that is spelt out is a difference. */
function comparable(template: Template): unknown[] {
  const { securityGroups, rootVolume, labels = {}, taints = [], tags = {} } = template;
  return [
    imageQueryOf(template),
    userDataOf(template),
    new Set(securityGroups),
    rootVolume?.sizeGiB,
    { ...labels },
    { ...tags },
    new Set(taints.map(formatTaint)),
    ...[template.publicIPPool, template.keyName, template.instanceProfile, template.revision].map(
      (text) => text ?? '',
    ),
  ];
}

/** As kubectl and the kubelet write it. */
export function formatTaint({ key, value, effect }: Taint): string {
  return `${key}${value ? `=${value}` : ''}:${effect}`;
}

/** The labels that a pool's Nodes get. */
export function nodeLabelsOf(pool: string, template: Template | undefined): Record<string, string> {
  return { ...template?.labels, [POOL_LABEL]: pool };
}
