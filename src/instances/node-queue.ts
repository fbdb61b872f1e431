import type { ControllerContext } from '../kube/controller.ts';
import { WorkQueue, type WorkQueueOptions } from '../kube/work-queue.ts';

/** Workers mostly wait for one shared call, and the more of them wait together the fewer calls there are. */
const CONCURRENCY = 10_000;

/** A queue with a key for each machine, so that one machine's failure delays no other. */
export function nodeQueue(
  { metrics, log }: ControllerContext,
  name: string,
  reconcile: WorkQueueOptions['reconcile'],
): WorkQueue {
  const backoff = { firstMs: 500, maxMs: 60_000 };
  return new WorkQueue({ name, concurrency: CONCURRENCY, backoff, metrics, log, reconcile });
}
