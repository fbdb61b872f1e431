import type { Logger } from 'pino';
import type { Context } from '../base/context.ts';
import { messageOf } from '../base/errors.ts';
import { isCloudError } from '../cloud/calls/cloud-error.ts';
import { type InstanceTags, isImpossibleId } from '../cloud/inventory/instance-tags.ts';
import type { Tags } from '../cloud/model/resources.ts';
import type { Controller, ControllerContext } from '../kube/controller.ts';
import { isNotFound } from '../kube/errors.ts';
import { EventRecorder } from '../kube/events.ts';
import { ageMs, type Node } from '../kube/objects.ts';
import type { Outcome, WorkQueue } from '../kube/work-queue.ts';
import { ObjectWriter } from '../kube/writer.ts';
import { YOUNG_NODE_MS } from './lifecycle-plan.ts';
import { nodeQueue } from './node-queue.ts';
import { needsTagging, taggableIdOf, TAGGED_LABEL, tagsDigest } from './tagging-plan.ts';
import { NodeWarnings } from './warnings.ts';

/** With no Node left to report on, untagging is given up after a few minutes. */
const MAX_UNTAG_ATTEMPTS = 10;
/** The call is not sent again until the denial has expired. */
const DENIED_RETRY_MS = 30_000;

/**
 * Keeps `--tags` on each instance for as long as it has a Node. The queue's keys are instance IDs, so that
 * untagging for a deleted Node cannot overtake tagging for its successor on the same machine.
 */
export class TaggingController implements Controller {
  readonly #queue: WorkQueue;
  readonly #writer: ObjectWriter<Node>;
  readonly #warnings: NodeWarnings;
  readonly #digest: string;
  readonly #nodeNames = new Map<string, Set<string>>();
  readonly #untagFailures = new Map<string, number>();

  constructor(
    private readonly context: ControllerContext,
    private readonly instanceTags: InstanceTags,
    private readonly tags: Tags,
  ) {
    const { client, nodes, signal, log } = context;
    this.#digest = tagsDigest(tags);
    this.#writer = new ObjectWriter(client, nodes);
    this.#warnings = new NodeWarnings(nodes, new EventRecorder(client, 'tagging-controller', signal, log));
    this.#queue = nodeQueue(context, 'tagging-controller', (id, ctx, log) => this.#reconcile(ctx, id, log));
  }

  run(): Promise<void> {
    const { nodes, signal } = this.context;
    nodes.onChange((before, after) => this.#onNodeChange(before, after));
    for (const node of nodes.list()) this.#onNodeChange(undefined, node);
    this.#queue.start(signal);
    return this.#queue.stopped();
  }

  #onNodeChange(before: Node | undefined, after: Node | undefined): void {
    const node = after ?? before;
    const id = node && taggableIdOf(node);
    if (!node || id === undefined) return;
    const names = this.#nodeNames.get(id) ?? new Set();
    if (after) names.add(node.metadata.name);
    else names.delete(node.metadata.name);
    if (names.size > 0) this.#nodeNames.set(id, names);
    else this.#nodeNames.delete(id);

    const isDue = (each: Node | undefined): boolean => each !== undefined && needsTagging(each, this.#digest);
    if (!after || (isDue(after) && !isDue(before))) this.#queue.add(id, 'background');
  }

  async #reconcile(ctx: Context, id: string, log: Logger): Promise<Outcome> {
    const nodes = [...(this.#nodeNames.get(id) ?? [])].flatMap((name) => this.context.nodes.get(name) ?? []);
    const due = nodes.filter((node) => needsTagging(node, this.#digest));
    if (nodes.length === 0) await this.#untag(ctx, id, log);
    else if (due.length > 0) return this.#tag(ctx, id, due, log);
    return undefined;
  }

  async #tag(ctx: Context, id: string, nodes: readonly Node[], log: Logger): Promise<Outcome> {
    try {
      await this.instanceTags.add(ctx, id, this.tags);
    } catch (error) {
      const mayBeListedSoon = nodes.some((node) => ageMs(node) < YOUNG_NODE_MS);
      const isLate = isCloudError(error, 'not-found') && mayBeListedSoon;
      const warning = { reason: 'TaggingFailed', message: `Cannot tag instance ${id}. ${messageOf(error)}` };
      if (!isLate) for (const node of nodes) this.#warnings.report(node, [warning], log);
      this.#countError('total_errors', id);
      if (isCloudError(error, 'denied')) return { retryAfterMs: DENIED_RETRY_MS };
      if (isLate || !isUnknownInstance(error)) throw error;
      this.#countError('errors_after_retries_exhausted', id);
      return;
    }

    const patch = { metadata: { labels: { [TAGGED_LABEL]: this.#digest } } };
    for (const node of nodes) {
      this.#warnings.report(node, [], log);
      await this.#writer.patch(ctx, node, patch, { type: 'merge' }).catch((error: unknown) => {
        if (!isNotFound(error)) throw error;
      });
      const isFirstTime = !(TAGGED_LABEL in node.metadata.labels);
      if (isFirstTime) this.context.metrics.nodeTaggingDelay.observe(Math.max(0, ageMs(node)) / 1000);
    }
    log.info('instance tagged');
    return undefined;
  }

  async #untag(ctx: Context, id: string, log: Logger): Promise<void> {
    const attempt = (this.#untagFailures.get(id) ?? 0) + 1;
    this.#untagFailures.delete(id);
    try {
      await this.instanceTags.remove(ctx, id, this.tags);
      log.info('instance untagged');
    } catch (error) {
      if (isUnknownInstance(error)) return;
      if (isCloudError(error, 'denied')) {
        log.info(`The instance keeps its tags. ${error.message}`);
        return;
      }
      this.#countError('total_errors', id);
      if (attempt < MAX_UNTAG_ATTEMPTS) {
        this.#untagFailures.set(id, attempt);
        throw error;
      }
      this.#countError('errors_after_retries_exhausted', id);
      log.warn(`The instance keeps its tags. ${messageOf(error)}`);
    }
  }

  #countError(type: string, id: string): void {
    this.context.metrics.nodeTaggingErrors.inc({ error_type: type, instance_id: id });
  }
}

function isUnknownInstance(error: unknown): boolean {
  return isCloudError(error, 'not-found') || isImpossibleId(error);
}
