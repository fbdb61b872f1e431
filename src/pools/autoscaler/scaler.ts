import type { Logger } from 'pino';
import type { Context } from '../../base/context.ts';
import { without } from '../../base/lists.ts';
import { machinesForNewSlots, sizeOf } from '../api/machines.ts';
import type { Machine } from '../api/types.ts';
import type { NodeIndex } from '../api/node-index.ts';
import { planDecrease, planDeletion, planIncrease, successorsOf } from './plans.ts';
import { Refusal, type NodeRef } from './protocol.ts';
import type { PoolStore } from './store.ts';

/** How often a change is planned again when the controller wrote at the same time. */
const MAX_ROUNDS = 5;

/** Carries out the changes of size, each planned from a fresh read. */
export class Scaler {
  readonly #store: Pick<PoolStore, keyof PoolStore>;
  readonly #nodes: NodeIndex;
  readonly #log: Logger;

  constructor(store: Pick<PoolStore, keyof PoolStore>, nodes: NodeIndex, log: Logger) {
    this.#store = store;
    this.#nodes = nodes;
    this.#log = log;
  }

  async increase(ctx: Context, id: string, delta: number): Promise<void> {
    let target: number | undefined;
    await untilSettled(id, async () => {
      const group = (await this.#store.read(ctx)).group(id);
      // A slot that the controller fills meanwhile counts toward the size that the client expects.
      target ??= planIncrease(group, delta);
      const missing = Math.min(target, group.pool.spec.maxSize) - sizeOf(group.slots);
      const machines = machinesForNewSlots(group.pool, group.slots, missing);
      return (await each(machines, (machine) => this.#store.create(ctx, machine))).every(Boolean);
    });
    this.#log.info({ pool: id, size: target }, 'pool grown');
  }

  async decrease(ctx: Context, id: string, delta: number): Promise<void> {
    let left = delta;
    await untilSettled(id, async () => {
      const group = (await this.#store.read(ctx)).group(id);
      const elders = planDecrease(group, left);
      // The controller may be launching any of them, and it records that in the Machine first.
      const wereDeleted = await each(elders, async (elder) => {
        for (const machine of [...successorsOf([elder], group).reverse(), elder])
          if (!(await this.#store.deleteUnchanged(ctx, machine))) return false;
        return true;
      });
      const deleted = elders.filter((_, index) => wereDeleted[index]);
      await this.#finishDeletion(ctx, id, deleted);
      left += deleted.length;
      return left === 0;
    });
  }

  async deleteNodes(ctx: Context, id: string, refs: readonly NodeRef[]): Promise<void> {
    const snapshot = await this.#store.read(ctx);
    const named = planDeletion(snapshot, id, refs, this.#nodes);
    // Successors go first: if we stop half-way, the named Machine is still there for the client to name again.
    const successors = successorsOf(named, snapshot.group(id));
    await each(successors, (machine) => this.#store.delete(ctx, machine));
    await each(without(named, successors), (machine) => this.#store.delete(ctx, machine));
    await this.#finishDeletion(ctx, id, named);
  }

  /** A successor that the controller added since our read would keep the slot filled. */
  async #finishDeletion(ctx: Context, id: string, deleted: readonly Machine[]): Promise<void> {
    if (deleted.length === 0) return;
    this.#log.info({ pool: id, machines: deleted.map(({ metadata }) => metadata.name) }, 'machines deleted');
    await untilSettled(id, async () => {
      const group = (await this.#store.read(ctx)).groups.get(id);
      const late = group ? successorsOf(deleted, group) : [];
      await each(late, (machine) => this.#store.delete(ctx, machine));
      return late.length === 0;
    });
  }
}

async function untilSettled(pool: string, round: () => Promise<boolean>): Promise<void> {
  for (let rounds = 0; rounds < MAX_ROUNDS; rounds++) if (await round()) return;
  throw new Refusal('ABORTED', `The Machines of ${pool} kept changing during the call. Try again.`);
}

/** All at once. It fails only when all have ended, so that the next change is not planned amid this one. */
async function each<T, Result>(items: readonly T[], work: (item: T) => Promise<Result>): Promise<Result[]> {
  const results = items.map(work);
  await Promise.allSettled(results);
  return Promise.all(results);
}
