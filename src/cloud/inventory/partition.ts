export type KeyOf<T> = (item: T) => string | undefined;

/** An index of items by some key, and within each key by ID. */
export class Partition<T> {
  readonly #parts = new Map<string | undefined, Map<string, T>>();

  constructor(
    private readonly keyOf: KeyOf<T>,
    items: ReadonlyMap<string, T>,
  ) {
    for (const [id, item] of items) this.move(id, undefined, item);
  }

  get(key: string | undefined): ReadonlyMap<string, T> {
    return this.#parts.get(key) ?? new Map<string, T>();
  }

  move(id: string, before: T | undefined, after: T | undefined): void {
    if (before !== undefined) this.#parts.get(this.keyOf(before))?.delete(id);
    if (after === undefined) return;
    const key = this.keyOf(after);
    this.#parts.set(key, (this.#parts.get(key) ?? new Map<string, T>()).set(id, after));
  }
}
