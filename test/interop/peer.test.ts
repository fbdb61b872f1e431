// None of our controller runs here. The Go SDK and the Go provider judge the emulator.
import assert from 'node:assert/strict';
import { needsPeer, startPeer, untilEnsured, warningsOf } from '../support/peer.ts';
import { addressOf, createWorld, eventually, unusedNodePort } from '../support/rig.ts';
import { applyCatalogue, assertServed, createCatalogueWorld } from './catalogue.ts';
import { refusals, snapshot } from './snapshot.ts';

describe('the Go peer against the emulator', () => {
  needsPeer();

  it('takes a Service from its creation to a deletion that leaves nothing', async () => {
    const world = await createWorld({ dialect: 'aws' });
    const { cloud } = world;
    const first = await world.joinNode({ tainted: false });
    const before = snapshot(cloud);
    const peer = await startPeer(world);

    await world.createService();
    const address = await eventually(async () => addressOf(await world.kube.service('web')));
    assert.match((await cloud.fetch(address, 80)).body, RegExp(first.instance.id));

    await world.setPorts('web', [8080]);
    await eventually(() => cloud.fetch(address, 8080));
    assert.ok(!cloud.hasPath(address, 80));

    const second = await world.joinNode({ tainted: false });
    await world.kube.delete('nodes', first.name);
    const [balancer] = cloud.state.balancers.values();
    await eventually(() => assert.deepEqual(balancer.instanceIds, [second.instance.id]));
    assert.match((await cloud.fetch(address, 8080)).body, RegExp(second.instance.id));

    await world.deleteService();
    assert.deepEqual(snapshot(cloud), before);
    assert.deepEqual([refusals(cloud), warningsOf(peer)], [[], []]);
    assert.deepEqual(
      cloud.calls.filter(({ service }) => service === 'metadata'),
      [],
    );
  });

  it('builds every kind of classic balancer, and reads each back as it left it', async () => {
    const world = await createCatalogueWorld();
    const keys = await applyCatalogue(world, 'go');
    const builder = await startPeer(world);
    for (const key of keys) await untilEnsured(builder, key);
    await eventually(() => assertServed(world, keys));
    await builder.kill();
    assert.deepEqual([refusals(world.cloud), warningsOf(builder)], [[], []]);

    const built = snapshot(world.cloud);
    world.cloud.calls.length = 0;
    const reader = await startPeer(world);
    for (const key of keys) await untilEnsured(reader, key);

    // It repeats these without looking. Any other write means that it misread one of our answers.
    const habits =
      /^(AddTags|CreateLoadBalancerPolicy|ModifyLoadBalancerAttributes|SetLoadBalancerPoliciesOfListener)$/;
    const repairs = world.cloud.writes().filter(({ action }) => !habits.test(action));
    assert.deepEqual([repairs, refusals(world.cloud), warningsOf(reader)], [[], [], []]);
    assert.deepEqual(snapshot(world.cloud), built);
  });

  it('takes a network balancer from its creation to a deletion that leaves nothing', async () => {
    const world = await createWorld({ dialect: 'aws' });
    const { cloud } = world;
    const { instance } = await world.joinNode({ tainted: false });
    const before = snapshot(cloud);
    const office = { sourceIp: '192.0.2.7' };
    const prefix = 'service.beta.kubernetes.io/aws-load-balancer';
    await world.createService({
      ports: [80, 443],
      spec: { loadBalancerSourceRanges: ['192.0.2.0/24'] },
      annotations: {
        [`${prefix}-type`]: 'nlb',
        [`${prefix}-ssl-cert`]: cloud.addCertificate({ name: 'shop' }).id,
        [`${prefix}-ssl-ports`]: '443',
        [`${prefix}-cross-zone-load-balancing-enabled`]: 'true',
        [`${prefix}-eip-allocations`]: [cloud.addPublicIp().id, cloud.addPublicIp().id].join(),
      },
    });
    const peer = await startPeer(world);

    const address = await eventually(async () => addressOf(await world.kube.service('web')));
    assert.match((await cloud.fetch(address, 80, office)).body, RegExp(instance.id));
    for (const { address: elasticIp } of cloud.state.publicIps.values()) {
      assert.equal((await cloud.fetch(elasticIp, 443, { ...office, tls: true })).certificate, 'shop');
    }
    for (const name of cloud.state.targetGroups.keys())
      assert.equal(cloud.targetHealth(name)[instance.id].state, 'healthy');
    assert.ok(!cloud.hasPath(address, 80, '203.0.113.9'));

    const nodePort = unusedNodePort();
    await world.setPorts('web', [{ port: 80, nodePort }]);
    await eventually(async () => {
      assert.match((await cloud.fetch(address, 80, office)).body, new RegExp(`port ${nodePort}`));
      assert.equal(cloud.state.targetGroups.size, 1);
    });

    await world.deleteService();
    assert.deepEqual(snapshot(cloud), before);
    assert.deepEqual([refusals(cloud), warningsOf(peer)], [[], []]);
  });

  it('follows pages', async () => {
    const world = await createWorld({ dialect: 'aws', cloud: { quotas: { pageSize: 2 } } });
    const nodes = await Promise.all(Array.from({ length: 5 }, () => world.joinNode({ tainted: false })));
    await world.createService();
    await untilEnsured(await startPeer(world), 'default/web');

    const [balancer] = world.cloud.state.balancers.values();
    assert.deepEqual(balancer.instanceIds.toSorted(), nodes.map(({ instance }) => instance.id).sort());
    assert.ok(world.cloud.calls.some(({ params }) => params.NextToken));
  });

  it("understands the emulator's errors", async () => {
    const world = await createWorld({ dialect: 'aws', cloud: { quotas: { balancers: 0 } } });
    await world.joinNode({ tainted: false });
    await world.createService({ name: 'over-quota' });
    await world.createService({ name: 'over-the-rule-limit', ports: [80, 81, 82] });
    world.cloud.quotas.rulesPerGroup = 2;
    const peer = await startPeer(world);

    // One error in the format of each API. The Go SDK prints the code and the request ID that it parsed.
    for (const code of ['TooManyLoadBalancers', 'RulesPerSecurityGroupLimitExceeded']) {
      await eventually(() => {
        const { requestId } = world.cloud.calls.find(({ errorCode }) => errorCode === code);
        assert.match(peer.output, RegExp(`${code}: .*?request id: ${requestId}`, 's'));
      });
    }
  });

  it('tells stopped, terminated and running instances apart', async () => {
    const world = await createWorld({ dialect: 'aws' });
    const nodes = {};
    for (const state of ['running', 'stopped', 'terminated']) {
      nodes[state] = await world.joinNode({ tainted: false, ready: 'unknown' });
      world.cloud.setInstanceState(nodes[state].instance.id, state);
    }
    await startPeer(world, { args: ['--node-monitor-period=100ms'] });

    await eventually(async () => {
      const found = (await world.kube.list('nodes')).map(({ metadata, spec }) => [
        metadata.name,
        spec.taints?.map(({ key }) => key),
      ]);
      assert.deepEqual(Object.fromEntries(found), {
        [nodes.running.name]: undefined,
        [nodes.stopped.name]: ['node.cloudprovider.kubernetes.io/shutdown'],
      });
    });
  });
});
