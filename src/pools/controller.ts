import { isDeepStrictEqual } from 'node:util';
import type { Backoff } from '../base/backoff.ts';
import type { Context, Priority } from '../base/context.ts';
import { UserError } from '../base/errors.ts';
import type { Cloud } from '../cloud/cloud.ts';
import type { Controller, ControllerContext } from '../kube/controller.ts';
import { EventRecorder } from '../kube/events.ts';
import { keyOf, type Node } from '../kube/objects.ts';
import { every } from '../kube/periodic.ts';
import { WatchCache } from '../kube/watch-cache.ts';
import { WorkQueue, type WorkQueueOptions } from '../kube/work-queue.ts';
import { ObjectWriter } from '../kube/writer.ts';
import { instanceIdOf, isDeleted, readyConditionOf } from './api/machines.ts';
import type { Machine, NodePool } from './api/types.ts';
import { BootstrapEndpoint } from './bootstrap-endpoint.ts';
import { LeakGuard } from './leak-guard.ts';
import { MachineApplier } from './machine-applier.ts';
import { MachineReconciler } from './machine-reconciler.ts';
import { measurePools } from './metrics.ts';
import { instanceIdOfNode, NodeIndex } from './api/node-index.ts';
import { PoolObserver } from './observe/observer.ts';
import type { PoolOptions } from './observe/scope.ts';
import { isUsual } from './plan/pool-status.ts';
import { PoolReconciler } from './pool-reconciler.ts';
import { StatusWriter } from './api/status-writer.ts';

const BACKOFF: Backoff = { firstMs: 500, maxMs: 30_000 };
const POOL_WORKERS = 4;
const MACHINE_WORKERS = 64;
/** Machines change in bursts, and their pool's status is not worth a write for each. */
const GATHER_MS = 200;

export interface PoolControllerContext extends ControllerContext {
  readonly pools: WatchCache<NodePool>;
  readonly machines: WatchCache<Machine>;
}

/** Queues pools and Machines when they, their Nodes or the time give cause to. */
export class NodePoolController implements Controller {
  readonly #observer: PoolObserver;
  readonly #bootstrap: BootstrapEndpoint;
  readonly #leakGuard: LeakGuard;
  readonly #poolQueue: WorkQueue;
  readonly #machineQueue: WorkQueue;
  /** The keys whose last reconcile failed. Their queue tries them again with back-off, so the poll leaves them out. */
  readonly #failing = { pools: new Set<string>(), machines: new Set<string>() };
  readonly #keysByInstanceId = new Map<string, string>();
  readonly #changedPools = new Set<string>();

