import assert from 'node:assert/strict';
import { ruleEntry, rulesTag } from '../../../src/loadbalancer/observe/rule-ownership.ts';
import { findOrphans } from '../../../src/loadbalancer/gc/orphans.ts';
import { allFrom, group, inputsOf, OURS, serviceOf, tcp, THEIRS, UID } from '../loadbalancer/fixture.ts';

const SERVICE_TAG = 'kubernetes.io/service-name';
const FOR_GONE = { ...OURS, [SERVICE_TAG]: 'default/gone' };
const BARE_UID = UID.replaceAll('-', '');
const SHOWN = [{ hostname: 'elsewhere.example' }];

const classic = (tags, fields = {}) => ({
  kind: 'classic',
  name: 'lb',
  dnsName: 'lb.example',
  groupIds: [],
  tags,
  ...fields,
});
const nlb = (name, tags) =>
  classic(tags, { kind: 'network', name, arn: `arn:${name}`, dnsName: `${name}.example` });
const targetGroup = (name, tags, fields = {}) => ({
  name,
  arn: name,
  port: 30001,
  healthCheck: { port: 'traffic-port' },
  balancerArns: [],
  tags,
  ...fields,
});
const goGroup = (description, name = 'old', fields = {}) =>
  group('sg-old', { name: `k8s-elb-${name}`, description, tags: OURS, ...fields });
const byAws = goGroup('Security group for Kubernetes ELB old (default/gone)');
const byOutscale = (name) => goGroup('Security group for Kubernetes service web', name);
const client = (name, port, source = '0.0.0.0/0') => ({
  ...tcp(port, source),
  description: `kubernetes.io/rule/nlb/client=${name}`,
});
const health = (name, port) => ({
  ...tcp(port, '10.0.0.0/24'),
  description: `kubernetes.io/rule/nlb/health=${name}`,
});
const mtu = (source = '0.0.0.0/0') => ({
  protocol: 'icmp',
  fromPort: 3,
  toPort: 4,
  source,
  description: 'kubernetes.io/rule/nlb/mtu',
});
const remembering = (...rules) => ({ [rulesTag(inputsOf().cloud)]: rules.map(ruleEntry).join(' ') });

function orphansOf({
  cloud,
  config,
  balancers = [],
  targetGroups = [],
  groups = [],
  rules = [],
  nodeTags = OURS,
  services = [],
  addresses,
  spared,
}) {
  const keyed = (resources, key) =>
    new Map(
      resources.map((each) => [each[key], { ...each, tags: new Map(Object.entries(each.tags ?? {})) }]),
    );
  const snapshot = {
    balancers: keyed(
      balancers.filter(({ kind }) => kind === 'classic'),
      'name',
    ),
    networkBalancers: keyed(
      balancers.filter(({ kind }) => kind === 'network'),
      'name',
    ),
    targetGroups: keyed(targetGroups, 'name'),
    groups: keyed([group('sg-nodes', { tags: nodeTags, rules }), ...groups], 'id'),
    addresses: addresses && new Map(Object.entries(addresses)),
  };
  const holdings = {
    cloud: inputsOf({ cloud, config }).cloud,
    snapshot,
    services: services.map(serviceOf),
    nodeGroupIds: new Set(['sg-nodes']),
    capabilities: new Map(),
  };
  return findOrphans({ ...holdings, spared: new Set(spared) }).map(({ id }) => id.replace('sg-nodes ', ''));
}

function table(title, cases) {
  describe(title, () => {
    for (const [name, given, expected] of cases) it(name, () => assert.deepEqual(orphansOf(given), expected));
  });
}

