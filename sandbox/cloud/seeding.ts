import type { Account } from './account.ts';
import { type BalancerSeed, buildBalancer } from './balancing/build.ts';
import {
  buildNetworkBalancer,
  buildTargetGroup,
  type NetworkBalancerSeed,
  type TargetGroupSeed,
} from './network-balancing/build.ts';
import type { NetworkBalancer, TargetGroup } from './network-balancing/state.ts';
import type {
  Balancer,
  Bucket,
  Certificate,
  Group,
  Image,
  Instance,
  InstanceState,
  NetworkInterface,
  PublicIp,
  RouteTable,
  StandaloneInterface,
  Subnet,
  Vpc,
} from './state.ts';

type Seed<Resource, Needed extends keyof Resource> = Partial<Resource> & Pick<Resource, Needed>;

export interface SubnetSeed extends Seed<Subnet, 'vpcId'> {
  /** Without one the subnet falls to the VPC's main table, which is private. */
  routeTableId?: string;
}

export interface InstanceSeed extends Omit<Partial<Instance>, 'interfaces'> {
  /** In device order unless they say otherwise. `[{ ipv6: ['2001:db8::1'] }, {}]` makes two. */
  interfaces?: Partial<NetworkInterface>[];
}

/**
 * Puts resources in place with no validation, quota or entry in the call log. What is left out gets a
 * default, and the record that comes back is the live one.
 */
export interface Seeding {
  /** Comes with an internet gateway, a private main route table and a group named `default`. */
  addVpc: (seed?: Partial<Vpc>) => Vpc;
  addSubnet: (seed: SubnetSeed) => Subnet;
  /** `public` adds a default route to the internet gateway. Its subnets leave their former table. */
  addRouteTable: (seed: Seed<RouteTable, 'vpcId'> & { public?: boolean }) => RouteTable;
  addGroup: (seed?: Partial<Group>) => Group;
  /** Takes its VPC and zone from `subnetId`. With no subnet it is outside any Net. */
  addInstance: (seed?: InstanceSeed) => Instance;
  /** The account's own, available and for x86 by default. */
  addImage: (seed?: Partial<Image>) => Image;
  addInterface: (seed: Seed<StandaloneInterface, 'subnetId'>) => StandaloneInterface;
  /** Takes its VPC and zones from `subnetIds`. */
  addBalancer: (seed: BalancerSeed) => Balancer;
  /** Takes its VPC and zones from `mappings`. */
  addNetworkBalancer: (seed: NetworkBalancerSeed) => NetworkBalancer;
  addTargetGroup: (seed: TargetGroupSeed) => TargetGroup;
  addPublicIp: (seed?: Partial<PublicIp>) => PublicIp;
  addCertificate: (seed?: Partial<Certificate>) => Certificate;
  addBucket: (name: string) => Bucket;
  /** A terminated instance stays listed, without its network. Delete it from the state to purge it. */
  setInstanceState: (id: string, state: InstanceState) => void;
}

export function seeding(account: Account): Seeding {
  const { state } = account;
  return {
    addVpc: (seed) => addVpc(account, seed),
    addSubnet: (seed) => addSubnet(account, seed),
    addRouteTable: (seed) => addRouteTable(account, seed),
    addGroup: (seed) => addGroup(account, seed),
    addInstance: (seed) => addInstance(account, seed),
    addImage: (seed) => addImage(account, seed),
    addInterface: (seed) =>
      storeById(state.interfaces, {
        id: account.newId('eni'),
        privateIp: seed.privateIp ?? account.newPrivateIp(mustGet(state.subnets, seed.subnetId)),
        description: '',
        attached: true,
        groupIds: [],
        ...seed,
      }),
    addBalancer: (seed) => storeByName(state.balancers, buildBalancer(account, seed)),
    addNetworkBalancer: (seed) => storeByName(state.networkBalancers, buildNetworkBalancer(account, seed)),
    addTargetGroup: (seed) => storeByName(state.targetGroups, buildTargetGroup(account, seed)),
    addPublicIp: (seed) =>
      storeById(state.publicIps, {
        id: account.newId('eipalloc'),
        address: account.newPublicIp(),
        tags: {},
        ...seed,
      }),
    addCertificate: ({ name = `certificate-${account.next('certificate')}`, id } = {}) =>
      storeById(state.certificates, { id: id ?? account.dialect.certificateId(account.id, name), name }),
    addBucket: (name) => storeByName(state.buckets, { name }),
    setInstanceState: (id, instanceState) => void (mustGet(state.instances, id).state = instanceState),
  };
}

