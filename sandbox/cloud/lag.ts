import type { State } from './state.ts';

const SAMPLES_PER_LAG = 10;
const SHORTEST_SAMPLE_MS = 20;

/** Eventual consistency: stale reads, and new resources that cannot be found yet. */
export class Lag {
  readonly #state: State;
  readonly #hiddenUntil = new Map<string, number>();
  #ms = 0;
  #history: { at: number; state: State }[] = [];
  #sampler: NodeJS.Timeout | undefined;

  /** Every group made through the API from now on is hidden for this long. */
  newGroupsHiddenMs = 0;

  constructor(state: State) {
    this.#state = state;
  }

  /** Reads show the state as of this long ago, or a little more. Writes always see the current state. */
  get ms(): number {
    return this.#ms;
  }

  set ms(lagMs: number) {
    this.#ms = lagMs;
    clearInterval(this.#sampler);
    if (lagMs <= 0) {
      this.#history = [];
      return;
    }
    // Sampling, unlike recording writes, also catches changes made directly to the state.
    this.#sample();
    const periodMs = Math.max(SHORTEST_SAMPLE_MS, lagMs / SAMPLES_PER_LAG);
    this.#sampler = setInterval(() => this.#sample(), periodMs).unref();
  }

  /** Hides an instance or a group from reads and from CreateTags. The result shows it again. */
  hide(id: string, forMs = Infinity): () => void {
    this.#hiddenUntil.set(id, Date.now() + forMs);
    return () => void this.#hiddenUntil.delete(id);
  }

  hides(id: string): boolean {
    return (this.#hiddenUntil.get(id) ?? 0) > Date.now();
  }

  /** The state as a read finds it now. */
  view(): State {
    this.#forgetOldSamples();
    const state = this.#history[0]?.state ?? this.#state;
    for (const id of this.#hiddenUntil.keys()) if (!this.hides(id)) this.#hiddenUntil.delete(id);
    if (this.#hiddenUntil.size === 0) return state;
    return { ...state, instances: this.#visible(state.instances), groups: this.#visible(state.groups) };
  }

  #visible<Resource>(resources: Map<string, Resource>): Map<string, Resource> {
    return new Map([...resources].filter(([id]) => !this.hides(id)));
  }

  #sample(): void {
    this.#history.push({ at: Date.now(), state: structuredClone(this.#state) });
    this.#forgetOldSamples();
  }

  #forgetOldSamples(): void {
    const newestOldEnough = this.#history.findLastIndex(({ at }) => at <= Date.now() - this.#ms);
    if (newestOldEnough > 0) this.#history.splice(0, newestOldEnough);
  }
}
