import assert from 'node:assert/strict';
import { addressOf, eventually } from '../../support/rig.ts';
import { tool } from '../tools-fixture.ts';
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

  it("of targets follows a Local Service's pods, even while an annotation is invalid", async () => {
    const world = await createBalancingWorld({
      dialect: 'aws',
      cloud: { quotas: { targetsPerNetworkBalancer: 1 } },
    });
    const targets = () => world.targetGroupsOf()[0].targets.map(({ id }) => id);
    await world.start();
    await world.serve({ settings: { type: 'nlb' }, spec: { externalTrafficPolicy: 'Local' } });

    async function movePods() {
      const host = world.nodes.find(({ instance }) => !targets().includes(instance.id));
      await world.placePods([host]);
      await eventually(() => assert.deepEqual(targets(), [host.instance.id]));
    }
    await movePods();
    await world.ready('web');
    assert.equal((await tool(world, 'plan')).code, 0);

    await world.placePods(world.nodes);
    assert.match(
      await world.notReady('QuotaExceeded'),
      /room for 1 of 2 Nodes.* The pods on \S+ get no traffic/,
    );

    await world.annotate({ 'healthcheck-interval': 'often' });
    await world.notReady('InvalidAnnotation');
    await movePods();
  });
});
