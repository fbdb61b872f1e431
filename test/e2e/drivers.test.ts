import assert from 'node:assert/strict';
import { DEFAULT_USER_DATA, granting, publishedPolicy } from '../../sandbox/cloud/index.ts';
import { freePort } from '../../sandbox/processes/ports.ts';
import { grantedActions } from '../support/policies.ts';
import { createWorld, eventually, NOWHERE, readyConditionOf } from '../support/rig.ts';
import { visit } from '../unit/cli/https.ts';
import { annotated, createBalancingWorld } from './balancers/fixture.ts';
import { eventAbout, labelled, MINUTE_MS } from './node-fixture.ts';
import { tool, toolJson } from './tools-fixture.ts';

const NO_FCU = { OSC_ENDPOINT_FCU: undefined };
const ROUTES = '--cluster-cidr=100.96.0.0/16';
const ZONE_ID = 'topology.k8s.aws/zone-id';

const denials = ({ cloud }) => cloud.calls.flatMap(({ denied }) => denied ?? []).sort();
const servicesCalled = ({ cloud }) => [...new Set(cloud.calls.map(({ service }) => service))].sort();
const warningsOf = ({ controller }) =>
  controller.logs.filter(({ level }) => ['warn', 'error'].includes(level));

function worldUnder(name: string, create = createWorld) {
  return create({
    dialect: name.slice(0, 3),
    cloud: { policy: publishedPolicy(name, { cloudRoutes: true }) },
    cluster: { kops: name === 'aws-kops' },
  });
}

describe('under a published policy', () => {
  const TAGS = 'elasticloadbalancing:DescribeTags';
  const TARGETS = 'elasticloadbalancing:DescribeTargetGroupAttributes';
  for (const [name, { lacks, denied, off }] of Object.entries({
    'osc-0.2': { denied: ['api:ReadLoadBalancers', TAGS], off: 'read-balancer-tags' },
    'osc-1.x': { lacks: /allow api:CreateRoute/, denied: ['api:CreateRoute', 'api:UpdateVm'], off: 'routes' },
    'osc-1.x-early': {
      lacks: /allow api:ReadRouteTables/,
      denied: ['api:ReadRouteTables'],
      off: 'route-tables',
    },
    'aws-documented': { denied: [TAGS, TARGETS], off: 'target-group-attributes' },
    'aws-cluster-api': {
      denied: ['ec2:DescribeAvailabilityZones', 'ec2:DescribeInstanceTopology', TAGS, TARGETS],
      off: 'zone-ids',
    },
    'aws-kops': { denied: [TAGS], off: 'read-balancer-tags' },
  })) {
    it(`${name}, Nodes are initialised, routed or told why not, and deleted, and the controller is ready`, async () => {
      const world = await worldUnder(name);
      const port = await freePort();
      const { kubeconfig, access } = world.controlPlane;
      const reviews = ['authentication', 'authorization'].map((kind) => `--${kind}-kubeconfig=${kubeconfig}`);
      const serving = ['--bind-address=127.0.0.1', `--secure-port=${port}`, ...reviews];
      const controller = await world.start({
        env: NO_FCU,
        args: [ROUTES, '--node-monitor-period=100ms', '-v=9', ...serving],
      });

      const nodes = await Promise.all(
        [1, 2, 3].map((n) => world.joinNode({ spec: { podCIDRs: [`100.96.${n}.0/24`] } })),
      );
      for (const node of nodes) {
        await world.initialised(node.name);
        if (lacks) await eventAbout(world, node, 'FailedToCreateRoute', lacks);
        else
          await eventually(() =>
            world.cluster.routeTable.routes.some(({ instanceId }) => instanceId === node.instance.id),
          );
        const { conditions } = (await world.kube.node(node.name)).status;
        assert.ok(!conditions.some(({ type, status }) => type === 'NetworkUnavailable' && status === 'True'));
      }
      const [dead] = nodes;
      dead.instance.state = 'terminated';
      await world.setNodeReady(dead.name, 'unknown');
      await eventually(async () => !(await world.kube.find('nodes', dead.name)));
      await eventually(() =>
        world.cluster.routeTable.routes.every(({ destination }) => destination !== '100.96.1.0/24'),
      );

      assert.equal((await visit(port, '/readyz')).body, 'ok');
      const { body } = await visit(port, '/metrics', { token: access.token });
      assert.doesNotMatch(body, /^outrigger_cloud_missing_rights/m);
      assert.ok(body.includes(`\noutrigger_cloud_capability{capability="${off}",state="off"} 1`));
      assert.deepEqual([denials(world), warningsOf(world)], [denied, []]);
      for (const secret of ['secret-from-user-data', Buffer.from(DEFAULT_USER_DATA).toString('base64')])
        assert.ok(!controller.output.includes(secret));
    });
  }

  it('a right that is granted later is used without a restart', async () => {
    const world = await worldUnder('aws-cluster-api');
    const controller = await world.start({
      args: ['--controllers=cloud-node', '--node-status-update-frequency=100ms'],
    });
    const { name, instance } = await world.joinNode();
    await world.initialised(name);
    await labelled(world, name, { [ZONE_ID]: undefined });
    world.cloud.policy = granting(world.cloud.policy, 'ec2:DescribeAvailabilityZones');
    await controller.advanceClock(5 * MINUTE_MS);
    await labelled(world, name, { [ZONE_ID]: world.cloud.state.zones.get(instance.zone).id });
  });

  it('doctor --strict passes, and lists each capability with the action to add', async () => {
    const world = await worldUnder('osc-0.2', createBalancingWorld);
    await world.createService();
    for (const [name, expected] of Object.entries({
      'osc-0.2': { 'read-balancer-tags': 'off', 'route-tables': 'on', 'change-balancer-tags': 'unknown' },
      'osc-1.x-early': { 'read-balancer-tags': 'on', 'route-tables': 'off', 'swap-certificate': 'on' },
    })) {
      world.cloud.policy = publishedPolicy(name);
      world.cloud.calls.length = 0;
      const { code, output, capabilities } = await toolJson(world, 'doctor', ['--strict'], { env: NO_FCU });
      assert.equal(code, 0, output);
      const states = Object.fromEntries(capabilities.map(({ name, state }) => [name, state]));
      assert.deepEqual(states, { ...states, ...expected });
      assert.deepEqual([denials(world).length, world.cloud.writes()], [3, []]);
    }
    const { stdout } = await tool(world, 'doctor', [], { env: NO_FCU });
    assert.match(
      stdout,
      /^ {2}off +route-tables +To turn it on, allow api:ReadRouteTables in the EIM policy\.$/m,
    );
    assert.match(stdout, /^ {2}ok +endpoints +FCU has no endpoint/m);
    assert.match(stdout, /instances by OAPI, .*load balancers by OAPI/);
  });
});

