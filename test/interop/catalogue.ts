// A varied set of Services, each with what its classic balancer must look like whoever built it.
import assert from 'node:assert/strict';
import { keyOf } from '../../sandbox/control-plane/objects.ts';
import { addressOf, createWorld } from '../support/rig.ts';

const OFFICE = { range: '192.0.2.0/24', ip: '192.0.2.7' };
const STRANGER_IP = '203.0.113.9';
const TLS_POLICY = 'ELBSecurityPolicy-TLS-1-2-2017-01';

/** Two Nodes, and the things that an operator made for the catalogue's annotations to name. */
export async function createCatalogueWorld({ kops = false } = {}) {
  const world = await createWorld({
    dialect: 'aws',
    cluster: { kops },
    cloud: { quotas: { balancers: 50 } },
  });
  const { cloud, cluster } = world;
  const group = (name, rules) => cloud.addGroup({ name, vpcId: cluster.vpc.id, rules });
  return Object.assign(world, {
    nodes: [
      await world.joinNode({ tainted: false, labels: { pool: 'edge' } }),
      await world.joinNode({ tainted: false }),
    ],
    certificate: cloud.addCertificate({ name: 'shop.example' }),
    bucket: cloud.addBucket('access-logs'),
    extraGroup: group('monitoring', [
      { protocol: 'tcp', fromPort: 9100, toPort: 9100, source: OFFICE.range },
    ]),
    ownGroup: group('front', [{ protocol: 'tcp', fromPort: 80, toPort: 80, source: '0.0.0.0/0' }]),
  });
}

function catalogue({ cloud, nodes, certificate, bucket, extraGroup, ownGroup }) {
  return {
    plain: {
      ports: [80, 8080],
      async check(balancer, { spec }) {
        assert.deepEqual(balancer.instanceIds.toSorted(), nodes.map(({ instance }) => instance.id).sort());
        assert.equal(balancer.healthCheck.target, `TCP:${spec.ports[0].nodePort}`);
        assert.equal(balancer.scheme, 'internet-facing');
        assert.equal(balancer.subnetIds.length, 2);
        assert.equal((await cloud.fetch(balancer.dnsName, 8080)).status, 200);
      },
    },
    internal: {
      settings: { internal: '0.0.0.0/0' },
      check(balancer) {
        assert.equal(balancer.scheme, 'internal');
        assert.ok(!cloud.hasPath(balancer.dnsName, 80, STRANGER_IP));
      },
    },
    tls: {
      ports: [80, 443],
      settings: {
        'ssl-cert': certificate.id,
        'ssl-ports': '443',
        'ssl-negotiation-policy': TLS_POLICY,
        'backend-protocol': 'http',
      },
      async check({ dnsName, listeners }) {
        const { protocol, policyNames } = listeners.find(({ port }) => port === 443);
        assert.deepEqual([protocol, policyNames], ['HTTPS', [`k8s-SSLNegotiationPolicy-${TLS_POLICY}`]]);
        assert.equal((await cloud.fetch(dnsName, 443, { tls: true })).certificate, certificate.name);
      },
    },
    'proxy-protocol': {
      settings: { 'proxy-protocol': '*' },
      async check({ dnsName }) {
        const { proxyHeader } = await cloud.fetch(dnsName, 80, { sourceIp: OFFICE.ip });
        assert.ok(proxyHeader?.startsWith(`PROXY TCP4 ${OFFICE.ip} `), proxyHeader);
      },
    },
    'source-ranges': {
      spec: { loadBalancerSourceRanges: [OFFICE.range, '198.51.100.0/25'] },
      check: ({ dnsName }) => assert.ok(!cloud.hasPath(dnsName, 80, STRANGER_IP)),
      sourceIp: OFFICE.ip,
    },
    local: {
      spec: { externalTrafficPolicy: 'Local' },
      check: ({ healthCheck }, { spec }) =>
        assert.equal(healthCheck.target, `HTTP:${spec.healthCheckNodePort}/healthz`),
    },
    'health-check': {
      settings: {
        'healthcheck-protocol': 'HTTP',
        'healthcheck-port': '10256',
        'healthcheck-path': '/livez',
        'healthcheck-interval': '20',
        'healthcheck-timeout': '3',
        'healthcheck-healthy-threshold': '3',
        'healthcheck-unhealthy-threshold': '4',
      },
      check: ({ healthCheck }) =>
        assert.deepEqual(healthCheck, {
          target: 'HTTP:10256/livez',
          interval: 20,
          timeout: 3,
          healthyThreshold: 3,
          unhealthyThreshold: 4,
        }),
    },
    attributes: {
      settings: {
        'connection-idle-timeout': '300',
        'connection-draining-enabled': 'true',
        'connection-draining-timeout': '45',
        'cross-zone-load-balancing-enabled': 'true',
        'access-log-enabled': 'true',
        'access-log-s3-bucket-name': bucket.name,
        'access-log-s3-bucket-prefix': 'shop',
        'access-log-emit-interval': '5',
      },
      check: ({ attributes }) =>
        assert.deepEqual(attributes, {
          crossZone: true,
          idleTimeout: 300,
          draining: { enabled: true, timeout: 45 },
          accessLog: { enabled: true, bucket: bucket.name, prefix: 'shop', interval: 5 },
        }),
    },
    'extra-tags': {
      settings: { 'additional-resource-tags': 'team=shop, billed' },
      check: ({ tags }) => assert.deepEqual([tags.team, tags.billed], ['shop', '']),
    },
    'extra-groups': {
      settings: { 'extra-security-groups': extraGroup.id },
      check: ({ name, groupIds }) =>
        assert.deepEqual(groupIds.map((id) => cloud.state.groups.get(id).name).sort(), [
          `k8s-elb-${name}`,
          extraGroup.name,
        ]),
    },
    'own-group': {
      settings: { 'security-groups': ownGroup.id },
      check: ({ groupIds }) => assert.deepEqual(groupIds, [ownGroup.id]),
    },
    'some-nodes': {
      settings: { 'target-node-labels': 'pool=edge' },
      check: ({ instanceIds }) => assert.deepEqual(instanceIds, [nodes[0].instance.id]),
    },
  };
}

/** Creates every Service of the catalogue in a namespace, and gives their keys. */
export async function applyCatalogue(world, namespace: string) {
  const keys: string[] = [];
  for (const [name, { ports, spec, settings = {} }] of Object.entries(catalogue(world))) {
    const annotations = Object.fromEntries(
      Object.entries(settings).map(([key, value]) => [
        `service.beta.kubernetes.io/aws-load-balancer-${key}`,
        value,
      ]),
    );
    keys.push(keyOf(await world.createService({ namespace, name, ports, spec, annotations })));
  }
  return keys;
}

/** Each Service has the balancer that it asks for, named as the Go controllers would, and traffic flows. */
export async function assertServed(world, keys: string[]) {
  for (const key of keys) {
    const service = await world.kube.service(key);
    const { name, uid } = service.metadata;
    const { check, sourceIp } = catalogue(world)[name];
    const balancer = world.cloud.state.balancers.get(`a${uid.replaceAll('-', '')}`.slice(0, 32));
    assert.equal(balancer?.dnsName, addressOf(service), `${key} has no balancer of the usual name`);
    assert.equal(balancer.tags['kubernetes.io/service-name'], key);
    await check(balancer, service);
    assert.equal((await world.cloud.fetch(balancer.dnsName, 80, { sourceIp })).status, 200);
  }
}
