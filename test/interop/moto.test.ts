import assert from 'node:assert/strict';
import { annotated } from '../e2e/balancers/fixture.ts';
import { needsMoto } from '../support/moto.ts';
import { createMotoWorld } from '../support/moto-world.ts';
import {
  addressOf,
  eachCloud,
  eventually,
  FAST_SWEEPS,
  providerIdOf,
  unusedNodePort,
} from '../support/rig.ts';

const PATH_MTU = 'icmp 3-4';

/** What moto shows of the one balancer and of the groups on its path, in a form that is easy to compare. */
async function observe(world) {
  const [balancer, ...others] = await world.balancers();
  assert.deepEqual(others, []);
  const groups = await world.groups();
  const rulesIn = (id) => rulesOf(groups.find(({ GroupId }) => GroupId === id));
  return {
    address: balancer.DNSName,
    listeners: balancer.ListenerDescriptions.map(
      ({ Listener }) => `${Listener.Protocol} ${Listener.LoadBalancerPort} to ${Listener.InstancePort}`,
    ).sort(),
    healthCheck: balancer.HealthCheck.Target,
    backends: balancer.Instances.map(({ InstanceId }) => InstanceId).sort(),
    rules: balancer.SecurityGroups.flatMap(rulesIn),
    nodeRules: rulesIn(world.cluster.nodeGroup.id).map((rule) =>
      rule.replace(balancer.SecurityGroups[0], 'the balancer'),
    ),
  };
}

function rulesOf({ IpPermissions }) {
  return IpPermissions.flatMap(({ IpProtocol, FromPort, ToPort, IpRanges, UserIdGroupPairs }) => {
    const traffic = IpProtocol === '-1' ? 'all' : `${IpProtocol} ${FromPort}-${ToPort}`;
    const sources = [...IpRanges, ...UserIdGroupPairs].map(({ CidrIp, GroupId }) => CidrIp ?? GroupId);
    return sources.map((source) => `${traffic} from ${source}`);
  }).sort();
}

function expectation(service, nodes) {
  const { ports, loadBalancerSourceRanges: ranges = ['0.0.0.0/0'] } = service.spec;
  const traffic = [PATH_MTU, ...ports.map(({ port }) => `tcp ${port}-${port}`)];
  return {
    address: addressOf(service),
    listeners: ports.map(({ port, nodePort }) => `TCP ${port} to ${nodePort}`).sort(),
    healthCheck: `TCP:${ports[0].nodePort}`,
    backends: nodes.map(({ instance }) => instance.id).sort(),
    rules: traffic.flatMap((kind) => ranges.map((range) => `${kind} from ${range}`)).sort(),
    nodeRules: ['all from the balancer'],
  };
}

/** The same for the one network balancer. */
async function observeNetwork(world) {
  const { elbv2 } = world;
  const [{ LoadBalancerArn, DNSName }, ...others] = (await elbv2.describeLoadBalancers({})).LoadBalancers;
  assert.deepEqual(others, []);
  const { TargetGroups } = await elbv2.describeTargetGroups({});
  const lanes = [];
  for (const { Protocol, Port, DefaultActions } of (await elbv2.describeListeners({ LoadBalancerArn }))
    .Listeners) {
    const [{ TargetGroupArn }] = DefaultActions;
    const group = TargetGroups.find((each) => each.TargetGroupArn === TargetGroupArn);
    const { TargetHealthDescriptions } = await elbv2.describeTargetHealth({ TargetGroupArn });
    const ids = TargetHealthDescriptions.filter(({ TargetHealth }) => TargetHealth.State !== 'draining').map(
      ({ Target }) => Target.Id,
    );
    lanes.push(`${Protocol} ${Port} to ${group.Port} of ${ids.sort()}`);
  }
  const nodeGroup = (await world.groups()).find(({ GroupId }) => GroupId === world.cluster.nodeGroup.id);
  return {
    address: DNSName,
    lanes: lanes.sort(),
    groups: TargetGroups.length,
    nodeRules: rulesOf(nodeGroup),
  };
}

