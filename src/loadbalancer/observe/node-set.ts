import { isDeepStrictEqual } from 'node:util';
import type { Context } from '../../base/context.ts';
import type { Cloud } from '../../cloud/cloud.ts';
import { locate } from '../../cloud/locate.ts';
import { cluesOf, EXCLUDE_LABEL, hasTaint, UNINITIALIZED_TAINT, type Node } from '../../kube/objects.ts';
import type { BackendNode, NodeSet } from './inputs.ts';

const GO_FALSE = /^(0|f|F|false|False|FALSE)$/;
const LEAVING_TAINT = 'ToBeDeletedByClusterAutoscaler';
const FARGATE = /\/fargate-|^fargate-/;

/** Finds the instances behind the Nodes, once for all Services. */
export async function readNodeSet(
  ctx: Context,
  cloud: Cloud,
  nodes: readonly Node[],
  maxAgeMs: number,
): Promise<NodeSet> {
  const candidates = nodes.filter(isCandidate);
  const locationOf = await locate(ctx, cloud, candidates.map(cluesOf), maxAgeMs);
  const members = candidates.map((node): BackendNode => ({
    name: node.metadata.name,
    labels: node.metadata.labels,
    excluded: isExcluded(node),
    location: locationOf(cluesOf(node)),
  }));
  const groupIds = members.flatMap(({ location }) =>
    location.kind === 'found' ? location.instance.groupIds : [],
  );
  return { members, groupIds: new Set(groupIds) };
}

/** Which Services a change to a Node concerns. Readiness and cordoning concern none. */
export function servicesAffectedBy(
  before: Node | undefined,
  after: Node | undefined,
): 'all' | 'selective' | 'none' {
  const identity = (node: Node | undefined): unknown =>
    node && isCandidate(node) && [node.spec.providerID, isExcluded(node)];
  const [was, is] = [identity(before) ?? false, identity(after) ?? false];
  if (!isDeepStrictEqual(was, is)) return 'all';
  return is !== false && !isDeepStrictEqual(before?.metadata.labels, after?.metadata.labels)
    ? 'selective'
    : 'none';
}

export function isExcluded(node: Node): boolean {
  const { metadata } = node;
  const label = metadata.labels[EXCLUDE_LABEL];
  return (
    (label !== undefined && !GO_FALSE.test(label)) ||
    metadata.deletionTimestamp !== undefined ||
    hasTaint(node, LEAVING_TAINT)
  );
}

/** A Node that is about to get its providerID is not looked up by name. */
function isCandidate(node: Node): boolean {
  const { providerID } = node.spec;
  return providerID ? !FARGATE.test(providerID) : !hasTaint(node, UNINITIALIZED_TAINT);
}
