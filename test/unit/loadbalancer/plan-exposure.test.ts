import assert from 'node:assert/strict';
import fc from 'fast-check';
import { ANNOTATIONS } from '../../../src/loadbalancer/spec/annotations.ts';
import { forAll, textOf } from '../cli/property.ts';
import { built, FOR_WEB, group, member, OURS, plan, tcp } from './fixture.ts';

const RANGES = 'service.beta.kubernetes.io/load-balancer-source-ranges';
const OFFICE = '192.0.2.0/24';
const OUTSIDE_A_NET = { cloud: 'osc', self: { vpcId: undefined, subnetId: undefined }, subnets: [] };
const TWO_LBUS = { 'osc:instances': '2' };

const admitted = (given) =>
  plan(given)
    .all('authorize')
    .flatMap(({ rules }) => rules.map((rule) => `${rule.protocol} ${rule.source}`));

describe('who may reach a classic balancer', () => {
  it('is the ranges of the spec, or else of the annotation, or else everyone, and never a union', () => {
    const spec = { loadBalancerSourceRanges: [' 192.0.2.7/24', OFFICE] };
    const settings = { [RANGES]: '10.0.0.0/8' };
    assert.deepEqual(admitted({ spec, settings }), [`tcp ${OFFICE}`, `icmp ${OFFICE}`]);
    assert.deepEqual(admitted({ settings }), ['tcp 10.0.0.0/8', 'icmp 10.0.0.0/8']);
    assert.deepEqual(admitted({}), ['tcp 0.0.0.0/0', 'icmp 0.0.0.0/0']);
  });

  it('is nobody when all ranges are IPv6, which is reported', () => {
    const given = { spec: { loadBalancerSourceRanges: ['2001:db8::/32'] } };
    assert.deepEqual([admitted(given), plan(given).reasons], [[], ['IgnoredSetting']]);
  });

  for (const settings of [{ internal: 'True' }, { internal: '0.0.0.0/0' }, { scheme: 'Internal' }]) {
    it(`is the network alone with ${JSON.stringify(settings)}`, () =>
      assert.equal(plan({ settings }).spec.scheme, 'internal'));
  }

  for (const scheme of ['internal', 'internet-facing']) {
    it(`stays as it is for a live ${scheme} balancer with an ambiguous value`, () => {
      const live = built('aws', { adopted: false, balancer: { scheme } });
      const { kinds, problems, text } = plan({ ...live, settings: { internal: 'False' } });
      assert.deepEqual([kinds, problems], [[], []]);
      assert.match(text, RegExp(`stays ${scheme}.*"true".*"false"`));
    });
  }

  it("is reported as more than the ranges when a user's group admits more on a listener's port", () => {
    const reasonsWith = (rule) =>
      plan({
        spec: { loadBalancerSourceRanges: [OFFICE] },
        groups: [group('sg-1', { rules: [rule] })],
        settings: { 'extra-security-groups': 'sg-1' },
      }).problemReasons;
    assert.deepEqual(reasonsWith(tcp(80, '192.0.0.0/16')), ['SourceRangesNotEnforced']);
    assert.deepEqual(reasonsWith(tcp(80, '192.0.2.7/32')), []);
    assert.deepEqual(reasonsWith(tcp(22, '0.0.0.0/0')), []);
  });

  it('is not announced as the public balancer that an earlier Service of the same name left, for an internal Service', () => {
    const leftover = built('aws', { adopted: false });
    const { ingress = [], problems } = plan({
      ...leftover,
      uid: 'new',
      ingress: [],
      settings: { internal: 'true' },
    });
    assert.deepEqual([ingress, problems.length], [[], 1]);
  });

  const OPENINGS = [
    ['cluster-tagged on Outscale', { cloud: 'osc', groups: [group('sg-1', { tags: OURS })] }, true],
    ['untagged on Outscale', { cloud: 'osc', groups: [group('sg-1')] }, false],
    ['cluster-tagged on AWS', { cloud: 'aws', groups: [group('sg-1', { tags: OURS })] }, false],
    [
      "the cloud config's too",
      { cloud: 'osc', config: 'ElbSecurityGroup = sg-1', groups: [group('sg-1', { tags: OURS })] },
      false,
    ],
  ];
  for (const [title, given, isOpened] of OPENINGS) {
    it(`is ${isOpened ? 'written in' : 'left to'} a user's group that is ${title}`, () => {
      const { all, reasons } = plan({ ...given, settings: { 'security-groups': 'sg-1' } });
      assert.equal(
        all('open').some(({ groupId }) => groupId === 'sg-1'),
        isOpened,
      );
      assert.deepEqual(reasons, isOpened ? [] : ['PortsClosed']);
    });
  }

  it('is never written in a group that Nodes are in, even one attached at adoption', () => {
    const live = built('osc', { balancer: { groupIds: ['sg-nodes'] } });
    const { all } = plan({ ...live, settings: { 'security-groups': 'sg-nodes' } });
    assert.deepEqual(
      all('open')
        .flatMap(({ rules }) => rules)
        .filter(({ source }) => source.includes('/')),
      [],
    );
  });
});

