import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { request } from 'node:https';
import { registerNode } from '../../../sandbox/kubelet.ts';
import { addressOf, afterTest, eachCloud, eventually } from '../../support/rig.ts';
import { createBalancingWorld, rulesOf, tcp } from './fixture.ts';

const EXCLUDE = 'node.kubernetes.io/exclude-from-external-load-balancers';

function untilBackends(world, key, nodes) {
  const ids = nodes.map(({ instance }) => instance.id).sort();
  return eventually(() => assert.deepEqual(world.balancerOf(key).instanceIds.toSorted(), ids));
}

/** A kubeconfig that leads to the API server, except that the first two lists of Nodes fail. */
async function withLateNodes(world) {
  const { url, certificate: ca, token } = world.controlPlane.access;
  let refusals = 2;
  const proxy = createServer((incoming, reply) => {
    if (incoming.url.startsWith('/api/v1/nodes') && refusals-- > 0) return reply.writeHead(500).end();
    const headers = { ...incoming.headers, authorization: `Bearer ${token}` };
    const outgoing = request(url + incoming.url, { method: incoming.method, headers, ca }, (answer) =>
      answer.pipe(reply.writeHead(answer.statusCode, answer.headers)),
    );
    incoming.pipe(outgoing.on('error', () => reply.destroy()));
    reply.on('close', () => outgoing.destroy());
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => proxy.close().closeAllConnections());
  return world.kubeconfig({ url: `http://127.0.0.1:${proxy.address().port}` });
}

describe('the backends of a classic balancer', () => {
  it('follow labels and the taint of a leaving Node at once, and ignore readiness', async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    const [a, b] = world.nodes;
    const label = ({ name }, labels) => world.kube.patch('nodes', name, { metadata: { labels } });
    await world.start();
    await world.serve();
    const edge = await world.serve({ name: 'edge', settings: { 'target-node-labels': 'tier=edge' } });
    await world.eventsOf(edge, 'UnAvailableLoadBalancer');

    await world.setNodeReady(b.name, false);
    await world.kube.patch('nodes', b.name, { spec: { unschedulable: true } });
    await label(a, { tier: 'edge' });
    await untilBackends(world, 'edge', [a]);
    assert.ok(world.cloud.hasPath(addressOf(edge), 80));

    await label(a, { [EXCLUDE]: '' });
    await untilBackends(world, 'web', [b]);
    await label(a, { [EXCLUDE]: 'false' });
    await untilBackends(world, 'web', [a, b]);

    const taints = [{ key: 'ToBeDeletedByClusterAutoscaler', effect: 'NoSchedule' }];
    await world.kube.patch('nodes', b.name, { spec: { taints } });
    await untilBackends(world, 'web', [a]);
  });

  eachCloud((dialect) => {
    it('are registered although the cloud refuses one of the batch', async () => {
      const world = await createBalancingWorld({ dialect });
      const { cloud } = world;
      const [good, ended] = world.nodes;
      const odd = await world.joinNode({ tainted: false });
      cloud.setInstanceState(ended.instance.id, 'terminated');
      const namesOdd = ({ action, params }) =>
        action.startsWith('Register') && Object.values(params).includes(odd.instance.id);
      cloud.faults.fail(namesOdd, 'InvalidInstance');
      await world.start();

      const service = await world.serve();
      await untilBackends(world, 'web', [good]);
      assert.match(await world.eventsOf(service, 'NodesLeftOut'), RegExp(odd.instance.id));
      await untilBackends(world, 'web', [good, await world.joinNode({ tainted: false })]);
    });
  });

  it('stay registered and keep their rule while the cloud omits their instances from reads', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    await world.startSweeping();
    const service = await world.serve();
    const outages = world.watchPath(addressOf(service), 80);

    world.takeWrites();
    for (const { instance } of world.nodes) world.cloud.lag.hide(instance.id);
    await world.sweeps(3);
    assert.deepEqual([world.takeWrites(), outages], [[], []]);
  });

  it("admit the balancer's new group while the cloud leaves their instances out", async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const group = world.addGroup({ rules: [tcp(80, '0.0.0.0/0')] });
    await world.startSweeping();
    const service = await world.serve({ settings: { 'security-groups': group.id } });
    const outages = world.watchPath(addressOf(service), 80);
    for (const { instance } of world.nodes) world.cloud.lag.hide(instance.id);
    await world.eventsOf(service, 'UnAvailableLoadBalancer');

    await world.annotate({ 'security-groups': null });
    await eventually(() =>
      assert.deepEqual(rulesOf(world.cluster.nodeGroup), [`all ${world.groupsOf()[0].id}`]),
    );
    assert.deepEqual(outages, []);
  });

  it('gain a Node whose instance is listed late, although that of an earlier Node never is', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const { cloud, cluster, kube } = world;
    await world.start();
    await world.serve();
    const joinUnlisted = async (marker) => {
      const instance = cluster.launch();
      const reveal = cloud.lag.hide(instance.id);
      const providerID = `aws:///${instance.zone}/${instance.id}`;
      await registerNode(kube, { name: instance.privateDnsName, providerID, tainted: false });
      await eventually(() => cloud.calls.filter((call) => JSON.stringify(call).includes(instance.id)).length);
      // Serving it takes a look at the Nodes as they are now.
      await world.serve({ name: marker });
      return { instance, reveal };
    };
    await joinUnlisted('first');
    const late = await joinUnlisted('second');
    late.reveal();
    await untilBackends(world, 'web', [...world.nodes, late]);
  });

  it('survive a restart with 250 Nodes, a late list of them, and a page of instances that fails', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const { cloud } = world;
    await Promise.all(Array.from({ length: 248 }, () => world.joinNode({ tainted: false })));
    cloud.quotas.pageSize = 100;
    const first = await world.start();
    await world.serve();
    assert.equal(world.balancerOf().instanceIds.length, 250);
    await first.kill();

    world.takeWrites();
    const repair = cloud.faults.failSecondPage('DescribeInstances', 'UnauthorizedOperation');
    await world.startSweeping({ kubeconfig: await withLateNodes(world) });
    await world.notReady('AccessDenied');
    repair();
    await world.ready();
    assert.deepEqual(world.takeWrites(), []);
  });
});
