import assert from 'node:assert/strict';
import { addressOf, eachCloud, eventually, readyConditionOf } from '../../support/rig.ts';
import { createBalancingWorld, rulesOf, tcp } from './fixture.ts';

const namesUpTo = (count) => Array.from({ length: count }, (_, index) => `web-${index}`);

describe("a classic balancer's security groups", () => {
  eachCloud((dialect) => {
    it("move to a user's group and back without interrupting traffic, and leak nothing", async () => {
      const world = await createBalancingWorld({ dialect });
      const { nodeGroup } = world.cluster;
      const users = world.addGroup({ rules: [tcp(80, '0.0.0.0/0')] });
      nodeGroup.rules.push(tcp(22, users.id));
      const before = world.inventory();
      await world.start();
      const outages = world.watchPath(addressOf(await world.serve()), 80);
      const untilIn = (groupOf) =>
        eventually(() => {
          assert.deepEqual(world.balancerOf().groupIds, [groupOf().id]);
          assert.deepEqual(rulesOf(nodeGroup), [`all ${groupOf().id}`, `tcp 22 ${users.id}`]);
        });
      assert.deepEqual(rulesOf(world.groupsOf()[0]), ['icmp 3 0.0.0.0/0', 'tcp 80 0.0.0.0/0']);

      await world.annotate({ 'security-groups': users.id });
      await untilIn(() => users);
      await eventually(() => assert.deepEqual(world.groupsOf(), []));

      await world.annotate({ 'security-groups': null });
      await untilIn(() => world.groupsOf()[0]);
      assert.deepEqual(outages, []);
      await world.deleteService();
      assert.deepEqual(world.inventory(), before);
    });

    it('are made once each for Services that arrive together while reads lag', async () => {
      const world = await createBalancingWorld({ dialect });
      const { cloud } = world;
      const before = world.inventory();
      const names = namesUpTo(8);
      await world.start();
      cloud.lag.ms = 600;
      cloud.lag.newGroupsHiddenMs = 300;

      const services = await Promise.all(names.map((name) => world.serve({ name })));
      assert.ok(services.every((service) => cloud.hasPath(addressOf(service), 80)));
      const creations = world
        .takeWrites()
        .filter((action) => /^Create(SecurityGroup|LoadBalancer)$/.test(action));
      assert.equal(creations.length, 2 * names.length);

      await Promise.all(names.map((name) => world.deleteService(name)));
      assert.deepEqual(world.inventory(), before);
    });
  });

  it('open one of several tagged node groups, warn of it, and keep the choice over a restart', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const { nodeGroup, clusterTags } = world.cluster;
    const addRival = (id) => {
      const rival = world.addGroup({ id, tags: { ...clusterTags } });
      for (const { instance } of world.nodes) instance.groupIds.unshift(rival.id);
      return rival;
    };
    const rival = addRival('sg-fffffffffffffffff');
    const first = await world.start();
    const service = await world.serve();
    assert.equal(nodeGroup.rules.length + rival.rules.length, 1);
    assert.match(await world.eventsOf(service, 'SeveralNodeGroups'), RegExp(rival.id));

    await first.kill();
    addRival('sg-00000000000000000');
    world.takeWrites();
    await world.startSweeping();
    await world.sweeps();
    assert.deepEqual(world.takeWrites(), []);
  });

  it("are the cloud config's ElbSecurityGroup, and leave the Nodes' alone with DisableSecurityGroupIngress", async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    const shared = world.addGroup({ rules: [tcp(80, '0.0.0.0/0')], tags: { ...world.cluster.clusterTags } });
    await world.start({
      config: `[Global]\nElbSecurityGroup = ${shared.id}\nDisableSecurityGroupIngress = true`,
    });

    await world.serve({ ports: [80, 443] });
    assert.deepEqual(world.balancerOf().groupIds, [shared.id]);
    await world.deleteService();
    assert.deepEqual(
      world.cloud.writes().filter(({ service }) => service === 'compute'),
      [],
    );
  });

  it('outgrow a limit of 60 rules, until one shared backend group serves all 70 Services', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const { cloud, cluster, kube } = world;
    cloud.quotas.balancers = 100;
    const before = world.inventory();
    const names = namesUpTo(70);
    const untilAnswered = (expected) =>
      eventually(
        async () => {
          const conditions = (await kube.list('services')).flatMap((each) => readyConditionOf(each) ?? []);
          const reasons = {};
          for (const { reason } of conditions) reasons[reason] = (reasons[reason] ?? 0) + 1;
          assert.deepEqual(reasons, expected);
          return conditions;
        },
        { timeoutMs: 40_000 },
      );
    await Promise.all(names.map((name) => world.createService({ name })));

    const first = await world.start();
    const conditions = await untilAnswered({ Ready: 60, QuotaExceeded: 10 });
    assert.match(
      conditions.find(({ status }) => status === 'False').message,
      /--shared-backend-security-group/,
    );
    await first.kill();

    // Making room is the operator's part: the full group cannot take even the one rule that replaces the rest.
    const [leaver] = cloud.state.balancers.values();
    await kube.delete('services', leaver.tags['kubernetes.io/service-name']);
    const [, stayer] = cloud.state.balancers.values();
    const outages = world.watchPath(stayer.dnsName, 80);
    await world.start({ args: ['--shared-backend-security-group'] });
    await untilAnswered({ Ready: 69 });
    await world.serve({ name: 'late' });
    await eventually(() => assert.equal(cluster.nodeGroup.rules.length, 1));
    assert.equal(
      [...cloud.state.balancers.values()].filter(({ dnsName }) => cloud.hasPath(dnsName, 80)).length,
      70,
    );
    assert.deepEqual(outages, []);

    const remaining = (await kube.list('services')).filter(({ spec }) => spec.type === 'LoadBalancer');
    await Promise.all(remaining.map(({ metadata }) => kube.delete('services', metadata.name)));
    await eventually(() => assert.deepEqual(world.inventory(), before));
  });

  it('share one backend group on Outscale too, which is deleted when the flag is turned off', async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    const { cloud, cluster } = world;
    const names = namesUpTo(3);
    const groupCount = cloud.state.groups.size + names.length;
    const first = await world.start({ args: ['--shared-backend-security-group'] });
    const services = await Promise.all(names.map((name) => world.serve({ name })));
    assert.deepEqual([cluster.nodeGroup.rules.length, cloud.state.groups.size], [1, groupCount + 1]);
    const outages = services.map((service) => world.watchPath(addressOf(service), 80));

    await first.kill();
    await world.start();
    await eventually(() =>
      assert.deepEqual([cluster.nodeGroup.rules.length, cloud.state.groups.size], [3, groupCount]),
    );
    assert.deepEqual(outages.flat(), []);
  });
});
