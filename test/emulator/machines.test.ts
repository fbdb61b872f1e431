import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Statement } from '../../sandbox/cloud/index.ts';
import { outcomeOf } from './fixture.ts';
import { createMachineFixture, type MachineApi, type MachineFixture } from './machine-fixture.ts';

const BAD = 'InvalidParameterValue';
const base64 = (bytes: number) => Buffer.alloc(bytes, 'x').toString('base64');
const tagged = (ResourceType: string) => ({ ResourceType, Tags: [{ Key: 'pool', Value: 'workers' }] });

/** What is wrong, EC2's code, OAPI's code, and what the request changes. */
const BAD_LAUNCHES: [string, string, string, (fixture: MachineFixture) => object][] = [
  ['no image', 'InvalidAMIID.NotFound', '5023', () => ({ ImageId: 'ami-0badbad0' })],
  [
    'a pending image',
    'InvalidAMIID.Unavailable',
    '6001',
    ({ cloud }) => ({ ImageId: cloud.addImage({ state: 'pending' }).id }),
  ],
  ['an ARM image', BAD, '4047', ({ cloud }) => ({ ImageId: cloud.addImage({ architecture: 'arm64' }).id })],
  ['no type', BAD, '5024', () => ({ InstanceType: 'm5.vast' })],
  ['no subnet', 'InvalidSubnetID.NotFound', '5057', () => ({ SubnetId: 'subnet-0badbad0' })],
  ['no group', 'InvalidGroup.NotFound', '5020', () => ({ SecurityGroupIds: ['sg-0badbad0'] })],
  [
    'a foreign group',
    'InvalidParameter',
    '4086',
    ({ cloud }) => ({ SecurityGroupIds: [cloud.addGroup({ vpcId: cloud.addVpc().id }).id] }),
  ],
  ['no key pair', 'InvalidKeyPair.NotFound', '5071', () => ({ KeyName: 'lost' })],
  ['a long token', BAD, '4106', () => ({ ClientToken: 'x'.repeat(65) })],
  ['a token beyond ASCII', BAD, '4047', () => ({ ClientToken: 'é' })],
  ['plain user data', 'InvalidUserData.Malformed', '4047', () => ({ UserData: '#cloud-config' })],
  [
    'long user data',
    BAD,
    '4106',
    ({ cloud }) => ({ UserData: base64(cloud.dialect === 'aws' ? 16_385 : 384_001) }),
  ],
  [
    'a full subnet',
    'InsufficientFreeAddressesInSubnet',
    '10021',
    ({ cloud, subnet }) => ({ SubnetId: cloud.addSubnet({ vpcId: subnet.vpcId, freeAddresses: 0 }).id }),
  ],
];

