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
import { StandingWarnings, type Warning } from './warnings.ts';

/** A new instance can take a while to be listed, so a Node that matches none is tried again. */
const UNMATCHED_RETRY = { minMs: 500, maxMs: 60_000, shareOfAge: 0.25 };
/** Without a bound, a crowd's first patches would all line up ahead of the first that lifts a taint. */
const NODES_WRITTEN_AT_ONCE = 64;

/** Initialises new Nodes, and from then on keeps their addresses and labels true to the machine. */
export class NodeController implements Controller {
  readonly #queue: WorkQueue;
  readonly #writer: ObjectWriter<Node>;
  readonly #writing = new PQueue({ concurrency: NODES_WRITTEN_AT_ONCE });
  readonly #events: EventRecorder;
  readonly #warnings: StandingWarnings;
  /** Nodes that stopped being Ready. Their machines may come back resized, moved or with another IP. */
  readonly #away = new Set<string>();

  constructor(
    private readonly context: ControllerContext,
    private readonly instances: InstancesV2,
    private readonly refreshPeriodMs: number,
  ) {
    const { client, nodes, signal, log } = context;
    this.#writer = new ObjectWriter(client, nodes);
    this.#events = new EventRecorder(client, 'cloud-node-controller', signal, log);
    this.#warnings = new StandingWarnings(nodes, this.#events);
    this.#queue = nodeQueue(context, 'Nodes', (name, ctx, log) => this.#reconcile(ctx, name, log));
  }

  run(): Promise<void> {
    const { nodes, signal, log } = this.context;
    nodes.onChange((before, after) => this.#notice(before, after));
    for (const node of nodes.list()) {
      if (!isReady(node) && !isNew(node)) this.#away.add(node.metadata.name);
      this.#queue.add(node.metadata.name, isNew(node) ? 'urgent' : 'background');
    }
    this.#queue.start(signal);
    every(this.refreshPeriodMs, signal, log, () => this.#refresh({ signal, priority: 'background' }));
    return this.#queue.stopped();
  }

  #notice(before: Node | undefined, after: Node | undefined): void {
    if (!after) {
      if (before) this.#away.delete(before.metadata.name);
      return;
    }
    const { name } = after.metadata;
    if (before && isReady(before) && !isReady(after)) this.#away.add(name);
    if (!before || this.#isBack(after)) this.#queue.add(name);
    else if (!isDeepStrictEqual(inputsOf(before), inputsOf(after))) {
      this.#queue.add(name, isNew(after) ? 'urgent' : 'background');
    }
  }

  #isBack(node: Node): boolean {
    return this.#away.has(node.metadata.name) && isReady(node);
  }

  /** One bulk read, which the reconciles then work from. New Nodes keep their own pace. */
  async #refresh(ctx: Context): Promise<void> {
    const nodes = this.context.nodes.list().filter((node) => !isNew(node));
    await this.instances.countListed(ctx, nodes);
    for (const { metadata } of nodes) this.#queue.add(metadata.name, 'background');
  }

  async #reconcile(ctx: Context, name: string, log: Logger): Promise<Outcome> {
    const asked = this.context.nodes.get(name);
    if (!asked) return;
    log.trace('checking node');
    const metadata = await this.#metadataOf(ctx, asked, log);
    const priority = PRIORITY_RANK[ctx.priority];
    return this.#writing.add(() => this.#update(ctx, asked, metadata, log), { priority });
  }

  async #update(
    ctx: Context,
    asked: Node,
    metadata: InstanceMetadata | UserError,
    log: Logger,
  ): Promise<Outcome> {
    // The kubelet has often written to a new Node by the time the cloud answers.
    const node = this.context.nodes.get(asked.metadata.name);
    if (node?.metadata.uid !== asked.metadata.uid || !isDeepStrictEqual(inputsOf(node), inputsOf(asked)))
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
    const isBack = this.#isBack(node) && this.#away.delete(node.metadata.name);
    try {
      return await this.instances.instanceMetadata(
        ctx,
        node,
        isNew(node) ? undefined : isBack ? FRESH : CACHED,
      );
    } catch (error) {
      if (error instanceof UserError) return error;
      if (isBack) this.#away.add(node.metadata.name);
      this.#reportFailure(ctx, node, error, [], log);
      throw error;
    }
  }

  /** Says why a Node keeps its taint. For Nodes at work the log will do, as one outage fails them all. */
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

/** What a plan depends on, apart from the status, which belongs to the refresh. */
function inputsOf(node: Node): unknown {
  return [cluesOf(node), node.metadata.labels, isNew(node)];
}
