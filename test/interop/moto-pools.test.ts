import assert from 'node:assert/strict';
import { DescribeInstancesCommand, RegisterImageCommand } from '@aws-sdk/client-ec2';
import { registerNode } from '../../sandbox/kubelet.ts';
import { conditionOf, keyed, NAMESPACE } from '../e2e/pools/fixture.ts';
import { needsMoto } from '../support/moto.ts';
import { createMotoWorld } from '../support/moto-world.ts';
import { usePoolCrds } from '../support/pool-crds.ts';
import { afterTest, eventually } from '../support/rig.ts';

describe('a node pool on moto', () => {
  needsMoto();

  it('launches an instance, and terminates it', async () => {
    const world = await createMotoWorld();
    const { kube, ec2, cluster } = world;
    await usePoolCrds(kube);
    const { ImageId } = await ec2.send(new RegisterImageCommand({ Name: 'worker-1' }));
    await kube.create('secrets', {
      metadata: { name: 'moto', namespace: NAMESPACE },
      stringData: { userData: '#!/bin/sh\n' },
    });
    afterTest(() => kube.delete('secrets', keyed('moto')));
    const template = {
      instanceTypes: ['m5.large'],
      image: { name: 'worker-*' },
      subnets: [cluster.subnets[1].id],
      userData: { secretName: 'moto' },
      rootVolume: { sizeGiB: 50 },
    };
    const metadata = { name: 'workers', namespace: NAMESPACE };
    await kube.create('nodepools', {
      apiVersion: 'outrigger.ccm/v1alpha1',
      kind: 'NodePool',
      metadata,
      spec: { minSize: 1, maxSize: 1, template },
    });
    await world.start({ args: ['--controllers=cloud-node,nodepool', '--node-monitor-period=150ms'] });

    const described = async () =>
      (await ec2.send(new DescribeInstancesCommand({}))).Reservations.flatMap(({ Instances }) => Instances);
    const says = (reason) =>
      eventually(async () => {
        const condition = conditionOf(await kube.get('machines', keyed('workers-0-1')));
        assert.equal(condition?.reason, reason, condition?.message);
      });
    await says('WaitingForNode');
    const [{ PrivateDnsName }] = await described();
    await registerNode(kube, { name: PrivateDnsName });
    await says('Running');
    await eventually(async () => {
      const [instance, ...others] = await described();
      const tags = Object.fromEntries(instance.Tags.map(({ Key, Value }) => [Key, Value]));
      assert.deepEqual(
        [
          others,
          instance.ImageId,
          instance.SubnetId,
          instance.MetadataOptions.HttpTokens,
          tags['outrigger.ccm/memory'],
        ],
        [[], ImageId, cluster.subnets[1].id, 'required', 'joined'],
      );
    });
    assert.deepEqual((await kube.get('nodepools', keyed('workers'))).status.capacity, {
      cpus: 2,
      memoryMiB: 8192,
      architecture: 'amd64',
    });

    await kube.delete('nodepools', keyed('workers'));
    await eventually(async () =>
      assert.deepEqual([await kube.list('nodepools'), await kube.list('nodes')], [[], []]),
    );
    assert.deepEqual(
      (await described()).map(({ State }) => State.Name),
      ['terminated'],
    );
  });
});
