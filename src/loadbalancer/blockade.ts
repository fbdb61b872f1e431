import type { Context } from '../base/context.ts';
import { mention } from '../base/lists.ts';
import type { Rejected } from '../cloud/calls/isolate.ts';
import type { Inventory } from '../cloud/inventory/inventory.ts';
import { titleOf } from './desired/references.ts';
import type { Finding } from './findings.ts';
import { COLLECT_TAG } from './ownership/ownership.ts';

/** A deleted balancer's interfaces hold its group for up to about 90 s. */
const PATIENCE_MS = 120_000;
const FIRST_RETRY_MS = 500;
const MAX_RETRY_MS = 15_000;

export interface Verdict {
  /** Why to wait, and for how long, if any group is still worth waiting for. */
  readonly wait?: Finding & { readonly retryAfterMs: number };
  /** One for each group that was handed to the collector. */
  readonly warnings: readonly Finding[];
}

/** Keeps track of groups that cannot be deleted yet, and hands them to the collector when patience ends. */
export class Blockade {
  readonly #blockedSince = new Map<string, number>();

  constructor(private readonly inventory: Inventory) {}

  async judge(ctx: Context, blocked: readonly Rejected<string>[]): Promise<Verdict> {
    const { groups } = this.inventory;
    for (const id of this.#blockedSince.keys())
      if (!groups.listing.items.has(id)) this.#blockedSince.delete(id);
    const warnings: Finding[] = [];
    let wait: Verdict['wait'];
    for (const { item: id } of blocked) {
      const since = this.#blockedSince.get(id) ?? performance.now();
      const waitedMs = performance.now() - since;
      this.#blockedSince.set(id, since);
      const cause = `The security group ${id} cannot be deleted while ${this.#blocker(id)}`;
      if (waitedMs < PATIENCE_MS) {
        const retryAfterMs = Math.min(MAX_RETRY_MS, Math.max(FIRST_RETRY_MS, waitedMs / 2));
        wait = { reason: 'WaitingForGroup', message: `${cause}.`, retryAfterMs };
      } else {
        await groups.retag(ctx, id, { set: new Map([[COLLECT_TAG, 'true']]), remove: [] });
        warnings.push({
          reason: 'GroupLeftBehind',
          message: `${cause}. It will be deleted as soon as that ends.`,
        });
      }
    }
    return { wait, warnings };
  }

  #blocker(id: string): string {
    const { groups, balancers } = this.inventory;
    const referrers = [...groups.listing.items.values()].filter(
      (group) => group.id !== id && group.rules.some(({ source }) => source === id),
    );
    const users = [...balancers.listing.items.values()].filter(({ groupIds }) => groupIds.includes(id));
    if (referrers.length > 0)
      return `a rule in ${mention(referrers.map(titleOf))} refers to it: remove that rule`;
    if (users.length > 0)
      return `the balancer ${mention(users.map(({ name }) => name))} is in it: detach it there`;
    return "a network interface is in it, as a deleted balancer's are for a minute or so";
  }
}
