import { openLaunchOf, phaseOf, readyConditionOf, sizeOf, type Slot } from '../api/machines.ts';
import { isOutdated } from '../api/template.ts';
import type { Explanation, Machine, NodePool, Resolved } from '../api/types.ts';

/** All that a pool's plan and status are made from. */
export interface PoolInputs {
  readonly pool: NodePool;
  /** Those of other pools may be among them. */
  readonly machines: readonly Machine[];
  /** What the template's names stand for, or why nothing can be launched from it. */
  readonly references: Resolved | Explanation;
  /** Undefined while the Machine's Node is Ready. */
  readonly unreadyForMs: (machine: Machine) => number | undefined;
}

const MAX_UNREADY_SHARE = 0.2;

export function canLaunch({ references }: PoolInputs): boolean {
  return 'image' in references;
}

/** The phase stays Running when the Node stops being Ready. */
export function hasRun(machine: Machine): boolean {
  return phaseOf(machine) === 'Running';
}

export function isUnready({ unreadyForMs }: PoolInputs, machine: Machine): boolean {
  return hasRun(machine) && unreadyForMs(machine) !== undefined;
}

/** Its Node is Ready, and its instance has the tags and the address that it needs to take over from another. */
export function isServing(inputs: PoolInputs, machine: Machine): boolean {
  return hasRun(machine) && !isUnready(inputs, machine) && readyConditionOf(machine)?.status === 'True';
}

/** A Machine that has launched nothing yet will take the template as it is then. */
export function isCurrent({ pool, references }: PoolInputs, machine: Machine): boolean {
  const launch = openLaunchOf(machine);
  const subnets = 'image' in references ? references.subnets : (pool.status?.subnets ?? []);
  return (
    !launch ||
    !isOutdated(
      launch,
      pool.spec.template,
      subnets.map(({ id }) => id),
    )
  );
}

/** The slots that have had a Ready Node, and now have none. */
export function unreadySlots(inputs: PoolInputs, slots: readonly Slot[]): Slot[] {
  return slots.filter(
    ({ undeleted }) =>
      undeleted.some(hasRun) && undeleted.every((machine) => !hasRun(machine) || isUnready(inputs, machine)),
  );
}

/** So many Nodes at once point to the network or the control plane, which new instances would not mend. */
export function isRepairPaused(inputs: PoolInputs, slots: readonly Slot[]): boolean {
  const { length } = unreadySlots(inputs, slots);
  return length > 1 && length > MAX_UNREADY_SHARE * sizeOf(slots);
}

/**
 * With maxSurge 0 a roll gives up a working Machine before the template has proven itself. That is remembered, since
 * the autoscaler may delete the slot that failed, and the roll would then go on to the next.
 */
export function unprovenTemplateHash(inputs: PoolInputs, slots: readonly Slot[]): string | undefined {
  const { pool, references } = inputs;
  const stored = pool.status?.unprovenTemplateHash;
  if (!('image' in references)) return stored;
  const isProven = slots.some(({ undeleted }) =>
    undeleted.some((machine) => isServing(inputs, machine) && isCurrent(inputs, machine)),
  );
  if (isProven || pool.spec.maxSurge > 0) return undefined;
  const isRolling = slots.some(({ machines }) =>
    machines.slice(0, -1).some((machine) => !isCurrent(inputs, machine)),
  );
  return isRolling || stored === references.templateHash ? references.templateHash : undefined;
}
