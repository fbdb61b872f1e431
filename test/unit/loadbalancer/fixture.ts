import { parseCloudConfig } from '../../../src/cloud/config/cloud-config.ts';
import { Cluster } from '../../../src/cloud/identity/cluster.ts';
import { INITIAL_ATTRIBUTES } from '../../../src/cloud/model/defaults.ts';
import { aws } from '../../../src/cloud/profiles/aws.ts';
import { outscale } from '../../../src/cloud/profiles/outscale.ts';
import { SERVICES } from '../../../src/kube/objects.ts';
import { evaluate } from '../../../src/loadbalancer/evaluate.ts';
import { findOwned } from '../../../src/loadbalancer/observe/find-owned.ts';
import { instance } from '../instances/fixture.ts';

export const UID = '01234567-89ab-cdef-0123-456789abcdef';
export const PROFILES = { aws, osc: outscale };

/** The cluster's tag on both clouds, so that one resource serves either. */
export const OURS = { 'kubernetes.io/cluster/demo': 'owned', 'OscK8sClusterID/demo': 'owned' };
export const THEIRS = { 'kubernetes.io/cluster/other': 'owned', 'OscK8sClusterID/other': 'owned' };
export const FOR_WEB = { ...OURS, 'kubernetes.io/service-name': 'default/web' };

const tagged = (resource) => ({ ...resource, tags: new Map(Object.entries(resource.tags ?? {})) });
const keyed = (resources, key = 'id') => new Map(resources.map((each) => [each[key], tagged(each)]));

/** A setting is `idle-timeout` for the `aws-` spelling, `osc:idle-timeout`, or a whole key. */
export function serviceOf({ settings = {}, ports = [80], spec, ingress, ...metadata } = {}) {
  const keyFor = (name) => {
    const [suffix, cloud = 'aws'] = name.split(':').reverse();
    return name.includes('/') ? name : `service.beta.kubernetes.io/${cloud}-load-balancer-${suffix}`;
  };
  const annotations = Object.fromEntries(
    Object.entries(settings).map(([name, value]) => [keyFor(name), value]),
  );
  const portOf = (given) => {
    const { port = given, ...rest } = given;
    return { name: `port-${port}`, protocol: 'TCP', port, nodePort: 30000 + port, ...rest };
  };
  return SERVICES.trim({
    metadata: { name: 'web', namespace: 'default', uid: UID, annotations, ...metadata },
    spec: { type: 'LoadBalancer', ports: ports.map(portOf), ...spec },
    status: { loadBalancer: { ingress } },
  });
}

/** Public and cluster-tagged unless told otherwise. Its zone is the letter after `subnet-`. */
export function subnet(id, fields = {}) {
  return { id, vpcId: 'vpc-1', zone: `eu-west-2${id[7]}`, cidr: '10.0.0.0/24', tags: OURS, ...fields };
}

export function group(id, fields = {}) {
  return { id, name: `name-of-${id}`, description: 'Made by hand', rules: [], ...fields };
}

export function tcp(port, source) {
  return { protocol: 'tcp', fromPort: port, toPort: port, source };
}

export function allFrom(source) {
  return { protocol: '-1', fromPort: -1, toPort: -1, source };
}

export function member(id, { labels = {}, excluded = false, location, ...fields } = {}) {
  const found = instance({ id, groupIds: ['sg-nodes'], tags: OURS, ...fields });
  return { name: `node-${id}`, labels, excluded, location: location ?? { kind: 'found', instance: found } };
}

/**
 * The inputs for `default/web` on port 80 as a Go controller leaves it, or with `adopted: false` as we build it.
 */
