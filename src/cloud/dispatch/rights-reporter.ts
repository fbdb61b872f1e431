import type { Logger } from 'pino';
import { without } from '../../base/lists.ts';
import type { Metrics } from '../../metrics/metrics.ts';
import type { Capability } from '../model/capabilities.ts';
import type { Profile } from '../profiles/profile.ts';
import type { CapabilityStates } from './capability-states.ts';
import type { Rights } from './rights.ts';

/** Puts missing rights and capabilities in the metrics, and each change of them in the log. */
export class RightsReporter {
  #version = 0;
  #missing: readonly string[] = [];
  readonly #off = new Set<Capability>();

  constructor(
    private readonly rights: Rights,
    private readonly states: CapabilityStates,
    private readonly options: { readonly profile: Profile; readonly metrics?: Metrics; readonly log: Logger },
  ) {
    const { metrics } = options;
    metrics?.onScrape(metrics.cloudMissingRights, (gauge) => {
      for (const action of rights.missing) gauge.set({ action }, 1);
    });
    metrics?.onScrape(metrics.cloudCapability, (gauge) => {
      for (const [capability, { state }] of states.current) gauge.set({ capability, state }, 1);
    });
  }

  logChanges(): void {
    const { profile, log } = this.options;
    if (this.#version === this.rights.version) return;
    this.#version = this.rights.version;

    const { missing } = this.rights;
    for (const action of without(missing, this.#missing))
      log.warn({ action }, `A cloud right is missing: allow ${action} in the ${profile.calls.policyName}`);
    this.#missing = missing;

    for (const [capability, { state, remedy }] of this.states.current) {
      if (state === 'on' && this.#off.delete(capability))
        log.info({ capability }, `The capability ${capability} is on`);
      if (state !== 'off' || this.#off.has(capability)) continue;
      this.#off.add(capability);
      log.info({ capability }, `The capability ${capability} is off. To turn it on, ${remedy}`);
    }
  }
}
