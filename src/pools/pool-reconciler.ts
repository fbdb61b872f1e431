import type { Logger } from 'pino';
import type { Context } from '../base/context.ts';
import { messageOf } from '../base/errors.ts';
import { isConflict, isNotFound } from '../kube/errors.ts';
import { EventRecorder } from '../kube/events.ts';
import { keyOf } from '../kube/objects.ts';
import { collectionPath } from '../kube/resource.ts';
import { listAll, WatchCache } from '../kube/watch-cache.ts';
import type { Outcome } from '../kube/work-queue.ts';
import { ObjectWriter } from '../kube/writer.ts';
import { isDeleted } from './api/machines.ts';
import { MACHINES, POOL_FINALIZER, type Explanation, type Machine, type NodePool } from './api/types.ts';
import { describePoolStep, logLineOf } from './describe.ts';
import { PoolObserver } from './observe/observer.ts';
import type { PoolInputs } from './plan/pool-inputs.ts';
import { planPool, type PoolStep } from './plan/pool-plan.ts';
import { poolStatusOf } from './plan/pool-status.ts';
import { StatusWriter } from './api/status-writer.ts';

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
  /** Why a pool's last plan was refused, by its key. */
  readonly #failures = new Map<string, Explanation>();

  constructor(private readonly context: PoolContext) {
    const { client } = context.observer.scope;
    this.#pools = new ObjectWriter(client, context.pools);
    this.#machines = new ObjectWriter(client, context.machines);
    this.#status = new StatusWriter(this.#pools);
  }

  async reconcile(ctx: Context, key: string, log: Logger): Promise<Outcome> {
    const { pools, observer } = this.context;
    const pool = pools.get(key);
    const inputs = pool && (await observer.pool(ctx, pool));
    const isDue = inputs !== undefined && planPool(inputs).length > 0;
    if (!isDue) this.#failures.delete(key);
    if (!inputs) return undefined;
    const reported = await this.#report(ctx, inputs);
    if (!isDue) return undefined;

    try {
      await this.#act(ctx, reported, log);
      return this.#failures.delete(key) ? { retryAfterMs: 0 } : undefined;
    } catch (error) {
      if (isConflict(error) || isNotFound(error) || ctx.signal.aborted) throw error;
      this.#failures.set(key, {
        reason: 'KubernetesRefused',
        message: `The pool's Machines cannot be changed. ${messageOf(error)}`,
      });
      await this.#report(ctx, { ...inputs, pool: pools.get(key) ?? reported });
      throw error;
    }
  }

  /** Plans again from a list: the cache may lack a Machine that this controller or the autoscaler has just made. */
  async #act(ctx: Context, pool: NodePool, log: Logger): Promise<void> {
    const { pools, observer } = this.context;
    const { client, options } = observer.scope;
    const inputs = await observer.pool(ctx, pool, true);
    const { objects: machines } = await listAll(ctx, client, MACHINES, { namespace: options.namespace });
    // An edit has queued the pool again.
    if (pools.get(keyOf(pool))?.metadata.generation !== pool.metadata.generation) return;
    // What the steps rest on must be stored first.
    const reported = await this.#report(ctx, { ...inputs, machines });
    for (const step of planPool({ ...inputs, machines })) {
      await this.#apply(ctx, reported, step);
      log.info({ step: step.kind }, logLineOf(describePoolStep(step)));
    }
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
        events.normal(pool, 'CreatedMachine', `Created ${step.machine.metadata.name}, because ${step.why}.`);
        return;
      case 'delete-machine':
        await this.#machines.delete(ctx, step.machine);
        events.normal(pool, 'DeletedMachine', `Deleted ${step.machine.metadata.name}, because ${step.why}.`);
        return;
    }
  }

  async #report(ctx: Context, inputs: PoolInputs): Promise<NodePool> {
    const { pool, references } = inputs;
    const status = poolStatusOf(inputs, this.#failures.get(keyOf(pool)));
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
