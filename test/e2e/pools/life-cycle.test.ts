import assert from 'node:assert/strict';
import { gzipSync } from 'node:zlib';
import { publishedPolicy } from '../../../sandbox/cloud/index.ts';
import { addressOf, eventually, providerIdOf } from '../../support/rig.ts';
import { createPoolWorld, keyed, MINUTE_MS } from './fixture.ts';

const SET_UPS = [
  { title: 'AWS', dialect: 'aws', policy: 'aws-documented', launch: 'RunInstances' },
  {
    title: 'Outscale with OAPI',
    dialect: 'osc',
    policy: 'osc-0.2',
    launch: 'CreateVms',
    env: { OSC_ENDPOINT_FCU: undefined },
  },
  {
    title: 'Outscale with FCU',
    dialect: 'osc',
    launch: 'RunInstances',
    env: { OSC_ENDPOINT_API: undefined },
  },
];

describe('a node pool', () => {
  for (const { title, dialect, policy, launch, env } of SET_UPS) {
    it(`grows, rolls behind a balancer and goes on ${title}, with keys that have only its own policy`, async () => {
      const world = await createPoolWorld(dialect);
      const { cloud, cluster, kube } = world;
      cloud.policy = policy && publishedPolicy(policy);
      const keys = await world.putLauncherKeys();
      const userData = gzipSync('#cloud-config\n');
      await world.putSecret('join', { config: userData });
      cloud.state.keyPairs.add('admin');
      cloud.state.instanceProfiles.add('outrigger-worker');
      const ipPoolTag = dialect === 'aws' ? 'outrigger.ccm/ip-pool' : 'OscK8sIPPool';
      const addresses = [1, 2, 3].map(() => cloud.addPublicIp({ tags: { [ipPoolTag]: 'egress' } }).address);
      const taints = [{ key: 'dedicated', value: 'batch', effect: 'NoSchedule' }];
      await world.createPool({
        size: 2,
        credentials: { secretName: 'launcher' },
        template: {
          userData: { secretName: 'join', key: 'config' },
          labels: { tier: 'batch' },
          taints,
          tags: { team: 'data' },
          rootVolume: { sizeGiB: 50 },
          keyName: 'admin',
          publicIPPool: 'egress',
          ...(dialect === 'aws' && { instanceProfile: 'outrigger-worker' }),
        },
      });
      const controller = await world.startPools({ env });

      const machines = await world.settled(2);
      assert.deepEqual(
        machines.map(({ metadata }) => metadata.name),
        ['workers-0-1', 'workers-1-1'],
      );
      assert.deepEqual(
        world
          .workers()
          .map(({ subnetId }) => subnetId)
          .sort(),
        world.subnets.map(({ id }) => id),
      );
      for (const machine of machines) {
        const instance = world.instanceOf(machine);
        const { name } = machine.metadata;
        await eventually(() =>
          assert.deepEqual(instance.tags, {
            ...cluster.clusterTags,
            Name: name,
            team: 'data',
            'outrigger.ccm/machine': keyed(name),
            'outrigger.ccm/memory': 'joined',
          }),
        );
        assert.match(
          instance.clientToken,
          new RegExp(`^or-pz8mw6sx2x-${machine.metadata.uid.replaceAll('-', '')}-1$`),
        );
        assert.deepEqual(
          [
            instance.type,
            instance.imageId,
            instance.groupIds,
            instance.keyName,
            instance.rootVolume,
            instance.userDataBase64,
          ],
          [
            world.types[0],
            world.image.id,
            [cluster.nodeGroup.id],
            'admin',
            { sizeGiB: 50, deleteOnTermination: true },
            userData.toString('base64'),
          ],
        );
        assert.equal(Boolean(instance.requiresMetadataTokens), dialect === 'aws');
        assert.ok(addresses.includes(instance.publicIp));
        const { metadata, spec } = await kube.node(machine.status.nodeName);
        assert.deepEqual(
          [
            spec.providerID,
            machine.spec.providerID,
            spec.taints,
            metadata.labels.tier,
            metadata.labels['outrigger.ccm/pool'],
          ],
          [providerIdOf(instance), providerIdOf(instance), taints, 'batch', 'workers'],
        );
      }
      const { capacity } = (await world.pool()).status;
      assert.deepEqual(capacity, { cpus: dialect === 'aws' ? 2 : 4, memoryMiB: 8192, architecture: 'amd64' });

      await world.createService();
      const address = addressOf(await world.ready());
      await eventually(() => assert.ok(cloud.hasPath(address, 80)));
      // Outscale allows few denials a minute, and the right to read health is yet to be tried.
      await controller.advanceClock(MINUTE_MS);
      const faults = [];
      const stopWatching = cloud.onCall(({ action }) => {
        if (!cloud.hasPath(address, 80)) faults.push(`no path after ${action}`);
        if (world.workers().length > 3) faults.push(`more than one spare instance after ${action}`);
      });
      const newer = cloud.addImage({ name: 'worker-2' });
      await world.editPool({ template: { revision: 'second' } });
      const rolled = await world.settled(2);
      stopWatching();
      assert.deepEqual(faults, []);
      assert.deepEqual(
        rolled.map((machine) => [
          machine.metadata.name,
          world.instanceOf(machine).imageId,
          machine.status.launch.zone,
        ]),
        machines.map(({ spec, status }) => [`workers-${spec.slot}-2`, newer.id, status.launch.zone]),
      );

      // A balancer would keep its last backend for ten minutes.
      await world.deleteService();
      await kube.delete('nodepools', keyed('workers'));
      await eventually(async () => assert.deepEqual(await kube.list('nodepools'), []));
      assert.deepEqual([await world.machines(), await kube.list('nodes'), world.workers()], [[], [], []]);
      assert.deepEqual(
        world.launches().map(({ action, accessKeyId }) => [action, accessKeyId]),
        Array(4).fill([launch, keys.accessKeyId]),
      );
      assert.equal(world.terminations().length, 4);
      assert.deepEqual(
        cloud.denials().filter(({ accessKeyId }) => accessKeyId === keys.accessKeyId),
        [],
      );
      for (const secret of [keys.secretAccessKey, userData.toString('base64')])
        assert.ok(!controller.output.includes(secret));
    });
  }

  it('refills after a deletion, shrinks to maxSize from the unready, and makes room first with maxSurge 0', async () => {
    const world = await createPoolWorld('aws');
    await world.createPool({ size: 3, maxSurge: 0 });
    await world.startPools();
    await world.settled(3);

    // Once the Machine is gone, its slot and its name are free again.
    const release = world.cloud.faults.hold('TerminateInstances');
    await world.kube.delete('machines', keyed('workers-1-1'));
    await eventually(async () => assert.ok((await world.machineNames()).includes('workers-3-1')));
    release();
    await eventually(async () =>
      assert.deepEqual(await world.machineNames(), ['workers-0-1', 'workers-2-1', 'workers-3-1']),
    );
    const [first] = await world.settled(3);

    world.cloud.setInstanceState(world.instanceOf(first).id, 'stopped');
    await world.says('machines', 'workers-0-1', 'NodeNotReady');
    await world.editPool({ minSize: 2, maxSize: 2 });
    await world.settled(2);
    assert.deepEqual(await world.machineNames(), ['workers-2-1', 'workers-3-1']);

    world.cloud.quotas.instances = 3;
    const zones = world
      .workers()
      .map(({ zone }) => zone)
      .sort();
    await world.editPool({ template: { labels: { new: 'yes' } } });
    await world.settled(2);
    assert.deepEqual(await world.machineNames(), ['workers-2-2', 'workers-3-2']);
    assert.deepEqual(
      world.launches().filter(({ errorCode }) => errorCode),
      [],
    );
    assert.deepEqual(
      world
        .workers()
        .map(({ zone }) => zone)
        .sort(),
      zones,
    );
  });

  it('is refused by the API server if it makes no sense, and gets its defaults if it does', async () => {
    const world = await createPoolWorld('aws');
    for (const [pool, complaint] of [
      [{ minSize: 3, maxSize: 2 }, /minSize must not be above maxSize/],
      [{ joinTimeout: '15 minutes' }, /joinTimeout/],
      [{ joinTimeout: '0s' }, /above 0s/],
      [{ name: 'w'.repeat(51) }, /50 characters/],
      [{ template: { image: { id: 'ami-12345678', name: 'both' } } }, /either id or name/],
      [{ template: { instanceTypes: [] } }, /instanceTypes/],
      [{ template: { userData: { secretName: '../other' } } }, /secretName/],
    ] as const)
      await assert.rejects(world.createPool(pool), complaint);

    const { spec } = await world.createPool();
    assert.deepEqual(
      [spec.maxSurge, spec.joinTimeout, spec.repairAfter, spec.drainTimeout],
      [1, '15m', '10m', undefined],
    );
    assert.deepEqual(spec.template.userData, { secretName: 'join' });
    await world.startPools();
    await world.settled(1);
    for (const change of [{ slot: 5 }, { providerID: null }, { providerID: 'aws:///us-west-2a/i-12345678' }])
      await assert.rejects(
        world.kube.patch('machines', keyed('workers-0-1'), { spec: change }),
        /cannot change/,
      );
  });

  it('costs no call and no request while it is switched off', async () => {
    const world = await createPoolWorld('aws');
    await world.createPool();
    const controller = await world.start({ args: ['--cloud-resync-period=300ms'] });
    await world.sweeps();
    assert.deepEqual(
      [(await world.pool()).status, await world.machines(), world.cloud.writes()],
      [undefined, [], []],
    );
    assert.ok(!world.cloud.calls.some(({ action }) => /Images|InstanceTypes/.test(action)));
    assert.doesNotMatch(controller.output, /nodepool|machine/i);
  });
});
