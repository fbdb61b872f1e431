import assert from 'node:assert/strict';
import { registerNode } from '../../sandbox/kubelet.ts';
import { addressOf, eventually, FAST_SWEEPS } from '../support/rig.ts';
import { needsBinary } from './binaries.ts';
import { createFeintWorld } from './feint-world.ts';

const OFFICE = '192.0.2.0/24';

async function joinNode(world) {
  const { VmId, PrivateIp, PrivateDnsName: name, Placement } = await world.cluster.launch();
  await registerNode(world.kube, { name });
  const { spec, status } = await world.initialised(name);
  assert.equal(spec.providerID, `aws:///${Placement.SubregionName}/${VmId}`);
  assert.ok(status.addresses.some(({ address }) => address === PrivateIp));
  return VmId;
}

async function cloudResources({ oapi }) {
  const [{ LoadBalancers }, { SecurityGroups }] = [
    await oapi('ReadLoadBalancers'),
    await oapi('ReadSecurityGroups'),
  ];
  return { LoadBalancers, SecurityGroups };
}

/** Asserts that feint has exactly one balancer, and that it matches the Service. */
async function assertServed(world, vmIds: string[]) {
  const service = await world.ready();
  const { ports, loadBalancerSourceRanges: [range] = ['0.0.0.0/0'] } = service.spec;
  const {
    LoadBalancers: [balancer, ...others],
    SecurityGroups,
  } = await cloudResources(world);
  const [groupId] = balancer.SecurityGroups;
  const rulesOf = (id: string) =>
    SecurityGroups.find(({ SecurityGroupId }) => SecurityGroupId === id).InboundRules;
  const admitsBalancer = (port: number) =>
    rulesOf(world.cluster.nodeGroupId).some(
      ({ IpProtocol, FromPortRange, SecurityGroupsMembers = [] }) =>
        (IpProtocol === '-1' || FromPortRange === port) &&
        SecurityGroupsMembers.some(({ SecurityGroupId }) => SecurityGroupId === groupId),
    );

  assert.deepEqual([balancer.DnsName, others], [addressOf(service), []]);
  assert.deepEqual(new Set(balancer.BackendVmIds), new Set(vmIds));
  assert.deepEqual(
    new Set(balancer.Listeners.map(({ LoadBalancerPort, BackendPort }) => [LoadBalancerPort, BackendPort])),
    new Set(ports.map(({ port, nodePort }) => [port, nodePort])),
  );
  assert.equal(balancer.HealthCheck.Port, ports[0].nodePort);
  assert.deepEqual(
    new Set(
      rulesOf(groupId)
        .filter(({ IpProtocol }) => IpProtocol === 'tcp')
        .map(({ FromPortRange, IpRanges }) => [FromPortRange, IpRanges]),
    ),
    new Set(ports.map(({ port }) => [port, [range]])),
  );
  assert.ok(ports.every(({ nodePort }) => admitsBalancer(nodePort)));
}

describe('feint', () => {
  needsBinary('feint');

  // No Node leaves: feint lacks DeregisterVmsInLoadBalancer, the one call for that which the policies allow.
  it('has its Nodes initialised, and a balancer built, changed, found again and deleted through OAPI', async () => {
    const world = await createFeintWorld();
    const empty = await cloudResources(world);
    const first = await world.start();
    const vmIds = [await joinNode(world)];

    await world.createService({ ports: [80, 443] });
    await eventually(() => assertServed(world, vmIds));

    vmIds.push(await joinNode(world));
    await world.setPorts('web', [{ port: 80, nodePort: 30001 }, 8080]);
    await world.kube.patch('services', 'web', { spec: { loadBalancerSourceRanges: [OFFICE] } });
    await eventually(() => assertServed(world, vmIds));

    await first.stop();
    const before = await cloudResources(world);
    await (await world.start({ args: [FAST_SWEEPS] })).sweeps(3);
    assert.deepEqual(await cloudResources(world), before);

    await world.deleteService();
    await eventually(async () => assert.deepEqual(await cloudResources(world), empty));
  });
});
