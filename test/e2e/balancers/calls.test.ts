import assert from 'node:assert/strict';
import { eventually, readyConditionOf } from '../../support/rig.ts';
import { createBalancingWorld } from './fixture.ts';

const S = 30;
const NODES = 50;
// Merging depends on calls overlapping, as they do at a real cloud's latency.
const LATENCY_MS = 100;

describe(`the cloud calls for ${S} Services and ${NODES} Nodes on AWS`, () => {
  it('stay within the budgets for creating, a joining Node, a restart and deleting', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const { cloud, kube } = world;
    const names = Array.from({ length: S }, (_, index) => `web-${index}`);
    const ours = async () => (await kube.list('services')).filter(({ spec }) => spec.type === 'LoadBalancer');
    const untilAllReady = () =>
      eventually(async () => (await ours()).every((service) => readyConditionOf(service)?.status === 'True'));
    const overruns = [];
    const within = async (event, budget, act) => {
      cloud.calls.length = 0;
      await act();
      const actions = cloud.calls.filter(({ service }) => service !== 'metadata').map(({ action }) => action);
      const tally = [...new Set(actions)].map(
        (action) => `${actions.filter((each) => each === action).length} ${action}`,
      );
      if (actions.length > budget)
        overruns.push(`${event}: ${actions.length} > ${budget} (${tally.join(', ')})`);
    };
    cloud.quotas.balancers = S;
    await Promise.all(Array.from({ length: NODES - 2 }, () => world.joinNode({ tainted: false })));
    cloud.faults.delay('*', LATENCY_MS);
    const first = await world.start();

    await within('create', 8 * S + 10, async () => {
      await Promise.all(names.map((name) => world.createService({ name })));
      await untilAllReady();
    });

    await within('join', S + 5, async () => {
      const { instance } = await world.joinNode();
      await eventually(() => names.every((name) => world.balancerOf(name).instanceIds.includes(instance.id)));
    });

    await first.kill();
    // The condition's return shows that the new process has been through every Service.
    await Promise.all(names.map((name) => kube.patchStatus('services', name, { conditions: null })));
    await within('restart', S + 15, async () => {
      await world.start();
      await untilAllReady();
    });
    assert.deepEqual(cloud.writes(), []);

    await within('delete', 3 * S + 10, async () => {
      await Promise.all(names.map((name) => kube.delete('services', name)));
      await eventually(async () => (await ours()).length === 0);
    });
    assert.deepEqual(overruns, []);
  });
});

describe('more new Services than AWS lets be created at once', () => {
  for (const action of ['CreateLoadBalancer', 'CreateSecurityGroup'])
    it(`report that they are postponed at ${action}, and do not delay a joining Node`, async () => {
      const world = await createBalancingWorld({ dialect: 'aws' });
      await world.start({ args: ['--concurrent-service-syncs=2'] });
      await world.serve();
      world.cloud.faults.throttle(action);
      const names = ['a', 'b', 'c', 'd'];
      await Promise.all(names.map((name) => world.createService({ name })));
      for (const name of names) assert.match(await world.notReady('CloudThrottled', name), /waits its turn/);

      const { instance } = await world.joinNode();
      await eventually(() => world.balancerOf().instanceIds.includes(instance.id));
    });
});
