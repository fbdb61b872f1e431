// A varied set of Services, each with what its network balancer must look like whoever built it.
import assert from 'node:assert/strict';
import { keyOf } from '../../sandbox/control-plane/objects.ts';
import { annotated } from '../e2e/balancers/fixture.ts';
import { addressOf } from '../support/rig.ts';

const OFFICE = { range: '192.0.2.0/24', ip: '192.0.2.7' };
const STRANGER_IP = '203.0.113.9';
const TLS_POLICY = 'ELBSecurityPolicy-TLS-1-2-2017-01';

function catalogue({ cloud, certificate, bucket }) {
  return {
    plain: { ports: [80, 8080], check: ({ dnsName }) => assert.ok(cloud.hasPath(dnsName, 8080)) },
    internal: {
      settings: { internal: 'true' },
      check: ({ dnsName }) => assert.ok(!cloud.hasPath(dnsName, 80, STRANGER_IP)),
    },
    tls: {
      ports: [80, 443],
      settings: { 'ssl-cert': certificate.id, 'ssl-ports': '443', 'ssl-negotiation-policy': TLS_POLICY },
      async check({ dnsName, listeners }) {
        assert.equal(listeners.find(({ port }) => port === 443).tlsPolicy, TLS_POLICY);
        assert.equal((await cloud.fetch(dnsName, 443, { tls: true })).certificate, certificate.name);
      },
    },
    local: {
      spec: { externalTrafficPolicy: 'Local' },
      check: (_, [{ healthCheck }], { spec }) =>
        assert.deepEqual([healthCheck.port, healthCheck.path], [`${spec.healthCheckNodePort}`, '/healthz']),
    },
    ranges: {
      spec: { loadBalancerSourceRanges: [OFFICE.range] },
      sourceIp: OFFICE.ip,
      check: ({ dnsName }) => assert.ok(!cloud.hasPath(dnsName, 80, STRANGER_IP)),
    },
    udp: {
      ports: [{ port: 80, protocol: 'UDP' }],
      settings: { 'healthcheck-port': '10256' },
      transport: 'udp',
      check: ({ listeners }) => assert.equal(listeners[0].protocol, 'UDP'),
    },
    attributes: {
      settings: {
        'cross-zone-load-balancing-enabled': 'true',
        'access-log-enabled': 'true',
        'access-log-s3-bucket-name': bucket.name,
        'access-log-s3-bucket-prefix': 'shop',
        'additional-resource-tags': 'team=shop',
        'healthcheck-interval': '10',
      },
      check({ attributes, tags }, [{ healthCheck }]) {
        assert.equal(attributes['load_balancing.cross_zone.enabled'], 'true');
        assert.equal(attributes['access_logs.s3.bucket'], bucket.name);
        assert.deepEqual([tags.team, healthCheck.interval], ['shop', 10]);
      },
    },
  };
}

/** Creates every Service of the catalogue in a namespace, and gives their keys. */
export async function applyNetworkCatalogue(world, namespace: string) {
  const keys: string[] = [];
  for (const [name, { ports, spec, settings }] of Object.entries(catalogue(world))) {
    const annotations = annotated({ type: 'nlb', ...settings });
    keys.push(keyOf(await world.createService({ namespace, name, ports, spec, annotations })));
  }
  return keys;
}

/** Each Service has the balancer that it asks for, named as the Go controllers would, with every Node behind it. */
export async function assertNetworkServed(world, keys: string[]) {
  const { cloud, nodes } = world;
  for (const key of keys) {
    const service = await world.kube.service(key);
    const { name, uid } = service.metadata;
    const { check, sourceIp, transport } = catalogue(world)[name];
    const balancer = cloud.state.networkBalancers.get(`a${uid.replaceAll('-', '')}`.slice(0, 32));
    assert.equal(balancer?.dnsName, addressOf(service), `${key} has no balancer of the usual name`);
    const groups = [...cloud.state.targetGroups.values()].filter(
      ({ tags }) => tags['kubernetes.io/service-name'] === key,
    );
    assert.equal(groups.length, service.spec.ports.length);
    for (const { targets } of groups)
      assert.deepEqual(targets.map(({ id }) => id).sort(), nodes.map(({ instance }) => instance.id).sort());
    assert.equal(cloud.obstacle(balancer.dnsName, 80, sourceIp, transport), undefined, key);
    await check(balancer, groups, service);
  }
}
