import { isDeepStrictEqual } from 'node:util';
import PQueue from 'p-queue';
import type { Logger } from 'pino';
import { type Context, PRIORITY_RANK } from '../base/context.ts';
import { messageOf, UserError } from '../base/errors.ts';
import { CACHED, FRESH } from '../cloud/inventory/list-cache.ts';
import type { Controller, ControllerContext } from '../kube/controller.ts';
import { isConflict, isNotFound } from '../kube/errors.ts';
import { EventRecorder } from '../kube/events.ts';
import { ageMs, cluesOf, hasTaint, isReady, type Node, UNINITIALIZED_TAINT } from '../kube/objects.ts';
import { every } from '../kube/periodic.ts';
import type { Outcome, WorkQueue } from '../kube/work-queue.ts';
import { ObjectWriter } from '../kube/writer.ts';
import type { InstanceMetadata, InstancesV2 } from './instances-v2.ts';
import { type NodePlan, planNode } from './node-plan.ts';
import { nodeQueue } from './node-queue.ts';
import { NodeWarnings, type Warning } from './warnings.ts';

/** A new instance can take a while to be listed, so a Node that matches none is tried again. */
const UNMATCHED_RETRY = { minMs: 500, maxMs: 60_000, shareOfAge: 0.25 };
/** Without a limit, a burst of new Nodes would queue all its address patches ahead of any taint removal. */
const NODES_WRITTEN_AT_ONCE = 64;

/** Initialises new Nodes, and from then on keeps their addresses and labels in step with the instance. */
export class NodeController implements Controller {
  readonly #queue: WorkQueue;
  readonly #writer: ObjectWriter<Node>;
  readonly #writing = new PQueue({ concurrency: NODES_WRITTEN_AT_ONCE });
  readonly #events: EventRecorder;
  readonly #warnings: NodeWarnings;
  /** Nodes that stopped being Ready. Their machines may come back resized, moved or with another IP. */
  readonly #wasNotReady = new Set<string>();

  constructor(
    private readonly context: ControllerContext,
    private readonly instances: InstancesV2,
    private readonly refreshPeriodMs: number,
  ) {
    const { client, nodes, signal, log } = context;
    this.#writer = new ObjectWriter(client, nodes);
    this.#events = new EventRecorder(client, 'cloud-node-controller', signal, log);
    this.#warnings = new NodeWarnings(nodes, this.#events);
    this.#queue = nodeQueue(context, 'Nodes', (name, ctx, log) => this.#reconcile(ctx, name, log));
  }

  run(): Promise<void> {
    const { nodes, signal, log } = this.context;
    nodes.onChange((before, after) => this.#onNodeChange(before, after));
    for (const node of nodes.list()) {
      if (!isReady(node) && !isNew(node)) this.#wasNotReady.add(node.metadata.name);
      this.#queue.add(node.metadata.name, isNew(node) ? 'urgent' : 'background');
    }
    this.#queue.start(signal);
    every(this.refreshPeriodMs, signal, log, () => this.#refresh({ signal, priority: 'background' }));
    return this.#queue.stopped();
  }

  #onNodeChange(before: Node | undefined, after: Node | undefined): void {
    if (!after) {
      if (before) this.#wasNotReady.delete(before.metadata.name);
      return;
    }
    const { name } = after.metadata;
    if (before && isReady(before) && !isReady(after)) this.#wasNotReady.add(name);
    if (!before || this.#isReadyAgain(after)) this.#queue.add(name);
    else if (!isDeepStrictEqual(inputsOf(before), inputsOf(after))) {
      this.#queue.add(name, isNew(after) ? 'urgent' : 'background');
    }
  }

  #isReadyAgain(node: Node): boolean {
    return this.#wasNotReady.has(node.metadata.name) && isReady(node);
  }

  /** One bulk read, which the reconciles then work from. New Nodes have their own retries. */
  async #refresh(ctx: Context): Promise<void> {
    const nodes = this.context.nodes.list().filter((node) => !isNew(node));
    await this.instances.countListed(ctx, nodes);
    for (const { metadata } of nodes) this.#queue.add(metadata.name, 'background');
  }

