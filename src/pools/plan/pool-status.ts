import { sortBy } from '../../base/lists.ts';
import type { Condition } from '../../kube/objects.ts';
import { isDeleted, phaseOf, readyConditionOf, sizeOf, slotsOf, type Slot } from '../api/machines.ts';
import type { Explanation, Machine, PoolStatus } from '../api/types.ts';
import {
  canLaunch,
  hasRun,
  isCurrent,
  isRepairPaused,
  isServing,
  unprovenTemplateHash,
  unreadySlots,
  type PoolInputs,
} from './pool-inputs.ts';

/** Without transition times. While the template has a problem, what its names last stood for stays. `failure` is that of the last plan. */
export function poolStatusOf(
  inputs: PoolInputs,
  failure?: Explanation,
): PoolStatus & { readonly conditions: readonly Condition[] } {
  const { pool, references } = inputs;
  const slots = slotsOf(pool.metadata.name, inputs.machines);
  const filled = slots.filter(({ undeleted }) => undeleted.length > 0);
  const unready = filled.filter(({ undeleted }) => !undeleted.some((machine) => isServing(inputs, machine)));
  const upToDate = filled.filter(({ undeleted }) =>
    undeleted.every((machine) => hasRun(machine) && isCurrent(inputs, machine)),
  );
  return {
    ...('image' in references && references),
    observedGeneration: pool.metadata.generation,
    size: filled.length,
    ready: filled.length - unready.length,
    upToDate: upToDate.length,
    unprovenTemplateHash: unprovenTemplateHash(inputs, slots),
    conditions: [
      failure ? { type: 'Ready', status: 'False', ...failure } : readiness(inputs, slots, unready),
      rollProgress(inputs, slots),
      repairBrake(inputs, slots),
    ],
  };
}

/** Whether a pool's condition is as it is while all is well. */
export function isUsual({ type, status }: Condition): boolean {
  return (status === 'True') !== (type === 'RepairPaused');
}

function readiness(
  { pool, references }: PoolInputs,
  slots: readonly Slot[],
  unready: readonly Slot[],
): Condition {
  const notReady = (explanation: Explanation): Condition => ({
    type: 'Ready',
    status: 'False',
    ...explanation,
  });
  if (isDeleted(pool)) {
    const { message } = waitOf(slots.flatMap(({ machines }) => machines));
    return notReady({ reason: 'Deleting', message: `The pool goes once its Machines have. ${message}` });
  }
  if (!('image' in references)) return notReady(references);
  if (unready.length > 0) {
    const { reason, message } = waitOf(unready.flatMap(({ undeleted }) => undeleted.slice(-1)));
    return notReady({ reason, message: `Not ready: ${unready.length} of ${sizeOf(slots)}. ${message}` });
  }
  if (sizeOf(slots) < pool.spec.minSize)
    return notReady({ reason: 'BelowMinSize', message: 'Machines are being created.' });
  const caveat = references.capacity
    ? ''
    : " The first instance type's size is unknown, so the autoscaler cannot grow the pool from zero.";
  return {
    type: 'Ready',
    status: 'True',
    reason: 'Ready',
    message: `Every Machine has a Ready Node.${caveat}`,
  };
}

function rollProgress(inputs: PoolInputs, slots: readonly Slot[]): Condition {
  const all = slots.flatMap(({ machines }) => machines);
  const outdated = all.filter((machine) => !isCurrent(inputs, machine));
  if (outdated.length === 0)
    return {
      type: 'UpToDate',
      status: 'True',
      reason: 'UpToDate',
      message: 'Every Machine has the present template.',
    };
  const count = `Outdated Machines: ${outdated.length}.`;
  const blocker = !canLaunch(inputs) ? 'Ready' : isRepairPaused(inputs, slots) ? 'RepairPaused' : undefined;
  if (blocker) {
    const message = `${count} None is replaced for now: see the condition ${blocker}.`;
    return { type: 'UpToDate', status: 'False', reason: 'RollBlocked', message };
  }
  const moving = all.filter((machine) => isDeleted(machine) || !isServing(inputs, machine));
  if (moving.length === 0 && unprovenTemplateHash(inputs, slots) !== undefined) {
    const message = `${count} One Node was given up for this template, and no Machine of it has run. Correct it, or raise maxSurge.`;
    return { type: 'UpToDate', status: 'False', reason: 'RollBlocked', message };
  }
  return {
    type: 'UpToDate',
    status: 'False',
    reason: 'Rolling',
    message: `${count} ${waitOf(moving).message}`.trim(),
  };
}

function repairBrake(inputs: PoolInputs, slots: readonly Slot[]): Condition {
  if (!isRepairPaused(inputs, slots))
    return {
      type: 'RepairPaused',
      status: 'False',
      reason: 'FewUnready',
      message: 'Few Nodes are unready, or none.',
    };
  const message =
    `${unreadySlots(inputs, slots).length} of ${sizeOf(slots)} Nodes are unready, which points to the network or the ` +
    'control plane. Only Machines that have failed are replaced. To replace another, terminate its instance.';
  return { type: 'RepairPaused', status: 'True', reason: 'ManyUnready', message };
}

/** What one of these Machines waits for. One that cannot launch says the most. */
function waitOf(machines: readonly Machine[]): Explanation {
  const explained = machines.filter((machine) => readyConditionOf(machine)?.status === 'False');
  const [first] = sortBy(explained, (machine) => [phaseOf(machine) === 'Pending']);
  const { reason = 'MachinesNotReady', message = '' } = (first && readyConditionOf(first)) ?? {};
  return { reason, message: first ? `${first.metadata.name}: ${message}` : '' };
}
