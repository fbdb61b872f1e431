// A quick sample. `npm run soak` plays every crash and ten thousand histories.
import fc from 'fast-check';
import { crashesOf, SCENARIOS, survive } from '../simulation/crashes.ts';
import { playHistories } from '../simulation/history.ts';
import { FLAVOURS } from '../simulation/model.ts';
import * as product from '../simulation/product.ts';
import { stageFor } from '../simulation/scene.ts';
import { sharedControlPlane } from '../support/shared-control-plane.ts';

const SEED = 20;

describe('the controller in simulation', function () {
  this.timeout(300_000);
  const stage = async () => stageFor(product, await sharedControlPlane());

  it('keeps its promises through random histories of edits, faults and restarts', async () => {
    await playHistories(await stage(), { seed: SEED, count: 10 });
  });

  it('converges and leaves nothing after a crash at a write', async () => {
    const shared = await stage();
    for (const [index, scenario] of SCENARIOS.entries()) {
      // Each of the three changes is played under another policy for each kind of balancer.
      const change = ['create', 'node ports', 'delete'].indexOf(scenario.change);
      if (change < 0 || (change + FLAVOURS.indexOf(scenario.flavour)) % 4 !== scenario.policyNumber) continue;
      const crashes = fc.constantFrom(...(await crashesOf(shared, scenario)));
      for (const crash of fc.sample(crashes, { seed: SEED + index, numRuns: 1, unbiased: true }))
        await survive(shared, crash);
    }
  });
});
