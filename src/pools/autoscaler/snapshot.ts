import { parseProviderId } from '../../cloud/identity/provider-id.ts';
import { instanceIdOf, isDeleted, slotsOf, type Slot } from '../api/machines.ts';
import type { Machine, NodePool } from '../api/types.ts';
import { Refusal } from './protocol.ts';

export interface NodeGroup {
  readonly pool: NodePool;
  readonly slots: readonly Slot[];
}

/** Stands for the providerID of a Machine that has none yet. */
export function placeholderOf({ metadata }: Machine): string {
  return `outrigger:///${metadata.name}`;
}

/** The pools and Machines of one read. They are indexed, since the client asks about every Node in each loop. */
export class Snapshot {
  /** By the pool's name. A pool that is being deleted is no node group. */
  readonly groups = new Map<string, NodeGroup>();
  readonly #machines = new Map<string, Machine>();

  constructor(pools: readonly NodePool[], machines: readonly Machine[]) {
    for (const pool of pools) {
      const { name } = pool.metadata;
      if (!isDeleted(pool)) this.groups.set(name, { pool, slots: slotsOf(name, machines) });
    }
    for (const machine of machines) {
      this.#machines.set(placeholderOf(machine), machine);
      const instanceId = instanceIdOf(machine);
      if (instanceId) this.#machines.set(instanceId, machine);
    }
  }

  group(id: string): NodeGroup {
    const group = this.groups.get(id);
    if (group) return group;
    throw new Refusal(
      'NOT_FOUND',
      `The NodePool ${JSON.stringify(id)} does not exist, or is being deleted. Call NodeGroups for the current ones.`,
    );
  }

  /** By its placeholder, or by any spelling of its providerID. A Node's name is no match: names are reused. */
  machine(id: string): Machine | undefined {
    return this.#machines.get(parseProviderId(id)?.instanceId ?? id);
  }
}
