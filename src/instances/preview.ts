import type { Context } from '../base/context.ts';
import { UserError } from '../base/errors.ts';
import { type Preview, type PreviewStep, type Remark, remarks } from '../base/preview.ts';
import { CACHED } from '../cloud/inventory/list-cache.ts';
import type { Tags } from '../cloud/model/resources.ts';
import { hasTaint, isReady, type Node, type NodeAddress, UNINITIALIZED_TAINT } from '../kube/objects.ts';
import type { InstancesV2 } from './instances-v2.ts';
import type { LifecycleFindings } from './lifecycle-findings.ts';
import { planLifecycle, SHUTDOWN_TAINT } from './lifecycle-plan.ts';
import { type NodePlan, planNode } from './node-plan.ts';
import { needsTagging, taggableIdOf, TAGGED_LABEL, tagsDigest } from './tagging-plan.ts';

/** What each Node controller works from. One that does not run is absent. */
export interface NodeDuties {
  readonly instances?: InstancesV2;
  readonly findings?: LifecycleFindings;
  readonly tags?: Tags;
}

/** A Node, and what is planned for it so far. */
interface Course {
  node: Node;
  isDeleted: boolean;
  readonly steps: PreviewStep[];
  readonly remarks: Remark[];
}

/** What the Node controllers would do, and the Nodes as the other controllers would then find them. */
export async function previewNodes(
  ctx: Context,
  nodes: readonly Node[],
  { instances, findings, tags }: NodeDuties,
): Promise<{ previews: Preview[]; nodesAfter: Node[] }> {
  const courses = nodes.map((node): Course => ({ node, isDeleted: false, steps: [], remarks: [] }));
  // Questions that are asked together share one read.
  if (findings) {
    findings.chooseWitnesses(nodes);
    await Promise.all(courses.map((course) => followLifecycle(ctx, findings, course)));
  }
  const living = courses.filter(({ isDeleted }) => !isDeleted);
  if (instances) await Promise.all(living.map((course) => followNode(ctx, instances, course)));
  if (tags) for (const course of courses) course.steps.push(...taggingSteps(course, tags));
  return {
    previews: courses.map(({ node, steps, remarks }) => ({
      kind: 'Node',
      name: node.metadata.name,
      steps,
      remarks,
    })),
    nodesAfter: living.map(({ node }) => node),
  };
}

async function followLifecycle(ctx: Context, findings: LifecycleFindings, course: Course): Promise<void> {
  const { node } = course;
  if (node.metadata.deletionTimestamp) return;
  const finding = isReady(node) ? undefined : await findings.about(ctx, node);
  // The controller would wait a minute for a second read, which nearly always agrees.
  const isUnlisted = finding?.kind === 'unlisted';
  const step = planLifecycle(node, isUnlisted ? { ...finding, missingForMs: Infinity } : finding);
  if (step?.kind === 'hold') {
    const level = step.reason === 'CloudError' ? 'unknown' : 'notice';
    course.remarks.push({ level, reason: 'NodeDeletionHeld', message: step.why });
  } else if (step?.kind === 'set-taints') {
    const change = { resource: 'Node', part: 'taint', [isReady(node) ? 'before' : 'after']: SHUTDOWN_TAINT };
    course.steps.push({ action: step, change });
    course.node = { ...node, spec: { ...node.spec, taints: step.taints } };
  } else if (step) {
    const before = step.why + (isUnlisted ? ', if a second read a minute later agrees' : '');
    course.steps.push({ action: { kind: 'delete-node' }, change: { resource: 'Node', before } });
    course.isDeleted = true;
  }
}

async function followNode(ctx: Context, instances: InstancesV2, course: Course): Promise<void> {
  const metadata = await instances.instanceMetadata(ctx, course.node, CACHED).catch((error: unknown) => {
    if (error instanceof UserError) return error;
    throw error;
  });
  const plan = planNode(course.node, metadata);
  course.steps.push(...nodeSteps(course.node, plan));
  course.node = afterPlan(course.node, plan);
  // Some labels are looked up only once the Node is at work.
  if (plan.initialize) return followNode(ctx, instances, course);
  const isStuck = hasTaint(course.node, UNINITIALIZED_TAINT);
  course.remarks.push(...remarks(isStuck ? 'problem' : 'notice', plan.warnings));
}

function nodeSteps(node: Node, { addresses, labels = {}, initialize }: NodePlan): PreviewStep[] {
  const steps: PreviewStep[] = [];
  const add = (action: PreviewStep['action'], part: string, before?: string, after?: string): number =>
    steps.push({ action, change: { resource: 'Node', part, before, after } });
  if (addresses) {
    add({ kind: 'set-addresses', addresses }, 'addresses', spell(node.status.addresses), spell(addresses));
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

function spell(addresses: readonly NodeAddress[]): string | undefined {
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

function taggingSteps({ node, isDeleted }: Course, tags: Tags): PreviewStep[] {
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
