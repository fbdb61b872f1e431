import type { DialectName } from '../../sandbox/cloud/index.ts';
import { createFixture } from './fixture.ts';
import { callOapi } from './oapi-fixture.ts';

export type MachineApi = 'EC2' | 'FCU' | 'OAPI';

const OAPI_NAMES = { InstanceType: 'VmType', KeyName: 'KeypairName' };

/** An image and a free public IP, and the same three calls on each API. Requests use EC2's names. */
export async function createMachineFixture(api: MachineApi) {
  const dialect: DialectName = api === 'EC2' ? 'aws' : 'osc';
  const fixture = await createFixture(dialect);
  const { cloud, cluster, ec2 } = fixture;
  const [subnet] = cluster.subnets;
  const image = cloud.addImage({ name: 'worker-1' });
  const ip = cloud.addPublicIp();
  const type = api === 'EC2' ? 'm5.large' : 'tinav7.c4r8p2';
  const oapi = (action: string, request?: object) => callOapi(cloud, action, request);

  const launch = async (overrides = {}): Promise<{ id: string; state: string }> => {
    const request = { ImageId: image.id, InstanceType: type, SubnetId: subnet.id, ...overrides };
    if (api === 'OAPI') {
      const renamed = Object.entries(request).map(([name, value]) => [OAPI_NAMES[name] ?? name, value]);
      const [vm] = (await oapi('CreateVms', Object.fromEntries(renamed))).Vms;
      return { id: vm.VmId, state: vm.State };
    }
    const [instance] = (await ec2.runInstances({ MinCount: 1, MaxCount: 1, ...request } as never)).Instances;
    return { id: instance.InstanceId, state: instance.State.Name };
  };
  const terminate = (...ids: string[]) =>
    api === 'OAPI' ? oapi('DeleteVms', { VmIds: ids }) : ec2.terminateInstances({ InstanceIds: ids });
  const link = (id: string, mayTake = false) =>
    api === 'OAPI'
      ? oapi('LinkPublicIp', { PublicIpId: ip.id, VmId: id, AllowRelink: mayTake })
      : ec2.associateAddress({ AllocationId: ip.id, InstanceId: id, AllowReassociation: mayTake });
  const stored = (id: string) => cloud.state.instances.get(id);
  return { ...fixture, subnet, image, ip, type, oapi, launch, terminate, link, stored };
}

export type MachineFixture = Awaited<ReturnType<typeof createMachineFixture>>;
