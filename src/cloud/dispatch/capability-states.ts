import { unique } from '../../base/lists.ts';
import { NOT_SERVED } from '../calls/cloud-error.ts';
import type { Capabilities, Capability, CapabilityStatus } from '../model/capabilities.ts';
import type { Profile } from '../profiles/profile.ts';
import { CAPABILITIES, capabilitiesOf } from './capability-table.ts';
import type { Candidate } from './catalogue.ts';
import type { Rights } from './rights.ts';

/** The state of each capability, worked out again only when a right has changed or a denial has expired. */
export class CapabilityStates {
  #current: Capabilities = new Map();
  #version = -1;
  #expiresAt = Infinity;

  constructor(
    private readonly profile: Profile,
    private readonly rights: Rights,
  ) {}

  get current(): Capabilities {
    const { profile, rights } = this;
    if (this.#version === rights.version && performance.now() < this.#expiresAt) return this.#current;
    const waits = [...rights.catalogue.values()].flat().map((candidate) => rights.waitMs(candidate));
    this.#expiresAt = performance.now() + Math.min(...waits.filter((waitMs) => waitMs > 0));
    this.#version = rights.version;
    this.#current = new Map(capabilitiesOf(profile).map((name) => [name, this.#statusOf(name)]));
    return this.#current;
  }

  #statusOf(name: Capability): CapabilityStatus {
    const operations = CAPABILITIES[name].operations
      .map((operation) => this.rights.candidatesFor(operation))
      .filter((candidates) => candidates.length > 0);
    const states = operations.map((candidates) => this.#stateOf(candidates));
    const state = states.includes('off') ? 'off' : (states[0] ?? 'off');
    const lacking = state === 'on' ? operations : operations.filter((_, index) => states[index] !== 'on');
    return {
      state,
      remedy: this.#remedy(lacking.flatMap((candidates) => this.#bestToGrant(candidates) ?? [])),
    };
  }

  #stateOf(candidates: readonly Candidate[]): CapabilityStatus['state'] {
    const statuses = candidates.map((candidate) => this.rights.statusOf(candidate));
    return statuses.includes('allowed') ? 'on' : statuses.includes('unknown') ? 'unknown' : 'off';
  }

  /** The candidate to name in the remedy, preferring an API that is already in use. */
  #bestToGrant(candidates: readonly Candidate[]): Candidate | undefined {
    const { rights } = this;
    // Granting a permission does not help if the API does not have the call.
    const able = candidates.filter((each) => rights.errorOf(each)?.code !== NOT_SERVED);
    const present = able.filter((each) => !['unconfigured', 'unreachable'].includes(rights.statusOf(each)));
    return (
      present.find((each) => rights.statusOf(each) === 'allowed') ??
      present.find((each) => !rights.isListingDenied(each)) ??
      present[0] ??
      able[0] ??
      candidates[0]
    );
  }

  #remedy(candidates: readonly Candidate[]): string {
    const { endpoints, calls } = this.profile;
    const steps = candidates.flatMap((candidate) => {
      const { title = '', variables: [variable] = [] } = endpoints.services[candidate.api] ?? {};
      const status = this.rights.statusOf(candidate);
      if (status === 'unconfigured') return `set ${variable ?? `the endpoint of ${title}`}`;
      return status === 'unreachable' ? `make ${title} reachable` : [];
    });
    const rights = unique(candidates.map(({ right }) => right));
    return [...unique(steps), `allow ${rights.join(', ')} in the ${calls.policyName}`].join(' and ');
  }
}
