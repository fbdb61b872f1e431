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
import { cluesOf, type Node } from '../kube/objects.ts';
import { every } from '../kube/periodic.ts';
import { type Outcome, WorkQueue } from '../kube/work-queue.ts';
import { ObjectWriter } from '../kube/writer.ts';
import { applyRouteSteps, failureOf } from './apply.ts';
import { isRouted, planNetworkCondition } from './network-condition.ts';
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
  /** The last obstacles that an event named, by the Node's UID. */
  readonly #reported = new Map<string, string>();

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
      if (before && !after) this.#reported.delete(before.metadata.uid);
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
      await this.#report(ctx, node, [messageOf(error)], false, log);
      if (!(error instanceof UserError) && !failureOf(error).lacksRight) throw error;
      return this.#retryUnlessSwept();
    }
    // The pod CIDR of a Node that left meanwhile may already be another's.
    if (this.context.nodes.get(name)?.metadata.uid !== node.metadata.uid) return;
    // The read may still show the route that this Node's has replaced.
    const { unsureForMs } = this.cloud.inventory.routeTables;
    if (unsureForMs > 0 && isRouted(node) && plan.steps.some(({ kind }) => kind === 'delete-route'))
      return { retryAfterMs: unsureForMs };

    const failures = await applyRouteSteps(ctx, this.cloud.inventory, plan.steps, log);
    if (!this.context.nodes.get(name)) this.#queue.add(STALE_ROUTES);
    const obstacles = [...plan.obstacles, ...failures.map(({ message }) => message)];
    const hasConflict = plan.isRunning && plan.obstacles.length > 0;
    const isRefused = hasConflict || failures.some((failure) => failure.isRefused);
    if (plan.isRunning || obstacles.length > 0) await this.#report(ctx, node, obstacles, isRefused, log);
    log.trace('node routes checked');
    if (failures.some(({ lacksRight }) => lacksRight)) return this.#retryUnlessSwept();
    if (obstacles.length > 0) throw new Error(obstacles.join(' '));
    return undefined;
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

  async #report(
    ctx: Context,
    original: Node,
    obstacles: readonly string[],
    isRefused: boolean,
    log: Logger,
  ): Promise<void> {
    const { name, uid } = original.metadata;
    const node = this.context.nodes.get(name);
    if (node?.metadata.uid !== uid) return;
    const message = obstacles.join(' ');
    if (message && this.#reported.get(uid) !== message)
      this.#events.warning(node, 'FailedToCreateRoute', message);
    this.#reported.set(uid, message);
    const condition = planNetworkCondition(node, obstacles, isRefused);
    if (!condition) return;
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

function ignoreDenial(error: unknown): undefined {
  if (!failureOf(error).lacksRight) throw error;
}
