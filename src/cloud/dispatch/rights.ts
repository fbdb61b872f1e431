import { sortBy, unique } from '../../base/lists.ts';
import type { CloudError } from '../calls/cloud-error.ts';
import { isReadOperation, type Operation } from '../drivers/operations.ts';
import type { ApiService } from '../profiles/profile.ts';
import type { Candidate, Catalogue } from './catalogue.ts';
import { CAPABILITY_PAUSE, READ_PAUSE, Refusals, WRITE_PAUSE } from './refusals.ts';

/** Anything that needs a permission retries well within this time, so an older denial can be forgotten. */
const DENIAL_LIFETIME_MS = 15 * 60_000;

export type Status = 'allowed' | 'unknown' | 'denied' | 'unreachable' | 'unconfigured';

/**
 * Tracks which permissions are allowed and which APIs respond, and from that which API an operation tries
 * first.
 */
export class Rights {
  /** Incremented whenever a call's result changes this state. */
  version = 0;
  readonly #allowed = new Set<string>();
  readonly #denied = new Refusals();
  readonly #answered = new Set<ApiService>();
  readonly #unreachable = new Refusals();
  readonly #served = new Set<Operation>();

  constructor(
    readonly catalogue: Catalogue,
    private readonly configured: ReadonlySet<ApiService>,
  ) {}

  candidatesFor(operation: Operation): readonly Candidate[] {
    return this.catalogue.get(operation) ?? [];
  }

  statusOf(candidate: Candidate): Status {
    const { api, key, capability, implementation } = candidate;
    if (!this.configured.has(api)) return 'unconfigured';
    if (this.#unreachable.errorOf(api)) return 'unreachable';
    if (this.#allowed.has(key)) return 'allowed';
    if (!this.#denied.errorOf(key)) return 'unknown';
    // Without a probe, only a real call can show that the right has been granted since.
    return capability && !implementation.probe && this.waitMs(candidate) === 0 ? 'unknown' : 'denied';
  }

  /** How long until a denied or unreachable candidate may be tried again. */
  waitMs({ api, key, capability, operation }: Candidate): number {
    if (this.#unreachable.errorOf(api)) return this.#unreachable.waitMs(api, WRITE_PAUSE);
    const required = isReadOperation(operation) ? READ_PAUSE : WRITE_PAUSE;
    return this.#denied.waitMs(key, capability ? CAPABILITY_PAUSE : required);
  }

  deniedForMs({ key }: Candidate): number {
    return this.#denied.ageMs(key);
  }

  errorOf({ api, key }: Candidate): CloudError | undefined {
    return this.#unreachable.errorOf(api) ?? this.#denied.errorOf(key);
  }

  /**
   * The candidates that are worth a call now, the best first. With `isPerResource`, a required call is still tried
   * after a denial, which one Service's name or certificate may have caused.
   */
  ranked(operation: Operation, isPerResource = false): Candidate[] {
    const worthTrying = this.candidatesFor(operation).filter((candidate) => {
      const status = this.statusOf(candidate);
      if (status === 'denied')
        return this.waitMs(candidate) === 0 || (isPerResource && !candidate.capability);
      return status === 'unreachable' ? !candidate.capability : status !== 'unconfigured';
    });
    return sortBy(worthTrying, (candidate) => {
      const status = this.statusOf(candidate);
      const isUntried = status === 'unknown' && !this.isListingDenied(candidate);
      // An operation stays with the API that has served it, rather than risk a denial on a better one.
      const isFirst = status === 'allowed' || (isUntried && !this.#served.has(operation));
      return isFirst ? [0] : [1, isUntried, status === 'unknown', status === 'denied'];
    });
  }

  /** An API that may not list instances, or balancers, is unlikely to be allowed anything else about them. */
  isListingDenied({ listing, api }: Candidate): boolean {
    return this.candidatesFor(listing).some((each) => each.api === api && this.statusOf(each) === 'denied');
  }

  /** Whether the API has denied anything required of the same kind, about instances or about balancers. */
  hasDeniedAlike({ listing, api }: Candidate): boolean {
    return this.#required()
      .flat()
      .filter((other) => other.api === api && other.listing === listing)
      .some((other) => this.statusOf(other) === 'denied');
  }

  /** The rights of the required operations that no API allows. */
  get missing(): string[] {
    const lacking = this.#required().flatMap((candidates) => {
      const statuses = candidates.map((candidate) => this.statusOf(candidate));
      if (statuses.includes('allowed') || statuses.includes('unknown')) return [];
      return candidates.filter(({ key }) => this.#denied.ageMs(key) < DENIAL_LIFETIME_MS);
    });
    return unique(lacking.map(({ right }) => right)).sort();
  }

  hasAnswered(api: ApiService): boolean {
    return this.#answered.has(api);
  }

  /** Returns true if the API counted as absent until now. */
  noteAnswer(api: ApiService): boolean {
    this.#answered.add(api);
    const wasAbsent = this.#unreachable.delete(api);
    if (wasAbsent) this.version++;
    return wasAbsent;
  }

  noteUnreachable(api: ApiService, error: CloudError): void {
    this.#unreachable.add(api, error);
    this.version++;
  }

  /** Returns true if the right was denied until now. */
  noteAllowed({ key, operation }: Candidate): boolean {
    if (!this.#allowed.has(key)) this.version++;
    this.#allowed.add(key);
    this.#served.add(operation);
    return this.#denied.delete(key);
  }

  noteDenied({ key }: Candidate, error: CloudError): void {
    this.#allowed.delete(key);
    this.#denied.add(key, error);
    this.version++;
  }

  #required(): (readonly Candidate[])[] {
    return [...this.catalogue.values()].filter(([first]) => !first?.capability);
  }
}
