/** First in, first out, and an item may leave from anywhere. Every operation takes constant time. */
export class Line<T> {
  readonly #items = new Set<T>();
  /** A new iterator would step over the hole of every item that has left, so one is kept. */
  #cursor: Iterator<T, undefined> | undefined;

  get size(): number {
    return this.#items.size;
  }

  /** An item that is already in line keeps its place. */
  join(item: T): void {
    this.#items.add(item);
  }

  leave(item: T): void {
    this.#items.delete(item);
    if (this.#items.size === 0) this.#cursor = undefined;
  }

  takeFirst(): T | undefined {
    if (this.#items.size === 0) return undefined;
    this.#cursor ??= this.#items.values();
    const { value } = this.#cursor.next();
    if (value !== undefined) this.leave(value);
    return value;
  }
}
