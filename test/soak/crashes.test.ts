import assert from 'node:assert/strict';
import { listCrashPoints, SCENARIOS, assertRecoversFromCrash } from '../simulation/crashes.ts';
import * as product from '../simulation/product.ts';
import { createHarness } from '../simulation/simulation.ts';
import { sharedControlPlane } from '../support/shared-control-plane.ts';

describe('a crash before or after any write', function () {
  this.timeout(0);
  for (const scenario of SCENARIOS) {
    it(`${scenario.balancerType}, ${scenario.change}, policy ${scenario.policyNumber}`, async function () {
      const harness = await createHarness(product, await sharedControlPlane());
      const crashes = await listCrashPoints(harness, scenario);
      assert.ok(crashes.length > 0, 'the change causes no write');
      for (const crash of crashes) await assertRecoversFromCrash(harness, crash);
      this.test.title += `: ${crashes.length} crashes`;
    });
  }
});
