import assert from 'node:assert/strict';
import { addressOf, eachCloud, eventually } from '../../support/rig.ts';
import { annotated, createBalancingWorld, nodePortOf } from './fixture.ts';

const TUNED = {
  'healthcheck-protocol': ' http ',
  'healthcheck-port': '10256',
  'healthcheck-path': '/livez',
  'healthcheck-interval': '20',
  'healthcheck-timeout': '7',
  'healthcheck-healthy-threshold': '4',
  'healthcheck-unhealthy-threshold': '5',
  'connection-idle-timeout': '120',
  'connection-draining-enabled': 'True',
  'connection-draining-timeout': '45',
  'cross-zone-load-balancing-enabled': 'true',
  'access-log-enabled': 'true',
  'access-log-s3-bucket-name': 'logs',
  'access-log-s3-bucket-prefix': 'web',
  'access-log-emit-interval': '5',
  'proxy-protocol': '*',
};

const userTags = ({ tags }) =>
  Object.fromEntries(Object.entries(tags).filter(([key]) => /^[a-z]+$/.test(key)));

// The sweep is a minute away in these tests, so each change is seen to take effect by itself.
describe('annotations on a classic balancer', () => {
  eachCloud((dialect) => {
    it('take effect, and revert to the defaults once removed', async () => {
      const world = await createBalancingWorld({ dialect });
      const { cloud } = world;
      cloud.addBucket('logs');
      await world.start();

      const service = await world.serve({ settings: TUNED });
      const balancer = world.balancerOf();
      assert.deepEqual(balancer.healthCheck, {
        target: 'HTTP:10256/livez',
        interval: 20,
        timeout: 7,
        healthyThreshold: 4,
        unhealthyThreshold: 5,
      });
      assert.deepEqual(balancer.attributes, {
        // An LBU always crosses zones, and refuses the attribute.
        crossZone: dialect === 'aws',
        idleTimeout: 120,
        draining: { enabled: true, timeout: 45 },
        accessLog: { enabled: true, bucket: 'logs', prefix: 'web', interval: 5 },
      });
      assert.match((await cloud.fetch(addressOf(service), 80)).proxyHeader, /^PROXY TCP4 /);

      await world.annotate(Object.fromEntries(Object.keys(TUNED).map((name) => [name, null])));
      await eventually(() => {
        const { crossZone, idleTimeout, draining, accessLog } = balancer.attributes;
        assert.deepEqual(
          [crossZone, idleTimeout, draining.enabled, accessLog.enabled],
          [false, 60, false, false],
        );
      });
      assert.deepEqual(balancer.healthCheck, {
        target: `TCP:${nodePortOf(service)}`,
        interval: 10,
        timeout: 5,
        healthyThreshold: 2,
        unhealthyThreshold: dialect === 'aws' ? 6 : 3,
      });
      assert.equal((await cloud.fetch(addressOf(service), 80)).proxyHeader, undefined);
    });

    it("add, change and remove tags, even across a restart, and leave other people's", async () => {
      const world = await createBalancingWorld({ dialect });
      const launch = { args: ['--extra-loadbalancer-tags=a=0,site=paris'] };
      const controller = await world.start(launch);
      await world.serve({ settings: { 'additional-resource-tags': 'a=1, b=2' } });
      const resources = [world.balancerOf(), ...world.groupsOf()];
      const untilTagged = (tags) => eventually(() => assert.deepEqual(resources.map(userTags), [tags, tags]));
      await untilTagged({ a: '1', b: '2', site: 'paris' });

      for (const { tags } of resources) tags.c = 'by hand';
      await world.annotate({ 'additional-resource-tags': 'a=3' });
      await untilTagged({ a: '3', c: 'by hand', site: 'paris' });

      await controller.kill();
      await world.annotate({ 'additional-resource-tags': null });
      await world.start();
      await untilTagged({ c: 'by hand' });
    });
  });

  it('are not applied while one is invalid, but backends are still updated and deletion still works', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const empty = world.inventory();
    await world.start();
    const service = await world.serve({ settings: { 'connection-idle-timeout': '90' } });

    await world.annotate({ 'connection-idle-timeout': 'abc', 'healthcheck-interval': '30' });
    assert.match(await world.notReady('InvalidAnnotation'), /connection-idle-timeout.*"abc".*number/);
    const { instance } = await world.joinNode({ tainted: false });
    await eventually(() => world.balancerOf().instanceIds.includes(instance.id));
    const { attributes, healthCheck } = world.balancerOf();
    assert.deepEqual([attributes.idleTimeout, healthCheck.interval], [90, 10]);
    assert.equal(addressOf(await world.kube.service('web')), addressOf(service));
    assert.ok(world.cloud.hasPath(addressOf(service), 80));

    await world.deleteService();
    assert.deepEqual(world.inventory(), empty);
  });

  it('are read in both spellings on Outscale, and a misspelt one is warned of', async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    await world.start();
    const settings = {
      ...annotated({ 'connection-idle-timeout': '70', 'healthcheck-intervall': '30' }, 'osc'),
      'healthcheck-timeout': '3',
    };
    const service = await world.serve({ settings });
    const { attributes, healthCheck } = world.balancerOf();
    assert.deepEqual([attributes.idleTimeout, healthCheck.timeout, healthCheck.interval], [70, 3, 10]);
    assert.match(
      await world.eventsOf(service, 'UnknownAnnotation'),
      /osc-load-balancer-healthcheck-interval\?/,
    );

    await world.annotate({ 'connection-idle-timeout': '80' });
    assert.match(await world.notReady('InvalidAnnotation'), /disagree/);
    await world.annotate({ 'connection-idle-timeout': ' 70' });
    await world.ready();
  });
});

describe('the PROXY header of an LBU', () => {
  it('does not come back with a node port that once had it', async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    await world.start();
    await world.serve({ ports: [{ port: 80, nodePort: 32011 }], settings: { 'proxy-protocol': '*' } });
    const moveTo = async (nodePort) => {
      await world.kube.patch('services', 'web', {
        metadata: { annotations: annotated({ 'proxy-protocol': null }) },
        spec: { ports: [{ port: 80, nodePort }] },
      });
      // The probe moves after the policies are set.
      await eventually(() => assert.equal(world.balancerOf().healthCheck.target, `TCP:${nodePort}`));
    };
    await moveTo(32012);
    await world.controller.stop();
    await world.start();
    await moveTo(32011);
    assert.deepEqual(world.balancerOf().backendPolicies, {});
  });
});
