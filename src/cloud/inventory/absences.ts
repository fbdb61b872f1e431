/** What reads have stopped showing. Each counts as gone only once reads `lagMs` apart agree. */
export class Absences {
  readonly #firstMissedAt = new Map<string, number>();

  constructor(private readonly lagMs: number) {}

  /** Notes that the read which began at `readAt` left it out. Returns true if it now counts as gone. */
  confirm(id: string, readAt: number): boolean {
    const since = this.#firstMissedAt.get(id) ?? readAt;
    const isGone = readAt - since >= this.lagMs;
    if (isGone) this.#firstMissedAt.delete(id);
    else this.#firstMissedAt.set(id, since);
    return isGone;
  }

  isUnconfirmed(id: string): boolean {
    return this.#firstMissedAt.has(id);
  }

  forget(id: string): void {
    this.#firstMissedAt.delete(id);
  }
}
