import type { Logger } from 'pino';
import type { Metrics } from '../../metrics/metrics.ts';

/** Whatever needs a right tries again well within this time, so an older denial no longer matters. */
const DENIAL_LIFETIME_MS = 15 * 60_000;

/** The actions that the cloud policy denies, as the calls show them. Each is named as a policy names it. */
export class Rights {
  readonly #tried = new Set<string>();
  readonly #deniedAt = new Map<string, number>();

  constructor(
    private readonly policyName: string,
    metrics: Metrics,
    private readonly log: Logger,
  ) {
    metrics.onScrape(metrics.cloudMissingRights, (gauge) => {
      for (const action of this.missing) gauge.set({ action }, 1);
    });
  }

  get missing(): string[] {
    return [...this.#deniedAt.keys()].filter((action) => this.#isMissing(action)).sort();
  }

  wasTried(action: string): boolean {
    return this.#tried.has(action);
  }

  denied(action: string): void {
    this.#tried.add(action);
    if (!this.#isMissing(action)) {
      this.log.warn({ action }, `A cloud right is missing: allow ${action} in the ${this.policyName}`);
    }
    this.#deniedAt.set(action, performance.now());
  }

  allowed(action: string): void {
    this.#tried.add(action);
    if (this.#deniedAt.delete(action)) this.log.info({ action }, `${action} is allowed now`);
  }

  #isMissing(action: string): boolean {
    return performance.now() - (this.#deniedAt.get(action) ?? -Infinity) < DENIAL_LIFETIME_MS;
  }
}