function addVpc(account: Account, seed: Partial<Vpc> = {}): Vpc {
  const vpc = storeById(account.state.vpcs, {
    id: account.newId('vpc'),
    cidr: `10.${account.next('vpc range') - 1}.0.0/16`,
    internetGatewayId: account.newId('igw'),
    tags: {},
    ...seed,
  });
  addRouteTable(account, { vpcId: vpc.id, main: true });
  addGroup(account, { vpcId: vpc.id, name: 'default', description: 'default VPC security group' });
  return vpc;
}

function addSubnet(account: Account, { routeTableId, ...seed }: SubnetSeed): Subnet {
  const { state } = account;
  // The lower quarter of the VPC is left to callers who want big subnets.
  const ownRange = () => `.${63 + account.next(`subnet of ${seed.vpcId}`)}.0/24`;
  const cidr = seed.cidr ?? mustGet(state.vpcs, seed.vpcId).cidr.replace(/\.\d+\.\d+\/\d+$/, ownRange);
  const subnet = storeById(state.subnets, {
    id: account.newId('subnet'),
    zone: `${account.region}a`,
    cidr,
    freeAddresses: 2 ** (32 - Number(cidr.split('/')[1])) - 5,
    tags: {},
    ...seed,
  });
  if (routeTableId) mustGet(state.routeTables, routeTableId).subnetIds.push(subnet.id);
  return subnet;
}

function addRouteTable(
  account: Account,
  { public: isPublic, routes = [], ...seed }: Parameters<Seeding['addRouteTable']>[0],
): RouteTable {
  const { state } = account;
  const vpc = mustGet(state.vpcs, seed.vpcId);
  for (const table of state.routeTables.values()) {
    table.subnetIds = table.subnetIds.filter((id) => !seed.subnetIds?.includes(id));
  }
  return storeById(state.routeTables, {
    id: account.newId('rtb'),
    main: false,
    subnetIds: [],
    routes: [
      { destination: vpc.cidr, gatewayId: 'local' },
      ...(isPublic ? [{ destination: '0.0.0.0/0', gatewayId: vpc.internetGatewayId }] : []),
      ...routes,
    ],
    tags: {},
    ...seed,
  });
}

function addGroup(account: Account, seed: Partial<Group> = {}): Group {
  const id = seed.id ?? account.newId('sg');
  const defaults = { id, name: `group-${id}`, description: 'Made by hand', rules: [], tags: {} };
  return storeById(account.state.groups, { ...defaults, ...seed });
}

function addImage(account: Account, seed: Partial<Image> = {}): Image {
  const id = seed.id ?? account.newId('ami');
  return storeById(account.state.images, {
    id,
    name: `image-${id}`,
    ownerId: account.id,
    createdAt: Date.now(),
    state: 'available',
    rootDevice: account.dialect.rootDevice,
    architecture: 'x86_64',
    sizeGiB: 8,
    ...seed,
  });
}

export function addInstance(account: Account, { interfaces = [{}], ...seed }: InstanceSeed = {}): Instance {
  const { state, region } = account;
  const subnet = seed.subnetId === undefined ? undefined : mustGet(state.subnets, seed.subnetId);
  const primary = interfaces.find(({ deviceIndex }, index) => (deviceIndex ?? index) === 0);
  const privateIp = seed.privateIp ?? primary?.ipv4?.[0] ?? account.newPrivateIp(subnet);
  const attach = (given: Partial<NetworkInterface>, index: number, home: Subnet): NetworkInterface => ({
    id: account.newId('eni'),
    deviceIndex: index,
    subnetId: home.id,
    status: 'in-use',
    mac: `0a${account.next('mac').toString(16).padStart(10, '0').replace(/../g, ':$&')}`,
    ipv4: given.ipv4 ?? [given === primary ? privateIp : account.newPrivateIp(home)],
    ipv6: [],
    ...given,
  });
  return storeById(state.instances, {
    id: account.newId('i'),
    state: 'running',
    type: account.dialect.instanceType,
    zone: subnet?.zone ?? `${region}a`,
    ...(subnet && { vpcId: subnet.vpcId }),
    privateIp,
    privateDnsName: `ip-${privateIp.replaceAll('.', '-')}.${region}.compute.internal`,
    interfaces: subnet ? interfaces.map((given, index) => attach(given, index, subnet)) : [],
    groupIds: [],
    sourceDestCheck: true,
    launchedAt: Date.now(),
    tags: {},
    ...seed,
  });
}

function storeById<Resource extends { id: string }>(
  resources: Map<string, Resource>,
  resource: NoInfer<Resource>,
): Resource {
  resources.set(resource.id, resource);
  return resource;
}

function storeByName<Resource extends { name: string }>(
  resources: Map<string, Resource>,
  resource: Resource,
): Resource {
  resources.set(resource.name, resource);
  return resource;
}

function mustGet<Resource>(resources: Map<string, Resource>, id: string): Resource {
  const resource = resources.get(id);
  if (!resource) throw new Error(`The emulated cloud has no ${id}.`);
  return resource;
}
