import type { Logger } from 'pino';
import { batched } from '../../base/batched.ts';
import type { Context } from '../../base/context.ts';
import { toError } from '../../base/errors.ts';
import { isCloudError } from '../../cloud/calls/cloud-error.ts';
import { isolating } from '../../cloud/calls/isolate.ts';
import type { Cloud } from '../../cloud/cloud.ts';
import { LATE_WRITE_MS } from '../../cloud/inventory/read-lag.ts';
import type { Rule } from '../../cloud/model/resources.ts';
import type { ControllerContext } from '../../kube/controller.ts';
import { type Outcome, WorkQueue } from '../../kube/work-queue.ts';
import { isManaged, ruleEntry } from '../observe/rule-ownership.ts';
import { readAfter, readSnapshot, unsureForMs } from '../observe/snapshot.ts';
import { ClaimIndex } from '../security-groups/claim-index.ts';
import {
  planAdditions,
  planRevocations,
  type RuleRequest,
  type SharedGroupInputs,
} from '../security-groups/shared-group.ts';
import { isReconciled } from '../spec/mode.ts';
import type { RuleClaims, Step } from '../steps/steps.ts';
import type { Applier } from './applier.ts';

const CONCURRENCY = 16;

interface PendingRequest extends RuleRequest {
  /** Set by the run that dealt with it. */
  outcome?: 'done' | Error;
}

/**
 * The groups that several Services need: the Nodes', and those that users supply. Each has its own queue key,
 * which merges its writes and keeps one Service from revoking a rule that another has just counted on.
 */
