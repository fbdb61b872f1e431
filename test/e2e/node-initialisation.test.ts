import assert from 'node:assert/strict';
import { isInitialised } from '../../sandbox/kubelet.ts';
import { createWorld, eachCloud, providerIdOf } from '../support/rig.ts';
import { rule, tokenWith } from './kube-accounts.ts';
import {
  addressesOf,
  callsOf,
  eventAbout,
  labelled,
  moreCalls,
  taintsOf,
  versionOf,
} from './node-fixture.ts';

const NODE_IP = 'alpha.kubernetes.io/provided-node-ip';
const TYPE = 'node.kubernetes.io/instance-type';
const GROUP = 'kops.k8s.io/instancegroup';
const ONLY_NODES = '--controllers=cloud-node';

describe('Node initialisation', () => {
  eachCloud((dialect) => {
    it('finds each machine by whichever identifier its Node has, and explains a Node that it cannot match', async () => {
      const world = await createWorld({ dialect });
      const launch = world.cluster.launch;
      await world.start({ args: [ONLY_NODES] });

      const lateInstance = launch();
      const show = world.cloud.lag.hide(lateInstance.id);
      const late = await world.joinNode({ instance: lateInstance });
      const stranger = await world.joinNode({
        name: 'stranger.example',
        annotations: { [NODE_IP]: '192.0.2.9' },
      });
      const ways = [
        () => ({}),
        ({ id }) => ({ name: `${id}.example` }),
        ({ privateDnsName }) => ({ name: `${privateDnsName.split('.')[0]}.corp.example` }),
        ({ privateIp }) => ({ name: 'by-ip', annotations: { [NODE_IP]: privateIp } }),
        ({ id }) => ({ name: 'bare', providerID: id }),
        ({ id, zone }) => ({ name: 'two-slashes', providerID: `${dialect}://${zone}/${id}` }),
      ];
      const joinBy = async (way) => {
        const instance = launch();
        const registration: { providerID?: string } = way(instance);
        const { name } = await world.joinNode({ instance, ...registration });
        const { spec } = await world.initialised(name);
        assert.equal(spec.providerID, registration.providerID ?? providerIdOf(instance));
        assert.equal((await addressesOf(world, name))[0], `InternalIP ${instance.privateIp}`);
      };
      await Promise.all(ways.map(joinBy));

      const tried =
        /DNS name stranger\.example; .*host name stranger; the address 192\.0\.2\.9.*--provider-id/;
      await eventAbout(world, stranger, 'InstanceNotFound', tried);
      assert.ok(!isInitialised(await world.kube.node(stranger.name)));
      await eventAbout(world, late, 'InstanceNotFound');
      show();
      await eventAbout(world, late, 'Synced');
      assert.deepEqual(world.cloud.writes(), []);
    });

    it('labels and addresses a Node, follows its machine, and writes nothing while that stays the same', async () => {
      const world = await createWorld({ dialect });
      const { region } = world.cloud;
      const hasIpv6 = dialect === 'aws';
      const { name, instance } = await world.joinNode({
        labels: { tier: 'from-kubelet' },
        spec: {
          taints: [
            { key: 'dedicated', effect: 'NoSchedule' },
            { key: 'node.cloudprovider.kubernetes.io/uninitialized', effect: 'NoSchedule' },
          ],
        },
        instance: {
          publicIp: '198.51.100.7',
          tags: { KopsInstanceGroup: 'nodes-a', team: 'red' },
          interfaces: [{ ipv4: ['10.0.9.9', '10.0.1.1'], ipv6: ['2001:db8::1'] }, { ipv4: ['10.0.2.2'] }],
        },
      });
      const dual = await world.joinNode({
        annotations: { [NODE_IP]: hasIpv6 ? '2001:DB8:0:0::2,10.0.3.4' : '10.0.3.4' },
        instance: {
          tags: { team: 'not a label' },
          interfaces: [{ ipv6: ['2001:db8::2'] }, { ipv4: ['10.0.3.4'] }],
        },
      });
      const wrongIp = await world.joinNode({ annotations: { [NODE_IP]: '10.0.7.7' } });
      await world.start({
        config: '[Global]\nNodeIPFamilies = ipv4,ipv6',
        args: [
          ONLY_NODES,
          '--node-status-update-frequency=20ms',
          '--extra-node-labels=team={{ .Tags.team }},place={{ .SubRegion }}-{{ .ID }},tier=default',
        ],
      });

      await world.initialised(name);
      assert.deepEqual(await taintsOf(world, name), ['dedicated']);
      await labelled(world, name, {
        [TYPE]: instance.type,
        'beta.kubernetes.io/instance-type': instance.type,
        'topology.kubernetes.io/zone': instance.zone,
        'failure-domain.beta.kubernetes.io/zone': instance.zone,
        'topology.kubernetes.io/region': region,
        'failure-domain.beta.kubernetes.io/region': region,
        'topology.outscale.com/net': { osc: instance.vpcId, aws: undefined }[dialect],
        'role.outscale.com/worker': { osc: '', aws: undefined }[dialect],
        'topology.k8s.aws/zone-id': { osc: undefined, aws: world.cloud.state.zones.get(instance.zone).id }[
          dialect
        ],
        [GROUP]: 'nodes-a',
        team: 'red',
        place: `${instance.zone}-${instance.id}`,
        tier: 'from-kubelet',
      });
      assert.deepEqual(await addressesOf(world, name), [
        ...['10.0.9.9', '10.0.1.1', '10.0.2.2'].map((ip) => `InternalIP ${ip}`),
        'ExternalIP 198.51.100.7',
        `InternalDNS ${name}`,
        `Hostname ${name}`,
        ...(hasIpv6 ? ['InternalIP 2001:db8::1'] : []),
      ]);
      await world.initialised(dual.name);
      assert.deepEqual(
        (await addressesOf(world, dual.name)).filter((address) => address.startsWith('InternalIP')),
        [...(hasIpv6 ? ['InternalIP 2001:db8::2'] : []), 'InternalIP 10.0.3.4'],
      );
      await eventAbout(
        world,
        wrongIp,
        'InvalidNodeIP',
        new RegExp(`10.0.7.7.*${wrongIp.instance.privateIp}`),
      );
      assert.ok(!isInitialised(await world.kube.node(wrongIp.name)));

      // The cloud lists the interfaces in another order each time.
      const version = await versionOf(world, name);
      await moreCalls(world, 'DescribeInstances', 4);
      assert.equal(await versionOf(world, name), version);
      assert.equal((await eventAbout(world, dual, 'InvalidLabel', /team=not a label/)).count, 1);

      Object.assign(instance, { type: 'bigger', publicIp: '198.51.100.8' });
      instance.tags = { ...world.cluster.clusterTags, [GROUP]: 'nodes-b' };
      await labelled(world, name, {
        [TYPE]: 'bigger',
        [GROUP]: 'nodes-b',
        team: undefined,
        'role.outscale.com/worker': undefined,
      });
      assert.ok((await addressesOf(world, name)).includes('ExternalIP 198.51.100.8'));
    });
  });

  it('ignores heartbeats, and reads a machine afresh when its Node comes back', async () => {
    const world = await createWorld({ dialect: 'osc' });
    const { name, instance } = await world.joinNode({
      name: 'worker-1',
      instance: { tags: { OscK8sNodeName: 'worker-1' } },
    });
    const controller = await world.start({ args: [ONLY_NODES] });
    await world.initialised(name);
    const checks = () => controller.logged('checking node').filter(({ key }) => key === name).length;
    // The watch is in order, so a later Node's turn shows that all before it has been seen.
    const caughtUp = async () => world.initialised((await world.joinNode()).name);
    await caughtUp();

    const before = checks();
    assert.ok(before > 0);
    for (let beat = 0; beat < 5; beat++) {
      await world.kube.patchStatus('nodes', name, { images: [{ names: [`image-${beat}`], sizeBytes: 1 }] });
      await world.setNodeReady(name, true);
    }
    await caughtUp();
    assert.equal(checks(), before);

    await world.setNodeReady(name, 'unknown');
    instance.type = 'tinav7.c8r16p1';
    await world.setNodeReady(name, true);
    await labelled(world, name, { [TYPE]: 'tinav7.c8r16p1' });
  });

  it('says on a new Node that the API server refuses to change it', async () => {
    const world = await createWorld({ dialect: 'osc' });
    const token = await tokenWith(
      world,
      rule('list watch', 'nodes services'),
      rule('create patch', 'events'),
    );
    const joined = await world.joinNode();
    await world.start({ args: [ONLY_NODES], kubeconfig: world.kubeconfig({ token }) });
    await eventAbout(world, joined, 'SyncFailed', /cannot patch resource "nodes\/status"/);
  });

  it('serves Fargate Nodes and network topology on AWS', async () => {
    const world = await createWorld({ dialect: 'aws' });
    const [{ id: subnetId, zone }] = world.cluster.subnets;
    const layer = (number: number) => `topology.k8s.aws/network-node-layer-${number}`;
    const networkNodes = ['nn-top', 'nn-leaf'];
    const recover = world.cloud.faults.fail('DescribeInstanceTopology', 'InvalidParameterValue');
    await world.start({ args: [ONLY_NODES] });

    const gpu = await world.joinNode({ instance: { type: 'p5.48xlarge', networkNodes } });
    await eventAbout(world, gpu, 'SyncFailed', /DescribeInstanceTopology/);
    await world.initialised((await world.joinNode()).name);
    assert.ok(!isInitialised(await world.kube.node(gpu.name)));
    recover();
    const { labels } = (await world.initialised(gpu.name)).metadata;
    assert.deepEqual([labels[layer(1)], labels[layer(2)]], networkNodes);

    await world.controller.advanceClock(10 * 60_000);
    const other = await world.joinNode({ instance: { type: 'g6e.xlarge', networkNodes } });
    await labelled(world, other.name, { [layer(2)]: 'nn-leaf' });

    world.cloud.addInterface({ subnetId, privateIp: '10.0.8.8' });
    const name = 'fargate-ip-10-0-8-8.us-west-2.compute.internal';
    await world.joinNode({ name, providerID: `aws:///${zone}/1abc-2def/${name}` });
    await world.initialised(name);
    await labelled(world, name, { [TYPE]: undefined, 'topology.kubernetes.io/zone': zone });
    assert.deepEqual(await addressesOf(world, name), [
      'InternalIP 10.0.8.8',
      'InternalDNS ip-10-0-8-8.us-west-2.compute.internal',
    ]);
    assert.equal(callsOf(world, 'DescribeAvailabilityZones').length, 1);
  });

  it('initialises 1,000 Nodes that join together with at most 20 instance reads', async () => {
    const world = await createWorld({ dialect: 'aws' });
    const waiting = Array.from({ length: 1000 }, () => world.cluster.launch());
    world.cloud.faults.delay('*', 100);
    // Only reads are counted, so the API server is spared 1,000 events and as many address patches.
    const token = await tokenWith(world, rule('list watch patch', 'nodes nodes/status services'));
    const addressesFor = ({ privateIp, privateDnsName }) => [
      { type: 'InternalIP', address: privateIp },
      { type: 'InternalDNS', address: privateDnsName },
      { type: 'Hostname', address: privateDnsName },
    ];
    const controller = await world.start({ args: ['-v=0'], kubeconfig: world.kubeconfig({ token }) });
    world.cloud.calls.length = 0;

    const joinInTurn = async (named: boolean) => {
      for (let instance = waiting.pop(); instance; instance = waiting.pop()) {
        await world.joinNode({
          instance,
          ready: false,
          status: { addresses: addressesFor(instance) },
          providerID: named ? providerIdOf(instance) : undefined,
        });
      }
    };
    await Promise.all(Array.from({ length: 16 }, (_, index) => joinInTurn(index % 2 === 0)));
    await controller.untilLogged('node initialised', 1000);
    const reads = callsOf(world, 'DescribeInstances').length;
    assert.ok(reads <= 20, `${reads} reads`);

    assert.equal((await world.kube.list('nodes')).filter(isInitialised).length, 1000);
    assert.ok(callsOf(world, 'DescribeInstanceTopology').length <= 2);
    await controller.kill();
    await world.kube.request('DELETE', '/api/v1/nodes');
  });
});
