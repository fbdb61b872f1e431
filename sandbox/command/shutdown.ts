const INTERRUPTS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Detects when the session must end, and runs its cleanups. */
export class Shutdown {
  /** Resolves at Ctrl-C or the like, and rejects when something that the session needs has failed. */
  readonly requested: Promise<void>;
  #fail: (error: unknown) => void = () => undefined;
  readonly #cleanups: (() => unknown)[] = [];

  constructor() {
    this.requested = new Promise((resolve, reject) => {
      this.#fail = reject;
      // The handlers stay, as npm passes on a Ctrl-C that the terminal has already sent us.
      for (const signal of INTERRUPTS) process.on(signal, () => resolve());
      // The reader of our output has exited, as `head` does.
      process.stdout.on('error', () => resolve());
    });
  }

  /** Ends the session if this work fails. */
  failIfRejected(work: Promise<unknown>): void {
    work.catch(this.#fail);
  }

  addCleanup(cleanup: () => unknown): void {
    this.#cleanups.push(cleanup);
  }

  /** Runs the cleanups, newest first. If one fails, the remaining resources still end with the process. */
  async runCleanups(): Promise<void> {
    for (const cleanup of this.#cleanups.splice(0).reverse()) await cleanup();
  }
}