  async #reconcile(ctx: Context, name: string, log: Logger): Promise<Outcome> {
    const original = this.context.nodes.get(name);
    if (!original) return;
    log.trace('checking node');
    const metadata = await this.#metadataOf(ctx, original, log);
    const priority = PRIORITY_RANK[ctx.priority];
    return this.#writing.add(() => this.#update(ctx, original, metadata, log), { priority });
  }

  async #update(
    ctx: Context,
    original: Node,
    metadata: InstanceMetadata | UserError,
    log: Logger,
  ): Promise<Outcome> {
    // The kubelet has often written to a new Node by the time the cloud answers.
    const node = this.context.nodes.get(original.metadata.name);
    if (
      node?.metadata.uid !== original.metadata.uid ||
      !isDeepStrictEqual(inputsOf(node), inputsOf(original))
    )
      return;

    const plan = planNode(node, metadata);
    try {
      await this.#apply(ctx, node, plan, log);
    } catch (error) {
      if (isNotFound(error)) return;
      this.#reportFailure(ctx, node, error, plan.warnings, log);
      throw error;
    }
    this.#warnings.report(node, plan.warnings, log);
    if (plan.initialize || !isNew(node)) return undefined;
    const { minMs, maxMs, shareOfAge } = UNMATCHED_RETRY;
    return { retryAfterMs: Math.min(maxMs, Math.max(minMs, ageMs(node) * shareOfAge)) };
  }

  async #metadataOf(ctx: Context, node: Node, log: Logger): Promise<InstanceMetadata | UserError> {
    const isReadyAgain = this.#isReadyAgain(node) && this.#wasNotReady.delete(node.metadata.name);
    try {
      return await this.instances.instanceMetadata(
        ctx,
        node,
        isNew(node) ? undefined : isReadyAgain ? FRESH : CACHED,
      );
    } catch (error) {
      if (error instanceof UserError) return error;
      if (isReadyAgain) this.#wasNotReady.add(node.metadata.name);
      this.#reportFailure(ctx, node, error, [], log);
      throw error;
    }
  }

  /** Says why a Node keeps its taint. Initialised Nodes get no event, as one outage fails them all. */
  #reportFailure(ctx: Context, node: Node, error: unknown, others: readonly Warning[], log: Logger): void {
    if (!isNew(node) || ctx.signal.aborted || isConflict(error)) return;
    this.#warnings.report(node, [...others, { reason: 'SyncFailed', message: messageOf(error) }], log);
  }

  /** Addresses go first, so that no pod is scheduled onto a Node that has none. */
  async #apply(ctx: Context, node: Node, plan: NodePlan, log: Logger): Promise<void> {
    const { addresses, labels, initialize } = plan;
    const addressed = addresses
      ? await this.#writer.patch(
          ctx,
          node,
          { status: { addresses } },
          { subresource: 'status', type: 'merge' },
        )
      : node;
    if (!initialize) {
      if (labels) await this.#writer.patch(ctx, addressed, { metadata: { labels } }, { type: 'merge' });
      if (addresses ?? labels) log.info({ addresses, labels }, 'node updated');
      return;
    }

    // The patch replaces the taints, so it is sent only against the list that it was planned from.
    const basis = isDeepStrictEqual(addressed.spec.taints, node.spec.taints) ? addressed : node;
    const patch = { metadata: { labels }, spec: initialize };
    await this.#writer.patch(ctx, basis, patch, { type: 'merge', unchanged: true });
    const delaySeconds = Math.max(0, ageMs(node)) / 1000;
    this.context.metrics.nodeTaintRemovalDelay.observe(delaySeconds);
    this.context.metrics.nodeInitialSyncDelay.observe(delaySeconds);
    this.#events.normal(node, 'Synced', 'Node synced successfully');
    log.info('node initialised');
  }
}

function isNew(node: Node): boolean {
  return hasTaint(node, UNINITIALIZED_TAINT);
}

/** What a plan depends on, except the status, which the periodic refresh checks. */
function inputsOf(node: Node): unknown {
  return [cluesOf(node), node.metadata.labels, isNew(node)];
}
