import assert from 'node:assert/strict';
import { suppressedEntry } from '../../../src/loadbalancer/adoption/state-codec.ts';
import { findObstacles } from '../../../src/loadbalancer/tools/rollback.ts';
import { built, FOR_WEB, group, inputsOf, OURS } from '../loadbalancer/fixture.ts';

function obstacles(
  cloud,
  settings,
  { choice = 'any', balancer, adopted = false, groups = [], ...rest } = {},
) {
  const base = built(cloud, { adopted, balancer });
  // These rest on the Service alone, so it can do without a live NLB.
  const live = settings.type === 'nlb' ? { cloud } : { ...base, groups: [...base.groups, ...groups] };
  return findObstacles(inputsOf({ ...live, settings, ...rest }), choice).map(
    ({ lackedBy, problem, undo }) =>
      `${lackedBy.join('+').replaceAll('cloud-provider-', '')}: ${problem} ${undo}`,
  );
}

const renamed = { balancer: { name: 'shop' } };
const backend = group('sg-all', {
  description: 'Shared backend group of Kubernetes load balancers',
  tags: OURS,
});
const heldSince = (key, raw) => ({
  balancer: { tags: { ...FOR_WEB, 'outrigger.ccm/memory': `adopted ${suppressedEntry({ key, raw })}` } },
});

describe('what blocks a rollback', () => {
  for (const [title, given, ...expected] of [
    [
      'nothing, for a plain Service on AWS',
      ['aws', { 'connection-idle-timeout': '90', 'proxy-protocol': '*' }],
    ],
    ['nothing, for a plain Service on Outscale', ['osc', { 'connection-idle-timeout': '90' }]],
    ['nothing, before the takeover', ['aws', { scheme: 'internal' }, { adopted: true }]],
    [
      'nothing, for an annotation that was never applied',
      [
        'aws',
        { scheme: 'internal' },
        heldSince('service.beta.kubernetes.io/aws-load-balancer-scheme', 'internal'),
      ],
    ],
    [
      'a chosen name on AWS',
      ['aws', { name: 'shop' }, renamed],
      /^aws: The balancer is named shop.*default name/,
    ],
    ['nothing, for a chosen name on Outscale', ['osc', { 'osc:name': 'shop' }, renamed]],
    [
      'the name of a restored LBU',
      ['osc', {}, renamed],
      /^osc 0.x\+osc 1.x: .*Set osc-load-balancer-name to shop/,
    ],
    [
      'a name that only 0.x cuts short',
      ['osc', { 'osc:name': 'shopfront', 'osc:name-length': '4' }, renamed],
      /^osc 1.x: .*named shop/,
    ],
    [
      'the scheme annotation',
      ['aws', { scheme: 'internal' }],
      /treated as public. Add aws-load-balancer-internal/,
    ],
    [
      'a retained balancer',
      ['aws', { 'outrigger.ccm/deletion-policy': 'retain' }],
      /would delete its balancer/,
    ],
    [
      'a pause',
      ['osc', { 'outrigger.ccm/paused': 'true' }],
      /^osc 0.x\+osc 1.x: outrigger.ccm\/paused is ignored/,
    ],
    [
      'a spelling that 0.x does not read',
      ['osc', { 'osc:connection-idle-timeout': '90' }],
      /^osc 0.x: .*Rename it to aws-load-balancer-connection-idle-timeout/,
    ],
    [
      'nothing, for that spelling and 1.x',
      ['osc', { 'osc:connection-idle-timeout': '90' }, { choice: '1.x' }],
    ],
    [
      'a setting that 0.x lacks in any spelling',
      ['osc', { 'osc:target-node-labels': 'a=b' }],
      /^osc 0.x: .*every Node would become a backend/,
    ],
    ['a group by its name', ['aws', { 'extra-security-groups': 'sg-1,edge' }], /takes IDs only/],
    [
      'a list of ciphers',
      ['aws', { 'ssl-cert': 'arn', 'ssl-negotiation-policy': 'A,B' }],
      /one predefined policy/,
    ],
    [
      'a boolean that Go refuses',
      ['aws', { 'connection-draining-enabled': 'yes' }],
      /Write "true" or "false"/,
    ],
    [
      'the shared backend group',
      ['aws', {}, { balancer: { groupIds: ['sg-web', 'sg-all'] }, groups: [backend] }],
      /without --shared-backend-security-group/,
    ],
    [
      'spec.loadBalancerIP',
      ['osc', {}, { spec: { loadBalancerIP: '192.0.2.1' }, choice: '1.x' }],
      /ip-id to 192.0.2.1/,
    ],
    [
      'TCP and UDP together, and PROXY, on an NLB',
      ['aws', { type: 'nlb', 'proxy-protocol': '*' }, { ports: [80, { port: 53, protocol: 'UDP' }] }],
      /both TCP and UDP/,
      /proxy_protocol_v2.enabled=true/,
    ],
  ]) {
    it(title, () => {
      const found = obstacles(...given);
      assert.equal(found.length, expected.length, found.join('\n'));
      expected.forEach((pattern, index) => assert.match(found[index], pattern));
    });
  }
});
