import assert from 'node:assert/strict';
import { eachCloud } from '../../support/rig.ts';
import { annotated, createBalancingWorld } from '../balancers/fixture.ts';
import { toolJson } from '../tools-fixture.ts';
import { manifestFile } from './seeding.ts';

// Each row is one Service's annotations.
const ON_BOTH_CLOUDS = [
  { internal: 'true' },
  { scheme: 'internal' },
  { name: 'shop' },
  { subnets: 'front' },
  { 'subnet-id': 'front' },
  { 'security-groups': 'front' },
  { 'security-group': 'front' },
  { 'extra-security-groups': 'front' },
  { 'service.beta.kubernetes.io/load-balancer-source-ranges': '192.0.2.0/24' },
  { 'additional-resource-tags': 'team=shop' },
  { 'target-node-labels': 'kubernetes.io/os=linux' },
  { 'backend-protocol': 'http' },
  { 'ssl-cert': 'certificate', 'ssl-ports': '80', 'ssl-negotiation-policy': 'ELBSecurityPolicy-2016-08' },
  { 'proxy-protocol': '*' },
  { 'healthcheck-protocol': 'HTTP', 'healthcheck-port': '10256', 'healthcheck-path': '/healthz' },
  { 'healthcheck-interval': '20', 'healthcheck-timeout': '3' },
  { 'healthcheck-healthy-threshold': '3', 'healthcheck-unhealthy-threshold': '4' },
  { 'connection-idle-timeout': '90' },
  { 'connection-draining-enabled': 'true', 'connection-draining-timeout': '45' },
  {
    'access-log-enabled': 'true',
    'access-log-s3-bucket-name': 'logs',
    'access-log-s3-bucket-prefix': 'shop',
  },
  {
    'access-log-enabled': 'true',
    'access-log-oos-bucket-name': 'logs',
    'access-log-oos-bucket-prefix': 'shop',
  },
  { 'access-log-enabled': 'true', 'access-log-s3-bucket-name': 'logs', 'access-log-emit-interval': '5' },
  { 'outrigger.ccm/deletion-policy': 'retain' },
  { 'outrigger.ccm/adopt': 'shop' },
  { 'outrigger.ccm/paused': 'false' },
];

const ON_AWS = [
  { 'cross-zone-load-balancing-enabled': 'true' },
  { type: 'nlb', subnets: 'front', 'eip-allocations': 'eipalloc-0123abcd' },
  { type: 'nlb', subnets: 'front', internal: 'true', 'private-ipv4-addresses': '10.0.0.100' },
  { type: 'nlb', 'ip-address-type': 'dualstack' },
  { type: 'nlb', 'target-group-attributes': 'preserve_client_ip.enabled=false' },
];

const ON_OUTSCALE = [
  { 'name-length': '20' },
  { instances: '2', subregions: 'a,b' },
  { 'target-role': 'worker' },
  { 'ip-id': 'eipalloc-0123abcd' },
  { 'ip-pool': 'front' },
  { 'ingress-address': 'both', 'ingress-ipmode': 'VIP' },
];

const REJECTIONS = ['UnknownAnnotation', 'InvalidAnnotation', 'IgnoredSetting'];

describe('the annotations of release 0.1.0', () => {
  eachCloud((dialect) => {
    it('are all still accepted', async () => {
      const world = await createBalancingWorld({ dialect });
      world.cluster.subnets[0].tags.Name = 'front';
      world.addGroup({ name: 'front' });
      world.cloud.addPublicIp({ id: 'eipalloc-0123abcd', tags: { OscK8sIPPool: 'front' } });
      const rows = [...ON_BOTH_CLOUDS, ...(dialect === 'aws' ? ON_AWS : ON_OUTSCALE)];
      const released = [...new Set(['aws', dialect])].flatMap((prefix) =>
        rows.map((row) => annotated(row, prefix)),
      );
      const misspelt = annotated({ internl: 'true' });
      const services = [misspelt, ...released].map((annotations, index) => ({
        name: `row-${index}`,
        annotations,
      }));

      const { items } = await toolJson(world, 'plan', ['-f', manifestFile(services)]);

      const rejected = services.filter((service) => {
        const { remarks } = items.find(({ name }) => name === `default/${service.name}`);
        return remarks.some(({ reason }) => REJECTIONS.includes(reason));
      });
      assert.deepEqual(
        rejected.map(({ annotations }) => annotations),
        [misspelt],
      );
    });
  });
});
