import type { Logger } from 'pino';
import { batched } from '../../base/batched.ts';
import type { Context } from '../../base/context.ts';
import { isCloudError } from '../../cloud/calls/cloud-error.ts';
import type { Cloud } from '../../cloud/cloud.ts';
import { FRESH } from '../../cloud/inventory/list-cache.ts';
import type { ControllerContext } from '../../kube/controller.ts';
import { type Outcome, WorkQueue } from '../../kube/work-queue.ts';
import type { Applier } from '../apply/applier.ts';
import type { SharedGroups } from '../apply/shared-groups.ts';
import { readSnapshot, unsureForMs } from '../observe/snapshot.ts';
import { planCollection } from './collection.ts';

const CONCURRENCY = 8;
const BLOCKED_RETRY_MS = 30_000;

/** Deletes our groups and target groups that no Service needs any more. It never deletes a balancer. */
export class GarbageCollector {
  readonly queue: WorkQueue;
  readonly #findUnused = batched(() => [...planCollection(this.shared.inputs).keys()]);

  constructor(
    { metrics, log }: ControllerContext,
    private readonly cloud: Cloud,
    private readonly shared: SharedGroups,
    private readonly applier: Applier,
  ) {
    this.queue = new WorkQueue({
      name: 'collector',
      concurrency: CONCURRENCY,
      backoff: { firstMs: 1000, maxMs: 300_000 },
      metrics,
      log,
      reconcile: (id, ctx, keyLog) => this.#reconcile(ctx, id, keyLog),
    });
  }

  /** Tries once to delete each. Those that are blocked stay queued. */
  async collect(): Promise<void> {
    const ids = await this.#findUnused();
    await Promise.allSettled(ids.map((id) => this.queue.run(id, 'background')));
  }

  async #reconcile(ctx: Context, id: string, log: Logger): Promise<Outcome> {
    if (!planCollection(this.shared.inputs).has(id)) return;
    this.cloud.inventory.network?.targetGroups.invalidateTags([id]);
    await readSnapshot(ctx, this.cloud, FRESH);
    await this.shared.tidy(ctx);
    const step = planCollection(this.shared.inputs).get(id);
    try {
      if (step) await this.applier.applyAll(ctx, [step], log);
      return undefined;
    } catch (error) {
      if (!isCloudError(error, 'in-use')) throw error;
      log.debug(error.message);
      return {
        retryAfterMs: this.shared.hasPostponedRevocations ? unsureForMs(this.cloud) : BLOCKED_RETRY_MS,
      };
    }
  }
}
