import type { Logger } from 'pino';
import type { Context } from '../../base/context.ts';
import { formatList } from '../../base/lists.ts';
import type { Cloud } from '../../cloud/cloud.ts';
import { allBalancers } from '../../cloud/model/snapshot.ts';
import type { Applier } from '../apply/applier.ts';
import { titleOf } from '../plan/references.ts';
import { type Diagnostic, notice, wait } from '../spec/diagnostics.ts';
import type { Step } from '../steps/steps.ts';
import { planHandOver } from './collection.ts';

/** A deleted balancer's interfaces hold its group for up to about 90 s. */
const MAX_WAIT_MS = 120_000;
const FIRST_RETRY_MS = 2000;
const MAX_RETRY_MS = 15_000;

export type Retry = Diagnostic & { readonly retryAfterMs: number };

/** Keeps track of what cannot be deleted yet, and hands it to the garbage collector after two minutes. */
export class PendingDeletions {
  /** By a group's ID or a target group's name. */
  readonly #blockedSince = new Map<string, number>();

  constructor(
    private readonly cloud: Cloud,
    private readonly applier: Applier,
  ) {}

  /** Says whether to wait for any of them, and gives a warning for each that is handed over. */
  async handle(
    ctx: Context,
    blocked: readonly Step[],
    log: Logger,
  ): Promise<{ retry?: Retry; warnings: Diagnostic[] }> {
    const { groups, targetGroups } = this.cloud.inventory.snapshot();
    for (const id of this.#blockedSince.keys())
      if (!groups.has(id) && !targetGroups.has(id)) this.#blockedSince.delete(id);
    const warnings: Diagnostic[] = [];
    let retry: Retry | undefined;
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
        retry = { ...wait('WaitingForGroup', `${cause}.`), retryAfterMs };
      } else {
        await this.applier.applyAll(ctx, planHandOver(groups.get(id) ?? targetGroups.get(id)), log);
        warnings.push(notice('GroupLeftBehind', `${cause}. It will be deleted as soon as that ends.`));
      }
    }
    return { retry, warnings };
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
