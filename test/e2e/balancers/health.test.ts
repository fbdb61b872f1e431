import assert from 'node:assert/strict';
import { eventually } from '../../support/rig.ts';
import { createBalancingWorld } from './fixture.ts';
import { createPolicyWorld } from './policy-fixture.ts';

const HEALTH_READ = /InstanceHealth|VmsHealth/;
const NEVER_MS = 3_600_000;

describe('the BackendsHealthy condition', () => {
  for (const [kind, dialect, settings] of [
    ['a classic balancer', 'aws', {}],
    ['an NLB', 'aws', { type: 'nlb' }],
    ['an LBU', 'osc', {}],
  ])
    it(`follows the backends of ${kind}, while the Service stays ready`, async () => {
      const world = await createBalancingWorld({ dialect });
      const [first, second] = world.nodes.map(({ instance }) => instance);
      await world.startSweeping();
      const service = await world.serve({ settings });
      await world.healthIs('True', 'Healthy');

      first.failsProbes = true;
      const { resourceVersion } = (await world.kube.service('web')).metadata;
      await world.sweeps(3);
      assert.equal((await world.kube.service('web')).metadata.resourceVersion, resourceVersion);

      second.failsProbes = true;
      const message = await world.healthIs('False', 'ProbeFailing');
      assert.match(
        message,
        /0 of 2 backends are healthy behind port 80.*TCP:3\d{4}.*does not answer.*ready pod/,
      );
      assert.equal(await world.eventsOf(service, 'BackendsUnhealthy'), message);
      await world.ready();

      for (const { id } of [first, second]) world.cloud.setInstanceState(id, 'stopped');
      await world.healthIs('False', 'InstancesNotRunning');

      await world.joinNode({ tainted: false });
      await world.healthIs('True', 'Healthy');
      await world.eventsOf(service, 'BackendsHealthy');
    });

  it('is polled with back-off after a build, with no Warning and no sweep', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const reads = () => world.cloud.calls.filter(({ action }) => HEALTH_READ.test(action));
    world.cloud.behaviour.backendWarmupMs = NEVER_MS;
    await world.start({ args: ['--cloud-resync-period=0'] });
    const service = await world.serve();
    await world.healthIs('False', 'ProbePending');

    await eventually(() => reads().length >= 2);
    world.cloud.behaviour.backendWarmupMs = 0;
    await world.healthIs('True', 'Healthy');
    assert.ok(reads().length <= 4, `${reads().length} reads`);
    assert.deepEqual(
      (await world.kube.events(service)).filter(({ type }) => type === 'Warning'),
      [],
    );
  });

  it('is no longer polled once the Service is being deleted', async () => {
    const world = await createBalancingWorld({
      dialect: 'aws',
      cloud: { behaviour: { balancerReleaseMs: 3000, backendWarmupMs: NEVER_MS } },
    });
    await world.start();
    await world.serve();
    await world.healthIs('False', 'ProbePending');
    await world.deleteService();
    const attempts = world.takeWrites().filter((action) => action === 'DeleteSecurityGroup');
    assert.ok(attempts.length <= 3, `${attempts.length} attempts`);
  });

  it('blames missing pods under the Local policy only once every Node fails', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const [first, second] = world.nodes.map(({ instance }) => instance);
    first.failsProbes = true;
    await world.startSweeping();
    await world.serve({ spec: { externalTrafficPolicy: 'Local' } });
    await world.healthIs('True', 'Healthy');

    second.failsProbes = true;
    assert.match(await world.healthIs('False', 'NoLocalEndpoints'), /only a Node with a ready pod/);
  });

  it("blames the Nodes' rules where the controller may not write them", async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    await world.start({ config: '[Global]\nDisableSecurityGroupIngress = true' });
    await world.serve();
    assert.match(await world.healthIs('False', 'ProbeBlocked'), RegExp(world.cluster.nodeGroup.id));
  });

  it('keeps its verdict, and the Service ready, while the read of health fails', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    await world.startSweeping();
    await world.serve();
    await world.healthIs('True', 'Healthy');
    const { resourceVersion } = (await world.kube.service('web')).metadata;

    world.cloud.faults.fail('DescribeInstanceHealth', 'ValidationError');
    world.cloud.calls.length = 0;
    await world.sweeps(3);
    assert.ok(world.cloud.calls.some(({ action }) => HEALTH_READ.test(action)));
    assert.equal((await world.kube.service('web')).metadata.resourceVersion, resourceVersion);
  });

  it('is Unknown without the right, False with no backends all the same, and known once the right is granted', async () => {
    const world = await createPolicyWorld('aws-documented');
    await world.startUnderPolicy();
    await world.serve();
    assert.match(await world.healthIs('Unknown', 'MissingRight'), /DescribeInstanceHealth/);

    for (const { name } of world.nodes) await world.kube.delete('nodes', name);
    assert.match(await world.healthIs('False', 'NoBackends'), /0 backends.*add a Node/);

    await world.joinNode({ tainted: false });
    await world.healthIs('Unknown', 'MissingRight');
    await world.setPolicy(undefined);
    await world.healthIs('True', 'Healthy');
  });
});
