import type { Logger } from 'pino';
import type { Context } from '../base/context.ts';
import { messageOf } from '../base/errors.ts';
import type { Controller, ControllerContext } from '../kube/controller.ts';
import { isConflict, isNotFound } from '../kube/errors.ts';
import { EventRecorder } from '../kube/events.ts';
import { hasTaint, isReady, type Node } from '../kube/objects.ts';
import { every } from '../kube/periodic.ts';
import type { Outcome, WorkQueue } from '../kube/work-queue.ts';
import { ObjectWriter } from '../kube/writer.ts';
import type { InstanceChecker } from './instance-checker.ts';
import {
  KEEP_REASONS,
  type KeepReason,
  type LifecycleStep,
  planLifecycle,
  SHUTDOWN_TAINT,
} from './lifecycle-plan.ts';
import { nodeQueue } from './node-queue.ts';
import { NodeWarnings } from './warnings.ts';

/** Taints the Nodes of stopped instances, and deletes those whose instances are surely gone. */
export class LifecycleController implements Controller {
  readonly #queue: WorkQueue;
  readonly #writer: ObjectWriter<Node>;
  readonly #events: EventRecorder;
  readonly #warnings: NodeWarnings;
  /** By the Node's UID. */
  readonly #kept = new Map<string, KeepReason>();

  constructor(
    private readonly context: ControllerContext,
    private readonly checker: InstanceChecker,
    private readonly monitorPeriodMs: number,
  ) {
    const { client, nodes, signal, log } = context;
    this.#writer = new ObjectWriter(client, nodes);
    this.#events = new EventRecorder(client, 'cloud-node-lifecycle-controller', signal, log);
    this.#warnings = new NodeWarnings(nodes, this.#events);
    this.#queue = nodeQueue(context, 'node-lifecycle', (name, ctx, log) => this.#reconcile(ctx, name, log));
  }

  run(): Promise<void> {
    const { nodes, signal, metrics, log } = this.context;
    for (const reason of KEEP_REASONS) metrics.nodeDeletionsHeld.set({ reason }, 0);
    nodes.onChange((before, after) => this.#onNodeChange(before, after));
    this.#queue.start(signal);
    this.#checkAll();
    every(this.monitorPeriodMs, signal, log, () => {
      this.#checkAll();
      return Promise.resolve();
    });
    return this.#queue.stopped();
  }

  #onNodeChange(before: Node | undefined, after: Node | undefined): void {
    if (before && (!after || isReady(after))) {
      this.checker.forget(before);
      this.#countKept(before, undefined);
    }
    if (after && isReady(after) && hasTaint(after, SHUTDOWN_TAINT)) this.#queue.add(after.metadata.name);
  }

  /** The Nodes are queued together, so that one read answers for them all. */
  #checkAll(): void {
    const nodes = this.context.nodes.list();
    const due = nodes.filter((node) => !isReady(node) || hasTaint(node, SHUTDOWN_TAINT));
    if (due.length > 0) this.checker.chooseSampleNodes(nodes);
    for (const { metadata } of due) this.#queue.add(metadata.name, 'background');
  }

  async #reconcile(ctx: Context, name: string, log: Logger): Promise<Outcome> {
    const original = this.context.nodes.get(name);
    if (!original || original.metadata.deletionTimestamp) return;
    const check = isReady(original) ? undefined : await this.checker.check(ctx, original);
    // While the cloud answered, the Node may have become Ready, or been replaced.
    const node = this.context.nodes.get(name);
    const isSame =
      node?.metadata.uid === original.metadata.uid && node.spec.providerID === original.spec.providerID;
    if (!isSame || isReady(node)) this.checker.forget(original);
    if (!isSame) return;

    const step = planLifecycle(node, check);
    log.trace({ finding: check?.kind, step: step?.kind }, 'node lifecycle checked');
    this.#reportKept(node, step, log);
    try {
      if (step?.kind === 'delete') await this.#delete(ctx, node, step.why, log);
      if (step?.kind === 'set-taints') {
        await this.#writer.patch(
          ctx,
          node,
          { spec: { taints: step.taints } },
          { type: 'merge', unchanged: true },
        );
        log.info(isReady(node) ? 'shutdown taint removed' : 'shutdown taint added');
      }
    } catch (error) {
      if (!isNotFound(error)) throw error;
    }
    return undefined;
  }

  async #delete(ctx: Context, node: Node, why: string, log: Logger): Promise<void> {
    const { name } = node.metadata;
    try {
      // Guarded by the resource version, because the Node may have just become Ready.
      await this.#writer.delete(ctx, node, { unchanged: true });
    } catch (error) {
      if (!isConflict(error) && !isNotFound(error)) {
        this.#events.warning(node, 'DeletingNodeFailed', `Failed deleting node ${name}: ${messageOf(error)}`);
      }
      throw error;
    }
    this.#events.normal(node, 'DeletingNode', `Deleting node ${name} because ${why}`);
    log.info({ why }, 'node deleted');
  }

  #reportKept(node: Node, step: LifecycleStep | undefined, log: Logger): void {
    const keep = step?.kind === 'keep' ? step : undefined;
    this.#countKept(node, keep?.reason);
    const message = keep && `This Node is not Ready, and is kept (${keep.reason}). ${keep.why}`;
    this.#warnings.report(node, message ? [{ reason: 'NodeDeletionHeld', message }] : [], log);
  }

  #countKept({ metadata: { uid } }: Node, reason: KeepReason | undefined): void {
    const { nodeDeletionsHeld } = this.context.metrics;
    const former = this.#kept.get(uid);
    if (former) nodeDeletionsHeld.dec({ reason: former });
    this.#kept.delete(uid);
    if (!reason) return;
    nodeDeletionsHeld.inc({ reason });
    this.#kept.set(uid, reason);
  }
}
