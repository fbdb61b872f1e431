import type { Logger } from 'pino';
import { batched } from '../../base/batched.ts';
import type { Context } from '../../base/context.ts';
import { toError } from '../../base/errors.ts';
import { isCloudError } from '../../cloud/calls/cloud-error.ts';
import { isolating } from '../../cloud/calls/isolate.ts';
import type { Cloud } from '../../cloud/cloud.ts';
import type { ControllerKit } from '../../kube/controller.ts';
import { type Outcome, WorkQueue } from '../../kube/work-queue.ts';
import type { Applier } from '../apply/applier.ts';
import { isOnDuty } from '../duty.ts';
import { estateOf, readAfter, readEstate } from '../observe.ts';
import { isManaged } from '../ownership/rules.ts';
import { type Commons, planAdditions, planRevocations, type Request } from '../plan/shared-group.ts';
import type { Stake, Step } from '../plan/steps.ts';
import { Ledger } from './ledger.ts';

const CONCURRENCY = 16;

interface Errand extends Request {
  /** Set by the run that dealt with it. */
  outcome?: 'done' | Error;
}

/**
 * The groups that several Services need: the Nodes', and those that users supply. Each has its own queue key,
 * which merges its writes and keeps one Service from revoking a rule that another has just counted on.
 */
export class SharedGroups {
  readonly queue: WorkQueue;
  readonly #ledger = new Ledger();
  readonly #errands = new Map<string, Errand[]>();
  readonly #revoking = new Set<string>();
  readonly #findUntidy = batched(() =>
    [...this.cloud.inventory.groups.listing.items.keys()].filter((id) => this.#revocations(id).length > 0),
  );
  /** The latest event that may have made a rule needless. */
  #causedAt = performance.now();

  constructor(
    private readonly kit: ControllerKit,
    private readonly cloud: Cloud,
    private readonly applier: Applier,
  ) {
    this.queue = new WorkQueue({
      name: 'security-groups',
      concurrency: CONCURRENCY,
      backoff: { firstMs: 1000, maxMs: 300_000 },
      metrics: kit.metrics,
      log: kit.log,
      reconcile: (id, ctx, log) => this.#reconcile(ctx, id, log),
    });
  }

  get commons(): Commons {
    return {
      site: this.cloud,
      ledger: this.#ledger,
      ...estateOf(this.cloud),
      isOnDuty: (key) => isOnDuty(this.kit.services.get(key), this.cloud.profile.balancing),
    };
  }

  /** From now on nothing in the stake is revoked, and whatever was being revoked is put back. */
  async hold(ctx: Context, key: string, stake: Stake): Promise<void> {
    this.#ledger.hold(key, stake);
    await this.#outlastRevocations(ctx, stake);
  }

  /** The stake is now all that the Service needs. Resolves once what it no longer needs is revoked. */
  async settle(
    ctx: Context,
    key: string,
    stake: Stake,
    { causedAt, evenIfUnchanged }: { causedAt: number; evenIfUnchanged: boolean },
  ): Promise<void> {
    if (!this.#ledger.settle(key, stake) && !evenIfUnchanged) return;
    this.#causedAt = Math.max(this.#causedAt, causedAt);
    await this.#outlastRevocations(ctx, stake);
    await this.#revokeNeedless(ctx);
  }

  forget(key: string): void {
    this.#ledger.forget(key);
  }

  /** Fails only over its own rules. */
  async open(ctx: Context, groupId: string, request: Request): Promise<void> {
    const errand: Errand = { ...request };
    this.#errands.set(groupId, [...(this.#errands.get(groupId) ?? []), errand]);
    await this.queue
      .run(groupId, ctx.priority)
      .catch((error: unknown) => (errand.outcome ??= toError(error)));
    if (errand.outcome instanceof Error) throw errand.outcome;
  }

  /** Revokes what nobody needs, in every shared group. */
  async tidy(ctx: Context): Promise<void> {
    this.#causedAt = performance.now();
    await this.#revokeNeedless(ctx);
  }

  async #revokeNeedless(ctx: Context): Promise<void> {
    const untidy = await this.#findUntidy();
    await Promise.all(untidy.map((id) => this.queue.run(id, ctx.priority)));
  }

  async #outlastRevocations(ctx: Context, { needs }: Stake): Promise<void> {
    const contested = [...needs].filter(([groupId]) => this.#revoking.has(groupId));
    // A rule from a group that is yet to be made cannot be among those being revoked.
    const { groups } = this.commons;
    await Promise.all(
      contested.map(async ([groupId, needed]) => {
        const present = groups.get(groupId)?.rules ?? [];
        const rules = needed.filter(({ source }) => present.some((rule) => rule.source === source));
        if (rules.length > 0) await this.open(ctx, groupId, { rules, claims: [] });
      }),
    );
  }

  async #reconcile(ctx: Context, id: string, log: Logger): Promise<Outcome> {
    const errands = this.#errands.get(id) ?? [];
    this.#errands.delete(id);
    await this.#add(ctx, id, errands, log);

    if (this.#revocations(id).length === 0) return;
    await readEstate(ctx, this.cloud, readAfter(this.#causedAt));
    this.#revoking.add(id);
    try {
      await this.applier.applyAll(ctx, this.#revocations(id), log);
    } finally {
      this.#revoking.delete(id);
    }
    return undefined;
  }

  /** A Service's rules go in whole or not at all, so one that does not fit leaves the room to others. */
  async #add(ctx: Context, id: string, errands: readonly Errand[], log: Logger): Promise<void> {
    const send = async (batch: readonly Errand[]): Promise<void> => {
      const group = this.commons.groups.get(id);
      if (!group) throw new Error(`The security group ${id} no longer exists.`);
      await this.applier.applyAll(ctx, planAdditions(this.commons, group, batch), log);
      for (const errand of batch) errand.outcome = 'done';
    };
    const blamesAnErrand = (error: unknown): error is Error =>
      isCloudError(error, 'quota', 'invalid', 'not-found', 'denied');
    for (const { item, error } of await isolating(errands, send, blamesAnErrand)) item.outcome = error;
  }

  #revocations(id: string): Step[] {
    const { listing } = this.cloud.inventory.groups;
    const group = listing.items.get(id);
    if (!group || isManaged(this.cloud, group)) return [];
    return planRevocations(this.commons, group, listing.unsureForMs === 0);
  }
}
