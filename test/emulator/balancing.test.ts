import assert from 'node:assert/strict';
import { paginateDescribeLoadBalancers } from '@aws-sdk/client-elastic-load-balancing';
import type { DialectName } from '../../sandbox/cloud/index.ts';
import { type Case, checkOutcomes, createFixture, eachDialect, WEB_LISTENER } from './fixture.ts';

const LoadBalancerName = 'web';
const NOT_ON_OUTSCALE = { aws: 'ok', osc: 'NotImplemented' };
const CHECK = { Target: 'TCP:30080', Interval: 10, Timeout: 5, HealthyThreshold: 2, UnhealthyThreshold: 2 };
const PROXY_POLICY = {
  LoadBalancerName,
  PolicyName: 'proxy',
  PolicyTypeName: 'ProxyProtocolPolicyType',
  PolicyAttributes: [{ AttributeName: 'ProxyProtocol', AttributeValue: 'true' }],
};

/** The balancer `web`, with one listener and a PROXY policy that is not in use. */
async function setUp(dialect: DialectName) {
  const fixture = await createFixture(dialect);
  const { elb, createBalancer } = fixture;
  await createBalancer();
  await elb.createLoadBalancerPolicy(PROXY_POLICY);
  const batch = (instances) => ({
    LoadBalancerName,
    Instances: instances.map(({ id }) => ({ InstanceId: id })),
  });
  return {
    ...fixture,
    another: (overrides = {}) => createBalancer({ LoadBalancerName: 'other', ...overrides }),
    listen: (changes = {}) =>
      elb.createLoadBalancerListeners({ LoadBalancerName, Listeners: [{ ...WEB_LISTENER, ...changes }] }),
    register: (...instances) => elb.registerInstancesWithLoadBalancer(batch(instances)),
    deregister: (...instances) => elb.deregisterInstancesFromLoadBalancer(batch(instances)),
    check: (changes) => elb.configureHealthCheck({ LoadBalancerName, HealthCheck: { ...CHECK, ...changes } }),
    modify: (LoadBalancerAttributes) =>
      elb.modifyLoadBalancerAttributes({ LoadBalancerName, LoadBalancerAttributes }),
    proxyTo: (InstancePort: number) =>
      elb.setLoadBalancerPoliciesForBackendServer({ LoadBalancerName, InstancePort, PolicyNames: ['proxy'] }),
  };
}

const CASES: Case<Awaited<ReturnType<typeof setUp>>>[] = [
  ['the same balancer again', 'ok', ({ createBalancer }) => createBalancer()],
  [
    'its name with other settings',
    'DuplicateLoadBalancerName',
    ({ createBalancer }) => createBalancer({ Scheme: 'internal' }),
  ],
  [
    'the name of a balancer that lingers',
    { aws: 'ok', osc: 'DuplicateLoadBalancerName' },
    async ({ cloud, elb, createBalancer }) => {
      cloud.behaviour.balancerReleaseMs = 60_000;
      await elb.deleteLoadBalancer({ LoadBalancerName });
      return createBalancer();
    },
  ],
  ['a name of 33 letters', 'ValidationError', ({ another }) => another({ LoadBalancerName: 'a'.repeat(33) })],
  [
    'a balancer over the quota',
    'TooManyLoadBalancers',
    ({ cloud, another }) => {
      cloud.quotas.balancers = 1;
      return another();
    },
  ],
  [
    'two subnets',
    NOT_ON_OUTSCALE,
    ({ cluster, another }) => another({ Subnets: cluster.subnets.map(({ id }) => id) }),
  ],
  [
    'a subnet with seven free addresses',
    'InvalidSubnet',
    ({ cluster, another }) => another({ Subnets: [cluster.addSubnet({ freeAddresses: 7 }).id] }),
  ],
  [
    'a public balancer in a private subnet',
    { aws: 'ok', osc: 'InvalidSubnet' },
    ({ cloud, cluster, another }) => another({ Subnets: [cloud.addSubnet({ vpcId: cluster.vpc.id }).id] }),
  ],
  ['an unknown group', 'InvalidSecurityGroup', ({ another }) => another({ SecurityGroups: ['sg-0badbad0'] })],
  [
    'attaching a subnet',
    NOT_ON_OUTSCALE,
    ({ cluster, elb }) =>
      elb.attachLoadBalancerToSubnets({ LoadBalancerName, Subnets: [cluster.subnets[1].id] }),
  ],
  [
    'changing groups',
    NOT_ON_OUTSCALE,
    ({ cluster, elb }) =>
      elb.applySecurityGroupsToLoadBalancer({ LoadBalancerName, SecurityGroups: [cluster.nodeGroup.id] }),
  ],
  [
    'one unknown name in a list',
    'LoadBalancerNotFound',
    ({ elb }) => elb.describeLoadBalancers({ LoadBalancerNames: ['web', 'gone'] }),
  ],
  [
    'deleting a missing balancer',
    { aws: 'ok', osc: 'LoadBalancerNotFound' },
    ({ elb }) => elb.deleteLoadBalancer({ LoadBalancerName: 'gone' }),
  ],
  ['the same listener again', { aws: 'ok', osc: 'DuplicateListener' }, ({ listen }) => listen()],
  ['another listener on its port', 'DuplicateListener', ({ listen }) => listen({ InstancePort: 30081 })],
  ['a UDP listener', 'ValidationError', ({ listen }) => listen({ Protocol: 'udp', LoadBalancerPort: 53 })],
  [
    'an unknown certificate',
    'CertificateNotFound',
    ({ listen }) => listen({ Protocol: 'ssl', LoadBalancerPort: 443, SSLCertificateId: 'none' }),
  ],
  ['a stopped instance', 'ok', ({ cluster, register }) => register(cluster.launch({ state: 'stopped' }))],
  [
    'a batch with one terminated instance',
    'InvalidInstance',
    ({ cluster, register }) => register(cluster.launch(), cluster.launch({ state: 'terminated' })),
  ],
  [
    'deregistering a stranger',
    { aws: 'ok', osc: 'InvalidInstance' },
    ({ cluster, deregister }) => deregister(cluster.launch()),
  ],
  ['a timeout as long as the interval', 'ValidationError', ({ check }) => check({ Timeout: 10 })],
  ['an interval of 600', { aws: 'ValidationError', osc: 'ok' }, ({ check }) => check({ Interval: 600 })],
  ['an HTTP check with no path', 'ValidationError', ({ check }) => check({ Target: 'HTTP:80' })],
  [
    'the cross-zone attribute',
    NOT_ON_OUTSCALE,
    ({ modify }) => modify({ CrossZoneLoadBalancing: { Enabled: true } }),
  ],
  [
    'logs to an unknown bucket',
    'InvalidConfigurationRequest',
    ({ modify }) => modify({ AccessLog: { Enabled: true, S3BucketName: 'none' } }),
  ],
  [
    'the same policy again',
    { aws: 'ok', osc: 'DuplicatePolicyName' },
    ({ elb }) => elb.createLoadBalancerPolicy(PROXY_POLICY),
  ],
  [
    'another policy of its name',
    'DuplicatePolicyName',
    ({ elb }) =>
      elb.createLoadBalancerPolicy({
        ...PROXY_POLICY,
        PolicyAttributes: [{ AttributeName: 'ProxyProtocol', AttributeValue: 'false' }],
      }),
  ],
  [
    'a TLS policy',
    { aws: 'ok', osc: 'InvalidParameterValue' },
    ({ elb }) =>
      elb.createLoadBalancerPolicy({
        LoadBalancerName,
        PolicyName: 'tls',
        PolicyTypeName: 'SSLNegotiationPolicyType',
      }),
  ],
  [
    'a backend policy ahead of its listener',
    { aws: 'ok', osc: 'InvalidConfigurationRequest' },
    ({ proxyTo }) => proxyTo(30443),
  ],
  [
    'a comma in a tag',
    { aws: 'ValidationError', osc: 'ok' },
    ({ elb }) => elb.addTags({ LoadBalancerNames: ['web'], Tags: [{ Key: 'ports', Value: '80,443' }] }),
  ],
  [
    'the tags of 21 balancers',
    'ValidationError',
    ({ elb }) => elb.describeTags({ LoadBalancerNames: Array(21).fill('web') }),
  ],
];

