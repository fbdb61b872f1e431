// A quick sample. `npm run soak` plays every crash and ten thousand histories.
import fc from 'fast-check';
import { listCrashPoints, SCENARIOS, assertRecoversFromCrash } from '../simulation/crashes.ts';
import hardHistories from '../simulation/hard-histories.json' with { type: 'json' };
import { runHistories, runHistory } from '../simulation/history.ts';
import { BALANCER_TYPES, poolHistories, replacements } from '../simulation/model.ts';
import { assertPlanComesTrue, edits } from '../simulation/planning.ts';
import * as product from '../simulation/product.ts';
import { createHarness } from '../simulation/simulation.ts';
import { sharedControlPlane } from '../support/shared-control-plane.ts';

const SEED = 20;

describe('the controller in simulation', function () {
  this.timeout(300_000);
  const harness = async () => createHarness(product, await sharedControlPlane());

  for (const [when, history] of Object.entries(hardHistories))
    it(`keeps its promises when ${when}`, async () => {
      await runHistory(await harness(), history);
    });

  it('keeps its promises through random histories of edits, faults and restarts', async () => {
    await runHistories(await harness(), { seed: SEED, count: 10 });
  });

  it('keeps them while balancers are replaced', async () => {
    await runHistories(await harness(), { seed: SEED, count: 4, of: replacements });
  });

  it("keeps a node pool's too", async () => {
    await runHistories(await harness(), { seed: SEED, count: 3, of: poolHistories });
  });

  it('does what plan has printed', async () => {
    const shared = await harness();
    const property = fc.asyncProperty(edits, (edit) => assertPlanComesTrue(shared, edit));
    await fc.assert(property, { seed: SEED, numRuns: 10, includeErrorInReport: true });
  });

  it('converges and leaves nothing after a crash at a write', async () => {
    const shared = await harness();
    for (const [index, scenario] of SCENARIOS.entries()) {
      // Each of the four changes is played under another policy for each kind of balancer.
      const change = ['create', 'node ports', 'delete', 'a pool rolls'].indexOf(scenario.change);
      if (
        change < 0 ||
        (change + BALANCER_TYPES.indexOf(scenario.balancerType)) % 4 !== scenario.policyNumber
      )
        continue;
      const crashes = fc.constantFrom(...(await listCrashPoints(shared, scenario)));
      for (const crash of fc.sample(crashes, { seed: SEED + index, numRuns: 1, unbiased: true }))
        await assertRecoversFromCrash(shared, crash);
    }
  });
});
