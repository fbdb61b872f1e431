import assert from 'node:assert/strict';
import { addressOf, eachCloud, eventually } from '../../support/rig.ts';
import { createBalancingWorld } from './fixture.ts';

const [REGULAR, LEAVER, NEWCOMER] = ['192.0.2.7', '198.51.100.7', '203.0.113.7'];
const RANGES = ['192.0.2.0/24', '198.51.100.0/24'];
const NEW_RANGES = ['192.0.2.0/25', '203.0.113.0/24'];

describe('traffic through a classic balancer', () => {
  eachCloud((dialect) => {
    it('succeeds after every write while ports, ranges, the certificate and all Nodes change', async () => {
      const world = await createBalancingWorld({ dialect });
      const { cloud, kube } = world;
      const [first, second] = ['first', 'second'].map((name) => cloud.addCertificate({ name }));
      await world.start();
      const service = await world.serve({
        ports: [80, 443],
        settings: { 'ssl-cert': first.id, 'ssl-ports': '443' },
        spec: { loadBalancerSourceRanges: RANGES },
      });
      const address = addressOf(service);
      const fetchFrom = (sourceIp) => cloud.fetch(address, 443, { tls: true, sourceIp });
      await assert.rejects(fetchFrom(NEWCOMER), /admits/);
      // The reply to each write waits for this request, so no gap between two writes goes unseen.
      const outcomes = new Set();
      cloud.onCall(async ({ write, action }) => {
        if (!write) return;
        outcomes.add(
          await fetchFrom(REGULAR).then(
            ({ status }) => status,
            (error) => `${action}: ${error}`,
          ),
        );
      });

      // The health check probes the port that goes, whose node port is taken to close with its listener.
      const listens = (port) =>
        world.balancerOf().listeners.some(({ instancePort }) => instancePort === port);
      cloud.serveNodePorts(({ id }, port) => (listens(port) ? id : undefined));
      await world.setPorts('web', [service.spec.ports[1], 8080]);
      await eventually(() => cloud.hasPath(address, 8080, REGULAR) && !cloud.hasPath(address, 80, REGULAR));

      await world.setRanges(NEW_RANGES);
      await eventually(() => assert.rejects(fetchFrom(LEAVER), /admits/));
      await eventually(async () => assert.equal((await fetchFrom(NEWCOMER)).status, 200));

      await world.annotate({ 'ssl-cert': second.id });
      await eventually(async () => assert.equal((await fetchFrom(REGULAR)).certificate, 'second'));

      const pool = world.addGroup({ tags: { ...world.cluster.clusterTags } });
      const { instance } = await world.joinNode({ tainted: false, instance: { groupIds: [pool.id] } });
      for (const { name } of world.nodes) await kube.delete('nodes', name);
      await eventually(() => assert.deepEqual(world.cluster.nodeGroup.rules, []));
      assert.deepEqual(world.balancerOf().instanceIds, [instance.id]);
      assert.deepEqual([...outcomes], [200]);
    });
  });

  it('keeps the rules that are still needed while their replacements cannot be added', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const { cloud } = world;
    await world.start();
    const service = await world.serve({ spec: { loadBalancerSourceRanges: RANGES } });
    const address = addressOf(service);
    const outages = world.watchPath(address, 80, REGULAR);

    const allow = cloud.faults.deny('AuthorizeSecurityGroupIngress');
    const ports = [...service.spec.ports, { name: 'admin', port: 8080 }];
    await world.kube.patch('services', 'web', { spec: { ports, loadBalancerSourceRanges: NEW_RANGES } });
    assert.match(await world.notReady('AccessDenied'), /AuthorizeSecurityGroupIngress/);

    allow();
    await world.ready();
    assert.ok(cloud.hasPath(address, 8080, NEWCOMER));
    assert.ok(!cloud.hasPath(address, 80, LEAVER));
    assert.deepEqual(outages, []);
  });
});
