import type { Logger } from 'pino';
import type { Context } from '../base/context.ts';
import type { Outcome } from '../kube/work-queue.ts';
import { EventRecorder } from '../kube/events.ts';
import { collectionPath } from '../kube/resource.ts';
import { listAll, WatchCache } from '../kube/watch-cache.ts';
import { ObjectWriter } from '../kube/writer.ts';
import { isDeleted } from './api/machines.ts';
import { MACHINES, POOL_FINALIZER, type Machine, type NodePool } from './api/types.ts';
import { describePoolStep, logLineOf } from './describe.ts';
import { PoolObserver } from './observe/observer.ts';
import type { PoolInputs } from './plan/pool-inputs.ts';
import { planPool, type PoolStep } from './plan/pool-plan.ts';
import { poolStatusOf } from './plan/pool-status.ts';
import { StatusWriter } from './status-writer.ts';

export interface PoolContext {
  readonly pools: WatchCache<NodePool>;
  readonly machines: WatchCache<Machine>;
  readonly observer: PoolObserver;
  readonly events: EventRecorder;
}

/** Creates and deletes a pool's Machines, and reports on them. */
export class PoolReconciler {
  readonly #pools: ObjectWriter<NodePool>;
  readonly #machines: ObjectWriter<Machine>;
  readonly #status: StatusWriter<NodePool>;

  constructor(private readonly context: PoolContext) {
    const { client } = context.observer.scope;
    this.#pools = new ObjectWriter(client, context.pools);
    this.#machines = new ObjectWriter(client, context.machines);
    this.#status = new StatusWriter(this.#pools);
  }

  async reconcile(ctx: Context, key: string, log: Logger): Promise<Outcome> {
    const { pools, observer } = this.context;
    const pool = pools.get(key);
    if (!pool) return undefined;
    const inputs = await observer.pool(ctx, pool);
    const reported = await this.#report(ctx, inputs);
    if (planPool(inputs).length === 0) return undefined;

    // The cache may lack a Machine that this controller or the autoscaler has just made.
    const { client, options } = observer.scope;
    const checked = await observer.pool(ctx, reported, true);
    const { objects: machines } = await listAll(ctx, client, MACHINES, { namespace: options.namespace });
    if (pools.get(key)?.metadata.generation !== pool.metadata.generation) return { retryAfterMs: 0 };
    for (const step of planPool({ ...checked, machines })) {
      await this.#apply(ctx, reported, step);
      log.info({ step: step.kind }, logLineOf(describePoolStep(step)));
    }
    return undefined;
  }

  async #apply(ctx: Context, pool: NodePool, step: PoolStep): Promise<unknown> {
    const { observer, events } = this.context;
    switch (step.kind) {
      case 'add-finalizer':
        return this.#pools.addFinalizer(ctx, pool, POOL_FINALIZER);
      case 'remove-finalizer':
        return this.#pools.removeFinalizer(ctx, pool, POOL_FINALIZER);
      case 'create-machine':
        await observer.scope.client.create(
          ctx,
          collectionPath(MACHINES, pool.metadata.namespace),
          step.machine,
        );
        return events.normal(
          pool,
          'CreatedMachine',
          `Created ${step.machine.metadata.name}, because ${step.why}.`,
        );
      case 'delete-machine':
        await this.#machines.delete(ctx, step.machine);
        return events.normal(
          pool,
          'DeletedMachine',
          `Deleted ${step.machine.metadata.name}, because ${step.why}.`,
        );
    }
  }

  async #report(ctx: Context, inputs: PoolInputs): Promise<NodePool> {
    const { pool, references } = inputs;
    const status = poolStatusOf(inputs);
    const written = await this.#status.write(ctx, pool, status);
    for (const { type, status: value, reason = '', message = '' } of status.conditions) {
      const isProblem =
        type === 'RepairPaused'
          ? value === 'True'
          : type === 'Ready' && !('image' in references) && !isDeleted(pool);
      const isNew = !pool.status?.conditions?.some(
        (earlier) => earlier.type === type && earlier.reason === reason,
      );
      if (isProblem && isNew) this.context.events.warning(pool, reason, message);
    }
    return written;
  }
}