for (const api of ['EC2', 'FCU', 'OAPI'] as MachineApi[]) {
  const code = (ec2: string, oapi: string) => (api === 'OAPI' ? oapi : ec2);

  describe(`Emulated machines through ${api}`, () => {
    it('refuses a bad launch, and leaves no trace', async () => {
      const fixture = await createMachineFixture(api);
      for (const [what, ec2, oapi, change] of BAD_LAUNCHES) {
        const request = change(fixture);
        const before = structuredClone(fixture.cloud.state);
        assert.equal(await outcomeOf(fixture.launch(request)), code(ec2, oapi), what);
        assert.deepEqual(fixture.cloud.state, before, what);
      }
    });

    it('runs out of capacity and of quota', async () => {
      const { cloud, launch, subnet, type } = await createMachineFixture(api);
      cloud.state.soldOut.add(`${subnet.zone} ${type}`);
      assert.equal(await outcomeOf(launch()), code('InsufficientInstanceCapacity', '10001'));
      assert.equal(cloud.calls.at(-1).status, api === 'OAPI' ? 409 : 500);
      cloud.quotas.instances = cloud.state.instances.size;
      assert.equal(await outcomeOf(launch()), code('InstanceLimitExceeded', '10010'));
    });

    it('keeps what was sent, and sizes only the root device', async () => {
      const { cloud, launch, stored, image } = await createMachineFixture(api);
      const disk = (DeviceName: string) => ({
        BlockDeviceMappings: [{ DeviceName, [code('Ebs', 'Bsu')]: { VolumeSize: 50 } }],
      });
      const UserData = base64(api === 'EC2' ? 16_384 : 384_000);
      cloud.state.keyPairs.add('ops');
      const { id, state } = await launch({ UserData, KeyName: 'ops', ...disk(image.rootDevice) });
      const vm = stored(id);
      assert.deepEqual([state, vm.state, vm.keyName, vm.userData[0]], ['pending', 'running', 'ops', 'x']);
      assert.equal(vm.userDataBase64, UserData);
      assert.deepEqual(vm.rootVolume, { sizeGiB: 50, deleteOnTermination: true });
      assert.equal(stored((await launch(disk('/dev/xvdz'))).id).rootVolume.sizeGiB, undefined);
    });

    it('honours a client token', async () => {
      const { cloud, launch, terminate, subnet } = await createMachineFixture(api);
      const again = (overrides = {}) => launch({ ClientToken: 'once', ...overrides });
      const mismatch = code('IdempotentParameterMismatch', '4091');
      const { id } = await again();
      await terminate(id);
      assert.deepEqual(await again(), { id, state: 'terminated' });
      assert.equal(await outcomeOf(again({ UserData: base64(3) })), mismatch);
      const SubnetId = cloud.addSubnet({ vpcId: subnet.vpcId, zone: `${cloud.region}c` }).id;
      assert.equal(await outcomeOf(again({ SubnetId })), api === 'EC2' ? 'ok' : mismatch);
      cloud.behaviour.repeatedToken = 'refused';
      assert.equal(await outcomeOf(again()), code(mismatch, '4119'));
      cloud.behaviour.repeatedToken = 'newInstance';
      assert.notEqual((await again()).id, id);
    });

    it('lists tokens and images', async () => {
      const { cloud, ec2, oapi, launch, image } = await createMachineFixture(api);
      cloud.addImage({ name: image.name, ownerId: '999999999999' });
      await launch({ ClientToken: 'once' });
      const find = async () => {
        if (api === 'OAPI') return (await oapi('ReadVms', { Filters: { ClientTokens: ['once'] } })).Vms[0];
        const reply = await ec2.describeInstances({ Filters: [{ Name: 'client-token', Values: ['once'] }] });
        return reply.Reservations[0]?.Instances[0];
      };
      const { ClientToken, ImageId } = await find();
      assert.deepEqual([ClientToken, ImageId], ['once', image.id]);
      cloud.behaviour.listsClientTokens = false;
      assert.equal(await find(), undefined);
      const { Images } = await (api === 'OAPI'
        ? oapi('ReadImages', { Filters: { AccountIds: [cloud.accountId], ImageNames: [image.name] } })
        : ec2.describeImages({ Owners: ['self'], Filters: [{ Name: 'name', Values: ['worker-*'] }] }));
      assert.deepEqual(
        Images.map((each) => [each.ImageId, each.RootDeviceName]),
        [[image.id, image.rootDevice]],
      );
    });

    it('terminates all or nothing, and takes its time', async () => {
      const { cloud, launch, terminate, link, stored } = await createMachineFixture(api);
      Object.assign(cloud.behaviour, { startingMs: Infinity, shuttingDownMs: 20 });
      const { id } = await launch();
      assert.equal(await outcomeOf(link(id)), code('IncorrectInstanceState', '6003'));
      assert.equal(await outcomeOf(terminate(id, 'i-0badbad0')), code('InvalidInstanceID.NotFound', '5063'));
      assert.equal(stored(id).state, 'pending');
      const seen = [];
      cloud.onCall(() => seen.push(stored(id).state));
      await terminate(id);
      await sleep(25);
      await terminate(id);
      assert.deepEqual(seen, ['shutting-down', 'terminated']);
    });

    it('links an address', async () => {
      const { cloud, ec2, launch, link, ip, subnet } = await createMachineFixture(api);
      const [first, second] = [await launch(), await launch()];
      await link(first.id);
      await link(first.id);
      assert.equal(await outcomeOf(link(second.id)), code('Resource.AlreadyAssociated', '9029'));
      await link(second.id, true);
      assert.equal(
        (await ec2.describeAddresses({ AllocationIds: [ip.id] })).Addresses[0].InstanceId,
        second.id,
      );
      delete cloud.state.vpcs.get(subnet.vpcId).internetGatewayId;
      assert.equal(await outcomeOf(link(first.id, true)), code('Gateway.NotAttached', '1003'));
    });
  });
}

