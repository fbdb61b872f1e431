import type { Context } from '../base/context.ts';
import { keyOf } from '../kube/objects.ts';
import type { Explanation, NodePool } from './api/types.ts';
import { PoolObserver } from './observe/observer.ts';
import { isUsual, poolStatusOf } from './plan/pool-status.ts';

export interface PoolSummary {
  readonly pool: string;
  readonly minSize: number;
  readonly maxSize: number;
  readonly size: number;
  readonly ready: number;
  readonly upToDate: number;
  /** Whether every Machine has a Ready Node, and another could be launched. */
  readonly isReady: boolean;
  /** The conditions that are not as they should be. */
  readonly states: readonly Explanation[];
}

/** From the Machines and Nodes as they are now, so that it holds while no controller runs. */
export async function summarizePool(
  ctx: Context,
  observer: PoolObserver,
  pool: NodePool,
): Promise<PoolSummary> {
  const { size = 0, ready = 0, upToDate = 0, conditions } = poolStatusOf(await observer.pool(ctx, pool));
  const unusual = conditions.filter((condition) => !isUsual(condition));
  const { minSize, maxSize } = pool.spec;
  return {
    pool: keyOf(pool),
    minSize,
    maxSize,
    size,
    ready,
    upToDate,
    isReady: !unusual.some(({ type }) => type === 'Ready'),
    states: unusual.map(({ type, reason = '', message = '' }) => ({
      reason: type === 'RepairPaused' ? type : reason,
      message,
    })),
  };
}