export class SharedGroups {
  readonly queue: WorkQueue;
  readonly #claimIndex = new ClaimIndex();
  readonly #requests = new Map<string, PendingRequest[]>();
  /** When we added each rule, by its group and entry. */
  readonly #addedAt = new Map<string, number>();
  readonly #revoking = new Set<string>();
  readonly #findUntidy = batched(() =>
    [...this.cloud.inventory.groups.listing.items.keys()].filter(
      (id) => this.#revocations(id, true).length > 0,
    ),
  );
  /** The latest event that may have made a rule needless. */
  #causedAt = performance.now();

  constructor(
    private readonly context: ControllerContext,
    private readonly cloud: Cloud,
    private readonly applier: Applier,
  ) {
    this.queue = new WorkQueue({
      name: 'security-groups',
      concurrency: CONCURRENCY,
      backoff: { firstMs: 1000, maxMs: 300_000 },
      metrics: context.metrics,
      log: context.log,
      reconcile: (id, ctx, log) => this.#reconcile(ctx, id, log),
    });
  }

  get inputs(): SharedGroupInputs {
    return {
      cloud: this.cloud,
      claimIndex: this.#claimIndex,
      isSure: unsureForMs(this.cloud) === 0,
      isNew: (groupId, entry) => this.#addedAt.has(`${groupId} ${entry}`),
      ...this.cloud.inventory.snapshot(),
      isReconciled: (key) => isReconciled(this.context.services.get(key), this.cloud.profile.balancing),
    };
  }

  /** Whether a rule that seems needless stays until later reads agree. */
  get hasPostponedRevocations(): boolean {
    const ids = this.inputs.isSure ? [] : [...this.inputs.groups.keys()];
    return ids.some((id) => this.#revocations(id, true).length > 0);
  }

  /** From now on nothing that it claims is revoked, and whatever was being revoked is put back. */
  async claim(ctx: Context, key: string, ruleClaims: RuleClaims): Promise<void> {
    this.#claimIndex.add(key, ruleClaims);
    await this.#outlastRevocations(ctx, ruleClaims);
  }

  /** These claims are now all that the Service needs. Resolves once what it no longer needs is revoked. */
  async commit(
    ctx: Context,
    key: string,
    ruleClaims: RuleClaims,
    { causedAt, evenIfUnchanged }: { causedAt: number; evenIfUnchanged: boolean },
  ): Promise<void> {
    if (!this.#claimIndex.commit(key, ruleClaims) && !evenIfUnchanged) return;
    this.#causedAt = Math.max(this.#causedAt, causedAt);
    await this.#outlastRevocations(ctx, ruleClaims);
    await this.#revokeNeedless(ctx);
  }

  forget(key: string): void {
    this.#claimIndex.forget(key);
  }

  /** Fails only over its own rules. */
  async open(ctx: Context, groupId: string, request: RuleRequest): Promise<void> {
    const pending: PendingRequest = { ...request };
    this.#requests.set(groupId, [...(this.#requests.get(groupId) ?? []), pending]);
    await this.queue
      .run(groupId, ctx.priority)
      .catch((error: unknown) => (pending.outcome ??= toError(error)));
    if (pending.outcome instanceof Error) throw pending.outcome;
  }

  /** For rules that a Service has revoked by itself. */
  noteRevoked(groupId: string, rules: readonly Rule[]): void {
    for (const rule of rules) this.#addedAt.delete(`${groupId} ${ruleEntry(rule)}`);
  }

  /** Revokes what nobody needs, in every shared group. */
  async tidy(ctx: Context): Promise<void> {
    this.#causedAt = performance.now();
    for (const [key, at] of this.#addedAt) if (at + LATE_WRITE_MS < this.#causedAt) this.#addedAt.delete(key);
    await this.#revokeNeedless(ctx);
  }

  async #revokeNeedless(ctx: Context): Promise<void> {
    const untidy = await this.#findUntidy();
    if (untidy.length > 0) await this.cloud.inventory.gather();
    await Promise.all(untidy.map((id) => this.queue.run(id, ctx.priority)));
  }

  async #outlastRevocations(ctx: Context, { needs }: RuleClaims): Promise<void> {
    const contested = [...needs].filter(([groupId]) => this.#revoking.has(groupId));
    // A rule from a group that is yet to be made cannot be among those being revoked.
    const { groups } = this.inputs;
    await Promise.all(
      contested.map(async ([groupId, needed]) => {
        const present = groups.get(groupId)?.rules ?? [];
        const rules = needed.filter(({ source }) => present.some((rule) => rule.source === source));
        if (rules.length > 0) await this.open(ctx, groupId, { rules, adoptedRules: [] });
      }),
    );
  }

  async #reconcile(ctx: Context, id: string, log: Logger): Promise<Outcome> {
    const requests = this.#requests.get(id) ?? [];
    this.#requests.delete(id);
    await this.#add(ctx, id, requests, log);

    if (this.#revocations(id, true).length === 0) return;
    await readSnapshot(ctx, this.cloud, readAfter(this.#causedAt));
    this.#revoking.add(id);
    try {
      await this.applier.applyAll(ctx, this.#revocations(id), log);
    } finally {
      this.#revoking.delete(id);
    }
    return this.#revocations(id, true).length > 0 ? { retryAfterMs: unsureForMs(this.cloud) } : undefined;
  }

  /** A Service's rules go in whole or not at all, so one that does not fit leaves the room to others. */
  async #add(ctx: Context, id: string, requests: readonly PendingRequest[], log: Logger): Promise<void> {
    const send = async (batch: readonly PendingRequest[]): Promise<void> => {
      const group = this.inputs.groups.get(id);
      if (!group) throw new Error(`The security group ${id} no longer exists.`);
      const steps = planAdditions(this.inputs, group, batch);
      await this.applier.applyAll(ctx, steps, log);
      for (const rule of steps.flatMap(({ action }) => (action.kind === 'authorize' ? action.rules : [])))
        this.#addedAt.set(`${id} ${ruleEntry(rule)}`, performance.now());
      for (const pending of batch) pending.outcome = 'done';
    };
    const blamesARequest = (error: unknown): error is Error =>
      isCloudError(error, 'quota', 'invalid', 'not-found', 'denied');
    for (const { item, error } of await isolating(requests, send, blamesARequest)) item.outcome = error;
  }

  /** With `onceSure`, also those that must wait for later reads to agree. */
  #revocations(id: string, onceSure = false): Step[] {
    const group = this.cloud.inventory.groups.listing.items.get(id);
    if (!group || isManaged(this.cloud, group)) return [];
    return planRevocations({ ...this.inputs, ...(onceSure && { isSure: true }) }, group);
  }
}
