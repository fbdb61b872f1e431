import type { Tags } from '../../cloud/model.ts';
import { digest, type Memory, recall } from './memory.ts';
import { isKnownToUs } from './ownership.ts';

const ADOPTED = 'adopted';
const COUNT = 'n:';

/**
 * What a Service's balancers remember of their history, and what the plan wants them to go on remembering.
 * A word that planning does not ask for again is forgotten.
 */
export class Past {
  /** Whether a balancer is still as a predecessor left it. */
  readonly adopting: boolean;
  readonly adopted: boolean;
  readonly #recalled: Memory;
  readonly #kept = new Set<string>();

  constructor(serving: readonly { readonly tags: Tags }[]) {
    this.#recalled = new Set(serving.flatMap(({ tags }) => [...recall(tags)]));
    this.adopting = !serving.every(isKnownToUs);
    this.adopted = this.holds(ADOPTED, true);
  }

  get words(): Memory {
    return this.#kept;
  }

  /** How many balancers the Service was given. */
  get count(): number | undefined {
    const word = [...this.#recalled].find((known) => known.startsWith(COUNT));
    return word === undefined ? undefined : Number(word.slice(COUNT.length));
  }

  keepCount(count: number): void {
    this.keep(COUNT + String(count));
  }

  recalls(word: string): boolean {
    return this.#recalled.has(word);
  }

  keep(word: string): void {
    this.#kept.add(word);
  }

  /** For a plan that could not look at everything, and so cannot tell what is no longer needed. */
  keepAll(): void {
    for (const word of this.#recalled) this.keep(word);
  }

  /** Whether something was so at adoption. `isSo` says whether it is now. */
  holds(word: string, isSo: boolean): boolean {
    const holds = this.#recalled.has(word) || (this.adopting && isSo);
    if (holds) this.keep(word);
    return holds;
  }

  /**
   * Whether to leave a difference alone, because a predecessor left it so. That lasts until either side of
   * the difference changes.
   */
  inherits(what: string, live: unknown, wanted: unknown, isPredecessorsWay = true): boolean {
    return this.adopted && this.holds(`i:${digest(what, live, wanted)}`, isPredecessorsWay);
  }
}
