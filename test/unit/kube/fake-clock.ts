import { mock } from 'node:test';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { afterTest } from '../../support/teardown.ts';

// Not 0, at which p-queue takes a full queue for a paused one and spins.
const START_MS = Date.UTC(2030, 0);

/** Lets everything happen that needs no time to pass. */
export async function settle() {
  for (let turn = 0; turn < 5; turn++) await nextTurn();
}

/** Stops time for this test. Gives the function that moves it on. */
export function fakeClock() {
  mock.timers.enable({ apis: ['setTimeout', 'setInterval', 'Date'], now: START_MS });
  mock.method(performance, 'now', () => Date.now() - START_MS);
  afterTest(() => mock.reset());
  return async function advance(ms: number) {
    await settle();
    mock.timers.tick(ms);
    await settle();
  };
}
