import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import type { Context } from '../base/context.ts';
import { messageOf, UserError } from '../base/errors.ts';
import type { Cloud } from '../cloud/cloud.ts';
import { FRESH } from '../cloud/inventory/list-cache.ts';
import { locate, preferringRecent, RECENT_MS } from '../cloud/locate.ts';
import type { RouteTable } from '../cloud/model/resources.ts';
import type { Controller, ControllerContext } from '../kube/controller.ts';
import { isNotFound } from '../kube/errors.ts';
import { EventRecorder } from '../kube/events.ts';
import { cluesOf, type Node, nodeCondition } from '../kube/objects.ts';
import { every } from '../kube/periodic.ts';
import { type Outcome, WorkQueue } from '../kube/work-queue.ts';
import { ObjectWriter } from '../kube/writer.ts';
import { applyRouteSteps, type Failure, failureOf } from './apply.ts';
import { planNetworkCondition } from './network-condition.ts';
import type { PodRanges } from './pod-ranges.ts';
import {
  chooseTables,
  getsRoutes,
  type NodeRoutePlan,
  planNodeRoutes,
  planStaleRoutes,
} from './route-plan.ts';

/** The other keys are Node names, which cannot look like this. */
const STALE_ROUTES = '(stale routes)';
/** Workers mostly wait for one shared read. The cloud caller bounds the writes. */
const CONCURRENCY = 10_000;

/** Routes each Node's pod CIDRs to its instance as Nodes come and go. A sweep repairs changes in the cloud. */
export class RouteController implements Controller {
  readonly #queue: WorkQueue;
  readonly #writer: ObjectWriter<Node>;
  readonly #events: EventRecorder;
  /** The maximum age of a cached read. Writes are planned from a fresh one. */
  readonly #recentMs: number;
  /** The last event about a missing permission, by the Node's UID. */
  readonly #reportedDenials = new Map<string, string>();

