import { syncBuiltinESMExports } from 'node:module';
import { afterTest } from '../../support/teardown.ts';
import { fakeClock } from '../kube/fake-clock.ts';

const STEP_MS = 10;
const MOST_STEPS = 10_000;

/** A fake clock that also holds for code which imports `node:timers/promises`. */
export function virtualTime() {
  afterTest(syncBuiltinESMExports);
  const advance = fakeClock();
  syncBuiltinESMExports();

  /** Moves time on until the promise settles. */
  async function finish<T>(promise: Promise<T>): Promise<T> {
    let isSettled = false;
    void Promise.allSettled([promise]).then(() => (isSettled = true));
    await advance(0);
    for (let step = 0; !isSettled; step++) {
      if (step === MOST_STEPS) throw new Error('the promise never settled');
      await advance(STEP_MS);
    }
    return promise;
  }
  return { advance, finish };
}
