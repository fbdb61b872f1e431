import assert from 'node:assert/strict';
import { createWorld, eachCloud, eventually, type World } from '../support/rig.ts';
import { callsOf, eventAbout, MINUTE_MS, moreCalls, versionOf } from './node-fixture.ts';

const ARGS = ['--controllers=cloud-node,route', '--cluster-cidr=100.96.0.0/16'];
const FAST_SWEEPS = '--route-reconciliation-period=100ms';

function join(world: World, podCIDRs: string[], options = {}) {
  return world.joinNode({ spec: { podCIDRs }, ...options });
}

function network(world: World, { name }, status: 'True' | 'False', message = /./) {
  return eventually(async () => {
    const { conditions } = (await world.kube.node(name)).status;
    const condition = conditions.find(({ type }) => type === 'NetworkUnavailable');
    assert.equal(condition?.status, status);
    assert.equal(condition.reason, status === 'True' ? 'NoRouteCreated' : 'RouteCreated');
    assert.match(condition.message, message);
    assert.ok(conditions.some(({ type }) => type === 'Ready'));
  });
}

function instanceRoutes({ routes }) {
  return Object.fromEntries(
    routes.flatMap(({ destination, instanceId }) => (instanceId ? [[destination, instanceId]] : [])),
  );
}

describe('The route controller', () => {
  eachCloud((dialect) => {
    it('routes every tagged table, touches only pod routes, repairs drift and then stops writing', async () => {
      const world = await createWorld({ dialect });
      const { cloud, cluster } = world;
      const addTable = (tags) => cloud.addRouteTable({ vpcId: cluster.vpc.id, tags });
      const tables = [cluster.routeTable, addTable(cluster.clusterTags), addTable(cluster.clusterTags)];
      const untagged = addTable({});
      const [vpn, dead] = [cluster.launch(), cluster.launch({ state: 'terminated' })];
      const foreign = { '100.96.0.0/12': vpn.id, '192.168.0.0/24': dead.id };
      const leftovers = { '100.96.1.0/24': dead.id, '100.96.2.0/24': vpn.id, '100.96.9.0/24': dead.id };
      for (const [destination, instanceId] of Object.entries({ ...foreign, ...leftovers })) {
        tables[0].routes.push({ destination, instanceId });
      }
      const one = await join(world, ['100.96.1.0/24'], { instance: { interfaces: [{}, {}] } });
      const two = await join(world, ['100.96.2.0/24']);
      const allow = cloud.faults.fail(
        ({ action, params }) => action === 'CreateRoute' && params.RouteTableId === tables[2].id,
        { aws: 'InvalidParameterValue', osc: '4047' }[dialect],
      );
      await world.start({ args: [...ARGS, FAST_SWEEPS] });

      await network(world, one, 'True', new RegExp(`${tables[2].id}.*CreateRoute failed`));
      await eventAbout(world, one, 'FailedToCreateRoute');
      allow();
      await network(world, one, 'False');
      await network(world, two, 'False');
      const wanted = { '100.96.1.0/24': one.instance.id, '100.96.2.0/24': two.instance.id };
      const converged = () =>
        assert.deepEqual([...tables, untagged].map(instanceRoutes), [
          { ...foreign, ...wanted },
          wanted,
          wanted,
          {},
        ]);
      await eventually(converged);
      const toOne = tables[1].routes.find(({ instanceId }) => instanceId === one.instance.id);
      assert.equal(toOne.interfaceId, one.instance.interfaces[0].id);
      assert.deepEqual(
        [one, two, { instance: vpn }].map(({ instance }) => instance.sourceDestCheck),
        [false, false, true],
      );

      // Neither a stopped machine's blackholes nor a read that shows nothing is a reason to write.
      const [writes, version] = [cloud.writes().length, await versionOf(world, two.name)];
      two.instance.state = 'stopped';
      const show = cloud.lag.hide(one.instance.id);
      await moreCalls(world, 'DescribeRouteTables', 3);
      assert.deepEqual([cloud.writes().length, await versionOf(world, two.name)], [writes, version]);
      show();

      two.instance.state = 'running';
      tables[1].routes.pop();
      one.instance.sourceDestCheck = true;
      // Until then its own writes outrank what it reads.
      await world.controller.advanceClock(MINUTE_MS);
      await eventually(converged);
      await eventually(() => !one.instance.sourceDestCheck);
    });

    it('acts on Node events alone, keeps to RouteTableID, and explains a full table', async () => {
      const world = await createWorld({ dialect });
      const table = world.cloud.addRouteTable({ vpcId: world.cluster.vpc.id });
      const hasIpv6 = dialect === 'aws';
      world.cloud.quotas.routesPerTable = hasIpv6 ? 3 : 2;
      await world.start({
        config: `[Global]\nRouteTableID = ${table.id}`,
        args: [...ARGS, '--cluster-cidr=100.96.0.0/16,fd00:10::/56', '--cloud-resync-period=0'],
      });

      const first = await world.joinNode();
      await world.initialised(first.name);
      await world.kube.patch('nodes', first.name, {
        spec: { podCIDR: '100.96.1.0/24', podCIDRs: ['100.96.1.0/24', 'fd00:10:0:1::/64'] },
      });
      await network(world, first, 'False');
      assert.deepEqual(instanceRoutes(table), {
        '100.96.1.0/24': first.instance.id,
        ...(hasIpv6 && { 'fd00:10:0:1::/64': first.instance.id }),
      });

      const second = await join(world, ['100.96.2.0/24']);
      await network(world, second, 'True', new RegExp(`${table.id} is full.*Raise the quota`));
      await world.controller.untilLogged(/is full/, 2);
      assert.equal(callsOf(world, 'CreateRoute').filter(({ errorCode }) => errorCode).length, 1);
      await world.kube.delete('nodes', first.name);
      await network(world, second, 'False');
      await eventually(() =>
        assert.deepEqual(instanceRoutes(table), { '100.96.2.0/24': second.instance.id }),
      );
      assert.deepEqual(instanceRoutes(world.cluster.routeTable), {});
      assert.equal(callsOf(world, 'ModifyInstanceAttribute').length, 2);
    });
  });

  it('explains tables that are unreadable, untagged or stale, and marks no Node unavailable', async () => {
    const world = await createWorld({ dialect: 'aws' });
    const fargate = await join(world, ['100.96.9.0/24'], {
      tainted: false,
      providerID: 'aws:///us-west-2a/fargate-10.0.8.8',
    });
    const working = await join(world, ['100.96.1.0/24']);
    await world.start({ args: [...ARGS, FAST_SWEEPS] });
    await network(world, working, 'False');
    const version = await versionOf(world, working.name);

    const allow = world.cloud.faults.deny('DescribeRouteTables');
    const waiting = await join(world, ['100.96.2.0/24']);
    await eventAbout(world, waiting, 'FailedToCreateRoute', /Allow ec2:DescribeRouteTables/);
    world.cluster.routeTable.tags = {};
    allow();
    await world.controller.advanceClock(MINUTE_MS);
    await eventAbout(world, waiting, 'FailedToCreateRoute', /kubernetes.io\/cluster\/demo.*RouteTableID/);
    await moreCalls(world, 'DescribeRouteTables', 2);
    assert.equal(await versionOf(world, working.name), version);
    for (const { name, node } of [fargate, waiting])
      assert.deepEqual((await world.kube.node(name)).status.conditions, node.status.conditions);

    // The table is read as it was before the routes, and the cloud says that each exists.
    const { routeTable, clusterTags } = world.cluster;
    world.cloud.faults.fail('CreateRoute', 'RouteAlreadyExists');
    Object.assign(routeTable, {
      tags: clusterTags,
      routes: routeTable.routes.filter((each) => !each.instanceId),
    });
    await world.controller.advanceClock(MINUTE_MS);
    for (const each of [working, waiting])
      await eventAbout(world, each, 'FailedToCreateRoute', /RouteAlreadyExists/);
    await moreCalls(world, 'DescribeRouteTables', 2);
    assert.equal(await versionOf(world, working.name), version);
    assert.deepEqual((await world.kube.node(waiting.name)).status.conditions, waiting.node.status.conditions);
  });

  it("replaces a routed Node's route only once a read is too late to predate the last leader", async () => {
    const world = await createWorld({ dialect: 'aws' });
    const { name, instance } = await join(world, ['100.96.1.0/24'], { tainted: false });
    const conditions = [{ type: 'NetworkUnavailable', status: 'False', reason: 'RouteCreated' }];
    await world.kube.patchStatus('nodes', name, { conditions });
    const { routeTable } = world.cluster;
    routeTable.routes.push({ destination: '100.96.1.0/24', instanceId: world.cluster.launch().id });
    await world.start({ args: [...ARGS, FAST_SWEEPS, '--cloud-read-lag=30s'] });
    await moreCalls(world, 'DescribeRouteTables', 6);
    assert.deepEqual(callsOf(world, 'DeleteRoute'), []);
    await world.controller.advanceClock(MINUTE_MS);
    await eventually(() => assert.deepEqual(instanceRoutes(routeTable), { '100.96.1.0/24': instance.id }));
  });

  for (const [code, status] of [
    ['RequestTimeout', 400],
    ['ProxyTimeout', 408],
  ] as const)
    it(`leaves a new Node available when the request for its route ends in ${code}`, async () => {
      const world = await createWorld({ dialect: 'aws' });
      world.cloud.faults.fail('CreateRoute', code, { status });
      await world.start({ args: ARGS });
      const { name, node } = await join(world, ['100.96.1.0/24']);
      await world.controller.untilLogged('node routes checked');
      await eventAbout(world, { node }, 'FailedToCreateRoute');
      assert.deepEqual((await world.kube.node(name)).status.conditions, node.status.conditions);
    });

  it('manages no routes without --cluster-cidr', async () => {
    const world = await createWorld({ dialect: 'osc' });
    const { name } = await join(world, ['100.96.1.0/24']);
    const controller = await world.start({
      args: ['--controllers=cloud-node,route', '--configure-cloud-routes'],
    });
    await world.initialised(name);
    assert.equal(controller.logged(/--cluster-cidr is not set/).length, 1);
    assert.deepEqual(world.cloud.writes(), []);
    assert.deepEqual(
      controller.logs.filter(({ queue }) => queue === 'Routes'),
      [],
    );
  });
});
