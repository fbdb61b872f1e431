import { groupBy, sortBy } from '../../base/lists.ts';
import { parseProviderId } from '../../cloud/identity/provider-id.ts';
import type { Condition, ObjectMeta } from '../../kube/objects.ts';
import { apiVersionOf } from '../../kube/resource.ts';
import {
  MACHINE_FINALIZER,
  MACHINES,
  POOL_LABEL,
  type Launch,
  type Machine,
  type NodePool,
  type Phase,
} from './types.ts';

/** The reasons of a Machine's condition that other code goes by. */
export const NO_CAPACITY = 'NoCapacity';
export const NO_FREE_ADDRESS = 'NoFreeAddress';
export const AWAITING_PREDECESSOR = 'WaitingForPredecessor';
export const PREPARING = 'Preparing';
/** A Pending Machine with any other reason cannot launch. */
export const ORDINARY_WAITS = [AWAITING_PREDECESSOR, PREPARING];

/** A place in a pool. It holds one Machine, and during a replacement its successor too. */
export interface Slot {
  readonly index: number;
  /** The oldest first, with those that are being deleted. */
  readonly machines: readonly Machine[];
  readonly undeleted: readonly Machine[];
}

/** The slots that hold any Machine of the pool, in order. */
export function slotsOf(pool: string, all: readonly Machine[]): Slot[] {
  const own = sortBy(
    all.filter(({ spec }) => spec.pool === pool),
    (machine) => [machine.spec.slot, generationOf(machine)],
  );
  return Array.from(
    groupBy(own, ({ spec }) => spec.slot),
    ([index, machines]) => ({
      index,
      machines,
      undeleted: machines.filter((machine) => !isDeleted(machine)),
    }),
  );
}

/** The Machines are the size: there is no counter to race over. */
export function sizeOf(slots: readonly Slot[]): number {
  return slots.filter(({ undeleted }) => undeleted.length > 0).length;
}

/** The first Machines of the lowest free slots. Whoever else fills one of them picks the same name, and collides. */
export function machinesForNewSlots(pool: NodePool, slots: readonly Slot[], count: number): NewMachine[] {
  const taken = new Set(slots.map(({ index }) => index));
  const machines: NewMachine[] = [];
  for (let slot = 0; machines.length < count; slot++)
    if (!taken.has(slot)) machines.push(newMachine(pool, slot, 1));
  return machines;
}

export function successorIn(pool: NodePool, { index, machines }: Slot): NewMachine {
  return newMachine(pool, index, Math.max(...machines.map(generationOf)) + 1);
}

export interface NewMachine extends Pick<Machine, 'apiVersion' | 'kind' | 'spec'> {
  readonly metadata: Pick<ObjectMeta, 'name' | 'namespace' | 'labels' | 'finalizers'>;
}

/** It has no owner reference: a restored pool has a new UID, and Kubernetes would then delete its Machines. */
function newMachine(
  { metadata: { name, namespace } }: NodePool,
  slot: number,
  generation: number,
): NewMachine {
  return {
    apiVersion: apiVersionOf(MACHINES),
    kind: 'Machine',
    metadata: {
      name: `${name}-${slot}-${generation}`,
      namespace,
      labels: { [POOL_LABEL]: name },
      finalizers: [MACHINE_FINALIZER],
    },
    spec: { pool: name, slot },
  };
}

export function generationOf({ metadata }: Machine): number {
  return Number(/-(\d{1,9})$/.exec(metadata.name)?.[1] ?? 0);
}

export function isDeleted({ metadata }: Machine | NodePool): boolean {
  return metadata.deletionTimestamp !== undefined;
}

/** A Machine that was restored without its status keeps its instance. */
export function phaseOf({ spec, status }: Machine): Phase {
  return status?.phase ?? (spec.providerID ? 'Running' : 'Pending');
}

export function instanceIdOf({ spec, status }: Machine): string | undefined {
  return parseProviderId(spec.providerID ?? '')?.instanceId ?? status?.launch?.instanceID;
}

/** The attempt that has launched an instance, or may yet. */
export function openLaunchOf({ status }: Machine): Launch | undefined {
  return status?.launch?.refusal === undefined ? status?.launch : undefined;
}

export function readyConditionOf({ status }: Machine | NodePool): Condition | undefined {
  return status?.conditions?.find(({ type }) => type === 'Ready');
}
