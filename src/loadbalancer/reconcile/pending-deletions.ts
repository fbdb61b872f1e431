import type { Context } from '../../base/context.ts';
import { formatList } from '../../base/lists.ts';
import type { Cloud } from '../../cloud/cloud.ts';
import { allBalancers } from '../../cloud/model/snapshot.ts';
import { titleOf } from '../desired/references.ts';
import type { Diagnostic } from '../diagnostics.ts';
import { COLLECT_TAG } from '../ownership/ownership.ts';
import type { Action, Step } from '../plan/steps.ts';

/** A deleted balancer's interfaces hold its group for up to about 90 s. */
const MAX_WAIT_MS = 120_000;
const FIRST_RETRY_MS = 2000;
const MAX_RETRY_MS = 15_000;

export interface Verdict {
  /** Why to wait, and for how long, if anything is still worth waiting for. */
  readonly wait?: Diagnostic & { readonly retryAfterMs: number };
  /** One for each resource that was handed to the collector. */
  readonly warnings: readonly Diagnostic[];
}

/** Keeps track of what cannot be deleted yet, and hands it to the collector when patience ends. */
export class PendingDeletions {
  /** By a group's ID or a target group's name. */
  readonly #blockedSince = new Map<string, number>();

  constructor(private readonly cloud: Cloud) {}

  async judge(ctx: Context, blocked: readonly Step[]): Promise<Verdict> {
    const { groups, targetGroups } = this.cloud.inventory.snapshot();
    for (const id of this.#blockedSince.keys())
      if (!groups.has(id) && !targetGroups.has(id)) this.#blockedSince.delete(id);
    const warnings: Diagnostic[] = [];
    let wait: Verdict['wait'];
    for (const { action } of blocked) {
      const id = 'groupId' in action ? action.groupId : 'group' in action ? action.group.name : '';
      const since = this.#blockedSince.get(id) ?? performance.now();
      const waitedMs = performance.now() - since;
      this.#blockedSince.set(id, since);
      const cause =
        'groupId' in action
          ? `The security group ${id} cannot be deleted while ${this.#blocker(id)}`
          : `The target group ${id} cannot be deleted while a listener uses it, as a deleted balancer's do for a while`;
      // The garbage collector could not find a target group whose tags cannot be read.
      if (waitedMs < MAX_WAIT_MS || targetGroups.get(id)?.tagsUnknown) {
        const retryAfterMs = Math.min(MAX_RETRY_MS, Math.max(FIRST_RETRY_MS, waitedMs));
        wait = { reason: 'WaitingForGroup', message: `${cause}.`, retryAfterMs };
      } else {
        await this.#markForCollection(ctx, action);
        warnings.push({
          reason: 'GroupLeftBehind',
          message: `${cause}. It will be deleted as soon as that ends.`,
        });
      }
    }
    return { wait, warnings };
  }

  async #markForCollection(ctx: Context, action: Action): Promise<void> {
    const { inventory } = this.cloud;
    const change = { set: new Map([[COLLECT_TAG, 'true']]), remove: [] };
    if ('groupId' in action)
      await inventory.apply(ctx, { kind: 'tag-group', groupId: action.groupId, change });
    if ('group' in action)
      await inventory.apply(ctx, { kind: 'tag-target-group', group: action.group, change });
  }

  #blocker(id: string): string {
    const snapshot = this.cloud.inventory.snapshot();
    const referrers = [...snapshot.groups.values()].filter(
      (group) => group.id !== id && group.rules.some(({ source }) => source === id),
    );
    const users = allBalancers(snapshot).filter(({ groupIds }) => groupIds.includes(id));
    if (referrers.length > 0)
      return `a rule in ${formatList(referrers.map(titleOf))} refers to it: remove that rule`;
    if (users.length > 0)
      return `the balancer ${formatList(users.map(({ name }) => name))} is in it: detach it there`;
    return "a network interface is in it, as a deleted balancer's are for a minute or so";
  }
}
