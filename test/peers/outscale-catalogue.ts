// Services that cloud-provider-osc 1.34 can serve, each with what its LBU must look like whoever built it.
import assert from 'node:assert/strict';
import { keyOf } from '../../sandbox/control-plane/objects.ts';
import { annotated } from '../e2e/balancers/fixture.ts';

const OFFICE = { range: '192.0.2.0/24', ip: '192.0.2.7' };
const STRANGER_IP = '203.0.113.9';

export const IP_POOL = 'edge';
export const HEALTH_PORT = 30_080;

function catalogue({ cloud, certificate, bucket, extraGroup, poolIp }) {
  return {
    plain: { ports: [80, 8080], check: ({ dnsName }) => assert.ok(cloud.hasPath(dnsName, 8080)) },
    internal: {
      settings: { internal: 'true' },
      check: ({ dnsName }) => assert.ok(!cloud.hasPath(dnsName, 80, STRANGER_IP)),
    },
    tls: {
      settings: { 'ssl-cert': certificate.id, 'backend-protocol': 'http' },
      check: async ({ dnsName }) =>
        assert.equal((await cloud.fetch(dnsName, 80, { tls: true })).certificate, certificate.name),
    },
    'proxy-protocol': {
      settings: { 'proxy-protocol': '*' },
      check: async ({ dnsName }) =>
        assert.match((await cloud.fetch(dnsName, 80)).proxyHeader, /^PROXY TCP4 /),
    },
    'source-ranges': {
      spec: { loadBalancerSourceRanges: [OFFICE.range, '198.51.100.0/25'] },
      sourceIp: OFFICE.ip,
      check: ({ dnsName }) => assert.ok(!cloud.hasPath(dnsName, 80, STRANGER_IP)),
    },
    local: {
      spec: { externalTrafficPolicy: 'Local', healthCheckNodePort: HEALTH_PORT },
      check: ({ healthCheck }, { spec }) =>
        assert.equal(healthCheck.target, `HTTP:${spec.healthCheckNodePort}/healthz`),
    },
    attributes: {
      settings: {
        'connection-idle-timeout': '300',
        'connection-draining-enabled': 'true',
        'connection-draining-timeout': '45',
        'access-log-enabled': 'true',
        'access-log-oos-bucket-name': bucket.name,
        'access-log-oos-bucket-prefix': 'shop',
        'access-log-emit-interval': '5',
        'additional-resource-tags': 'team=shop',
      },
      check({ attributes: { idleTimeout, draining, accessLog }, tags }) {
        assert.deepEqual([idleTimeout, draining.timeout, tags.team], [300, 45, 'shop']);
        assert.deepEqual(accessLog, { enabled: true, bucket: bucket.name, prefix: 'shop', interval: 5 });
      },
    },
    'extra-groups': {
      settings: { 'extra-security-groups': extraGroup.id },
      check: ({ groupIds }) => assert.deepEqual(groupIds.slice(1), [extraGroup.id]),
    },
    'chosen-name': { settings: { name: 'shop' }, balancerName: 'shop' },
    'pool-ip': {
      settings: { 'ip-pool': IP_POOL, 'ingress-address': 'both' },
      check: ({ publicIp }, { status }) =>
        assert.deepEqual([publicIp, status.loadBalancer.ingress[0].ip], [poolIp.address, poolIp.address]),
    },
  };
}

export async function applyOutscaleCatalogue(world) {
  const keys: string[] = [];
  for (const [name, { ports, spec, settings = {} }] of Object.entries(catalogue(world)))
    keys.push(
      keyOf(await world.createService({ name, ports, spec, annotations: annotated(settings, 'osc') })),
    );
  return keys;
}

/** Each Service has the LBU that it asks for, named as cloud-provider-osc would, with every Node behind it. */
export async function assertOutscaleServed(world, keys: string[]) {
  const { cloud, nodes } = world;
  for (const key of keys) {
    const service = await world.kube.service(key);
    const { name, uid } = service.metadata;
    const { check, sourceIp, balancerName = uid.replaceAll('-', '') } = catalogue(world)[name];
    const balancer = cloud.state.balancers.get(balancerName);
    assert.ok(balancer, `${key} has no balancer of the usual name`);
    assert.equal(service.status.loadBalancer.ingress?.[0].hostname, balancer.dnsName);
    assert.deepEqual(balancer.instanceIds.toSorted(), nodes.map(({ instance }) => instance.id).sort());
    assert.equal(cloud.obstacle(balancer.dnsName, 80, sourceIp), undefined, key);
    await check?.(balancer, service);
  }
}
