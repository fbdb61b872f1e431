// Every kind of word that release 0.1.0 stores when it adopts a balancer. Each case seeds one Service, and
// returns the words that its balancer gets besides `adopted n:1 v1`. The strings here are hashed into tags.
// Some read like messages, but they are part of the stored format and may never be reworded.
import { tcp } from '../balancers/fixture.ts';
import { digest, inherited, SERVICE_TAG } from './format-v1.ts';
import { seedClassic, seedNetwork } from './seeding.ts';

const TLS_POLICY = 'ELBSecurityPolicy-TLS-1-2-2017-01';
const ACCESS_LOG = { 'access-log-enabled': 'true', 'access-log-s3-bucket-name': 'logs' };

const AWS = {
  async plain(world, name) {
    await seedClassic(world, name, 30001);
    return [];
  },

  async 'log-left-on'(world, name) {
    const { balancer } = await seedClassic(world, name, 30002);
    balancer.attributes.accessLog = { enabled: true, bucket: 'logs', interval: 60 };
    return [inherited('accessLog', true, false)];
  },

  async attributes(world, name) {
    const settings = { ...ACCESS_LOG, 'connection-draining-enabled': 'true' };
    const { balancer } = await seedClassic(world, name, 30003, settings);
    balancer.attributes.draining = { enabled: true, timeout: 45 };
    balancer.attributes.accessLog = { enabled: true, bucket: 'logs', prefix: 'shop', interval: 5 };
    return [
      inherited('drainingTimeoutSeconds', 45, 300),
      inherited('accessLogPrefix', 'shop', ''),
      inherited('accessLogIntervalMinutes', 5, 60),
    ];
  },

  async 'tls-policy'(world, name) {
    const certificateId = world.certificate.id;
    const { balancer } = await seedClassic(world, name, 30004, { 'ssl-cert': certificateId });
    const policy = `k8s-SSLNegotiationPolicy-${TLS_POLICY}`;
    const attributes = { 'Reference-Security-Policy': TLS_POLICY };
    balancer.policies.push({ name: policy, type: 'SSLNegotiationPolicyType', attributes });
    Object.assign(balancer.listeners[0], { protocol: 'SSL', certificateId, policyNames: [policy] });
    return [inherited('TLS policy', [policy], 80)];
  },

  async tags(world, name) {
    const { balancer } = await seedClassic(world, name, 30005, {
      'additional-resource-tags': 'team=shop,env=test',
    });
    balancer.tags.team = 'sales';
    const wanted = Object.entries({ team: 'shop', env: 'test' });
    return [
      inherited('tags of load balancer old-tags', ['sales', null], wanted),
      inherited('tags of security group k8s-elb-old-tags', [null, null], wanted),
    ];
  },

  async 'nlb-tags'(world, name) {
    const { balancer } = await seedNetwork(world, name, 30006, { 'additional-resource-tags': 'team=shop' });
    balancer.tags.team = 'shop';
    return [
      `t:${digest('team')}`,
      inherited('tags of target group old-nlb-tags-targets', [null], [['team', 'shop']]),
    ];
  },

  async 'nlb-tls-policy'(world, name) {
    const certificateId = world.certificate.id;
    const { balancer } = await seedNetwork(world, name, 30007, { 'ssl-cert': certificateId });
    Object.assign(balancer.listeners[0], { protocol: 'TLS', certificateId, tlsPolicy: TLS_POLICY });
    return [inherited('TLS policy', TLS_POLICY, [80, 'ELBSecurityPolicy-2016-08'])];
  },

  async 'nlb-tcp-check'(world, name) {
    const { targetGroup } = await seedNetwork(world, name, 30008);
    targetGroup.healthCheck.timeout = 7;
    return [
      inherited(
        'health check',
        'TCP:traffic-port every 30 s (timeout 7 s, 3 up, 3 down)',
        'TCP:traffic-port every 30 s (timeout 10 s, 3 up, 3 down)',
      ),
    ];
  },

  async 'nlb-http-check'(world, name) {
    const check = { protocol: 'HTTP', port: '10256', path: '/healthz' };
    const { targetGroup } = await seedNetwork(world, name, 30009, {
      'healthcheck-protocol': check.protocol,
      'healthcheck-port': check.port,
      'healthcheck-path': check.path,
    });
    Object.assign(targetGroup.healthCheck, check, { httpCodes: '200-399' });
    const description = 'kubernetes.io/rule/nlb/health=old-nlb-http-check';
    for (const { rules } of world.nodeGroups)
      rules.push(...world.cluster.subnets.map(({ cidr }) => ({ ...tcp(10256, cidr), description })));
    return [
      inherited(
        'health check',
        'HTTP:10256/healthz every 30 s (timeout 10 s, 3 up, 3 down)',
        'HTTP:10256/healthz every 30 s (timeout 6 s, 3 up, 3 down)',
      ),
    ];
  },

  async 'nlb-attributes'(world, name) {
    const { targetGroup } = await seedNetwork(world, name, 30010);
    const attributes = {
      'preserve_client_ip.enabled': 'false',
      'proxy_protocol_v2.enabled': 'true',
      'deregistration_delay.timeout_seconds': '30',
    };
    Object.assign(targetGroup.attributes, attributes);
    return Object.entries(attributes).map(([key, value]) => inherited(key, value, null));
  },

  async 'nlb-addresses'(world, name) {
    const { balancer } = await seedNetwork(world, name, 30011);
    const { id, address } = world.cloud.addPublicIp({ id: 'eipalloc-0e1a571c' });
    Object.assign(balancer.mappings[0], { allocationId: id, publicIp: address });
    return [inherited('addresses', ['eipalloc-0e1a571c', null], null)];
  },

  async 'nlb-dual-stack'(world, name) {
    const { balancer } = await seedNetwork(world, name, 30012);
    balancer.ipAddressType = 'dualstack';
    return [inherited('dual stack', true, false)];
  },

  async 'nlb-group'(world, name) {
    const { balancer } = await seedNetwork(world, name, 30013);
    const group = world.addGroup({
      name: 'k8s-default-nlbgroup-0123456789',
      description: '[k8s] Managed SecurityGroup for LoadBalancer',
      tags: { ...world.cluster.clusterTags },
      rules: [tcp(80, '0.0.0.0/0'), { protocol: 'icmp', fromPort: 3, toPort: 4, source: '0.0.0.0/0' }],
    });
    balancer.groupIds = [group.id];
    return ['by-client'];
  },

  async 'nlb-ignored'(world, name) {
    await seedNetwork(world, name, 30014, { 'proxy-protocol': '*' });
    return [`h:${digest('service.beta.kubernetes.io/aws-load-balancer-proxy-protocol', '*')}`];
  },
};

