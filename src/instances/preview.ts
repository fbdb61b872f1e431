import type { Context } from '../base/context.ts';
import { UserError } from '../base/errors.ts';
import { type Preview, type PreviewStep, type Remark, remarks } from '../base/preview.ts';
import { CACHED } from '../cloud/inventory/list-cache.ts';
import type { Tags } from '../cloud/model/resources.ts';
import { hasTaint, isReady, type Node, type NodeAddress, UNINITIALIZED_TAINT } from '../kube/objects.ts';
import type { InstancesV2 } from './instances-v2.ts';
import type { InstanceChecker } from './instance-checker.ts';
import { planLifecycle, SHUTDOWN_TAINT } from './lifecycle-plan.ts';
import { type NodePlan, planNode } from './node-plan.ts';
import { needsTagging, taggableIdOf, TAGGED_LABEL, tagsDigest } from './tagging-plan.ts';

/** What each Node controller works from. One that does not run is absent. */
export interface NodePreviewInputs {
  readonly instances?: InstancesV2;
  readonly checker?: InstanceChecker;
  readonly tags?: Tags;
}

/** A Node, and what is planned for it so far. */
interface NodePreview {
  node: Node;
  isDeleted: boolean;
  readonly steps: PreviewStep[];
  readonly remarks: Remark[];
}

/** What the Node controllers would do, and the Nodes as the other controllers would then find them. */
export async function previewNodes(
  ctx: Context,
  nodes: readonly Node[],
  { instances, checker, tags }: NodePreviewInputs,
): Promise<{ previews: Preview[]; nodesAfter: Node[] }> {
  const all = nodes.map((node): NodePreview => ({ node, isDeleted: false, steps: [], remarks: [] }));
  // Concurrent lookups share one read.
  if (checker) {
    checker.chooseSampleNodes(nodes);
    await Promise.all(all.map((preview) => previewLifecycle(ctx, checker, preview)));
  }
  const remaining = all.filter(({ isDeleted }) => !isDeleted);
  if (instances) await Promise.all(remaining.map((preview) => previewNode(ctx, instances, preview)));
  if (tags) for (const preview of all) preview.steps.push(...taggingSteps(preview, tags));
  return {
    previews: all.map(({ node, steps, remarks }) => ({
      kind: 'Node',
      name: node.metadata.name,
      steps,
      remarks,
    })),
    nodesAfter: remaining.map(({ node }) => node),
  };
}

async function previewLifecycle(ctx: Context, checker: InstanceChecker, preview: NodePreview): Promise<void> {
  const { node } = preview;
  if (node.metadata.deletionTimestamp) return;
  const check = isReady(node) ? undefined : await checker.check(ctx, node);
  // The controller would wait a minute for a second read, which nearly always agrees.
  const isUnlisted = check?.kind === 'unlisted';
  const step = planLifecycle(node, isUnlisted ? { ...check, missingForMs: Infinity } : check);
  if (step?.kind === 'keep') {
    const level = step.reason === 'CloudError' ? 'unknown' : 'notice';
    preview.remarks.push({ level, reason: 'NodeDeletionHeld', message: step.why });
  } else if (step?.kind === 'set-taints') {
    const change = { resource: 'Node', part: 'taint', [isReady(node) ? 'before' : 'after']: SHUTDOWN_TAINT };
    preview.steps.push({ action: step, change });
    preview.node = { ...node, spec: { ...node.spec, taints: step.taints } };
  } else if (step) {
    const before = step.why + (isUnlisted ? ', if a second read a minute later agrees' : '');
    preview.steps.push({ action: { kind: 'delete-node' }, change: { resource: 'Node', before } });
    preview.isDeleted = true;
  }
}

async function previewNode(ctx: Context, instances: InstancesV2, preview: NodePreview): Promise<void> {
  const metadata = await instances.instanceMetadata(ctx, preview.node, CACHED).catch((error: unknown) => {
    if (error instanceof UserError) return error;
    throw error;
  });
  const plan = planNode(preview.node, metadata);
  preview.steps.push(...nodeSteps(preview.node, plan));
  preview.node = afterPlan(preview.node, plan);
  // Some labels are looked up only once the Node is initialised.
  if (plan.initialize) return previewNode(ctx, instances, preview);
  const isStuck = hasTaint(preview.node, UNINITIALIZED_TAINT);
  preview.remarks.push(...remarks(isStuck ? 'problem' : 'notice', plan.warnings));
}

function nodeSteps(node: Node, { addresses, labels = {}, initialize }: NodePlan): PreviewStep[] {
  const steps: PreviewStep[] = [];
  const add = (action: PreviewStep['action'], part: string, before?: string, after?: string): number =>
    steps.push({ action, change: { resource: 'Node', part, before, after } });
  if (addresses) {
    add(
      { kind: 'set-addresses', addresses },
      'addresses',
      formatAddresses(node.status.addresses),
      formatAddresses(addresses),
    );
  }
  const present = new Map(Object.entries(node.metadata.labels));
  for (const [key, value] of Object.entries(labels)) {
    add({ kind: 'set-label', key, value }, `label ${key}`, present.get(key), value ?? undefined);
  }
  if (initialize) {
    const { providerID, taints } = initialize;
    if (!node.spec.providerID)
      add({ kind: 'set-provider-id', providerID }, 'providerID', undefined, providerID);
    add({ kind: 'set-taints', taints }, 'taint', UNINITIALIZED_TAINT);
  }
  return steps;
}

function formatAddresses(addresses: readonly NodeAddress[]): string | undefined {
  return addresses.map(({ type, address }) => `${type} ${address}`).join(', ') || undefined;
}

function afterPlan(node: Node, { addresses = node.status.addresses, labels, initialize }: NodePlan): Node {
  const merged = Object.entries({ ...node.metadata.labels, ...labels });
  const kept = merged.filter((label): label is [string, string] => label[1] !== null);
  return {
    ...node,
    metadata: { ...node.metadata, labels: Object.fromEntries(kept) },
    spec: { ...node.spec, ...initialize },
    status: { ...node.status, addresses },
  };
}

function taggingSteps({ node, isDeleted }: NodePreview, tags: Tags): PreviewStep[] {
  const instanceId = taggableIdOf(node);
  const digest = tagsDigest(tags);
  if (instanceId === undefined || (!isDeleted && !needsTagging(node, digest))) return [];
  const about = { resource: `instance ${instanceId}`, part: 'tags' };
  const pairs = Array.from(tags, ([key, value]) => `${key}=${value}`).join(', ');
  if (isDeleted)
    return [{ action: { kind: 'untag-instance', instanceId, tags }, change: { ...about, before: pairs } }];
  const before = node.metadata.labels[TAGGED_LABEL];
  return [
    { action: { kind: 'tag-instance', instanceId, tags }, change: { ...about, after: pairs } },
    {
      action: { kind: 'set-label', key: TAGGED_LABEL, value: digest },
      change: { resource: 'Node', part: `label ${TAGGED_LABEL}`, before, after: digest },
      bookkeeping: true,
    },
  ];
}
