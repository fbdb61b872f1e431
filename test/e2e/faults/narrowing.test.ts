import assert from 'node:assert/strict';
import { addressOf, eventually } from '../../support/rig.ts';
import { annotated, createBalancingWorld } from '../balancers/fixture.ts';

const [INSIDER, OUTSIDER] = ['10.1.2.3', '203.0.113.9'];
const LISTENER_WRITES = /Listeners?$/;

/** What goes wrong in the same edit, and how the condition names it. */
const TROUBLES = {
  'an invalid annotation': { settings: { 'healthcheck-interval': '60s' }, told: /healthcheck-interval/ },
  'a listener that the cloud refuses': {
    ports: [80, 81],
    fault: ({ faults, dialect }) =>
      faults.fail(
        ({ action, write }) => write && LISTENER_WRITES.test(action),
        dialect === 'osc' ? '4047' : 'ValidationError',
      ),
    told: /Listener/,
  },
  'a listing that fails': {
    fault: ({ faults }) => faults.fail(/^(Describe|Read)LoadBalancers$/, 'InternalError'),
    told: /LoadBalancers/,
  },
};

describe('a narrower source range', () => {
  for (const [kind, dialect, base] of [
    ['a classic balancer', 'aws', {}],
    ['an NLB', 'aws', { type: 'nlb' }],
    ['an LBU', 'osc', {}],
  ])
    it(`lands on ${kind} whatever else is wrong`, async () => {
      const world = await createBalancingWorld({ dialect });
      const { cloud, kube } = world;
      await world.start();
      for (const [index, [trouble, { settings = {}, ports = [80], fault, told }]] of Object.entries(
        TROUBLES,
      ).entries()) {
        const name = `web-${index}`;
        const address = addressOf(await world.serve({ name, settings: base }));
        const outages = world.watchPath(address, 80, INSIDER);
        const repair = fault?.(cloud);
        await kube.patch('services', name, {
          metadata: { annotations: annotated(settings) },
          spec: {
            loadBalancerSourceRanges: ['10.0.0.0/8'],
            ports: ports.map((port) => ({ name: `port-${port}`, port })),
          },
        });
        await eventually(() => assert.ok(!cloud.hasPath(address, 80, OUTSIDER), trouble));
        await eventually(async () =>
          assert.match(JSON.stringify((await kube.service(name)).status.conditions), told),
        );
        assert.deepEqual(outages, [], trouble);
        repair?.();
      }
    });

  it('admits nobody new while the rest of the Service is refused', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    await world.start();
    const ranges = ['10.0.0.0/8', '192.0.2.0/24'];
    const address = addressOf(await world.serve({ spec: { loadBalancerSourceRanges: ranges } }));
    await world.kube.patch('services', 'web', {
      metadata: { annotations: annotated({ 'connection-idle-timeout': '60s' }) },
      spec: { loadBalancerSourceRanges: ['10.1.0.0/16', '203.0.113.0/24'] },
    });
    assert.match(await world.notReady('InvalidAnnotation'), /connection-idle-timeout/);
    assert.deepEqual(
      [INSIDER, '10.2.0.1', '192.0.2.1', OUTSIDER].map((ip) => world.cloud.hasPath(address, 80, ip)),
      [true, false, false, false],
    );
  });
});

describe("a narrower source range in a user's group that two Services share", () => {
  const INVALID = { 'healthcheck-interval': '60s' };

  async function shareGroup(otherPort) {
    const world = await createBalancingWorld({ dialect: 'osc' });
    const settings = { 'security-groups': world.addGroup({ tags: { ...world.cluster.clusterTags } }).id };
    await world.startSweeping();
    const web = addressOf(await world.serve({ settings }));
    const other = addressOf(await world.serve({ name: 'other', ports: [otherPort], settings }));
    const outages = [world.watchPath(web, 80, INSIDER), world.watchPath(other, otherPort, OUTSIDER)];
    return { world, web, outages };
  }

  for (const [trouble, cause] of Object.entries({
    'its own annotation is invalid': (world) => world.annotate(INVALID),
    async 'the other has been invalid since before a restart'(world) {
      await world.controller.stop();
      await world.annotate(INVALID, 'other');
      await world.startSweeping();
    },
    async "a third Service's writes have no clear result"(world) {
      await world.controller.stop();
      await world.startSweeping({ args: ['--cloud-read-lag=2m'] });
      world.cloud.faults.fail('CreateLoadBalancer', 'InternalError', { status: 500 });
      await world.createService({ name: 'third' });
    },
  }))
    it(`lands while ${trouble}`, async () => {
      const { world, web, outages } = await shareGroup(8080);
      await cause(world);
      await world.setRanges(['10.0.0.0/8']);
      await eventually(() => assert.ok(!world.cloud.hasPath(web, 80, OUTSIDER)));
      await world.sweeps();
      assert.deepEqual(outages.flat(), []);
    });

  it('leaves the rule for a port whose listener the other is yet to get', async () => {
    const { world } = await shareGroup(8080);
    await world.setRanges(['10.0.0.0/8']);
    await world.ready();
    world.cloud.faults.fail('CreateLoadBalancerListeners', '4047');
    world.takeWrites();
    await world.setPorts('other', [8080, 80]);
    await world.notReady('CloudRefused', 'other');
    await world.sweeps(3);
    assert.ok(!world.takeWrites().includes('DeleteSecurityGroupRule'));
  });

  it('is reported, and takes nothing from the other, where both have the same port', async () => {
    const { world, outages } = await shareGroup(80);
    await world.setRanges(['10.0.0.0/8']);
    await world.notReady('SourceRangesNotEnforced');
    await world.sweeps();
    assert.deepEqual(outages.flat(), []);
  });
});
