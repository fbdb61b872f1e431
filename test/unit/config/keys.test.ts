import assert from 'node:assert/strict';
import { parseCloudConfig } from '../../../src/cloud/config/cloud-config.ts';
import { refusal } from '../cli/property.ts';

const parse = (text: string) => parseCloudConfig(text, 'f');
const global = (lines: string) => parse(`[Global]\n${lines}`);

describe('cloud config keys', () => {
  const role = 'arn:aws:iam::123456789012:role/r';
  const source = 'arn:aws:eks:us-east-1:123456789012:cluster/c';
  for (const [lines, field, value] of [
    ['Zone = EU-West-2a', 'zone', 'eu-west-2a'],
    ['Region = us-east-1', 'region', 'us-east-1'],
    ['KubernetesClusterID = Demo', 'clusterId', 'Demo'],
    ['KubernetesClusterTag = old', 'legacyClusterId', 'old'],
    ['VPC = vpc-1', 'vpc', 'vpc-1'],
    ['SubnetID = subnet-1', 'subnetId', 'subnet-1'],
    [`RoleARN = ${role}`, 'roleArn', role],
    [`RoleARN = ${role}\nSourceARN = ${source}`, 'sourceArn', source],
    ['RouteTableID = rtb-1', 'routeTableId', 'rtb-1'],
    ['ElbSecurityGroup = sg-1', 'elbSecurityGroup', 'sg-1'],
    ['', 'disableSecurityGroupIngress', false],
    ['DisableSecurityGroupIngress', 'disableSecurityGroupIngress', true],
    ['DisableStrictZoneCheck = YES', 'disableStrictZoneCheck', true],
    ['DisableStrictZoneCheck = off', 'disableStrictZoneCheck', false],
    ['', 'nodeIpFamilies', ['ipv4']],
    ['NodeIPFamilies = ipv6\nNodeIPFamilies = ipv4', 'nodeIpFamilies', ['ipv6', 'ipv4']],
    ['NodeIPFamilies = "IPv6", ipv4,', 'nodeIpFamilies', ['ipv6', 'ipv4']],
    ['NodeIPFamilies = ipv4\nNodeIPFamilies\nNodeIPFamilies = ipv6', 'nodeIpFamilies', ['ipv6']],
    ['ClusterServiceLoadBalancerHealthProbeMode = shared', 'healthProbeMode', 'Shared'],
    ['ClusterServiceSharedLoadBalancerHealthProbePort = 010', 'sharedProbePort', 10],
    ['ClusterServiceSharedLoadBalancerHealthProbePort = 0x50', 'sharedProbePort', 80],
    ['ClusterServiceSharedLoadBalancerHealthProbePort = 0', 'sharedProbePort', 10256],
    ['ClusterServiceSharedLoadBalancerHealthProbePath = /up', 'sharedProbePath', '/up'],
    ['NLBSecurityGroupMode = Managed', 'nlbSecurityGroupMode', 'Managed'],
    ['SupportedTopologyInstanceTypePattern = (?i)^p5', 'topologyInstanceTypePattern', /^p5/i],
  ] as const) {
    it(`takes ${field} from ${JSON.stringify(lines)}`, () => {
      const { config, warnings } = global(lines);
      assert.deepEqual([config[field], warnings], [value, []]);
    });
  }

  for (const [lines, warning] of [
    ['Zonne = eu-west-2a', /^f:2: unknown key Zonne is ignored\. Did you mean Zone\?$/],
    ['kubernetes-cluster-id = a', /Did you mean KubernetesClusterID\?$/],
    ['constructor = a', /^f:2: unknown key constructor is ignored$/],
    ['c2VjcmV0IHRva2Vu==', /^f:2: an unknown key with no value is ignored$/],
    ['[Globl]\nZone = a', /^f:2: unknown section \[Globl\] is ignored\. Did you mean \[Global\]\?$/],
    ['[Global "x"]\nZone = a', /takes no name in quotes$/],
    ['VPC = a\n[Global]\nVPC = b', /^f:4: VPC replaces the one on line 2$/],
    ['NodeIPFamilies = ipv5', /not ipv4 or ipv6/],
    [`SourceARN = ${source}`, /no effect without RoleARN/],
  ] as const) {
    it(`warns of ${JSON.stringify(lines)}`, () => assert.match(global(lines).warnings.join('\n'), warning));
  }

  it('reports all mistakes together and in order, quoting no value', () => {
    const lines = [
      'Zone = a',
      'DisableStrictZoneCheck = hunter2',
      'Zonne = hunter2',
      'VPC = hunter2 hunter2',
      'NLBSecurityGroupMode = hunter2',
      'ClusterServiceSharedLoadBalancerHealthProbePort = 65536',
      'SupportedTopologyInstanceTypePattern = (hunter2',
      'KubernetesClusterTag = hunter2',
      'KubernetesClusterID = other',
    ];
    assert.throws(
      () => global(lines.join('\n')),
      ({ message }) => {
        assert.doesNotMatch(message, /hunter2/);
        const expected = lines.map((line, index) => `f:${index + 2}: ${line.split(' ')[0]}`);
        assert.deepEqual(message.match(/f:\d+: \w+/g), expected.slice(0, -1).with(2, 'f:4: warning'));
        return true;
      },
    );
  });

  it('keeps the report short for a file that is no config at all', () => {
    assert.throws(() => parse('{}\n'.repeat(500)), refusal(/^(.*\n){21} {2}and 480 more$/));
  });
});