describe('the search for orphans', () => {
  const gone = classic(FOR_GONE);
  const withTag = (tag, value = 'x') => ({ balancers: [classic({ ...FOR_GONE, [tag]: value })] });
  const shortNamed = (fields, services, addresses) => ({
    cloud: 'osc',
    balancers: [classic({ ...OURS, OscK8sService: 'web' }, fields)],
    services,
    addresses,
  });
  const showingIp = [{ ingress: [{ ip: '192.0.2.1' }] }];

  table('takes a balancer', [
    ['whose Service is gone', { balancers: [gone] }, ['lb.example']],
    [
      'whose Service is of another type now',
      { balancers: [gone], services: [{ name: 'gone', spec: { type: 'ClusterIP' } }] },
      ['lb.example'],
    ],
    [
      'whose namesake is in another namespace',
      { balancers: [gone], services: [{ name: 'gone', namespace: 'b' }] },
      ['lb.example'],
    ],
    ['that Outscale tagged by name alone', shortNamed({}, []), ['lb.example']],
    ['tagged by a name whose Service has another', shortNamed({}, [{ ingress: SHOWN }]), ['lb.example']],
    [
      'tagged by a name whose Service shows another IP',
      shortNamed({}, showingIp, { lb: { publicIp: '192.0.2.2' } }),
      ['lb.example'],
    ],
  ]);

  table('leaves a balancer', [
    ['whose Service exists', { balancers: [gone], services: [{ name: 'gone' }] }, []],
    [
      'whose Service is being cleaned up',
      {
        balancers: [gone],
        services: [
          {
            name: 'gone',
            spec: { type: 'ClusterIP' },
            finalizers: ['service.kubernetes.io/load-balancer-cleanup'],
          },
        ],
      },
      [],
    ],
    ['with the cluster tag alone', { balancers: [classic(OURS)] }, []],
    ['of the Kubernetes API', withTag(SERVICE_TAG, 'default/kubernetes'), []],
    ['whose Service tag has no namespace', withTag(SERVICE_TAG, 'gone'), []],
    ['of another cluster', { balancers: [classic({ ...THEIRS, [SERVICE_TAG]: 'default/gone' })] }, []],
    ['of another cluster too', withTag('kubernetes.io/cluster/other'), []],
    ['of another cluster by the legacy tag', withTag('KubernetesCluster'), []],
    ['that is shared', withTag('kubernetes.io/cluster/demo', 'shared'), []],
    ['that is retained', withTag('outrigger.ccm/retained'), []],
    ['of the AWS Load Balancer Controller', withTag('elbv2.k8s.aws/cluster'), []],
    ['of Cluster API', withTag('sigs.k8s.io/cluster-api-provider-aws/role'), []],
    ['of a stack', withTag('aws:cloudformation:stack-name'), []],
    [
      'whose host name any Service shows',
      {
        balancers: [gone],
        services: [{ spec: { loadBalancerClass: 'x' }, ingress: [{ hostname: 'LB.example' }] }],
      },
      [],
    ],
    [
      'whose IP any Service shows',
      { cloud: 'osc', balancers: [gone], services: showingIp, addresses: { lb: { publicIp: '192.0.2.1' } } },
      [],
    ],
    ['tagged by the name of a Service in the making', shortNamed({}, [{}]), []],
    ['tagged by a name, and named after a UID', shortNamed({ name: BARE_UID }, [{ ingress: SHOWN }]), []],
    ['tagged by a name, while its IP is unknown', shortNamed({}, showingIp), []],
  ]);

  const nlbGroup = group('sg-old', {
    name: 'k8s-default-web-0123456789',
    description: '[k8s] Managed SecurityGroup for LoadBalancer',
    tags: OURS,
  });
  const backend = group('sg-old', {
    description: 'Shared backend group of Kubernetes load balancers',
    tags: OURS,
  });
  table('judges a group', [
    ['that a Go controller described', { groups: [byAws] }, ['sg-old']],
    ["that Outscale's current controller described", { cloud: 'osc', groups: [byOutscale()] }, ['sg-old']],
    ['that was made for an NLB', { groups: [nlbGroup] }, ['sg-old']],
    [
      'that was made for the NLB of a live Service',
      { groups: [nlbGroup], services: [{ ingress: SHOWN }] },
      [],
    ],
    [
      'that an orphan is in',
      { groups: [byAws], balancers: [classic(FOR_GONE, { groupIds: ['sg-old'] })] },
      ['lb.example', 'sg-old'],
    ],
    [
      'that a spared orphan is in',
      { groups: [byAws], balancers: [classic(FOR_GONE, { groupIds: ['sg-old'] })], spared: ['lb.example'] },
      [],
    ],
    [
      'that any other balancer is in',
      { groups: [byAws], balancers: [classic({}, { groupIds: ['sg-old'] })] },
      [],
    ],
    ['that comes before its balancer', { groups: [byAws], services: [{ name: 'gone' }] }, []],
    [
      'that may come before the balancer of a namesake',
      { cloud: 'osc', groups: [byOutscale()], services: [{}] },
      [],
    ],
    [
      'that is named after a live UID',
      { cloud: 'osc', groups: [byOutscale(BARE_UID)], services: [{ ingress: SHOWN }] },
      [],
    ],
    [
      'that a Service names',
      { groups: [byAws], services: [{ settings: { 'extra-security-groups': 'k8s-elb-old' } }] },
      [],
    ],
    ['that the cloud config names', { groups: [byAws], config: 'ElbSecurityGroup = sg-old' }, []],
    ['that Nodes are in', { nodeTags: FOR_GONE }, []],
    ['that a person made and tagged', { groups: [group('sg-old', { tags: OURS })] }, []],
    ['of another cluster', { groups: [{ ...byAws, tags: THEIRS }] }, []],
    [
      'of a retained balancer',
      { groups: [group('sg-old', { tags: FOR_GONE })], ...withTag('outrigger.ccm/retained') },
      [],
    ],
    ['that all balancers share, when the last Service is gone', { groups: [backend] }, ['sg-old']],
    ['that all balancers share, while there is a Service', { groups: [backend], services: [{}] }, []],
  ]);

  table('judges a target group', [
    ['whose Service is gone', { targetGroups: [targetGroup('tg', FOR_GONE)] }, ['tg']],
    [
      'that comes before its balancer',
      { targetGroups: [targetGroup('tg', FOR_GONE)], services: [{ name: 'gone' }] },
      [],
    ],
    [
      'that a live balancer uses',
      {
        targetGroups: [targetGroup('tg', FOR_GONE, { balancerArns: ['arn:a'] })],
        balancers: [nlb('a', OURS)],
      },
      [],
    ],
    [
      'with a derived name',
      { targetGroups: [targetGroup('k8s-default-web-0123456789', OURS)] },
      ['k8s-default-web-0123456789'],
    ],
    ["with an installer's name", { targetGroups: [targetGroup('api', OURS)] }, []],
    [
      'of another controller',
      { targetGroups: [targetGroup('tg', { ...FOR_GONE, 'service.k8s.aws/stack': 'x' })] },
      [],
    ],
  ]);

  const live = {
    balancers: [nlb('live', OURS)],
    services: [{ settings: { type: 'nlb' }, ingress: [{ hostname: 'live.example' }] }],
  };
  const probing = targetGroup('tg', OURS, { balancerArns: ['arn:live'], healthCheck: { port: '10256' } });
  const opened = group('sg-user', {
    rules: [tcp(80, '0.0.0.0/0'), tcp(22, '0.0.0.0/0')],
    tags: remembering(tcp(80, '0.0.0.0/0')),
  });
  table('judges a rule', [
    [
      'from an orphaned group',
      { groups: [byAws], rules: [allFrom('sg-old')] },
      ['-1 -1 -1 sg-old', 'sg-old'],
    ],
    [
      "for one node port, from Outscale's group",
      { cloud: 'osc', groups: [byOutscale()], rules: [tcp(30080, 'sg-old'), tcp(22, 'sg-old')] },
      ['tcp 30080 30080 sg-old', 'sg-old'],
    ],
    [
      'that a person wrote, from an orphaned group',
      { groups: [byAws], rules: [tcp(30080, 'sg-old'), { ...allFrom('sg-old'), description: 'mine' }] },
      ['sg-old'],
    ],
    ["in a person's group", { groups: [byAws, group('sg-db', { rules: [allFrom('sg-old')] })] }, ['sg-old']],
    [
      'where no controller writes any',
      { groups: [byAws], rules: [allFrom('sg-old')], config: 'DisableSecurityGroupIngress = true' },
      ['sg-old'],
    ],
    [
      'of an NLB that is gone',
      { rules: [client('old', 31000), mtu()] },
      ['tcp 31000 31000 0.0.0.0/0', 'icmp 3 4 0.0.0.0/0'],
    ],
    [
      'of an orphaned NLB',
      { rules: [client('old', 31000)], balancers: [nlb('old', FOR_GONE)] },
      ['old.example', 'tcp 31000 31000 0.0.0.0/0'],
    ],
    [
      'that comes before its NLB',
      { rules: [client(`a${BARE_UID}`.slice(0, 32), 31000), mtu()], services: [{}] },
      [],
    ],
    [
      'for path MTU, which a live NLB shares',
      { ...live, rules: [client('old', 31000), client('live', 30080), mtu(), mtu('10.0.0.0/8')] },
      ['tcp 31000 31000 0.0.0.0/0', 'icmp 3 4 10.0.0.0/8'],
    ],
    ['for path MTU, while any Service is in the making', { rules: [mtu()], services: [{}] }, []],
    [
      'for a probe port that a live NLB shares',
      { ...live, targetGroups: [probing], rules: [health('old', 10256)] },
      [],
    ],
    ['for a node port that a live NLB has been given', { ...live, rules: [client('old', 30080), mtu()] }, []],
    [
      'of an unknown NLB, in a group of two clusters',
      { nodeTags: { ...OURS, ...THEIRS }, rules: [client('old', 31000), mtu()] },
      [],
    ],
    [
      'that we recorded in a group that no balancer is in',
      { cloud: 'osc', groups: [opened] },
      ['sg-user tcp 80 80 0.0.0.0/0'],
    ],
    [
      'that we recorded in a group that one is in',
      { cloud: 'osc', groups: [opened], balancers: [classic(OURS, { groupIds: ['sg-user'] })] },
      [],
    ],
    [
      "that we recorded, while reads leave out a Service's balancer",
      { cloud: 'osc', groups: [opened], rules: [mtu()], services: [{ ingress: SHOWN }] },
      [],
    ],
    [
      'that we recorded, while no listed balancer has the IP that a Service shows',
      { cloud: 'osc', groups: [opened], services: [{ ingress: [{ ip: '192.0.2.1' }] }] },
      [],
    ],
    [
      "that we recorded for a Service's own group, which is yet to be attached",
      {
        groups: [group('sg-new', { name: 'k8s-elb-new', tags: { ...OURS, [SERVICE_TAG]: 'default/web' } })],
        nodeTags: remembering(allFrom('sg-new')),
        rules: [allFrom('sg-new')],
        balancers: [classic(OURS, { dnsName: 'elsewhere.example' })],
        services: [{ ingress: SHOWN }],
      },
      [],
    ],
    [
      'that we recorded, while every Service has its balancer',
      {
        cloud: 'osc',
        groups: [opened],
        balancers: [classic(OURS, { dnsName: 'elsewhere.example' })],
        services: [{ ingress: SHOWN }],
      },
      ['sg-user tcp 80 80 0.0.0.0/0'],
    ],
    [
      'that we recorded in a group that is yet to be attached',
      {
        cloud: 'osc',
        groups: [opened],
        balancers: [classic(OURS, { dnsName: 'elsewhere.example' })],
        services: [{ ingress: SHOWN, settings: { 'security-groups': 'sg-user' } }],
      },
      [],
    ],
  ]);

  it('looks at each resource a fixed number of times, however many there are', () => {
    const looksWith = (count) => {
      let looks = 0;
      const watched = (object) => new Proxy(object, { get: (target, key) => (looks++, target[key]) });
      const many = (make) => Array.from({ length: count }, (_, index) => watched(make(index)));
      const tags = (index) => new Map(Object.entries({ ...OURS, [SERVICE_TAG]: `default/s${index * 2}` }));
      const byName = (resources) => new Map(resources.map((each) => [each.id ?? each.name, each]));
      const rules = [
        ...many((index) => allFrom(`sg-${index}`)),
        ...many((index) => client(`n${index}`, index)),
      ];
      const snapshot = {
        balancers: new Map(),
        networkBalancers: byName(
          many((index) => ({ ...nlb(`n${index}`, tags(index)), groupIds: [`sg-${index}`] })),
        ),
        targetGroups: byName(
          many((index) => targetGroup(`t${index}`, tags(index), { balancerArns: [`arn:n${index}`] })),
        ),
        groups: byName([
          group('sg-nodes', { rules, tags: new Map() }),
          ...many((index) => group(`sg-${index}`, { tags: tags(index) })),
        ]),
      };
      const services = many((index) => serviceOf({ name: `s${index}` }));
      const found = findOrphans({
        cloud: inputsOf().cloud,
        capabilities: new Map(),
        snapshot,
        services,
        nodeGroupIds: new Set(['sg-nodes']),
      });
      assert.equal(found.length, (count / 2) * 5);
      return looks;
    };
    assert.ok(looksWith(1000) <= 10 * looksWith(100));
  });
});
