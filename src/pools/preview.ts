// Node pools as the commands see them: read once, with no memory of what went before.
import type { Context } from '../base/context.ts';
import { remarks, type Preview } from '../base/preview.ts';
import type { Cloud } from '../cloud/cloud.ts';
import { KubeClient } from '../kube/client.ts';
import { keyOf, type Node } from '../kube/objects.ts';
import { isDeleted } from './api/machines.ts';
import type { Machine, NodePool } from './api/types.ts';
import { describeMachineStep, describePoolStep } from './describe.ts';
import { NodeIndex } from './api/node-index.ts';
import { PoolObserver } from './observe/observer.ts';
import { explain, type PoolOptions } from './observe/scope.ts';
import { planMachine } from './plan/machine-plan.ts';
import { planPool } from './plan/pool-plan.ts';
import { poolStatusOf } from './plan/pool-status.ts';
import { listPools } from './start.ts';

export async function observePools(
  ctx: Context,
  { cloud, client, nodes }: { cloud: Cloud; client: KubeClient; nodes: readonly Node[] },
  options: PoolOptions,
): Promise<PoolObserver> {
  const { pools, machines } = await listPools(ctx, client, options.namespace);
  const nodeIndex = new NodeIndex(nodes);
  return new PoolObserver({
    cloud,
    client,
    options,
    nodeIndex,
    nodes: () => nodes,
    pools: () => pools,
    machines: () => machines,
  });
}

/** What the controller would do next about each pool and each Machine. */
export function previewPools(ctx: Context, observer: PoolObserver): Promise<Preview[]> {
  const { scope } = observer;
  return Promise.all([
    ...scope.pools().map((pool) => previewPool(ctx, observer, pool)),
    ...scope.machines().map((machine) => previewMachine(ctx, observer, machine)),
  ]);
}

async function previewPool(ctx: Context, observer: PoolObserver, pool: NodePool): Promise<Preview> {
  const inputs = await observer.pool(ctx, pool);
  const { references } = inputs;
  const brake = poolStatusOf(inputs).conditions.find(
    ({ type, status }) => type === 'RepairPaused' && status === 'True',
  );
  return {
    kind: 'NodePool',
    name: keyOf(pool),
    steps: planPool(inputs).map(describePoolStep),
    remarks: remarks('problem', [
      ...('image' in references || isDeleted(pool) ? [] : [references]),
      ...(brake ? [{ reason: brake.type, message: brake.message ?? '' }] : []),
    ]),
  };
}

async function previewMachine(ctx: Context, observer: PoolObserver, machine: Machine): Promise<Preview> {
  const subject = { kind: 'Machine', name: keyOf(machine) } as const;
  try {
    const inputs = await observer.machine(ctx, machine);
    const plan = planMachine(inputs);
    // Its pool says that once for all.
    const isPoolsProblem = 'means' in inputs && inputs.means !== undefined && 'reason' in inputs.means;
    return {
      ...subject,
      steps: plan.steps.map(describeMachineStep),
      remarks: remarks('problem', plan.isProblem && !isPoolsProblem ? [plan] : []),
    };
  } catch (error) {
    return { ...subject, steps: [], remarks: remarks('unknown', [explain(error)]) };
  }
}
