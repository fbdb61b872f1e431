// What the calls that only read answer.
import {
  instanceIdOf,
  isDeleted,
  NO_CAPACITY,
  ORDINARY_WAITS,
  phaseOf,
  readyConditionOf,
  sizeOf,
} from '../api/machines.ts';
import type { Machine } from '../api/types.ts';
import type { NodeIndex } from '../api/node-index.ts';
import { ERROR_CLASS, type ErrorInfo, type Group, type Instance } from './protocol.ts';
import { placeholderOf, type NodeGroup, type Snapshot } from './snapshot.ts';

export function describeGroup({ pool: { metadata, spec } }: NodeGroup): Group {
  const { minSize, maxSize } = spec;
  return { id: metadata.name, minSize, maxSize, debug: `NodePool ${metadata.name} (${minSize}:${maxSize})` };
}

/** A foreign Node is no error, since an error would end the client's whole loop. */
export function groupOfNode(snapshot: Snapshot, providerID: string): Group | undefined {
  const machine = snapshot.machine(providerID);
  const group = machine && snapshot.groups.get(machine.spec.pool);
  return group && describeGroup(group);
}

/** Each slot's eldest Machine, and those that are being deleted. A successor is no growth, so it is left out. */
export function instancesOf({ pool, slots }: NodeGroup, nodes: NodeIndex): Instance[] {
  const eldest = slots.flatMap(({ undeleted }) => undeleted.slice(0, 1));
  // The client deletes all instances with an error in one call, which we would refuse below minSize.
  const spare = Math.max(0, sizeOf(slots) - pool.spec.minSize);
  const blamed = new Set(eldest.filter(errorOf).reverse().slice(0, spare));
  return slots
    .flatMap(({ machines, undeleted }) => machines.filter((m) => m === undeleted[0] || isDeleted(m)))
    .map((machine) => ({
      // The client compares this with its Nodes' providerIDs as text, and deletes what has no match.
      id:
        nodes.nodeOn(instanceIdOf(machine))?.spec.providerID ??
        machine.spec.providerID ??
        placeholderOf(machine),
      status: {
        instanceState: stateOf(machine),
        ...(blamed.has(machine) && { errorInfo: errorOf(machine) }),
      },
    }));
}

/** A Failed Machine counts as being created, since the client heeds an error in no other state. */
function stateOf(machine: Machine): Instance['status']['instanceState'] {
  if (isDeleted(machine)) return 'instanceDeleting';
  return phaseOf(machine) === 'Running' ? 'instanceRunning' : 'instanceCreating';
}

function errorOf(machine: Machine): ErrorInfo | undefined {
  const phase = phaseOf(machine);
  const { reason, message = '' } = readyConditionOf(machine) ?? {};
  const isStuck = phase === 'Pending' && reason !== undefined && !ORDINARY_WAITS.includes(reason);
  if (!isStuck && phase !== 'Failed') return undefined;
  return {
    errorCode: reason || phase,
    errorMessage: message,
    instanceErrorClass: isStuck && reason === NO_CAPACITY ? ERROR_CLASS.capacity : ERROR_CLASS.other,
  };
}
