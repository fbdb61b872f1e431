import assert from 'node:assert/strict';
import { eventually, readyConditionOf } from '../../support/rig.ts';
import { annotated, createBalancingWorld } from './fixture.ts';

const osc = (settings) => annotated(settings, 'osc');

function untilIngress(world, ingress, key = 'web') {
  return eventually(async () =>
    assert.deepEqual((await world.kube.service(key)).status.loadBalancer, { ingress }),
  );
}

describe("an LBU's address", () => {
  it('is published as an IP once the cloud has one, in the form and mode that are asked for', async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    world.cloud.behaviour.publicIpDelayMs = Infinity;
    await world.startSweeping();
    await world.refused('Provisioning', {
      settings: osc({ 'ingress-address': 'ip', 'proxy-protocol': '*' }),
    });
    assert.deepEqual((await world.kube.service('web')).status.loadBalancer, {});

    world.cloud.behaviour.publicIpDelayMs = 0;
    const service = await world.ready();
    const { publicIp: ip, dnsName: hostname } = world.balancerOf();
    await untilIngress(world, [{ ip, ipMode: 'Proxy' }]);
    await world.annotate(osc({ 'ingress-address': 'both', 'ingress-ipmode': 'vip' }));
    await untilIngress(world, [{ hostname, ip, ipMode: 'VIP' }]);
    await world.eventsOf(service, 'BalancerBypassed');
    await world.annotate(osc({ 'ingress-address': null, 'ingress-ipmode': null }));
    await untilIngress(world, [{ hostname }]);

    await world.serve({ name: 'inner', settings: osc({ internal: 'true', 'ingress-address': 'ip' }) });
    await untilIngress(world, [{ ip: world.balancerOf('inner').privateIp, ipMode: 'Proxy' }], 'inner');
  });

  it("is the one that is chosen, can change, and goes back to Outscale's", async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    const { cloud } = world;
    const [first, second, third] = [cloud.addPublicIp(), cloud.addPublicIp(), cloud.addPublicIp()];
    await world.start();

    await world.serve({ settings: osc({ 'ip-id': first.id, 'ingress-address': 'ip' }) });
    await world.serve({ name: 'by-spec', spec: { loadBalancerIP: second.address } });
    assert.deepEqual(
      [world.balancerOf().publicIp, world.balancerOf('by-spec').publicIp],
      [first.address, second.address],
    );
    assert.equal((await cloud.fetch(first.address, 80)).status, 200);
    await world.refused('NoFreeAddress', { name: 'rival', settings: osc({ 'ip-id': second.address }) });
    assert.deepEqual(world.balancersOf('rival'), []);

    await world.annotate(osc({ 'ip-id': third.address }));
    await untilIngress(world, [{ ip: third.address, ipMode: 'Proxy' }]);
    await world.annotate(osc({ 'ip-id': null }));
    await eventually(() => assert.notEqual(world.balancerOf().publicIp, third.address));
    await untilIngress(world, [{ ip: world.balancerOf().publicIp, ipMode: 'Proxy' }]);
  });

  it('is changed to the chosen one without a sweep, although reads do not show the present one at first', async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    const chosen = world.cloud.addPublicIp();
    world.cloud.behaviour.publicIpDelayMs = Infinity;
    await world.start();
    await world.serve();
    await world.annotate(osc({ 'ip-id': chosen.id }));
    await world.notReady('Provisioning');
    world.cloud.behaviour.publicIpDelayMs = 0;
    await eventually(() => assert.equal(world.balancerOf().publicIp, chosen.address));
  });

  it('comes from a pool: concurrent Services get different addresses, and a waiting Service gets one that is freed', async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    const { cloud, kube } = world;
    const pool = [1, 2, 3].map(() => cloud.addPublicIp({ tags: { OscK8sIPPool: 'front' } }).address).sort();
    cloud.addPublicIp({ tags: { OscK8sIPPool: 'back' } });
    const taken = () => [...cloud.state.balancers.values()].map(({ publicIp }) => publicIp).sort();
    const names = ['a', 'b', 'c', 'd'];
    // No creation lands until three are under way, so each chose while all addresses looked free.
    const release = cloud.faults.hold('CreateLoadBalancer');
    const creations = () => cloud.calls.filter(({ action }) => action === 'CreateLoadBalancer');
    await Promise.all(
      names.map((name) => world.createService({ name, annotations: osc({ 'ip-pool': 'front' }) })),
    );
    await world.startSweeping();
    await eventually(() => creations().length >= pool.length);
    release();

    const reasons = await eventually(async () => {
      const found = await Promise.all(
        names.map(async (name) => readyConditionOf(await kube.service(name))?.reason),
      );
      assert.deepEqual(found.toSorted(), ['NoFreeAddress', 'Ready', 'Ready', 'Ready']);
      return found;
    });
    assert.deepEqual(taken(), pool);
    assert.deepEqual(
      creations()
        .map(({ params }) => params.PublicIp)
        .sort(),
      pool,
    );

    await world.deleteService(names[reasons.indexOf('Ready')]);
    await world.ready(names[reasons.indexOf('NoFreeAddress')]);
    assert.deepEqual(taken(), pool);
  });
});
