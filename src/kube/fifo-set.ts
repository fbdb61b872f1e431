/** A FIFO queue without duplicates, from which any item can be deleted. Every operation takes constant time. */
export class FifoSet<T> {
  readonly #items = new Set<T>();
  /** Reused, because a new iterator would have to skip the slot of every deleted item. */
  #cursor: Iterator<T, undefined> | undefined;

  get size(): number {
    return this.#items.size;
  }

  /** An item that is already queued keeps its position. */
  add(item: T): void {
    this.#items.add(item);
  }

  delete(item: T): void {
    this.#items.delete(item);
    if (this.#items.size === 0) this.#cursor = undefined;
  }

  takeFirst(): T | undefined {
    if (this.#items.size === 0) return undefined;
    this.#cursor ??= this.#items.values();
    const { value } = this.#cursor.next();
    if (value !== undefined) this.delete(value);
    return value;
  }
}