describe("Outscale's APIs", () => {
  const RELEASED_ON_OAPI = /^api:(CreateLoadBalancer|ReadLoadBalancers|ReadPublicIps|UpdateLoadBalancer)$/;
  const released = grantedActions('osc').filter(
    (right) => !right.startsWith('api:') || RELEASED_ON_OAPI.test(right),
  );

  it('each take over the same balancer with no write, whichever are configured and allowed', async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    await world.startSweeping({ env: NO_FCU });
    await world.serve({ annotations: annotated({ 'proxy-protocol': '*', 'connection-idle-timeout': '30' }) });
    await world.assertAtRest();

    for (const [launch, rights, services, denied] of [
      [{ env: { OSC_ENDPOINT_API: NOWHERE } }, ['*'], ['compute', 'loadBalancing', 'metadata'], []],
      [{}, released, ['compute', 'loadBalancing', 'metadata', 'oapi'], ['api:ReadVms']],
      [{ env: NO_FCU }, ['*'], ['loadBalancing', 'metadata', 'oapi'], []],
    ]) {
      await world.controller.kill();
      world.cloud.calls.length = 0;
      world.cloud.faults.allowOnly(...rights);
      await world.startSweeping(launch);
      await world.sweeps();
      assert.deepEqual([world.cloud.writes(), servicesCalled(world), denials(world)], [[], services, denied]);
      assert.deepEqual(warningsOf(world), []);
    }
  });

  it("build, change and delete a balancer under release 0.1.0's policy, with three denied calls at most", async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    const empty = world.inventory();
    world.cloud.faults.allowOnly(...released);
    await world.start();
    await world.serve();
    await world.setPorts('web', [443]);
    await eventually(() =>
      assert.deepEqual(
        world.balancerOf().listeners.map(({ port }) => port),
        [443],
      ),
    );
    await world.deleteService();
    await eventually(() => assert.deepEqual(world.inventory(), empty));
    assert.ok(denials(world).length <= 3, denials(world).join());
  });

  it('keep to the call budgets for 30 Services and 50 Nodes under osc-1.x', async () => {
    const world = await worldUnder('osc-1.x', createBalancingWorld);
    const { cloud, kube } = world;
    const names = Array.from({ length: 30 }, (_, index) => `web-${index}`);
    const ours = async () => (await kube.list('services')).filter(({ spec }) => spec.type === 'LoadBalancer');
    const untilAllReady = () =>
      eventually(async () => (await ours()).every((service) => readyConditionOf(service)?.status === 'True'));
    const within = async (budget, act) => {
      cloud.calls.length = 0;
      await act();
      const actions = cloud.calls.filter(({ service }) => service !== 'metadata').map(({ action }) => action);
      const tally = [...new Set(actions)].map(
        (name) => `${actions.filter((each) => each === name).length} ${name}`,
      );
      console.log(actions.length, tally.join(', '));
      assert.ok(actions.length <= budget, `${actions.length} calls, not ${budget}: ${tally.join(', ')}`);
    };
    cloud.quotas.balancers = names.length;
    await Promise.all(Array.from({ length: 48 }, () => world.joinNode({ tainted: false })));
    // Merging depends on calls overlapping, as they do at a real cloud's latency.
    cloud.faults.delay('*', 100);
    const first = await world.start({ env: NO_FCU });

    await within(220, async () => {
      await Promise.all(names.map((name) => world.createService({ name })));
      await untilAllReady();
    });
    await within(35, async () => {
      const { instance } = await world.joinNode();
      await eventually(() => names.every((name) => world.balancerOf(name).instanceIds.includes(instance.id)));
    });
    await first.kill();
    // The condition's return shows that the new process has been through every Service.
    await Promise.all(names.map((name) => kube.patchStatus('services', name, { conditions: null })));
    await within(50, async () => {
      await world.start({ env: NO_FCU });
      await untilAllReady();
    });
    assert.deepEqual(cloud.writes(), []);
    await within(100, async () => {
      await Promise.all(names.map((name) => kube.delete('services', name)));
      await eventually(async () => (await ours()).length === 0);
    });
  });
});
