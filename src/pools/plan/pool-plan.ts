// Which Machines a pool creates and deletes. Rolling and repair are the same move: a successor is created in
// the slot, and the older Machines are deleted once it serves.
import { sortBy } from '../../base/lists.ts';
import {
  isDeleted,
  machinesForNewSlots,
  NO_CAPACITY,
  NO_FREE_ADDRESS,
  phaseOf,
  readyConditionOf,
  sizeOf,
  slotsOf,
  successorIn,
  type NewMachine,
  type Slot,
} from '../api/machines.ts';
import { repairAfterMs } from '../api/template.ts';
import { POOL_FINALIZER, type Machine } from '../api/types.ts';
import {
  canLaunch,
  hasRun,
  isCurrent,
  isRepairPaused,
  isServing,
  isUnready,
  unprovenTemplateHash,
  type PoolInputs,
} from './pool-inputs.ts';

export type PoolStep =
  | { readonly kind: 'add-finalizer' | 'remove-finalizer' }
  | { readonly kind: 'create-machine'; readonly machine: NewMachine; readonly why: string }
  | { readonly kind: 'delete-machine'; readonly machine: Machine; readonly why: string };

/** The steps depend on each other: stop at the first that fails. */
export function planPool(inputs: PoolInputs): PoolStep[] {
  const { pool } = inputs;
  const slots = slotsOf(pool.metadata.name, inputs.machines);
  const hasFinalizer = pool.metadata.finalizers.includes(POOL_FINALIZER);
  if (isDeleted(pool)) {
    if (slots.length === 0) return hasFinalizer ? [{ kind: 'remove-finalizer' }] : [];
    return slots.flatMap((slot) => deleteSlot(slot, 'its pool is being deleted'));
  }

  const isPaused = isRepairPaused(inputs, slots);
  const steps = planSize(inputs, slots);
  if (steps.length === 0) steps.push(...slots.flatMap((slot) => continueMove(inputs, slot, isPaused)));
  if (steps.length === 0 && !isPaused && canLaunch(inputs))
    steps.push(...(makeRoom(inputs, slots) ?? startMoves(inputs, slots)));
  return hasFinalizer ? steps : [{ kind: 'add-finalizer' }, ...steps];
}

function planSize(inputs: PoolInputs, slots: readonly Slot[]): PoolStep[] {
  const { pool } = inputs;
  const { minSize, maxSize } = pool.spec;
  const size = sizeOf(slots);
  if (size < minSize)
    return machinesForNewSlots(pool, slots, minSize - size).map((machine) =>
      create(machine, `the pool is below its minSize of ${minSize}`),
    );

  const firstToGo = sortBy(
    slots.filter(({ undeleted }) => undeleted.length > 0),
    ({ index, undeleted }) => [
      !undeleted.some((machine) => isServing(inputs, machine)),
      -Date.parse(undeleted[0]?.metadata.creationTimestamp ?? ''),
      -index,
    ],
  );
  return firstToGo
    .slice(0, Math.max(0, size - maxSize))
    .flatMap((slot) => deleteSlot(slot, `the pool is above its maxSize of ${maxSize}`));
}

/** Replaces a Machine that will never serve, and deletes those that are no longer needed. */
function continueMove(inputs: PoolInputs, slot: Slot, isPaused: boolean): PoolStep[] {
  const newest = slot.undeleted.at(-1);
  if (!newest) return [];
  const older = slot.undeleted.slice(0, -1);
  const steps = older
    .filter((machine) => !hasRun(machine))
    .map((machine) => remove(machine, 'it has a successor'));
  const why = hasRun(newest) ? undefined : whyUseless(inputs, newest);

  // The edit was undone, or the Node that was to be repaired has recovered.
  const isSound = (machine: Machine): boolean => isServing(inputs, machine) && isCurrent(inputs, machine);
  const isSpare = hasRun(newest)
    ? !isPaused && (isDueForRepair(inputs, newest) || !isCurrent(inputs, newest))
    : why !== undefined || phaseOf(newest) === 'Pending';
  if (isSpare && older.some(isSound))
    return [...steps, remove(newest, 'the Machine that it was to replace can stay')];
  if (why)
    return [
      ...steps,
      create(successorIn(inputs.pool, slot), `${newest.metadata.name} ${why}`),
      remove(newest, `it ${why}`),
    ];

  if (isPaused || !isServing(inputs, newest)) return steps;
  return [
    ...steps,
    ...older.filter(hasRun).map((machine) => remove(machine, `${newest.metadata.name} replaces it`)),
  ];
}