describe('ServiceOverride', () => {
  const KEYS = { Service: 'ec2', Region: 'eu-west-2', URL: 'https://a.example', SigningRegion: 'signed' };
  const override = (name: string, keys = {}) =>
    `[ServiceOverride "${name}"]\n` +
    Object.entries({ ...KEYS, ...keys })
      .map(([key, value]) => `${key} = "${value}"\n`)
      .join('');

  it('is trimmed, and merges sections of one name', () => {
    const padded = override('a.b', { Service: ' ec2 ', Region: ' eu-west-2 ', URL: ' a.example/x/ ' });
    assert.deepEqual(parse(`${padded}[ServiceOverride "a.b"]\nSigningName = fcu`).config.overrides, [
      {
        ...{ service: 'compute', region: 'eu-west-2', url: 'https://a.example/x' },
        ...{ signingRegion: 'signed', signingName: 'fcu', origin: 'f:1' },
      },
    ]);
  });

  for (const [Service, service] of Object.entries({
    EC2: 'compute',
    fcu: 'compute',
    'fcu.': 'compute',
    ｆｃｕ: 'compute',
    elasticloadbalancing: 'loadBalancing',
    'Elastic Load Balancing': 'loadBalancing',
    'Elastic Load Balancing v2': 'networkLoadBalancing',
    ec2imds: 'metadata',
  })) {
    it(`knows the name ${Service}`, () => {
      assert.equal(parse(override('__proto__', { Service })).config.overrides[0].service, service);
    });
  }

  for (const key of Object.keys(KEYS)) {
    it(`needs ${key}`, () => {
      const message = new RegExp(`f:1: this ServiceOverride needs ${key}$`);
      assert.throws(() => parse(override('a', { [key]: ' ' })), refusal(message));
    });
  }

  it('refuses a duplicate under either spelling, but not one for another region', () => {
    const duplicate = override('a') + override('b', { Service: 'FCU' });
    assert.throws(() => parse(duplicate), refusal(/f:6: line 1 already overrides/));
    assert.equal(parse(override('a') + override('b', { Region: 'us-east-2' })).config.overrides.length, 2);
  });

  it('rejects an invalid URL, without repeating it', () => {
    for (const URL of [
      'ftp://a',
      'https://u:hunter2@a',
      'https://a?b',
      'https:/a',
      'http//a',
      'a b',
      'http://',
    ]) {
      assert.throws(() => parse(override('a', { URL })), refusal(/f:4: URL must be [^2]*$/), URL);
    }
  });

  it('warns of what it cannot apply', () => {
    const text = override('a', { Service: 'elasticloadbalancer' }) + override('b', { SigningMethod: 'v2' });
    assert.match(
      parse(text).warnings.join('\n'),
      /^f:2: .* mean elasticloadbalancing\?\nf:11: SigningMethod/,
    );
  });
});
