import { syncBuiltinESMExports } from 'node:module';
import FakeTimers from '@sinonjs/fake-timers';

const realSetImmediate = setImmediate;

/**
 * A fake clock that works with real sockets. Requests run one at a time and the clock is stopped during each,
 * so minutes of backoff take no real time and a history is reproducible.
 */
export class Clock {
  #timers = FakeTimers.install({
    now: Date.now(),
    shouldClearNativeTimers: true,
    toFake: ['setTimeout', 'clearTimeout', 'setInterval', 'clearInterval', 'Date', 'performance'],
  });
  #ioQueue = Promise.resolve();
  #busy = 0;
  #immediates = 0;

  constructor() {
    syncBuiltinESMExports();
    globalThis.setImmediate = (callback, ...args) => {
      this.#immediates++;
      return realSetImmediate(() => {
        this.#immediates--;
        callback(...args);
      });
    };
  }

  /** Queues real I/O behind all I/O that was queued earlier. */
  runIo(work) {
    this.#busy++;
    const result = this.#ioQueue.then(work).finally(() => this.#busy--);
    this.#ioQueue = result.catch(() => undefined);
    return result;
  }

  /** Advances the clock by `ms`, stopping early once `isDone` returns true. */
  async advance(ms, isDone = () => false) {
    let isOver = false;
    const timer = setTimeout(() => (isOver = true), ms);
    for (await this.#settle(); !isOver && !isDone(); await this.#settle()) {
      const before = Date.now();
      // A real timer takes at least a millisecond, and code that waits out a fraction of one counts on that.
      if (this.#timers.next() === before) this.#timers.tick(1);
    }
    clearTimeout(timer);
  }

  async #settle() {
    do {
      if (this.#busy > 0) await this.#ioQueue;
      await new Promise((resolve) => realSetImmediate(resolve));
    } while (this.#busy > 0 || this.#immediates > 0);
  }

  async stop() {
    await this.#settle();
    globalThis.setImmediate = realSetImmediate;
    this.#timers.uninstall();
    syncBuiltinESMExports();
  }
}