  constructor(
    private readonly context: ControllerContext,
    private readonly cloud: Cloud,
    private readonly ranges: PodRanges,
    private readonly sweepPeriodMs: number,
  ) {
    const { client, nodes, signal, metrics, log } = context;
    this.#recentMs = Math.min(RECENT_MS, sweepPeriodMs / 2 || Infinity);
    this.#writer = new ObjectWriter(client, nodes);
    this.#events = new EventRecorder(client, 'route_controller', signal, log);
    this.#queue = new WorkQueue({
      name: 'Routes',
      concurrency: CONCURRENCY,
      backoff: { firstMs: 500, maxMs: 60_000 },
      metrics,
      log,
      reconcile: (key, ctx, log) =>
        key === STALE_ROUTES ? this.#removeStale(ctx, log).catch(ignoreDenial) : this.#route(ctx, key, log),
    });
  }

  run(): Promise<void> {
    const { nodes, signal, log } = this.context;
    nodes.onChange((before, after) => {
      if (before && !after) this.#reportedDenials.delete(before.metadata.uid);
      if (isDeepStrictEqual(this.#inputsOf(before), this.#inputsOf(after))) return;
      this.#queue.add(after ? after.metadata.name : STALE_ROUTES);
    });
    this.#queue.start(signal);
    this.#enqueueAll();
    every(this.sweepPeriodMs, signal, log, async () => {
      // A cloud that cannot be read then fails the sweep once, and not once for each Node.
      await this.cloud.inventory.routeTables
        .read({ signal, priority: 'background' }, FRESH)
        .catch(ignoreDenial);
      this.#enqueueAll();
    });
    return this.#queue.stopped();
  }

  #inputsOf(node: Node | undefined): unknown {
    return node && getsRoutes(node, this.ranges) ? [node.spec.podCIDRs, cluesOf(node)] : undefined;
  }

  #enqueueAll(): void {
    this.#queue.add(STALE_ROUTES, 'background');
    for (const { metadata } of this.context.nodes.list()) this.#queue.add(metadata.name, 'background');
  }

  async #route(ctx: Context, name: string, log: Logger): Promise<Outcome> {
    const node = this.context.nodes.get(name);
    if (!node || !this.#inputsOf(node)) return;
    let plan: NodeRoutePlan;
    try {
      plan = await this.#plan(ctx, node, this.#recentMs);
      if (plan.steps.length > 0) plan = await this.#plan(ctx, node, FRESH);
    } catch (error) {
      ctx.signal.throwIfAborted();
      if (failureOf(error).lacksRight) return this.#reportDenial(node, [failureOf(error)]);
      // A lost tag or a failed read breaks no route, so it must not mark a working Node as unavailable.
      if (!isRouted(node)) await this.#report(ctx, node, [messageOf(error)], log);
      if (!(error instanceof UserError)) throw error;
      return this.#retryUnlessSwept();
    }
    // The pod CIDR of a Node that left meanwhile may already be another's.
    if (this.context.nodes.get(name)?.metadata.uid !== node.metadata.uid) return;

    const failures = await applyRouteSteps(ctx, this.cloud.inventory, plan.steps, log);
    if (!this.context.nodes.get(name)) this.#queue.add(STALE_ROUTES);
    if (failures.some(({ lacksRight }) => lacksRight)) return this.#reportDenial(node, failures);
    this.#reportedDenials.delete(node.metadata.uid);
    const obstacles = [...plan.obstacles, ...failures.map(({ message }) => message)];
    if (plan.isRunning || obstacles.length > 0) await this.#report(ctx, node, obstacles, log);
    log.trace('node routes checked');
    if (obstacles.length > 0) throw new Error(obstacles.join(' '));
    return undefined;
  }

  /**
   * Leaves the Node's condition alone. cloud-provider-osc 1.x makes no routes whatever its flags, so a cluster that
   * it served works without them, and marking its Nodes unavailable would stop all scheduling.
   */
  #reportDenial(node: Node, failures: readonly Failure[]): Outcome {
    const message = failures.map((failure) => failure.message).join(' ');
    if (this.#reportedDenials.get(node.metadata.uid) !== message)
      this.#events.warning(node, 'FailedToCreateRoute', message);
    this.#reportedDenials.set(node.metadata.uid, message);
    return this.#retryUnlessSwept();
  }

  #retryUnlessSwept(): Outcome {
    return this.sweepPeriodMs > 0 ? undefined : { retryAfterMs: 60_000 };
  }

  async #plan(ctx: Context, node: Node, tablesMaxAgeMs: number): Promise<NodeRoutePlan> {
    const clues = cluesOf(node);
    const location = await preferringRecent(
      ctx,
      async (maxAgeMs) => (await locate(ctx, this.cloud, [clues], maxAgeMs))(clues),
      this.#recentMs,
    );
    return planNodeRoutes(node, location, await this.#tables(ctx, tablesMaxAgeMs), this.ranges);
  }

  async #tables(ctx: Context, maxAgeMs: number): Promise<RouteTable[]> {
    return chooseTables(await this.cloud.inventory.routeTables.read(ctx, maxAgeMs), this.cloud);
  }

  async #report(ctx: Context, original: Node, obstacles: readonly string[], log: Logger): Promise<void> {
    const node = this.context.nodes.get(original.metadata.name);
    const condition = node?.metadata.uid === original.metadata.uid && planNetworkCondition(node, obstacles);
    if (!node || !condition) return;
    if (obstacles.length > 0) this.#events.warning(node, 'FailedToCreateRoute', obstacles.join(' '));
    const now = new Date().toISOString();
    const conditions = [{ ...condition, lastHeartbeatTime: now, lastTransitionTime: now }];
    try {
      await this.#writer.patch(ctx, node, { status: { conditions } }, { subresource: 'status' });
    } catch (error) {
      if (!isNotFound(error)) throw error;
    }
    if (obstacles.length === 0) log.info('node routed');
  }

  async #removeStale(ctx: Context, log: Logger): Promise<Outcome> {
    const { nodes, metrics } = this.context;
    metrics.routeSyncs.inc();
    // The Nodes are listed after the tables, so that no route is newer than our view of who claims it.
    const plan = (tables: RouteTable[]) => planStaleRoutes(nodes.list(), tables, this.ranges);
    const isClean = plan(await this.#tables(ctx, this.#recentMs)).length === 0;
    const steps = isClean ? [] : plan(await this.#tables(ctx, FRESH));
    const failures = await applyRouteSteps(ctx, this.cloud.inventory, steps, log);
    // A Node may be waiting for space in a full table, or have claimed one of these destinations meanwhile.
    if (steps.length > failures.length) {
      for (const { metadata } of nodes.list()) this.#queue.add(metadata.name, 'background');
    }
    log.debug('stale routes checked');
    const errors = failures.filter(({ lacksRight }) => !lacksRight).map(({ message }) => message);
    if (errors.length > 0) throw new Error(errors.join(' '));
    return failures.length > 0 ? this.#retryUnlessSwept() : undefined;
  }
}

function isRouted(node: Node): boolean {
  return nodeCondition(node, 'NetworkUnavailable')?.status === 'False';
}

function ignoreDenial(error: unknown): undefined {
  if (!failureOf(error).lacksRight) throw error;
}
