import {
  AssociateRouteTableCommand,
  AttachInternetGatewayCommand,
  CreateInternetGatewayCommand,
  CreateRouteCommand,
  CreateRouteTableCommand,
  CreateSecurityGroupCommand,
  CreateSubnetCommand,
  CreateVpcCommand,
  DescribeSecurityGroupsCommand,
  EC2Client,
  RunInstancesCommand,
} from '@aws-sdk/client-ec2';
import {
  DescribeLoadBalancersCommand,
  ElasticLoadBalancingClient,
} from '@aws-sdk/client-elastic-load-balancing';
import { ElasticLoadBalancingV2 } from '@aws-sdk/client-elastic-load-balancing-v2';
import type { CloudAddress } from '../../sandbox/cloud-access.ts';
import type { DialectName } from '../../sandbox/cloud/index.ts';
import { registerNode, type Registration } from '../../sandbox/kubelet.ts';
import { NOWHERE } from './environment.ts';
import { KubeWorld } from './kube-world.ts';
import { startMoto, type Moto } from './moto.ts';
import { afterTest, createKubeWorld } from './rig.ts';
import { launchController, providerIdOf, type LaunchOptions } from './world.ts';

// Both clouds have a region of this name.
const REGION = 'eu-west-2';
const CLUSTER_ID = 'demo';
const CLUSTER_TAG = { aws: `kubernetes.io/cluster/${CLUSTER_ID}`, osc: `OscK8sClusterID/${CLUSTER_ID}` };

/** A real API server, and moto with a cluster in it. Call `needsMoto()` in the `describe`. */
export async function createMotoWorld(dialect: DialectName = 'aws') {
  const { controlPlane } = await createKubeWorld();
  const world = new MotoWorld(controlPlane, await startMoto(), dialect);
  await world.seedCluster();
  return world;
}

/** Its resources are created and read with the AWS SDK only, so it is independent of our emulator. */
export class MotoWorld extends KubeWorld {
  readonly cloud: CloudAddress;
  readonly ec2: EC2Client;
  readonly elb: ElasticLoadBalancingClient;
  readonly elbv2: ElasticLoadBalancingV2;
  cluster;
  #launched = 0;

  constructor(
    controlPlane,
    readonly moto: Moto,
    dialect: DialectName,
  ) {
    super(controlPlane);
    const { url } = moto;
    const credentials = { accessKeyId: 'AKIAMOTO', secretAccessKey: 'moto-takes-any-key' };
    const endpoints = { compute: url, loadBalancing: url, sts: url, oapi: NOWHERE, metadata: NOWHERE };
    this.cloud = { dialect, region: REGION, credentials, endpoints };
    this.ec2 = new EC2Client({ region: REGION, endpoint: url, credentials });
    this.elb = new ElasticLoadBalancingClient({ region: REGION, endpoint: url, credentials });
    this.elbv2 = new ElasticLoadBalancingV2({ region: REGION, endpoint: url, credentials });
    afterTest(() => [this.ec2, this.elb, this.elbv2].forEach((client) => client.destroy()));
  }

  /** A VPC, a public subnet in each of two zones, and a group for the Nodes. */
  async seedCluster() {
    const { ec2 } = this;
    const { VpcId } = (await ec2.send(new CreateVpcCommand({ CidrBlock: '10.0.0.0/16' }))).Vpc;
    const { InternetGatewayId } = (await ec2.send(new CreateInternetGatewayCommand({}))).InternetGateway;
    await ec2.send(new AttachInternetGatewayCommand({ VpcId, InternetGatewayId }));
    const { RouteTableId } = (await ec2.send(new CreateRouteTableCommand({ VpcId }))).RouteTable;
    await ec2.send(
      new CreateRouteCommand({
        RouteTableId,
        DestinationCidrBlock: '0.0.0.0/0',
        GatewayId: InternetGatewayId,
      }),
    );

    const subnets = [];
    for (const [index, zone] of [`${REGION}a`, `${REGION}b`].entries()) {
      const request = {
        VpcId,
        AvailabilityZone: zone,
        CidrBlock: `10.0.${index}.0/24`,
        ...this.#tagged('subnet'),
      };
      const { SubnetId } = (await ec2.send(new CreateSubnetCommand(request))).Subnet;
      await ec2.send(new AssociateRouteTableCommand({ RouteTableId, SubnetId }));
      subnets.push({ id: SubnetId, zone });
    }

    const group = { VpcId, GroupName: 'nodes', Description: 'Nodes', ...this.#tagged('security-group') };
    const { GroupId } = await ec2.send(new CreateSecurityGroupCommand(group));
    this.cluster = { clusterId: CLUSTER_ID, vpc: { id: VpcId }, subnets, nodeGroup: { id: GroupId } };
  }

  /** Launches an instance, in each zone by turns, and registers its Node as `World.joinNode` does. */
  async joinNode(registration: Partial<Registration> = {}) {
    const { subnets, nodeGroup } = this.cluster;
    const subnet = subnets[this.#launched++ % subnets.length];
    const { Instances } = await this.ec2.send(
      new RunInstancesCommand({
        ImageId: 'ami-12345678',
        InstanceType: 'm5.large',
        MinCount: 1,
        MaxCount: 1,
        SubnetId: subnet.id,
        SecurityGroupIds: [nodeGroup.id],
        ...this.#tagged('instance'),
      }),
    );
    const [{ InstanceId: id, PrivateDnsName: name, PrivateIpAddress: privateIp }] = Instances;
    const instance = { id, zone: subnet.zone, privateIp };
    const providerID = registration.tainted === false ? providerIdOf(instance) : undefined;
    const node = await registerNode(this.kube, { name, providerID, ...registration });
    return { name: node.metadata.name, instance, node };
  }

  /**
   * Launches the controller and waits until it has started. moto has no metadata service, so the config has
   * every value.
   */
  async start({ config = '', ...options }: LaunchOptions = {}) {
    const { clusterId, vpc, subnets } = this.cluster;
    const keys = {
      Zone: subnets[0].zone,
      VPC: vpc.id,
      SubnetID: subnets[0].id,
      KubernetesClusterID: clusterId,
    };
    const lines = Object.entries(keys).map(([key, value]) => `${key} = ${value}`);
    const controller = launchController(this.cloud, {
      kubeconfig: this.controlPlane.kubeconfig,
      config: ['[Global]', ...lines, config].join('\n'),
      ...options,
    });
    await controller.untilLogged('controllers started');
    return controller;
  }

  async balancers() {
    return (await this.elb.send(new DescribeLoadBalancersCommand({}))).LoadBalancerDescriptions;
  }

  async groups() {
    return (await this.ec2.send(new DescribeSecurityGroupsCommand({}))).SecurityGroups;
  }

  #tagged(ResourceType) {
    const Tags = [{ Key: CLUSTER_TAG[this.cloud.dialect], Value: 'owned' }];
    return { TagSpecifications: [{ ResourceType, Tags }] };
  }
}