/**
 * With maxSurge 0, deletes a Machine ahead of its successor's launch, in one slot at a time. A repair does so only
 * if the successor has found no room, because an outage looks just like a Node that needs repair.
 */
function makeRoom(inputs: PoolInputs, slots: readonly Slot[]): PoolStep[] | undefined {
  const isBusy = slots.some(({ machines, undeleted }) => machines.some(isDeleted) || !undeleted.some(hasRun));
  if (inputs.pool.spec.maxSurge > 0 || isBusy) return undefined;
  for (const { undeleted } of slots) {
    const [successor, ...older] = undeleted.toReversed();
    if (!successor || phaseOf(successor) !== 'Pending') continue;
    const lacksRoom = [NO_CAPACITY, NO_FREE_ADDRESS].includes(readyConditionOf(successor)?.reason ?? '');
    if (
      older.some((machine) => !isCurrent(inputs, machine) || (lacksRoom && isDueForRepair(inputs, machine)))
    )
      return older.map((machine) => remove(machine, `${successor.metadata.name} needs its room`));
  }
  return undefined;
}

function whyUseless(inputs: PoolInputs, machine: Machine): string | undefined {
  if (phaseOf(machine) === 'Failed') return 'has failed';
  return canLaunch(inputs) && !isCurrent(inputs, machine) ? 'is outdated, and never ran' : undefined;
}

function startMoves(inputs: PoolInputs, slots: readonly Slot[]): PoolStep[] {
  const { pool } = inputs;
  const replaceable = slots.flatMap((slot) => {
    const newest = slot.undeleted.at(-1);
    return newest && hasRun(newest) ? { slot, newest } : [];
  });
  const replace = ({ slot, newest }: (typeof replaceable)[number], why: string): PoolStep =>
    create(successorIn(pool, slot), `${newest.metadata.name} ${why}`);

  const isRepairing = slots.some(({ undeleted }) =>
    undeleted.slice(0, -1).some((machine) => isUnready(inputs, machine)),
  );
  const broken = replaceable.find(({ newest }) => isDueForRepair(inputs, newest));
  if (broken && !isRepairing) return [replace(broken, `has had no Ready Node for ${pool.spec.repairAfter}`)];

  if (unprovenTemplateHash(inputs, slots) !== undefined) return [];
  const room =
    Math.max(pool.spec.maxSurge, 1) - slots.flatMap((slot) => startingOrLeaving(inputs, slot)).length;
  const outdated = replaceable.filter(({ newest }) => !isCurrent(inputs, newest));
  return sortBy(outdated, ({ slot, newest }) => [isUnready(inputs, newest), slot.index])
    .slice(0, Math.max(0, room))
    .map((each) => replace(each, 'is outdated'));
}

function startingOrLeaving(inputs: PoolInputs, { machines, undeleted }: Slot): Machine[] {
  const isSuccessor = (machine: Machine): boolean => undeleted.indexOf(machine) > 0;
  const isStarting = (machine: Machine): boolean =>
    !isServing(inputs, machine) && !isUnready(inputs, machine);
  return machines.filter((machine) => isDeleted(machine) || isSuccessor(machine) || isStarting(machine));
}

function isDueForRepair({ pool, unreadyForMs }: PoolInputs, machine: Machine): boolean {
  return (unreadyForMs(machine) ?? -1) >= repairAfterMs(pool);
}

/** Successors go first, so that an interruption leaves the slot with the Machine that serves. */
function deleteSlot({ undeleted }: Slot, why: string): PoolStep[] {
  return undeleted.toReversed().map((machine) => remove(machine, why));
}

function create(machine: NewMachine, why: string): PoolStep {
  return { kind: 'create-machine', machine, why };
}

function remove(machine: Machine, why: string): PoolStep {
  return { kind: 'delete-machine', machine, why };
}
