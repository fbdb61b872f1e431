import type { Machine } from '../api/types.ts';

type Subject = 'unready' | 'unlisted' | 'podsGone' | 'terminated';

/** Since when something has been true of each Machine. A new leader starts every timer again. */
export class Timers {
  readonly #startedAt = performance.now();
  /** By the Machine's UID. */
  readonly #since = new Map<string, Map<Subject, number>>();

  get leadingForMs(): number {
    return performance.now() - this.#startedAt;
  }

  /** Starts the timer or lets it run if `isTrue`, and stops it otherwise. Returns how long it has run. */
  track(machine: Machine, subject: Subject, isTrue: boolean): number | undefined {
    const timers = this.#since.get(machine.metadata.uid) ?? new Map<Subject, number>();
    if (!isTrue) timers.delete(subject);
    else if (!timers.has(subject))
      this.#since.set(machine.metadata.uid, timers.set(subject, performance.now()));
    return this.elapsedMs(machine, subject);
  }

  elapsedMs({ metadata }: Machine, subject: Subject): number | undefined {
    const since = this.#since.get(metadata.uid)?.get(subject);
    return since === undefined ? undefined : performance.now() - since;
  }

  forget({ metadata }: Machine): void {
    this.#since.delete(metadata.uid);
  }
}
