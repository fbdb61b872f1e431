import assert from 'node:assert/strict';
import { crashesOf, SCENARIOS, survive } from '../simulation/crashes.ts';
import * as product from '../simulation/product.ts';
import { stageFor } from '../simulation/scene.ts';
import { sharedControlPlane } from '../support/shared-control-plane.ts';

describe('a crash before or after any write', function () {
  this.timeout(0);
  for (const scenario of SCENARIOS) {
    it(`${scenario.flavour}, ${scenario.change}, policy ${scenario.policyNumber}`, async function () {
      const stage = await stageFor(product, await sharedControlPlane());
      const crashes = await crashesOf(stage, scenario);
      assert.ok(crashes.length > 0, 'the change causes no write');
      for (const crash of crashes) await survive(stage, crash);
      this.test.title += `: ${crashes.length} crashes`;
    });
  }
});
