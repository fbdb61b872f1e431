import assert from 'node:assert/strict';
import { addressOf, eventually } from '../../support/rig.ts';
import { createBalancingWorld } from './fixture.ts';

describe('a network load balancer at its quota', () => {
  for (const [what, quotas] of [
    ['listeners', { listenersPerNetworkBalancer: 2 }],
    ['targets', { targetsPerNetworkBalancer: 4 }],
  ]) {
    it(`of ${what} exchanges one port for another, with no gap on the port that stays`, async () => {
      const world = await createBalancingWorld({ dialect: 'aws', cloud: { quotas } });
      await world.start();
      const address = addressOf(await world.serve({ ports: [80, 443], settings: { type: 'nlb' } }));
      const outages = world.watchPath(address, 443);

      await world.setPorts('web', [8080, 443]);
      await eventually(() => assert.equal(world.cloud.obstacle(address, 8080), undefined));
      assert.deepEqual(outages, []);
    });
  }
});