describe('Emulated machines', () => {
  it('reuse the addresses of a small subnet on loopback', async () => {
    const { cloud, launch, terminate, stored, subnet } = await createMachineFixture('EC2');
    const SubnetId = cloud.addSubnet({ vpcId: subnet.vpcId, cidr: '127.0.5.0/29' }).id;
    const next = async () => stored((await launch({ SubnetId })).id);
    const [, second] = [await next(), await next(), await next()];
    assert.equal(await outcomeOf(next()), 'InsufficientFreeAddressesInSubnet');
    await terminate(second.id);
    assert.equal((await next()).privateIp, '127.0.5.5');
  });

  it('get no tags and no profile from FCU', async () => {
    const { cloud, launch, stored } = await createMachineFixture('FCU');
    const request = { TagSpecifications: [tagged('instance')] };
    assert.deepEqual(stored((await launch(request)).id).tags, {});
    cloud.behaviour.tagOnCreate = 'refused';
    assert.equal(await outcomeOf(launch(request)), 'NotImplemented');
    assert.equal(await outcomeOf(launch({ IamInstanceProfile: { Name: 'node' } })), 'NotImplemented');
  });

  it('have sizes and profiles on AWS', async () => {
    const { ec2, launch } = await createMachineFixture('EC2');
    const [type] = (await ec2.describeInstanceTypes({ InstanceTypes: ['m6g.large'] })).InstanceTypes;
    assert.deepEqual(
      [type.VCpuInfo.DefaultVCpus, type.MemoryInfo.SizeInMiB, type.ProcessorInfo.SupportedArchitectures],
      [2, 8192, ['arm64']],
    );
    assert.equal(
      await outcomeOf(ec2.describeInstanceTypes({ InstanceTypes: ['a1.metal'] })),
      'InvalidInstanceType',
    );
    assert.equal(await outcomeOf(launch({ IamInstanceProfile: { Name: 'lost' } })), BAD);
  });

  it('need every right that IAM asks for', async () => {
    const { cloud, launch, terminate, link, stored, ip } = await createMachineFixture('EC2');
    const allow = (Action: string, Resource: string, StringEquals = {}): Statement => ({
      Effect: 'Allow',
      Action,
      Resource,
      Condition: { StringEquals },
    });
    const needed = [
      ...['instance', 'volume'].map((type) =>
        allow('ec2:RunInstances', `*:${type}/*`, { 'aws:RequestTag/pool': 'workers' }),
      ),
      ...[':image', 'subnet', 'security-group', 'network-interface', 'key-pair'].map((type) =>
        allow('ec2:RunInstances', `*:${type}/*`),
      ),
      allow('ec2:CreateTags', '*', { 'ec2:CreateAction': 'RunInstances' }),
      allow('iam:PassRole', '*:role/node', { 'iam:PassedToService': 'ec2.amazonaws.com' }),
    ];
    cloud.state.keyPairs.add('ops');
    cloud.state.instanceProfiles.add('node');
    const request = {
      KeyName: 'ops',
      IamInstanceProfile: { Name: 'node' },
      MetadataOptions: { HttpTokens: 'required' },
      TagSpecifications: [tagged('instance'), tagged('volume')],
    };
    const stranger = await launch();
    for (const statement of needed) {
      cloud.policy = { Statement: needed.filter((each) => each !== statement) };
      await outcomeOf(launch(request));
      assert.equal(cloud.calls.at(-1).denied, statement.Action, String(statement.Resource));
    }
    const onOurs = ['ec2:TerminateInstances', 'ec2:AssociateAddress'].map((action) =>
      allow(action, '*', { 'aws:ResourceTag/pool': 'workers' }),
    );
    cloud.policy = { Statement: [...needed, ...onOurs] };
    const denied = 'UnauthorizedOperation';
    assert.equal(await outcomeOf(launch({ ...request, TagSpecifications: [tagged('instance')] })), denied);
    const { id } = await launch(request);
    assert.deepEqual([stored(id).instanceProfile, stored(id).requiresMetadataTokens], ['node', true]);
    assert.equal(await outcomeOf(link(id)), denied);
    ip.tags = { pool: 'workers' };
    assert.equal(await outcomeOf(link(stranger.id)), denied);
    await link(id);
    assert.equal(await outcomeOf(terminate(id, stranger.id)), denied);
    await terminate(id);
  });

  it("are open to a key with its own policy, whatever the account's says", async () => {
    const { cloud, ec2, computeClient } = await createMachineFixture('FCU');
    const only = (Action: string) => ({ Statement: [{ Effect: 'Allow' as const, Action }] });
    cloud.policy = only('ec2:DescribeInstances');
    const own = computeClient({ credentials: cloud.keys.add({ policy: only('ec2:DescribeImages') }) });
    const calls = [own.describeImages(), own.describeInstances(), ec2.describeImages()];
    assert.deepEqual(await Promise.all(calls.map(outcomeOf)), [
      'ok',
      'UnauthorizedOperation',
      'UnauthorizedOperation',
    ]);
  });
});
