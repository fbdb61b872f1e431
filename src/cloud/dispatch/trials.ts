import type { RightsProfile } from '../profiles/rights.ts';
import type { Candidate } from './catalogue.ts';
import type { Rights } from './rights.ts';

const MINUTE_MS = 60_000;
/** A denial comes quickly. A first call that takes longer than this must not hold up other Services. */
const MAX_WAIT_MS = 2000;

/**
 * Limits trial calls (calls whose permission is not yet known to be allowed), so that few calls are denied.
 */
export class Trials {
  readonly #running = new Map<Candidate, Promise<unknown>>();
  #deniedAt: number[] = [];
  #areKeysAccepted = false;

  constructor(
    private readonly profile: RightsProfile,
    private readonly rights: Rights,
  ) {}

  /** How many more denials this minute allows. */
  get denialsLeft(): number {
    this.#deniedAt = this.#deniedAt.filter((at) => performance.now() - at < MINUTE_MS);
    return this.profile.deniedProbesPerMinute - this.#deniedAt.length;
  }

  /**
   * When this minute's denials are used up, a first call is still sent if every published policy allows it
   * and no similar call has been denied. Otherwise the start-up probes would delay the first load balancer.
   */
  permits(candidate: Candidate): boolean {
    const { rights, profile } = this;
    const status = rights.statusOf(candidate);
    if (status === 'allowed' || this.denialsLeft > 0) return true;
    const isPublished = !candidate.capability || profile.alwaysAllowed.includes(candidate.capability);
    return (
      status !== 'denied' && isPublished && !rights.hasDeniedAlike(candidate) && rights.missing.length === 0
    );
  }

  /** Settles when a trial that this one must wait for has ended. Undefined if it can go now. */
  blockerOf({ key, right }: Candidate): Promise<unknown> | undefined {
    const isAtLimit = this.#running.size >= Math.max(1, this.denialsLeft);
    const blockers = [...this.#running].filter(
      // Until a call has authenticated, each API gets one call at a time, so that it sees bad keys only once.
      ([other]) =>
        isAtLimit ||
        other.key === key ||
        (!this.#areKeysAccepted && prefixOf(other.right) === prefixOf(right)),
    );
    return blockers.length > 0 ? Promise.race(blockers.map(([, ended]) => ended)) : undefined;
  }

  run<T>(candidate: Candidate, trial: Promise<T>): Promise<T> {
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise((resolve) => (timer = setTimeout(resolve, MAX_WAIT_MS)));
    const ended = Promise.race([trial.catch(() => undefined), late]).then(() => {
      clearTimeout(timer);
      this.#running.delete(candidate);
    });
    this.#running.set(candidate, ended);
    return trial;
  }

  noteKeysAccepted(): void {
    this.#areKeysAccepted = true;
  }

  noteDenial(): void {
    if (this.profile.deniedProbesPerMinute < Infinity) this.#deniedAt.push(performance.now());
  }
}

export function prefixOf(right: string): string {
  return right.slice(0, right.indexOf(':'));
}
