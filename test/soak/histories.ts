import { playHistories } from '../simulation/history.ts';
import * as product from '../simulation/product.ts';
import { stageFor } from '../simulation/scene.ts';
import { sharedControlPlane } from '../support/shared-control-plane.ts';

const HISTORIES = Number(process.env.SOAK_HISTORIES ?? 10_000);
const SEED = Number(process.env.SOAK_SEED ?? 1);
const PROGRESS_EVERY = 50;

/** The histories are split over two files, so that two processes play them. */
export function declareHalf(half: 0 | 1) {
  const [seed, count] = [2 * SEED + half, Math.ceil(HISTORIES / 2)];
  it(`keeps its promises through ${count} random histories from seed ${seed}`, async function () {
    this.timeout(0);
    let played = 0;
    const onPlayed = () =>
      void (++played % PROGRESS_EVERY || console.error(`seed ${seed}: ${played} of ${count}`));
    await playHistories(await stageFor(product, await sharedControlPlane()), { seed, count, onPlayed });
  });
}
