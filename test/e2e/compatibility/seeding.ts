// Puts a Service and a working balancer in place, as a Go controller would have left them. Names and node
// ports are fixed, since they go into digests.
import { scratchFile } from '../../support/rig.ts';
import { annotated, createBalancingWorld, tcp } from '../balancers/fixture.ts';
import { FINALIZER, SERVICE_TAG } from './format-v1.ts';

const EVERYONE = '0.0.0.0/0';
const MTU = { protocol: 'icmp', fromPort: 3, toPort: 4, source: EVERYONE };

/** Two Nodes, each in a group of its own. */
export async function createCompatibilityWorld(dialect) {
  const world = await createBalancingWorld({ dialect, cloud: { quotas: { balancers: 50 } } });
  const { cloud, cluster, nodes } = world;
  const secondGroup = world.addGroup({ name: 'more-nodes', tags: { ...cluster.nodeGroup.tags } });
  nodes[1].instance.groupIds = [secondGroup.id];
  return Object.assign(world, {
    nodeGroups: [cluster.nodeGroup, secondGroup],
    certificate: cloud.addCertificate({ name: 'shop.example' }),
    bucket: cloud.addBucket('logs'),
  });
}

/** A Service on port 80. The API server assigns no node port below 30086 while others are free. */
export function createOnNodePort(world, name: string, nodePort: number, settings = {}, spec = {}) {
  return world.createService({
    name,
    ports: [{ port: 80, nodePort }],
    annotations: annotated(settings),
    spec,
  });
}

/** The path of a file with these Services, on port 80 unless their spec says otherwise. */
export function manifestFile(services: { name: string; annotations: object; spec?: object }[]) {
  const manifests = services.map(({ name, annotations, spec }) => ({
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name, annotations },
    spec: { type: 'LoadBalancer', ports: [{ name: 'port-80', port: 80 }], ...spec },
  }));
  return scratchFile('services.yaml', manifests.map((each) => JSON.stringify(each)).join('\n---\n'));
}

/** A classic balancer of cloud-provider-aws, or an LBU of cloud-provider-osc 0.2, named `old-<name>`. */
export async function seedClassic(world, name: string, nodePort: number, settings = {}) {
  const { cloud, cluster } = world;
  const service = await createOnNodePort(world, name, nodePort, settings);
  const group = world.addGroup({
    name: `k8s-elb-old-${name}`,
    description: `Security group for Kubernetes ELB old-${name} (default/${name})`,
    tags: { ...cluster.clusterTags },
    rules: [tcp(80, EVERYONE), { ...MTU }],
  });
  for (const { rules } of world.nodeGroups) rules.push({ protocol: '-1', source: group.id });
  const isAws = cloud.dialect === 'aws';
  const balancer = cloud.addBalancer({
    name: `old-${name}`,
    subnetIds: cluster.subnets.slice(0, isAws ? 2 : 1).map(({ id }) => id),
    groupIds: [group.id],
    instanceIds: world.nodes.map(({ instance }) => instance.id),
    listeners: [{ port: 80, instancePort: nodePort }],
    healthCheck: {
      target: `TCP:${nodePort}`,
      interval: 10,
      timeout: 5,
      healthyThreshold: 2,
      unhealthyThreshold: isAws ? 6 : 3,
    },
    tags: { ...cluster.clusterTags, [SERVICE_TAG]: `default/${name}` },
  });
  await publish(world, name, balancer);
  return { service, balancer, group };
}

/** An NLB of cloud-provider-aws, named `old-<name>`, with no security group. */
export async function seedNetwork(world, name: string, nodePort: number, settings = {}) {
  const { cloud, cluster } = world;
  const service = await createOnNodePort(world, name, nodePort, { type: 'nlb', ...settings });
  const tags = { ...cluster.clusterTags, [SERVICE_TAG]: `default/${name}` };
  const targetGroup = cloud.addTargetGroup({
    name: `old-${name}-targets`,
    vpcId: cluster.vpc.id,
    port: nodePort,
    healthCheck: { healthyThreshold: 3, unhealthyThreshold: 3 },
    targets: world.nodes.map(({ instance }) => instance.id),
    tags: { ...tags },
  });
  const balancer = cloud.addNetworkBalancer({
    name: `old-${name}`,
    mappings: cluster.subnets.map(({ id }) => id),
    listeners: [{ port: 80, targetGroupArn: targetGroup.arn, tags: { ...tags } }],
    tags,
  });
  for (const { rules } of world.nodeGroups) {
    rules.push({ ...tcp(nodePort, EVERYONE), description: `kubernetes.io/rule/nlb/client=${balancer.name}` });
    if (!rules.some(({ protocol }) => protocol === 'icmp'))
      rules.push({ ...MTU, description: 'kubernetes.io/rule/nlb/mtu' });
  }
  await publish(world, name, balancer);
  return { service, balancer, targetGroup };
}

async function publish({ kube }, name: string, { dnsName }) {
  await kube.patch('services', name, { metadata: { finalizers: [FINALIZER] } });
  await kube.patchStatus('services', name, { loadBalancer: { ingress: [{ hostname: dnsName }] } });
}
