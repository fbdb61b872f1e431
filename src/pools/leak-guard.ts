import type { Logger } from 'pino';
import type { Context } from '../base/context.ts';
import { messageOf } from '../base/errors.ts';
import { formatList, groupBy } from '../base/lists.ts';
import type { Metrics } from '../metrics/metrics.ts';
import { instanceIdOf, isDeleted } from './api/machines.ts';
import { PoolObserver } from './observe/observer.ts';
import { credentialsOf } from './observe/scope.ts';
import { hasJoined, isInstanceOf, JOINED_TAGS } from './api/ownership.ts';
import { findStrays, readStrays, terminateStray } from './strays.ts';

const RETRY_MS = 60_000;

/** Marks the instances that have joined, and terminates those that never did and have no Machine. */
export class LeakGuard {
  /** When tags that were refused may be tried again, by instance ID. */
  readonly #retryAt = new Map<string, number>();

  constructor(
    private readonly observer: PoolObserver,
    private readonly metrics: Metrics,
    private readonly log: Logger,
  ) {}

  /** All that have joined since the last time share a call. */
  async markJoined(ctx: Context): Promise<void> {
    const { scope, secrets } = this.observer;
    const { cluster, inventory } = scope.cloud;
    for (const [id, at] of this.#retryAt) if (at < performance.now()) this.#retryAt.delete(id);
    const due = scope.machines().flatMap((machine) => {
      const instance = inventory.instances.cached(instanceIdOf(machine) ?? '');
      const isUnmarked =
        instance?.state === 'running' && !hasJoined(instance) && !this.#retryAt.has(instance.id);
      const isDue =
        isUnmarked &&
        scope.nodeIndex.nodeOn(instance.id) &&
        !isDeleted(machine) &&
        isInstanceOf(cluster, machine, instance);
      return isDue ? { id: instance.id, secretName: credentialsOf(scope, machine) } : [];
    });
    for (const [secretName, instances] of groupBy(due, (each) => each.secretName)) {
      const launcher = secrets.launcher(ctx, secretName);
      const results = await Promise.allSettled(
        instances.map(async ({ id }) => (await launcher).tag(ctx, id, JOINED_TAGS)),
      );
      const failed = instances
        .filter((_, index) => results[index]?.status === 'rejected')
        .map(({ id }) => id);
      for (const id of failed) this.#retryAt.set(id, performance.now() + RETRY_MS);
      const failure = results.find((result) => result.status === 'rejected');
      if (failure && !ctx.signal.aborted)
        this.log.warn(`Cannot tag ${formatList(failed)} as joined. ${messageOf(failure.reason)}`);
    }
  }

  async sweep(ctx: Context): Promise<void> {
    const { observer, metrics, log } = this;
    const { scope } = observer;
    const instances = await scope.cloud.inventory.instances.all(ctx, scope.options.resyncPeriodMs / 2);
    const strays = findStrays(scope.cloud.cluster, instances, scope.machines(), scope.nodes(), Date.now());
    for (const joined of [true, false])
      metrics.strayInstances.set(
        { joined: String(joined) },
        strays.filter(({ instance }) => hasJoined(instance) === joined).length,
      );
    if (strays.every(({ whyKept }) => whyKept)) return;
    for (const { instance, whyKept } of await readStrays(ctx, scope)) {
      if (whyKept) continue;
      await terminateStray(ctx, observer, instance.id).then(
        () =>
          log.info({ instance: instance.id }, 'terminated an instance that has no Machine and never joined'),
        (error: unknown) =>
          log.warn(
            `Cannot terminate ${instance.id}, which has no Machine and never joined. ${messageOf(error)}`,
          ),
      );
    }
  }
}
