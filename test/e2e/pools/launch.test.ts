import assert from 'node:assert/strict';
import { publishedPolicy } from '../../../sandbox/cloud/index.ts';
import { eventually } from '../../support/rig.ts';
import { rule, tokenWith } from '../kube-accounts.ts';
import { createPoolWorld, keyed, MINUTE_MS, USER_DATA } from './fixture.ts';

const LAUNCH = /^(RunInstances|CreateVms)$/;

describe("a Machine's launch", () => {
  for (const [dialect, behaviour] of [
    ['aws', {}],
    ['osc', { repeatedToken: 'refused' }],
  ] as const) {
    it(`P1, ${dialect}: makes one instance when the reply is lost, the controller is killed and reads lag`, async () => {
      const world = await createPoolWorld(dialect, { cloud: { behaviour } });
      const { cloud } = world;
      cloud.faults.loseReply(LAUNCH, { count: 1 });
      let show;
      const stop = cloud.onCall(async ({ action }) => {
        if (!LAUNCH.test(action)) return;
        stop();
        show = cloud.lag.hide(world.workers()[0].id);
        await world.controller.kill();
      });
      await world.createPool();
      await (
        await world.startPools()
      ).exited;

      await world.startPools();
      await eventually(() => assert.ok(world.launches()[1]?.status));
      show();
      await world.settled(1);
      assert.equal(world.workers().length, 1);
      assert.deepEqual(world.launches()[1].params, world.launches()[0].params);
    });
  }

  it('opens no other attempt when a repeat is refused, and terminates what turns up after the Machine was deleted', async () => {
    const world = await createPoolWorld('aws');
    const { cloud, kube } = world;
    world.kubelets.isWorking = () => false;
    cloud.faults.loseReply(LAUNCH, { count: 1 });
    cloud.faults.fail(LAUNCH, 'InstanceLimitExceeded');
    let show;
    cloud.onCall(({ action }) => LAUNCH.test(action) && (show ??= cloud.lag.hide(world.workers()[0].id)));
    await world.createPool();
    await world.startPools();
    await eventually(() => assert.equal(world.launches()[1]?.errorCode, 'InstanceLimitExceeded'));
    await world.rounds();
    assert.equal(new Set(world.launches().map(({ params }) => params.ClientToken)).size, 1);

    await world.editPool({ minSize: 0, maxSize: 0 });
    await world.says('machines', 'workers-0-1', 'WatchingForInstance');
    const sent = world.launches().length;
    await world.rounds();
    show();
    await eventually(async () => assert.deepEqual(await kube.list('machines'), []));
    assert.deepEqual([world.workers(), world.launches().length], [[], sent]);
  });

  it('P2: keeps the instance through a restart while Outscale refuses its tags, and tags it later', async () => {
    const world = await createPoolWorld('osc');
    const allow = world.cloud.faults.fail('CreateTags', '4047');
    await world.createPool();
    const first = await world.startPools();
    assert.match(await world.says('machines', 'workers-0-1', 'CloudRefused'), /CreateTags/);
    await first.kill();

    await world.startPools();
    await world.later(20 * MINUTE_MS);
    await world.rounds();
    assert.deepEqual(
      world.workers().map(({ tags }) => tags),
      [{}],
    );
    allow();
    await world.settled(1);
    assert.deepEqual(
      world.workers().map(({ tags }) => tags['outrigger.ccm/machine']),
      [keyed('workers-0-1')],
    );
    assert.equal(world.launches().length, 1);
  });

  it('makes a backend of an instance whose Node joins before its tags are set', async () => {
    const world = await createPoolWorld('osc');
    await world.startPools();
    await world.createService();
    await world.ready();
    world.cloud.faults.fail('CreateTags', '4047');
    await world.createPool();
    const [balancer] = world.cloud.state.balancers.values();
    await eventually(() => assert.ok(balancer.instanceIds.includes(world.workers()[0].id)));
    assert.deepEqual(world.workers()[0].tags, {});
  });

  it('moves to FCU with a new token when the policy denies OAPI', async () => {
    const world = await createPoolWorld('osc');
    world.cloud.faults.deny('api:CreateVms');
    await world.createPool();
    await world.startPools();
    const [{ status }] = await world.settled(1);
    assert.deepEqual(
      world.launches().map(({ action, params }) => [action, params.ClientToken.at(-1)]),
      [
        ['CreateVms', '1'],
        ['RunInstances', '2'],
      ],
    );
    assert.equal(status.launch.api, 'compute');
  });

  for (const dialect of ['aws', 'osc']) {
    it(`P10, ${dialect}: tries each type and zone once, says that there is no capacity, and tries again later`, async () => {
      const world = await createPoolWorld(dialect);
      const { soldOut } = world.cloud.state;
      for (const { zone } of world.subnets) for (const type of world.types) soldOut.add(`${zone} ${type}`);
      await world.createPool();
      await world.startPools();
      assert.match(
        await world.says('nodepools', 'workers', 'NoCapacity'),
        /workers-0-1: None of .* can be launched/,
      );
      await world.rounds();
      const [a, b] = world.subnets.map(({ id }) => id);
      assert.deepEqual(
        world.launches().map(({ params }) => [params.SubnetId, params.InstanceType ?? params.VmType]),
        [a, b].flatMap((subnetId) => world.types.map((type) => [subnetId, type])),
      );

      soldOut.delete(`${world.subnets[1].zone} ${world.types[1]}`);
      await world.controller.advanceClock(3 * MINUTE_MS);
      await world.settled(1);
      assert.deepEqual(
        world.workers().map(({ subnetId, type }) => [subnetId, type]),
        [[b, world.types[1]]],
      );
    });

    it(`P12, ${dialect}: links the next address when another cluster takes the chosen one, and launches only while one is free`, async () => {
      const world = await createPoolWorld(dialect);
      const { cloud } = world;
      const tags = { [dialect === 'aws' ? 'outrigger.ccm/ip-pool' : 'OscK8sIPPool']: 'egress' };
      const [chosen, next] = [cloud.addPublicIp({ tags }), cloud.addPublicIp({ tags })];
      const LINK = /^(AssociateAddress|LinkPublicIp)$/;
      const release = cloud.faults.hold(LINK, { count: 1 });
      await world.createPool({ maxSize: 2, template: { publicIPPool: 'egress' } });
      const first = await world.startPools();
      await eventually(() => assert.ok(cloud.calls.some(({ action }) => LINK.test(action))));
      const stranger = cloud.addInstance({ subnetId: world.subnets[0].id, publicIp: chosen.address });
      await first.kill();
      release();

      await world.startPools();
      await world.settled(1);
      assert.deepEqual([stranger.publicIp, world.workers()[0].publicIp], [chosen.address, next.address]);
      await world.editPool({ minSize: 2 });
      assert.match(await world.says('machines', 'workers-1-1', 'NoFreeAddress'), /"egress".*holds 2/);
      assert.equal(world.launches().length, 1);
    });

    it(`P14, ${dialect}: ignores a stranger's newer image, and keeps its own until the template changes`, async () => {
      const world = await createPoolWorld(dialect);
      world.cloud.addImage({ name: 'worker-evil', ownerId: '999999999999' });
      world.cloud.addImage({ name: 'worker-half-made', state: 'pending' });
      world.cloud.addImage({ name: 'not-a-worker-9' });
      await world.createPool({ maxSize: 2 });
      const first = await world.startPools();
      await world.settled(1);
      await first.stop();

      world.cloud.addImage({ name: 'worker-2' });
      await world.editPool({ minSize: 2 });
      await world.startPools();
      await world.settled(2);
      assert.deepEqual(
        world.workers().map(({ imageId }) => imageId),
        [world.image.id, world.image.id],
      );
    });
  }

  it('names what is wrong with a template, and costs no Node even with maxSurge 0', async () => {
    const world = await createPoolWorld('osc');
    const { cloud, cluster, kube } = world;
    await world.createPool({ maxSurge: 0 });
    await world.startPools();
    await world.settled(1);
    const { spec } = await world.pool();
    for (const index of [1, 2])
      cloud.addSubnet({ vpcId: cluster.vpc.id, id: `subnet-0000000${index}`, tags: { Name: 'twin' } });
    await world.putSecret('huge', { userData: 'x'.repeat(400_000) });
    await world.putSecret('script', { userData: '#!/bin/sh\n', empty: '' });
    await world.putSecret('wrong-keys', { access_key: 'NOSUCHKEY', secret_key: 'wrong' });

    for (const [change, reason, message] of [
      [{ image: { name: 'wroker-*' } }, 'ImageNotFound', /"wroker-\*".*image\.name/],
      [{ subnets: ['twin'] }, 'SubnetNotFound', /matches twin \(subnet-00000001\), twin \(subnet-00000002\)/],
      [{ securityGroups: ['nodes'] }, 'GroupNotFound', /matches nothing.*demo-nodes/],
      [{ userData: { secretName: 'absent' } }, 'SecretNotFound', /kube-system\/absent.*userData\.secretName/],
      [{ userData: { secretName: 'script', key: 'empty' } }, 'InvalidUserData', /"empty".*missing or empty/],
      [{ labels: { 'not a key': 'x' } }, 'InvalidTemplate', /"not a key=x"/],
      [{ userData: { secretName: 'huge' } }, 'InvalidUserData', /400000 bytes/],
      [{ tags: { 'OscK8sClusterID/other': 'owned' } }, 'InvalidTemplate', /OscK8sClusterID\/other/],
      [
        { userData: { secretName: 'script', delivery: 'Verified' } },
        'BootstrapUnavailable',
        /--bootstrap-port/,
      ],
      [
        { userData: { secretName: 'script', delivery: 'Verified' }, credentials: { secretName: 'script' } },
        'InvalidUserData',
        /no instance may have/,
      ],
      [{ userData: { secretName: 'outrigger-bootstrap' } }, 'InvalidUserData', /no instance may have/],
      [{ instanceProfile: 'worker' }, 'InvalidTemplate', /no instance profiles/],
      [{ revision: 'a', credentials: { secretName: 'absent' } }, 'SecretNotFound', /credentials\.secretName/],
      [
        { revision: 'a', credentials: { secretName: 'wrong-keys' } },
        'CredentialsRefused',
        /keys in the Secret wrong-keys/,
      ],
    ] as const) {
      const { credentials, ...template } = change;
      await eventually(async () => {
        const pool = await world.pool();
        await kube.request('PUT', '/apis/outrigger.ccm/v1alpha1/namespaces/kube-system/nodepools/workers', {
          ...pool,
          spec: { ...spec, credentials, template: { ...spec.template, ...template } },
        });
      });
      assert.match(await world.says('nodepools', 'workers', reason), message);
    }
    await world.rounds();
    assert.deepEqual(
      [await world.machineNames(), world.launches().length, world.terminations()],
      [['workers-0-1'], 1, []],
    );
    assert.ok(
      cloud.calls.filter(({ accessKeyId }) => accessKeyId === 'NOSUCHKEY').length <= 2,
      'the keys could be locked out',
    );
    assert.ok(!world.controller.output.includes(USER_DATA.trim().split(' ').at(-1)));

    await world.putLauncherKeys('wrong-keys');
    await world.settled(1);
    assert.deepEqual(await world.machineNames(), ['workers-0-2']);
  });

  it('says so when Kubernetes refuses its Machines', async () => {
    const world = await createPoolWorld('aws');
    await world.createPool();
    const token = await tokenWith(
      world,
      rule('list watch patch', 'nodes services nodepools nodepools/status machines'),
      rule('get', 'secrets'),
    );
    await world.startPools({ kubeconfig: world.kubeconfig({ token }) });
    assert.match(
      await world.says('nodepools', 'workers', 'KubernetesRefused'),
      /cannot create resource "machines"/,
    );
  });

  it("says which right is missing under a Go controller's policy, which stays ready for all else", async () => {
    const world = await createPoolWorld('aws');
    world.cloud.policy = publishedPolicy('aws-documented');
    await world.createPool();
    await world.startPools();
    assert.match(await world.says('machines', 'workers-0-1', 'AccessDenied'), /ec2:DescribeImages/);
    await world.initialised((await world.joinNode()).name);
  });
});