function networkExpectation(service, nodes) {
  const {
    ports,
    loadBalancerSourceRanges: [range],
  } = service.spec;
  const ids = nodes.map(({ instance }) => instance.id).sort();
  const rulesFor = ({ protocol, nodePort }) => [
    `${protocol.toLowerCase()} ${nodePort}-${nodePort} from ${range}`,
    ...['10.0.0.0/24', '10.0.1.0/24'].map((subnet) => {
      const probed = protocol === 'UDP' ? 10256 : nodePort;
      return `tcp ${probed}-${probed} from ${subnet}`;
    }),
  ];
  return {
    address: addressOf(service),
    lanes: ports.map(({ protocol, port, nodePort }) => `${protocol} ${port} to ${nodePort} of ${ids}`).sort(),
    groups: ports.length,
    nodeRules: [`${PATH_MTU} from ${range}`, ...ports.flatMap(rulesFor)].sort(),
  };
}

describe('against moto', () => {
  needsMoto();

  it('takes a network balancer from its creation to a deletion that leaves nothing', async () => {
    const world = await createMotoWorld();
    const [first, second] = [await world.joinNode(), await world.joinNode()];
    const groupsBefore = await world.groups();
    const controller = await world.start({ args: [FAST_SWEEPS] });
    const converges = (nodes) =>
      eventually(async () =>
        assert.deepEqual(await observeNetwork(world), networkExpectation(await world.ready(), nodes)),
      );

    await world.createService({
      ports: [80, { port: 53, protocol: 'UDP' }],
      annotations: annotated({ type: 'nlb', 'cross-zone-load-balancing-enabled': 'true' }),
      spec: { loadBalancerSourceRanges: ['192.0.2.0/24'] },
    });
    await converges([first, second]);

    await world.setPorts('web', [{ port: 80, nodePort: unusedNodePort() }, 443]);
    await converges([first, second]);

    await world.kube.patch('services', 'web', { spec: { loadBalancerSourceRanges: ['198.51.100.0/24'] } });
    const third = await world.joinNode();
    await world.kube.delete('nodes', first.name);
    await converges([second, third]);

    // Listeners, targets and attributes are read once in ten sweeps.
    await controller.sweeps();
    world.moto.calls.length = 0;
    await controller.sweeps(11);
    assert.deepEqual(world.moto.writes(), []);

    await world.deleteService();
    assert.deepEqual((await world.elbv2.describeLoadBalancers({})).LoadBalancers, []);
    assert.deepEqual((await world.elbv2.describeTargetGroups({})).TargetGroups, []);
    assert.deepEqual(await world.groups(), groupsBefore);
  });

  eachCloud((dialect) => {
    it('initialises Nodes', async () => {
      const world = await createMotoWorld(dialect);
      const early = await world.joinNode();
      await world.start();
      const late = await world.joinNode();

      for (const { name, instance } of [early, late]) {
        const { metadata, spec, status } = await world.initialised(name);
        assert.equal(spec.providerID, providerIdOf(instance));
        assert.equal(metadata.labels['topology.kubernetes.io/zone'], instance.zone);
        assert.equal(metadata.labels['topology.kubernetes.io/region'], world.cloud.region);
        assert.equal(metadata.labels['node.kubernetes.io/instance-type'], 'm5.large');
        const addresses = Object.fromEntries(status.addresses.map(({ type, address }) => [type, address]));
        assert.equal(addresses.InternalIP, instance.privateIp);
        assert.equal(addresses.InternalDNS, name);
      }
    });

    it('takes a Service from its creation to a deletion that leaves nothing', async () => {
      const world = await createMotoWorld(dialect);
      const [first, second] = [await world.joinNode(), await world.joinNode()];
      const groupsBefore = await world.groups();
      const controller = await world.start({ args: [FAST_SWEEPS] });
      const converges = (nodes) =>
        eventually(async () =>
          assert.deepEqual(await observe(world), expectation(await world.ready(), nodes)),
        );

      await world.createService({ ports: [80, 443] });
      await converges([first, second]);

      await world.setPorts('web', [8080, 443]);
      await converges([first, second]);

      await world.kube.patch('services', 'web', { spec: { loadBalancerSourceRanges: ['192.0.2.0/24'] } });
      await converges([first, second]);

      const third = await world.joinNode();
      await world.kube.delete('nodes', first.name);
      await converges([second, third]);

      // Whatever moto's answers leave out or spell differently must not pass for drift.
      await controller.sweeps();
      world.moto.calls.length = 0;
      await controller.sweeps(3);
      assert.deepEqual(world.moto.writes(), []);

      await world.deleteService();
      assert.deepEqual(await world.balancers(), []);
      assert.deepEqual(await world.groups(), groupsBefore);
    });
  });
});
