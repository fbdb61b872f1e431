/** The connection was never made, so nothing was sent. */
const NOT_SENT = ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN'];

/** Follows the writes that have left this process, so that a successor does not read before they land. */
export class SentWrites {
  readonly #inFlight = new Set<Promise<void>>();
  #unknownAt = -Infinity;

  /** `mayLandForMs` is how long after we lost track of a write it may still take effect. */
  constructor(private readonly mayLandForMs: number) {}

  /** `describe` says how the write failed. Only an `unavailable` failure leaves its result unknown. */
  follow(write: Promise<unknown>, describe: (thrown: unknown) => { kind: string; code: string }): void {
    const ended = write.then(undefined, (thrown: unknown) => {
      const { kind, code } = describe(thrown);
      if (kind === 'unavailable' && !NOT_SENT.includes(code)) this.#unknownAt = performance.now();
    });
    const forgotten: Promise<void> = ended.then(() => void this.#inFlight.delete(forgotten));
    this.#inFlight.add(forgotten);
  }

  /** Waits for the writes in flight, and resolves to whether no write can still take effect. */
  async settle(): Promise<boolean> {
    await Promise.all(this.#inFlight);
    return performance.now() - this.#unknownAt > this.mayLandForMs;
  }
}