describe('a new Service gets nothing built, and is told why, for', () => {
  const twins = [group('sg-1', { tags: { Name: 'edge' } }), group('sg-2', { name: 'edge' })];
  const ip = { id: 'eipalloc-1', address: '203.0.113.1', inUse: false };
  const REFUSALS = [
    ...['False', 'no', '0', ' '].map((word) => [
      `internal: "${word}"`,
      { settings: { internal: word } },
      /"true".*"false"/,
    ]),
    ['a misspelt internal', { settings: { internl: 'true' } }, /aws-load-balancer-internal/],
    ['an unknown scheme', { settings: { scheme: 'private' } }, /internal, internet-facing/],
    [
      'a scheme that contradicts internal',
      { settings: { scheme: 'internet-facing', internal: 'true' } },
      /disagree/,
    ],
    ['one bad range', { settings: { [RANGES]: `${OFFICE},10.0.0.1` } }, /CIDR/],
    ['misspelt ranges', { settings: { [RANGES.slice(0, -1)]: OFFICE } }, /source-ranges/],
    ['misspelt groups', { groups: twins, settings: { 'securty-groups': 'sg-1' } }, /security-groups/],
    [
      'an unknown group',
      { groups: twins, settings: { 'security-groups': 'sg-9' } },
      /"sg-9".*sg-1 \(.*sg-2 \(edge\)/,
    ],
    [
      'an ambiguous group',
      { groups: twins, settings: { 'extra-security-groups': 'edge' } },
      /several.*sg-1.*sg-2/,
    ],
    ["the Nodes' group", { settings: { 'security-groups': 'sg-nodes' } }, /Nodes are in/],
    [
      "another Service's group",
      { name: 'other', groups: [group('sg-1', { tags: FOR_WEB })], settings: { 'security-groups': 'sg-1' } },
      /manages for others/,
    ],
    ['UDP', { ports: [80, { port: 53, protocol: 'UDP' }] }, /UDP on port 53.*nlb/],
    ['UDP on Outscale', { cloud: 'osc', ports: [{ port: 53, protocol: 'UDP' }] }, /Outscale.*UDP/],
    ['session affinity', { spec: { sessionAffinity: 'ClientIP' } }, /sessionAffinity to None/],
    ['no node ports', { ports: [{ port: 80, nodePort: undefined }] }, /allocateLoadBalancerNodePorts/],
    ['loadBalancerIP on AWS', { spec: { loadBalancerIP: ip.address } }, /loadBalancerIP/],
    ['a timeout as long as the interval', { settings: { 'healthcheck-timeout': '10' } }, /at most 9/],
    ["an interval beyond AWS's", { settings: { 'healthcheck-interval': '301' } }, /at most 300/],
    ['access logs with no bucket', { settings: { 'access-log-enabled': 'true' } }, /bucket-name/],
    ['too few names', { cloud: 'osc', settings: { ...TWO_LBUS, name: 'one' } }, /one for each/],
    [
      'names alike once cut',
      { cloud: 'osc', settings: { ...TWO_LBUS, name: ['a', 'b'].map((end) => 'x'.repeat(32) + end).join() } },
      /alike/,
    ],
    [
      "an IP that is not the account's",
      { cloud: 'osc', publicIps: [ip], settings: { 'ip-id': 'eipalloc-2' } },
      /eipalloc-2.*203\.0\.113\.1/,
    ],
    [
      'a public IP on an internal LBU',
      { cloud: 'osc', publicIps: [ip], settings: { 'ip-id': ip.id, internal: 'true' } },
      /internal/,
    ],
    ['ranges outside a Net', { ...OUTSIDE_A_NET, settings: { [RANGES]: OFFICE } }, /open to everyone/],
    ['internal outside a Net', { ...OUTSIDE_A_NET, settings: { internal: 'true' } }, /open to everyone/],
  ];
  for (const [title, given, message] of REFUSALS) {
    it(title, () => {
      const { kinds, problems } = plan(given);
      assert.deepEqual(kinds, []);
      assert.match(problems[0].message, message);
    });
  }
});

describe('whatever the annotations say', () => {
  const names = Object.values(ANNOTATIONS).flatMap((annotation) => annotation.names);
  const raws = textOf(
    ['true', 'false', '2', '60', '*', ',', '=', '/', 'a', 'http', 'sg-web', 'subnet-b', OFFICE],
    2,
  );
  const written = fc.dictionary(fc.constantFrom(...names), raws, { maxKeys: 3 });

  it('a live balancer is neither deleted nor duplicated, and with an invalid annotation only its backends change', () => {
    forAll(fc.tuple(fc.constantFrom('aws', 'osc'), fc.boolean(), written), ([cloud, adopted, settings]) => {
      const { kinds, backendsOnly, problems } = plan({
        ...built(cloud, { adopted }),
        members: [member('i-2')],
        settings,
      });
      assert.ok(!kinds.includes('create-balancer') && !kinds.includes('delete-balancer'));
      assert.ok(kinds.includes('deregister'));
      if (backendsOnly) assert.ok(problems.length > 0 && kinds.every((kind) => kind.endsWith('register')));
    });
  });
});
