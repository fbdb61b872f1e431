// feint, a third-party OAPI emulator, with a cluster in it. It has no other API and no metadata service.
import { freePort } from '../../sandbox/processes/ports.ts';
import { Program } from '../../sandbox/processes/program.ts';
import { oapiClient } from '../live/oapi-client.ts';
import { foreignEnvironment, NOWHERE } from '../support/environment.ts';
import { afterTest, createKubeWorld, scratchDirectory } from '../support/rig.ts';
import { onFailure } from '../support/teardown.ts';
import { launchController, type LaunchOptions } from '../support/world.ts';
import { binaryOf } from './binaries.ts';

const REGION = 'eu-west-2';
const ZONE = `${REGION}a`;
const CLUSTER_ID = 'demo';
const CREDENTIALS = { accessKeyId: 'FEINTACCESSKEY', secretAccessKey: 'feint-checks-no-signature' };

export async function createFeintWorld() {
  const world = await createKubeWorld();
  const { endpoint, oapi } = await startFeint();
  const cluster = await seedCluster(oapi);
  const endpoints = {
    oapi: endpoint,
    compute: NOWHERE,
    loadBalancing: NOWHERE,
    sts: NOWHERE,
    metadata: NOWHERE,
  };
  const config = `[Global]
Zone = ${ZONE}
VPC = ${cluster.NetId}
SubnetID = ${cluster.SubnetId}
KubernetesClusterID = ${CLUSTER_ID}`;

  return Object.assign(world, {
    oapi,
    cluster,
    async start(options?: LaunchOptions) {
      const controller = launchController(
        { dialect: 'osc', region: REGION, credentials: CREDENTIALS, endpoints },
        { config, kubeconfig: world.controlPlane.kubeconfig, ...options },
      );
      await controller.untilLogged('controllers started');
      return controller;
    },
  });
}

async function startFeint() {
  const address = `127.0.0.1:${await freePort()}`;
  const env = await foreignEnvironment({ FEINT_OUTSCALE_REGION: REGION, FEINT_NO_UPDATE_CHECK: '1' });
  const feint = new Program(binaryOf('feint'), ['serve', '-addr', address, '-shapes', ''], {
    name: 'feint',
    env,
    cwd: scratchDirectory(),
  });
  afterTest(() => feint.kill());
  onFailure(() => `The last lines from feint:\n${feint.tail()}`);
  const endpoint = `http://${address}/api/v1`;
  const oapi = oapiClient({ endpoint, region: REGION, credentials: CREDENTIALS });
  await feint.until('start', () => oapi('ReadVms'));
  return { endpoint, oapi };
}

/** A Net with one public subnet, and a group for the Nodes. */
async function seedCluster(oapi) {
  const tag = (...ResourceIds: string[]) =>
    oapi('CreateTags', { ResourceIds, Tags: [{ Key: `OscK8sClusterID/${CLUSTER_ID}`, Value: 'owned' }] });
  const { NetId } = (await oapi('CreateNet', { IpRange: '10.0.0.0/16' })).Net;
  const { SubnetId } = (await oapi('CreateSubnet', { NetId, IpRange: '10.0.0.0/24', SubregionName: ZONE }))
    .Subnet;
  const { InternetServiceId } = (await oapi('CreateInternetService')).InternetService;
  await oapi('LinkInternetService', { InternetServiceId, NetId });
  const { RouteTableId } = (await oapi('CreateRouteTable', { NetId })).RouteTable;
  await oapi('CreateRoute', { RouteTableId, DestinationIpRange: '0.0.0.0/0', GatewayId: InternetServiceId });
  await oapi('LinkRouteTable', { RouteTableId, SubnetId });
  const { SecurityGroup } = await oapi('CreateSecurityGroup', {
    NetId,
    SecurityGroupName: 'nodes',
    Description: 'Nodes',
  });
  const nodeGroupId = SecurityGroup.SecurityGroupId;
  await tag(SubnetId, nodeGroupId);
  const [{ ImageId }] = (await oapi('ReadImages')).Images;

  async function launch() {
    const [vm] = (await oapi('CreateVms', { ImageId, SubnetId, SecurityGroupIds: [nodeGroupId] })).Vms;
    await tag(vm.VmId);
    return vm;
  }
  return { NetId, SubnetId, nodeGroupId, launch };
}
