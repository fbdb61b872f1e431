// What the calls that change a pool's size do. A plan is whole or refused.
import { unique } from '../../base/lists.ts';
import { parseProviderId } from '../../cloud/identity/provider-id.ts';
import { generationOf, instanceIdOf, isDeleted, openLaunchOf, sizeOf } from '../api/machines.ts';
import type { Machine } from '../api/types.ts';
import type { NodeIndex } from '../api/node-index.ts';
import { Refusal, type NodeRef } from './protocol.ts';
import type { NodeGroup, Snapshot } from './snapshot.ts';

/** The size to grow to. */
export function planIncrease({ pool, slots }: NodeGroup, delta: number): number {
  if (delta <= 0) throw new Refusal('INVALID_ARGUMENT', `The delta is ${delta}. Send one above 0.`);
  const target = sizeOf(slots) + delta;
  if (target <= pool.spec.maxSize) return target;
  throw new Refusal(
    'FAILED_PRECONDITION',
    `${pool.metadata.name} would have ${target} Machines, above its maxSize of ${pool.spec.maxSize}. Raise maxSize.`,
  );
}

/** The eldest Machines of the slots to give up, from the highest slot down. */
export function planDecrease(group: NodeGroup, delta: number): Machine[] {
  if (delta >= 0) throw new Refusal('INVALID_ARGUMENT', `The delta is ${delta}. Send one below 0.`);
  const unfilled = group.slots
    .filter(({ machines }) => !machines.some(mayHaveInstance))
    .flatMap(({ undeleted }) => undeleted.slice(0, 1));
  if (unfilled.length < -delta) {
    throw new Refusal(
      'FAILED_PRECONDITION',
      `${group.pool.metadata.name} cannot shrink by ${-delta}: its slots without an instance number ${unfilled.length}. Name the others to NodeGroupDeleteNodes.`,
    );
  }
  checkMinSize(group, -delta);
  return unfilled.slice(delta).reverse();
}

/** The named Machines. One that is gone or going is left out, so that a repeated call spares its slot. */
export function planDeletion(
  snapshot: Snapshot,
  id: string,
  refs: readonly NodeRef[],
  nodes: NodeIndex,
): Machine[] {
  const group = snapshot.group(id);
  const named = refs.flatMap(({ providerID, name }) => {
    const machine = snapshot.machine(providerID);
    const isForeign = machine
      ? machine.spec.pool !== id
      : !providerID || nodes.nodeOn(parseProviderId(providerID)?.instanceId) !== undefined;
    if (isForeign) {
      throw new Refusal(
        'INVALID_ARGUMENT',
        `The Node ${JSON.stringify(name || providerID)} is not in ${id}. Ask NodeGroupForNode for its group.`,
      );
    }
    return machine && !isDeleted(machine) ? [machine] : [];
  });
  const doomed = new Set(named);
  // A slot whose elder stays is not given up.
  checkMinSize(group, group.slots.filter(({ undeleted: [eldest] }) => eldest && doomed.has(eldest)).length);
  return unique(named);
}

/** The undeleted Machines that would take the place of these, which need not exist any longer. */
export function successorsOf(elders: readonly Machine[], { slots }: NodeGroup): Machine[] {
  return slots.flatMap(({ index, undeleted }) => {
    const first = Math.min(...elders.filter(({ spec }) => spec.slot === index).map(generationOf));
    return undeleted.filter((machine) => generationOf(machine) > first);
  });
}

function mayHaveInstance(machine: Machine): boolean {
  return instanceIdOf(machine) !== undefined || openLaunchOf(machine) !== undefined;
}

function checkMinSize({ pool, slots }: NodeGroup, slotsToGo: number): void {
  const left = sizeOf(slots) - slotsToGo;
  if (slotsToGo === 0 || left >= pool.spec.minSize) return;
  throw new Refusal(
    'FAILED_PRECONDITION',
    `${pool.metadata.name} would have ${left} Machines, below its minSize of ${pool.spec.minSize}. Lower minSize.`,
  );
}