const OUTSCALE = {
  // As cloud-provider-osc 1.x builds it: no namespace in the tags, no ICMP rule, and Nodes opened by port.
  async 'version-1'(world, name) {
    const { balancer, group } = await seedClassic(world, name, 30001);
    Reflect.deleteProperty(balancer.tags, SERVICE_TAG);
    balancer.tags.OscK8sService = name;
    Object.assign(group, { description: `Security group for Kubernetes service ${name}` });
    group.rules.pop();
    for (const { rules } of world.nodeGroups) rules.splice(-1, 1, tcp(30001, group.id));
    return [inherited('mtu rules', null, ['icmp 3 4 0.0.0.0/0'])];
  },

  async 'health-check'(world, name) {
    const { balancer } = await seedClassic(world, name, 30002);
    Object.assign(balancer.healthCheck, { target: 'SSL:30002', unhealthyThreshold: 6 });
    return [
      inherited(
        'health check',
        'SSL:30002 every 10 s (timeout 5 s, 2 up, 6 down)',
        'TCP:30002 every 10 s (timeout 5 s, 2 up, 3 down)',
      ),
    ];
  },

  async listener(world, name) {
    const { balancer } = await seedClassic(world, name, 30003, { 'backend-protocol': 'ssl' });
    balancer.listeners[0].instanceProtocol = 'SSL';
    return [inherited('listener', 'TCP 80 to SSL 30003', 'TCP 80 to TCP 30003')];
  },

  async groups(world, name) {
    const extra = world.addGroup({ name: 'never-attached' });
    const { group } = await seedClassic(world, name, 30004, { 'extra-security-groups': extra.id });
    return [inherited('groups', [group.id], [extra.id, group.id].sort())];
  },

  async 'users-group'(world, name) {
    const front = world.addGroup({ name: 'old-front', rules: [tcp(80, '0.0.0.0/0')] });
    const { balancer, group } = await seedClassic(world, name, 30005, { 'security-groups': front.id });
    balancer.groupIds = [front.id];
    for (const { rules } of world.nodeGroups) rules.at(-1).source = front.id;
    return [`o:${digest(front.id)}`, inherited('spare group', group.id, null)];
  },

  async 'closed-nodes'(world, name) {
    const { group } = await seedClassic(world, name, 30006);
    const closed = world.nodeGroups[1];
    closed.rules.pop();
    return [inherited('closed', closed.id, group.id)];
  },

  async ignored(world, name) {
    const key = 'service.beta.kubernetes.io/osc-load-balancer-connection-idle-timeout';
    await seedClassic(world, name, 30007, { [key]: '90' });
    return [`h:${digest(key, '90')}`];
  },
};

/** Seeds every case of the world's cloud. Returns all the words that each Service's balancer must get. */
export async function seedAdoptions(world) {
  const wordsByService: Record<string, string[]> = {};
  for (const [name, seed] of Object.entries(world.cloud.dialect === 'aws' ? AWS : OUTSCALE))
    wordsByService[name] = ['adopted', 'n:1', 'v1', ...(await seed(world, name))];
  return wordsByService;
}
