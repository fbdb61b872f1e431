import type { Tags } from '../../cloud/model/resources.ts';
import { isKnownToUs } from './ownership.ts';
import { digest, type Entries, readEntries } from './state-codec.ts';

const ADOPTED = 'adopted';
const COUNT = 'n:';

/**
 * What a Service's balancers remember of their history, and what the plan wants them to go on remembering.
 * A word that planning does not ask for again is forgotten.
 */
export class StoredState {
  /** Whether a balancer is still as a predecessor left it. */
  readonly adopting: boolean;
  readonly adopted: boolean;
  readonly #existing: Entries;
  readonly #kept = new Set<string>();

  constructor(serving: readonly { readonly tags: Tags }[]) {
    this.#existing = new Set(serving.flatMap(({ tags }) => [...readEntries(tags)]));
    this.adopting = !serving.every(isKnownToUs);
    this.adopted = this.wasTrueAtAdoption(ADOPTED, true);
  }

  get entries(): Entries {
    return this.#kept;
  }

  /** How many balancers the Service was given. */
  get count(): number | undefined {
    const word = [...this.#existing].find((known) => known.startsWith(COUNT));
    return word === undefined ? undefined : Number(word.slice(COUNT.length));
  }

  keepCount(count: number): void {
    this.keep(COUNT + String(count));
  }

  has(word: string): boolean {
    return this.#existing.has(word);
  }

  keep(word: string): void {
    this.#kept.add(word);
  }

  /** For a plan that could not look at everything, and so cannot tell what is no longer needed. */
  keepAll(): void {
    for (const word of this.#existing) this.keep(word);
  }

  /** Whether something was so at adoption. `isSo` says whether it is now. */
  wasTrueAtAdoption(word: string, isSo: boolean): boolean {
    const wasTrueAtAdoption = this.#existing.has(word) || (this.adopting && isSo);
    if (wasTrueAtAdoption) this.keep(word);
    return wasTrueAtAdoption;
  }

  /**
   * Whether to leave a difference alone, because a predecessor left it so. That lasts until either side of
   * the difference changes.
   */
  inherits(what: string, live: unknown, wanted: unknown, isPredecessorsWay = true): boolean {
    return this.adopted && this.wasTrueAtAdoption(`i:${digest(what, live, wanted)}`, isPredecessorsWay);
  }
}
