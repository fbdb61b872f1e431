import { isDeepStrictEqual } from 'node:util';
import type { State } from './state.ts';

const SAMPLES_PER_LAG = 10;
const SHORTEST_SAMPLE_MS = 20;

const PINNABLE = ['balancers', 'networkBalancers', 'targetGroups', 'groups'] as const;

/** Eventual consistency: stale reads, and new resources that cannot be found yet. */
export class Lag {
  readonly #state: State;
  readonly #hiddenUntil = new Map<string, number>();
  #pinned: { kind: (typeof PINNABLE)[number]; key: string; shown: unknown; until: number }[] = [];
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

  /** Runs a write. For `forMs`, reads show the balancers and groups that it changed as they were before. */
  async delayWrite<T>(forMs: number, write: () => Promise<T>): Promise<T> {
    const before = structuredClone(this.#state);
    const result = await write();
    for (const kind of PINNABLE) {
      for (const key of new Set([...before[kind].keys(), ...this.#state[kind].keys()])) {
        const shown = before[kind].get(key);
        if (!isDeepStrictEqual(shown, structuredClone(this.#state[kind].get(key))))
          this.#pinned.push({ kind, key, shown, until: Date.now() + forMs });
      }
    }
    return result;
  }

  /** Lets reads show the delayed writes. */
  catchUp(): void {
    this.#pinned = [];
  }

  hides(id: string): boolean {
    return (this.#hiddenUntil.get(id) ?? 0) > Date.now();
  }

  /** The state as a read finds it now. */
  view(): State {
    this.#forgetOldSamples();
    const state = this.#withPinned(this.#history[0]?.state ?? this.#state);
    for (const id of this.#hiddenUntil.keys()) if (!this.hides(id)) this.#hiddenUntil.delete(id);
    if (this.#hiddenUntil.size === 0) return state;
    return { ...state, instances: this.#visible(state.instances), groups: this.#visible(state.groups) };
  }

  /** A view with its hidden instances back in it: a probe reaches those too. */
  unhidden(view: State): State {
    return { ...view, instances: this.#state.instances };
  }

  #withPinned(current: State): State {
    this.#pinned = this.#pinned.filter(({ until }) => until > Date.now());
    return this.#pinned.reduceRight((state, { kind, key, shown }) => {
      const resources = new Map<string, unknown>(state[kind]);
      if (shown === undefined) resources.delete(key);
      else resources.set(key, shown);
      return { ...state, [kind]: resources };
    }, current);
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
