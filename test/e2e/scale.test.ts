import assert from 'node:assert/strict';
import { freePort } from '../../sandbox/processes/ports.ts';
import { eventually } from '../support/rig.ts';
import { visit } from '../unit/cli/https.ts';
import { createBalancingWorld } from './balancers/fixture.ts';

const SERVICES = 20;
const BULK_READS = 8;

/** A cluster with nothing left to do, and no controller running. */
async function convergedWorld() {
  const world = await createBalancingWorld({ dialect: 'aws' });
  const builder = await world.start();
  await Promise.all(Array.from({ length: SERVICES }, (_, index) => world.serve({ name: `web-${index}` })));
  await builder.untilLogged('node updated', world.nodes.length);
  await builder.stop();
  return world;
}

/** Starts the controller, and gives a function that sums the series which begin with a prefix. */
async function startMetered(world, ...args: string[]) {
  const port = await freePort();
  const serving = ['--bind-address=127.0.0.1', `--secure-port=${port}`];
  await world.start({ args: [...serving, '--authorization-always-allow-paths=/metrics', ...args] });
  return async (series: RegExp) => {
    const lines = (await visit(port, '/metrics')).body.split('\n').filter((line) => series.test(line));
    return lines.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
  };
}

describe(`an idle cluster of ${SERVICES} Services`, () => {
  it('costs a few bulk reads a sweep, a tenth of the attributes and of health, and no write anywhere', async () => {
    const world = await convergedWorld();
    const metric = await startMetered(world, '--cloud-resync-period=300ms');
    await world.sweeps(1);
    world.cloud.calls.length = 0;
    await world.sweeps(4);

    const actions = world.cloud.calls.map(({ action }) => action);
    // Every sweep lists the subnets once, and the log may have been cleared in the middle of one.
    const sweeps = actions.filter((action) => action === 'DescribeSubnets').length + 1;
    const countOf = (wanted) => actions.filter((action) => action === wanted).length;
    const [attributes, health] = ['DescribeLoadBalancerAttributes', 'DescribeInstanceHealth'].map(countOf);
    const told = `${sweeps} sweeps: ${actions.join()}`;
    assert.ok(Math.max(attributes, health) <= sweeps * (SERVICES / 10), told);
    assert.ok(actions.length - attributes - health <= sweeps * BULK_READS, told);
    assert.deepEqual(world.cloud.writes(), []);
    assert.ok((await metric(/^rest_client_requests_total.*method="GET"/)) > 0);
    assert.equal(await metric(/^rest_client_requests_total.*method="(?!GET)/), 0);
  });

  it("is not reconciled for a kubelet's status updates", async () => {
    const world = await convergedWorld();
    const metric = await startMetered(world, '--cloud-resync-period=0');
    const reconciles = () => metric(/^workqueue_adds_total/);
    await eventually(
      async () => (await metric(/^workqueue_work_duration_seconds_count/)) === (await reconciles()),
    );
    const before = await reconciles();

    const [beating, marker] = world.nodes;
    for (let beat = 1; beat <= 10; beat++) {
      await world.setNodeReady(beating.name, true);
      await world.kube.patchStatus('nodes', beating.name, { images: [{ names: [`image-${beat}`] }] });
    }
    // The watch is in order, so the one reconcile for this label comes after any for the updates.
    await world.kube.patch('nodes', marker.name, { metadata: { labels: { seen: 'yes' } } });
    await eventually(
      () => world.controller.logged('checking node').filter(({ key }) => key === marker.name).length === 2,
    );
    assert.equal((await reconciles()) - before, 1);
  });
});
