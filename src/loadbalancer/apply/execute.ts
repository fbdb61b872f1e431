import type { Logger } from 'pino';
import type { Context } from '../../base/context.ts';
import { toError } from '../../base/errors.ts';
import { isCloudError } from '../../cloud/calls/cloud-error.ts';
import type { Rejected } from '../../cloud/calls/isolate.ts';
import type { Plan, Stake, Step } from '../plan/steps.ts';
import type { SharedGroups } from '../sharing/shared-groups.ts';
import { type Applier, Symbols } from './applier.ts';

export interface Report {
  readonly done: Step[];
  readonly failures: Error[];
  /** Whether a step failed that traffic depends on. */
  isBroken: boolean;
  readonly rejected: Rejected<string>[];
  /** Deletions that the cloud refused for now, because something still uses the resource. */
  readonly blocked: Step[];
}

export interface Means {
  readonly applier: Applier;
  readonly shared: SharedGroups;
  readonly log: Logger;
  readonly causedAt: number;
}

/** Carries out as much of a Service's plan as its failures allow: see `Role`. */
export async function execute(
  ctx: Context,
  { applier, shared, log, causedAt }: Means,
  key: string,
  plan: Plan,
): Promise<Report> {
  const report: Report = { done: [], failures: [], isBroken: false, rejected: [], blocked: [] };
  const symbols = new Symbols();
  const attempt = async (work: () => Promise<unknown>, breaks = true): Promise<void> => {
    try {
      await work();
    } catch (error) {
      ctx.signal.throwIfAborted();
      report.failures.push(toError(error));
      report.isBroken ||= breaks;
    }
  };
  const take = async (step: Step): Promise<void> => {
    const { action } = step;
    if (action.kind === 'open') {
      await shared.hold(ctx, key, resolved(plan.stake, symbols));
      await shared.open(ctx, action.groupId, {
        rules: action.rules.map(symbols.rule),
        claims: action.claims,
      });
    } else {
      try {
        report.rejected.push(...(await applier.apply(ctx, step, symbols, log)));
      } catch (error) {
        if (step.role !== 'cleanup' || !isCloudError(error, 'in-use')) throw error;
        report.blocked.push(step);
        return;
      }
    }
    report.done.push(step);
  };
  const takeAll = async (steps: readonly Step[]): Promise<void> => {
    for (const step of steps) {
      if (step.role === 'always' || !report.isBroken)
        await attempt(() => take(step), step.role !== 'extra' && step.role !== 'cleanup');
    }
  };

  const cleanup = plan.steps.filter(({ role }) => role === 'cleanup');
  if (plan.frozen || plan.steps.length > 0) await attempt(() => shared.hold(ctx, key, plan.stake));
  await takeAll(plan.steps.filter(({ role }) => role !== 'cleanup'));
  if (plan.frozen || report.isBroken) return report;

  const { stake } = plan;
  const failuresBefore = report.failures.length;
  const occasion = { causedAt, evenIfUnchanged: plan.ingress?.length === 0 };
  await attempt(() => shared.settle(ctx, key, resolved(stake, symbols), occasion), false);
  if (report.failures.length === failuresBefore) await takeAll(cleanup);
  return report;
}

function resolved({ needs, groupIds, balancerNames }: Stake, symbols: Symbols): Stake {
  return {
    needs: new Map([...needs].map(([groupId, rules]) => [groupId, rules.map(symbols.rule)])),
    groupIds: groupIds.map(symbols.id),
    balancerNames,
  };
}
