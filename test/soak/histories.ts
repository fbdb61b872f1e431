import { runHistories } from '../simulation/history.ts';
import { histories, poolHistories, replacements } from '../simulation/model.ts';
import { bundledProduct } from '../simulation/bundle.ts';
import { createHarness } from '../simulation/simulation.ts';
import { sharedControlPlane } from '../support/shared-control-plane.ts';

const HISTORIES = Number(process.env.SOAK_HISTORIES ?? 10_000);
const SEED = Number(process.env.SOAK_SEED ?? 1);
const PROGRESS_EVERY = 50;

/** The histories are split over two files, so that two processes run them. */
export function declareHalf(half: 0 | 1) {
  const seed = 2 * SEED + half;
  for (const [title, of, count] of [
    ['random histories', histories, Math.ceil(HISTORIES / 2)],
    ['histories with replacements', replacements, Math.ceil(HISTORIES / 20)],
    ['histories of a node pool', poolHistories, Math.ceil(HISTORIES / 20)],
  ])
    it(`keeps its promises through ${count} ${title} from seed ${seed}`, async function () {
      this.timeout(0);
      let finished = 0;
      const onFinished = () =>
        void (++finished % PROGRESS_EVERY || console.error(`seed ${seed}: ${finished} of ${count} ${title}`));
      await runHistories(await createHarness(await bundledProduct(), await sharedControlPlane()), {
        seed,
        count,
        of,
        onFinished,
      });
    });
}
