// What Outscale's two generations of controller leave in the cloud and on a Service. Neither can be run
// here, so these shapes come from reading their source.
import type { Service } from '../../sandbox/control-plane/objects.ts';
import type { World } from '../support/rig.ts';

const FINALIZER = 'service.kubernetes.io/load-balancer-cleanup';
const PROXY_POLICY = 'k8s-proxyprotocol-enabled';

export interface Layout {
  /** One for each LBU. By default there is one, named after the Service's UID. */
  names?: (uid: string) => string[];
  hasProxyProtocol?: boolean;
  publishesIp?: boolean;
}

const tcp = (port: number, source: string) => ({ protocol: 'tcp', fromPort: port, toPort: port, source });

export const GENERATIONS = {
  'cloud-provider-osc 0.2.8': {
    serviceTags: ({ namespace, name }) => ({ 'kubernetes.io/service-name': `${namespace}/${name}` }),
    description: ({ namespace, name }, balancerName) =>
      `Security group for Kubernetes ELB ${balancerName} (${namespace}/${name})`,
    extraRules: (source) => [{ protocol: 'icmp', fromPort: 3, toPort: 4, source }],
    nodeRules: (_ports, source) => [{ protocol: '-1', source }],
    unhealthyThreshold: 6,
  },
  'cloud-provider-osc 1': {
    serviceTags: ({ name }) => ({ OscK8sService: name }),
    description: ({ name }) => `Security group for Kubernetes service ${name}`,
    extraRules: () => [],
    nodeRules: (ports, source) => ports.map(({ nodePort }) => tcp(nodePort, source)),
    unhealthyThreshold: 3,
  },
};

export type Generation = keyof typeof GENERATIONS;

export async function buildAsPredecessor(
  world: World,
  generation: Generation,
  service: Service,
  instanceIds: string[],
  { names = (uid) => [uid], hasProxyProtocol, publishesIp }: Layout,
) {
  const { cloud, cluster, kube } = world;
  const habits = GENERATIONS[generation];
  const { metadata, spec } = service;
  const balancerNames = names(metadata.uid.replaceAll('-', ''));

  const group = cloud.addGroup({
    name: `k8s-elb-${balancerNames[0]}`,
    description: habits.description(metadata, balancerNames[0]),
    vpcId: cluster.vpc.id,
    tags: { ...cluster.clusterTags },
    rules: (spec.loadBalancerSourceRanges ?? ['0.0.0.0/0']).flatMap((range) => [
      ...spec.ports.map(({ port }) => tcp(port, range)),
      ...habits.extraRules(range),
    ]),
  });
  cluster.nodeGroup.rules.push(...habits.nodeRules(spec.ports, group.id));

  const balancers = balancerNames.map((name, index) =>
    cloud.addBalancer({
      name,
      subnetIds: [cluster.subnets[index].id],
      groupIds: [group.id],
      instanceIds: [...instanceIds],
      listeners: spec.ports.map(({ port, nodePort }) => ({ port, instancePort: nodePort })),
      healthCheck: {
        target: `TCP:${spec.ports[0].nodePort}`,
        interval: 10,
        timeout: 5,
        healthyThreshold: 2,
        unhealthyThreshold: habits.unhealthyThreshold,
      },
      tags: { ...cluster.clusterTags, ...habits.serviceTags(metadata) },
      ...(hasProxyProtocol && {
        policies: [
          { name: PROXY_POLICY, type: 'ProxyProtocolPolicyType', attributes: { ProxyProtocol: 'true' } },
        ],
        backendPolicies: Object.fromEntries(spec.ports.map(({ nodePort }) => [nodePort, [PROXY_POLICY]])),
      }),
    }),
  );

  const key = `${metadata.namespace}/${metadata.name}`;
  const ingress = balancers.map(({ dnsName, publicIp }) =>
    publishesIp ? { ip: publicIp, ipMode: 'Proxy' } : { hostname: dnsName },
  );
  await kube.patch('services', key, { metadata: { finalizers: [FINALIZER] } });
  await kube.patchStatus('services', key, { loadBalancer: { ingress } });
  return key;
}