export function built(cloud, { balancer, attributes, ownRules, nodeRules, adopted = true } = {}) {
  const name = cloud === 'aws' ? 'a0123456789abcdef0123456789abcde' : UID.replaceAll('-', '');
  const memory = adopted ? {} : { ...FOR_WEB, 'outrigger.ccm/memory': 'n:1 v1' };
  const unhealthyThreshold = cloud === 'osc' && !adopted ? 3 : 6;
  const live = {
    kind: 'classic',
    name,
    dnsName: 'web.example',
    scheme: 'internet-facing',
    subnetIds: cloud === 'aws' ? ['subnet-a', 'subnet-b'] : ['subnet-a'],
    zones: cloud === 'aws' ? ['eu-west-2a', 'eu-west-2b'] : ['eu-west-2a'],
    groupIds: ['sg-web'],
    listeners: [{ port: 80, protocol: 'TCP', backendPort: 30080, backendProtocol: 'TCP' }],
    healthCheck: {
      target: 'TCP:30080',
      intervalSeconds: 10,
      timeoutSeconds: 5,
      healthyThreshold: 2,
      unhealthyThreshold,
    },
    instanceIds: ['i-1'],
    policyNames: [],
    stickinessPolicyNames: [],
    listenerPolicies: new Map(),
    backendPolicies: new Map(),
    tags: { ...FOR_WEB, ...memory },
    ...balancer,
  };
  const own = group('sg-web', {
    name: `k8s-elb-${name}`,
    description: `Security group for Kubernetes ELB ${name} (default/web)`,
    rules: ownRules ?? [
      tcp(80, '0.0.0.0/0'),
      { protocol: 'icmp', fromPort: 3, toPort: 4, source: '0.0.0.0/0' },
    ],
    tags: adopted ? OURS : { ...FOR_WEB, 'outrigger.ccm/memory': 'v1' },
  });
  const nodes = group('sg-nodes', { tags: OURS, rules: nodeRules ?? [allFrom('sg-web')] });
  return {
    cloud,
    balancers: [live],
    attributes,
    groups: [own, nodes],
    ingress: [{ hostname: live.dnsName }],
  };
}

/** A plan's inputs: by default a new Service, one Node, and a public subnet in zones a and b. */
export function inputsOf({
  cloud = 'aws',
  config = '',
  self,
  options,
  members = [member('i-1')],
  subnets = [subnet('subnet-a'), subnet('subnet-b')],
  groups = [],
  balancers = [],
  attributes,
  publicIps = [],
  failures = [],
  off = [],
  otherServices = [],
  ...written
} = {}) {
  const profile = PROFILES[cloud];
  const info = {
    profile,
    config: parseCloudConfig(`[Global]\n${config}`).config,
    region: 'eu-west-2',
    self: { id: 'i-0', name: 'self', zone: 'eu-west-2a', vpcId: 'vpc-1', subnetId: 'subnet-a', ...self },
    cluster: new Cluster(profile.clusterTags, { id: 'demo' }),
  };
  const service = serviceOf(written);
  const snapshot = {
    balancers: keyed(balancers, 'name'),
    networkBalancers: new Map(),
    targetGroups: new Map(),
    groups: keyed([group('sg-nodes', { tags: OURS }), ...groups]),
  };
  const publicIds = subnets.filter(({ isPrivate }) => !isPrivate).map(({ id }) => id);
  const observed = {
    ...snapshot,
    owned: findOwned(info, service, snapshot, () => [service, ...otherServices]),
    nodeSet: {
      members,
      groupIds: new Set(members.flatMap(({ location }) => location.instance?.groupIds ?? [])),
    },
    subnets: keyed(subnets),
    routeTables: keyed([
      {
        id: 'rtb-main',
        main: true,
        subnetIds: [],
        routes: [{ destination: '0.0.0.0/0', gatewayId: 'nat-1' }],
      },
      {
        id: 'rtb-public',
        main: false,
        subnetIds: publicIds,
        routes: [{ destination: '0.0.0.0/0', gatewayId: 'igw-1' }],
      },
    ]),
    attributes: new Map(balancers.map(({ dnsName }) => [dnsName, { ...INITIAL_ATTRIBUTES, ...attributes }])),
    networkAttributes: new Map(),
    listeners: new Map(),
    targets: new Map(),
    publicIps: new Map(publicIps.map((ip) => [ip.address, ip])),
    failures,
    capabilities: capabilitiesOf(off),
    showsAllWrites: true,
  };
  const flags = {
    clusterName: 'kubernetes',
    extraTags: new Map(),
    sharedBackendGroup: false,
    allowedProbePorts: [],
    ...options,
  };
  return { intent: 'ensure', cloud: info, options: flags, service, observed };
}

/** The plan for these inputs, with the views of it that tests ask for. */
export function plan(given) {
  const result = evaluate(inputsOf(given));
  const actions = result.steps.map(({ action }) => action);
  const all = (kind) => actions.filter((action) => action.kind === kind);
  const diagnostics = [...result.problems, ...result.notices];
  return {
    ...result,
    all,
    kinds: actions.map(({ kind }) => kind),
    spec: all('create-balancer')[0]?.spec,
    problemReasons: result.problems.map(({ reason }) => reason),
    reasons: diagnostics.map(({ reason }) => reason),
    text: diagnostics.map(({ message }) => message).join('\n'),
  };
}

export function capabilitiesOf(off = []) {
  return new Map(off.map((name) => [name, { state: 'off', remedy: `allow ${name}` }]));
}
