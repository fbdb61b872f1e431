import type { Context } from '../../base/context.ts';
import type { Metrics } from '../../metrics/metrics.ts';
import type { Budget } from '../profiles/calls.ts';
import { Pace, type Settle } from './pace.ts';

export type Verdict = 'accepted' | 'throttled' | 'unknown';

/** The pace of each budget that calls have drawn on. */
export class Budgets {
  readonly #paces = new Map<string, Pace>();

  constructor(metrics: Metrics) {
    metrics.onScrape(metrics.cloudCallRateLimit, (gauge) => {
      for (const [name, { limitPerSecond }] of this.#paces) gauge.set({ class: name }, limitPerSecond);
    });
  }

  /** Waits for each budget, narrowest first. The result must be told how the call went. */
  async draw(ctx: Context, budgets: readonly Budget[]): Promise<(verdict: Verdict) => void> {
    const paces = budgets.map((budget) => this.#paceOf(budget));
    const settles: Settle[] = [];
    const report = (verdict: Verdict): void => {
      if (verdict === 'throttled') for (const pace of suspects(paces)) pace.slowDown();
      for (const settle of settles) settle(verdict === 'accepted');
    };
    try {
      for (const budget of budgets) settles.push(await this.#paceOf(budget).take(ctx, budget.postponement));
      return report;
    } catch (error) {
      report('unknown');
      throw error;
    }
  }

  #paceOf(budget: Budget): Pace {
    const pace = this.#paces.get(budget.name) ?? new Pace(budget);
    this.#paces.set(budget.name, pace);
    return pace;
  }
}

/** A throttle answer does not say which budget ran out. */
function suspects(paces: readonly Pace[]): Pace[] {
  const overdrawn = paces.filter(({ isOverdrawn }) => isOverdrawn);
  return overdrawn.length > 0 ? overdrawn : paces.slice(0, 1);
}
