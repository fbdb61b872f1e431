import { ElasticLoadBalancingV2 } from '@aws-sdk/client-elastic-load-balancing-v2';
import { createFixture } from './fixture.ts';

export const NODE_PORT = 30080;

export const forwardTo = (TargetGroupArn: string) => ({
  DefaultActions: [{ Type: 'forward', TargetGroupArn }],
});

/** The network balancer `web` in two zones, whose port 80 leads to the group `web` and an instance in each. */
export async function createNetworkFixture({ hasGroup = false, ...overrides } = {}) {
  const fixture = await createFixture('aws');
  const { cloud, cluster } = fixture;
  const elbv2 = new ElasticLoadBalancingV2({
    region: cloud.region,
    maxAttempts: 1,
    credentials: { ...cloud.credentials },
    endpoint: cloud.endpoints.loadBalancing,
  });
  cluster.subnets.forEach((subnet, index) => (subnet.ipv6Cidr = `2001:db8:0:${index}::/64`));
  const Subnets = cluster.subnets.map(({ id }) => id);
  const front = cloud.addGroup({ name: 'front', vpcId: cluster.vpc.id });

  const create = async (changes = {}) =>
    (await elbv2.createLoadBalancer({ Name: 'web', Type: 'network', Subnets, ...changes })).LoadBalancers[0];
  const createGroup = async (changes = {}) => {
    const request = { Name: 'web', Protocol: 'TCP', Port: NODE_PORT, VpcId: cluster.vpc.id, ...changes };
    return (await elbv2.createTargetGroup(request)).TargetGroups[0].TargetGroupArn;
  };
  const { LoadBalancerArn, DNSName: host } = await create({
    ...(hasGroup && { SecurityGroups: [front.id] }),
    ...overrides,
  });
  const TargetGroupArn = await createGroup();
  const listen = (changes = {}) =>
    elbv2.createListener({
      LoadBalancerArn,
      Protocol: 'TCP',
      Port: 80,
      ...forwardTo(TargetGroupArn),
      ...changes,
    });
  const [{ ListenerArn }] = (await listen()).Listeners;
  const batch = (instances) => ({ TargetGroupArn, Targets: instances.map(({ id }) => ({ Id: id })) });
  const register = (...instances) => elbv2.registerTargets(batch(instances));
  const instances = [cluster.launch(), cluster.launch()];
  await register(...instances);

  return {
    ...fixture,
    ...{ elbv2, host, front, instances, Subnets, LoadBalancerArn, TargetGroupArn, ListenerArn },
    ...{ create, createGroup, listen, register },
    balancer: cloud.state.networkBalancers.get('web'),
    deregister: (...instances) => elbv2.deregisterTargets(batch(instances)),
    setAttribute: (Key: string, Value: string) =>
      elbv2.modifyLoadBalancerAttributes({ LoadBalancerArn, Attributes: [{ Key, Value }] }),
    setGroupAttribute: (Key: string, Value: string, arn = TargetGroupArn) =>
      elbv2.modifyTargetGroupAttributes({ TargetGroupArn: arn, Attributes: [{ Key, Value }] }),
  };
}

export type NetworkFixture = Awaited<ReturnType<typeof createNetworkFixture>>;