  constructor(
    private readonly context: PoolControllerContext,
    cloud: Cloud,
    options: PoolOptions,
  ) {
    const { client, nodes, pools, machines, signal, metrics, log } = context;
    const observer = (this.#observer = new PoolObserver({
      cloud,
      client,
      options,
      nodeIndex: new NodeIndex(nodes.list()),
      nodes: () => nodes.list(),
      pools: () => pools.list(),
      machines: () => machines.list(),
      bootstrapProblem: () => this.#bootstrap.problem,
    }));
    nodes.onChange((before, after) => this.#onNodeChange(before, after));
    const events = new EventRecorder(client, 'nodepool-controller', signal, log);
    const writer = new ObjectWriter(client, machines);
    const status = new StatusWriter(writer);
    const bootstrap = (this.#bootstrap = new BootstrapEndpoint({ observer, status, events, metrics, log }));
    this.#leakGuard = new LeakGuard(observer, metrics, log);

    const applier = new MachineApplier({
      observer,
      bootstrap,
      machines: writer,
      nodes: new ObjectWriter(client, nodes),
      metrics,
    });
    const ofMachines = new MachineReconciler({ machines, observer, applier, status, events });
    const ofPools = new PoolReconciler({ pools, machines, observer, events });
    const common = { backoff: BACKOFF, metrics, log };
    this.#poolQueue = new WorkQueue({
      ...common,
      name: 'nodepool',
      concurrency: POOL_WORKERS,
      reconcile: notingFailures(this.#failing.pools, ofPools),
    });
    this.#machineQueue = new WorkQueue({
      ...common,
      name: 'machine',
      concurrency: MACHINE_WORKERS,
      reconcile: notingFailures(this.#failing.machines, ofMachines),
    });
  }

  async run(): Promise<void> {
    const { pools, machines, signal, metrics, log } = this.context;
    const { options } = this.#observer.scope;
    const ctx: Context = { signal, priority: 'background' };
    measurePools(metrics, this.#observer.scope);
    await this.#bootstrap.start({ signal, priority: 'urgent' });

    pools.onChange((before, after) => this.#onPoolChange(before, after));
    machines.onChange((before, after) => this.#onMachineChange(before, after));
    for (const pool of pools.list()) this.#poolQueue.add(keyOf(pool));
    for (const machine of machines.list()) this.#onMachineChange(undefined, machine);
    this.#poolQueue.start(signal);
    this.#machineQueue.start(signal);
    every(options.pollPeriodMs, signal, log, () => this.#poll(ctx));
    every(options.pollPeriodMs, signal, log, () => this.#leakGuard.markJoined(ctx));
    every(options.resyncPeriodMs, signal, log, () => this.#sweep(ctx));
    log.info({ namespace: options.namespace }, 'node pools started');
    await Promise.all([this.#poolQueue.stopped(), this.#machineQueue.stopped()]);
  }

  #onPoolChange(before: NodePool | undefined, after: NodePool | undefined): void {
    const pool = after ?? before;
    if (!pool || (before && after && isDeepStrictEqual(inputsOf(before), inputsOf(after)))) return;
    if (!after) this.#observer.forget(pool);
    this.#poolQueue.add(keyOf(pool));
    this.#queueMachines((machine) => machine.spec.pool === pool.metadata.name && !isSettled(machine));
  }

  #onMachineChange(before: Machine | undefined, after: Machine | undefined): void {
    const machine = after ?? before;
    if (!machine) return;
    const instanceId = instanceIdOf(machine);
    if (instanceId && after) this.#keysByInstanceId.set(instanceId, keyOf(machine));
    this.#queuePoolSoon(machine);
    if (after) {
      // The status is this controller's own work.
      if (!before || !isDeepStrictEqual(inputsOf(before), inputsOf(after)))
        this.#machineQueue.add(keyOf(after));
      return;
    }
    this.#keysByInstanceId.delete(instanceId ?? '');
    this.#observer.forget(machine);
    this.#queueMachines(
      (other) => other.spec.pool === machine.spec.pool && other.spec.slot === machine.spec.slot,
    );
  }

  #onNodeChange(before: Node | undefined, after: Node | undefined): void {
    this.#observer.scope.nodeIndex.update(before, after);
    const key = this.#keysByInstanceId.get(instanceIdOfNode(after ?? before) ?? '');
    const machine = this.context.machines.get(key ?? '');
    if (!machine) return;
    this.#machineQueue.add(keyOf(machine));
    this.#queuePoolSoon(machine);
  }

  #queuePoolSoon({ metadata: { namespace }, spec }: Machine): void {
    const key = keyOf({ metadata: { namespace, name: spec.pool } });
    if (this.#changedPools.has(key)) return;
    this.#changedPools.add(key);
    setTimeout(() => {
      this.#changedPools.delete(key);
      this.#poolQueue.add(key);
    }, GATHER_MS).unref();
  }

  #queueMachines(isWanted: (machine: Machine) => boolean, priority: Priority = 'urgent'): void {
    for (const machine of this.context.machines.list())
      if (isWanted(machine)) this.#machineQueue.add(keyOf(machine), priority);
  }

  /** Looks again at whatever waits. One read answers for all the instances, and for the Node controller too. */
  async #poll(ctx: Context): Promise<void> {
    const { scope } = this.#observer;
    await this.#bootstrap.start({ ...ctx, priority: 'urgent' });
    for (const pool of scope.pools())
      if (!isPoolSettled(pool) && !this.#failing.pools.has(keyOf(pool)))
        this.#poolQueue.add(keyOf(pool), 'background');

    const isDue = (machine: Machine): boolean =>
      !isSettled(machine) && !this.#failing.machines.has(keyOf(machine));
    const watched = scope
      .machines()
      .filter(
        (machine) => isDue(machine) && this.#observer.maxAgeFor(machine) === scope.options.pollPeriodMs,
      );
    const ids = watched.flatMap((machine) => instanceIdOf(machine) ?? []);
    // Each Machine reports a read that fails.
    await scope.cloud.inventory.instances
      .byId(ctx, ids, scope.options.pollPeriodMs / 2)
      .catch(() => undefined);
    this.#queueMachines(isDue, 'background');
  }

  async #sweep(ctx: Context): Promise<void> {
    const { pools, log } = this.context;
    await this.#leakGuard.sweep(ctx).finally(() => {
      for (const pool of pools.list()) this.#poolQueue.add(keyOf(pool), 'background');
      this.#queueMachines(isSettled, 'background');
    });
    log.debug('node pools swept');
  }
}

/** A queue does not try a UserError again, so that is left to the poll. */
function notingFailures(
  failing: Set<string>,
  reconciler: PoolReconciler | MachineReconciler,
): WorkQueueOptions['reconcile'] {
  return (key, ctx, log) => {
    failing.delete(key);
    return reconciler.reconcile(ctx, key, log).catch((error: unknown) => {
      if (!(error instanceof UserError)) failing.add(key);
      throw error;
    });
  };
}

function inputsOf({ metadata, spec }: Machine | NodePool): unknown {
  return [spec, metadata.deletionTimestamp, metadata.finalizers];
}

function isSettled(machine: Machine): boolean {
  return !isDeleted(machine) && readyConditionOf(machine)?.status === 'True';
}

function isPoolSettled({ status }: NodePool): boolean {
  return status?.conditions?.every(isUsual) ?? false;
}