describe('the emulated classic balancing API', () => {
  eachDialect((dialect) => {
    checkOutcomes(dialect, () => setUp(dialect), CASES);

    it("gives a new balancer the cloud's own health check and domain", async () => {
      const { elb } = await setUp(dialect);
      const [{ HealthCheck, DNSName }] = (await elb.describeLoadBalancers({})).LoadBalancerDescriptions;
      assert.deepEqual(HealthCheck, { ...CHECK, Interval: 30, HealthyThreshold: 10 });
      assert.match(
        DNSName,
        dialect === 'aws'
          ? /^web-\d+\.us-west-2\.elb\.amazonaws\.com$/
          : /^web-\d+\.eu-west-2\.lbu\.outscale\.com$/,
      );
    });

    it('keeps the attributes that a change leaves out', async () => {
      const { elb, modify } = await setUp(dialect);
      await modify({ ConnectionSettings: { IdleTimeout: 120 } });
      await modify({ ConnectionDraining: { Enabled: true } });
      const { LoadBalancerAttributes: found } = await elb.describeLoadBalancerAttributes({
        LoadBalancerName,
      });
      assert.deepEqual(
        [found.ConnectionSettings, found.ConnectionDraining],
        [{ IdleTimeout: 120 }, { Enabled: true, Timeout: 300 }],
      );
    });

    it(`shows a backend policy with the ${dialect === 'aws' ? 'backends' : 'listeners'}`, async () => {
      const { elb, proxyTo } = await setUp(dialect);
      await proxyTo(30080);
      const [found] = (await elb.describeLoadBalancers({})).LoadBalancerDescriptions;
      const names = [found.BackendServerDescriptions, found.ListenerDescriptions].map((list) =>
        list.flatMap(({ PolicyNames }) => PolicyNames),
      );
      assert.deepEqual(names, dialect === 'aws' ? [['proxy'], []] : [[], ['proxy']]);
    });

    it('paginates a listing', async () => {
      const { cloud, elb } = await setUp(dialect);
      for (const name of ['api', 'shop']) cloud.addBalancer({ name });
      cloud.quotas.pageSize = 2;
      const pages = [];
      for await (const page of paginateDescribeLoadBalancers({ client: elb }, {})) {
        pages.push(page.LoadBalancerDescriptions.map(({ LoadBalancerName }) => LoadBalancerName));
      }
      assert.deepEqual(pages, [['api', 'shop'], ['web']]);
    });
  });
});
