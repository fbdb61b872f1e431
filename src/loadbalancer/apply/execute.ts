import type { Logger } from 'pino';
import type { Context } from '../../base/context.ts';
import { toError } from '../../base/errors.ts';
import type { Change } from '../../base/preview.ts';
import { isCloudError } from '../../cloud/calls/cloud-error.ts';
import type { Rejected } from '../../cloud/calls/isolate.ts';
import type { Plan, RuleClaims, Step } from '../steps/steps.ts';
import { type Applier, Symbols } from './applier.ts';
import type { SharedGroups } from './shared-groups.ts';

export interface Result {
  readonly done: (Step & { readonly change: Change })[];
  readonly failures: Error[];
  /** Whether a step failed that traffic depends on. */
  isBroken: boolean;
  readonly rejected: Rejected<string>[];
  /** Deletions that the cloud refused for now, because something still uses the resource. */
  readonly blocked: Step[];
}

export interface ExecuteDeps {
  readonly applier: Applier;
  readonly shared: SharedGroups;
  readonly log: Logger;
  readonly causedAt: number;
  readonly storeState: (entries: readonly string[]) => Promise<void>;
}

/** Carries out as much of a Service's plan as its failures allow: see `Role`. */
export async function execute(
  ctx: Context,
  { applier, shared, log, causedAt, storeState }: ExecuteDeps,
  key: string,
  plan: Plan,
): Promise<Result> {
  const result: Result = { done: [], failures: [], isBroken: false, rejected: [], blocked: [] };
  const symbols = new Symbols();
  const attempt = async (work: () => Promise<unknown>, breaks = true): Promise<void> => {
    try {
      await work();
    } catch (error) {
      ctx.signal.throwIfAborted();
      result.failures.push(toError(error));
      result.isBroken ||= breaks;
    }
  };
  const take = async (step: Step): Promise<void> => {
    const { action } = step;
    if (action.kind === 'store-state') {
      await storeState(action.entries);
      result.done.push({ ...step, change: applier.describe(step, symbols) });
      return;
    }
    if (action.kind === 'open') {
      const change = applier.describe(step, symbols);
      await shared.claim(ctx, key, resolved(plan.ruleClaims, symbols));
      await shared.open(ctx, action.groupId, symbols.resolve(action));
      result.done.push({ ...step, change });
      return;
    }
    try {
      const { change, rejected } = await applier.apply(ctx, step, symbols, log);
      if (action.kind === 'revoke') shared.noteRevoked(action.groupId, action.rules);
      result.rejected.push(...rejected);
      result.done.push({ ...step, change });
    } catch (error) {
      if (step.role !== 'cleanup' || !isCloudError(error, 'in-use')) throw error;
      result.blocked.push(step);
    }
  };
  const takeAll = async (steps: readonly Step[]): Promise<void> => {
    for (const step of steps) {
      const isReady =
        step.dependsOn?.every((needed) => result.done.some(({ action }) => action === needed)) ?? true;
      const { role } = step;
      if (isReady && (role === 'always' || role === 'independent' || !result.isBroken))
        await attempt(() => take(step), role === 'path' || role === 'always');
    }
  };

  const cleanup = plan.steps.filter(({ role }) => role === 'cleanup');
  if (plan.backendsOnly || plan.steps.length > 0)
    await attempt(() => shared.claim(ctx, key, plan.ruleClaims));
  await takeAll(plan.steps.filter(({ role }) => role !== 'cleanup'));
  if (plan.backendsOnly || result.isBroken) return result;

  const { ruleClaims } = plan;
  const failuresBefore = result.failures.length;
  const trigger = { causedAt, evenIfUnchanged: plan.ingress?.length === 0 };
  await attempt(() => shared.commit(ctx, key, resolved(ruleClaims, symbols), trigger), false);
  if (result.failures.length === failuresBefore) await takeAll(cleanup);
  return result;
}

function resolved({ needs, groupIds, balancerKeys }: RuleClaims, symbols: Symbols): RuleClaims {
  return {
    needs: new Map([...needs].map(([groupId, rules]) => [groupId, rules.map(symbols.rule)])),
    groupIds: groupIds.map(symbols.id),
    balancerKeys,
  };
}
