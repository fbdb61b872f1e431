import type { Cloud } from './cloud.ts';
import type { DialectName } from './dialects.ts';
import type { InstanceSeed, SubnetSeed } from './seeding.ts';
import type { Group, Instance, RouteTable, Subnet, Tags, Vpc } from './state.ts';

export interface ClusterOptions {
  /** `demo` by default. */
  clusterId?: string;
  /** As kOps does on AWS: whatever has the cluster tag has the legacy `KubernetesCluster` tag too. */
  kops?: boolean;
}

export interface Machines {
  clusterId: string;
  /** The tag that marks a resource as this cluster's, and under kOps the legacy one. */
  clusterTags: Tags;
  nodeGroup: Group;
  /** The instance that the metadata service describes. It is in the node group too. */
  controlPlane: Instance;
  /**
   * Adds a running worker, by turns in zones a and b unless `zone` or `subnetId` says where. Tags are
   * added to the usual ones.
   */
  launch: (overrides?: InstanceSeed) => Instance;
}

export interface Cluster extends Machines {
  vpc: Vpc;
  /** Public, in zones a and b. */
  subnets: [Subnet, Subnet];
  routeTable: RouteTable;
  /** Adds a public, cluster-tagged subnet. Tags are added to the usual ones. */
  addSubnet: (overrides?: Partial<SubnetSeed>) => Subnet;
}

interface InstallerTags {
  cluster: Tags;
  nodeGroup: Tags;
  controlPlane: Tags;
  worker: Tags;
}

const INSTALLER_TAGS: Record<DialectName, (clusterId: string) => InstallerTags> = {
  aws: (id) => ({
    cluster: { [`kubernetes.io/cluster/${id}`]: 'owned' },
    nodeGroup: {},
    controlPlane: {},
    worker: {},
  }),
  osc: (id) => ({
    cluster: { [`OscK8sClusterID/${id}`]: 'owned' },
    nodeGroup: { [`OscK8sMainSG/${id}`]: 'True', 'OscK8sRole/worker': '' },
    controlPlane: { 'OscK8sRole/controlplane': '' },
    worker: { 'OscK8sRole/worker': '' },
  }),
};

function installerTags(cloud: Cloud, clusterId: string, kops = false): InstallerTags {
  const tags = INSTALLER_TAGS[cloud.dialect](clusterId);
  return kops ? { ...tags, cluster: { ...tags.cluster, KubernetesCluster: clusterId } } : tags;
}

/** What an installer leaves behind: a VPC, two public subnets, a node group and a control plane. */
export function seedCluster(cloud: Cloud, { clusterId = 'demo', kops }: ClusterOptions = {}): Cluster {
  const tags = installerTags(cloud, clusterId, kops);
  const clusterTags = tags.cluster;
  const vpc = cloud.addVpc({ tags: { ...clusterTags } });
  const routeTable = cloud.addRouteTable({ vpcId: vpc.id, public: true, tags: { ...clusterTags } });
  const addSubnet: Cluster['addSubnet'] = (overrides) =>
    cloud.addSubnet({
      vpcId: vpc.id,
      routeTableId: routeTable.id,
      ...overrides,
      tags: { ...clusterTags, ...overrides?.tags },
    });
  const subnets: Cluster['subnets'] = [
    addSubnet({ zone: `${cloud.region}a`, cidr: vpc.cidr.replace('0.0/16', '0.0/19') }),
    addSubnet({ zone: `${cloud.region}b`, cidr: vpc.cidr.replace('0.0/16', '32.0/19') }),
  ];
  const place = (zone: string): InstanceSeed => {
    const existing = [...cloud.state.subnets.values()].find((s) => s.vpcId === vpc.id && s.zone === zone);
    if (!existing) throw new Error(`The cluster has no subnet in ${zone}: call addSubnet first.`);
    return { subnetId: existing.id };
  };
  return { ...seedMachines(cloud, clusterId, tags, place, vpc), vpc, subnets, routeTable, addSubnet };
}

/** A cluster in Outscale's public cloud: no Net, no subnets and no route tables. */
export function seedClusterOutsideNet(cloud: Cloud, { clusterId = 'demo' }: ClusterOptions = {}): Machines {
  return seedMachines(cloud, clusterId, installerTags(cloud, clusterId), (zone) => ({ zone }));
}

function seedMachines(
  cloud: Cloud,
  clusterId: string,
  tags: InstallerTags,
  place: (zone: string) => InstanceSeed,
  vpc?: Vpc,
): Machines {
  const nodeGroup = cloud.addGroup({
    name: `${clusterId}-nodes`,
    description: `Nodes of ${clusterId}`,
    ...(vpc && { vpcId: vpc.id }),
    tags: { ...tags.cluster, ...tags.nodeGroup },
  });
  const boot = (letter: string, roleTags: Tags, overrides: InstanceSeed = {}) =>
    cloud.addInstance({
      ...(overrides.subnetId === undefined && place(overrides.zone ?? cloud.region + letter)),
      groupIds: [nodeGroup.id],
      ...overrides,
      tags: { ...tags.cluster, ...roleTags, ...overrides.tags },
    });

  const controlPlane = boot('a', tags.controlPlane);
  // A second cluster in the account is a neighbour: the controller still runs in the first.
  cloud.metadata.instanceId ??= controlPlane.id;

  let launched = 0;
  const launch: Machines['launch'] = (overrides) => boot(launched++ % 2 ? 'b' : 'a', tags.worker, overrides);
  return { clusterId, clusterTags: tags.cluster, nodeGroup, controlPlane, launch };
}
