import assert from 'node:assert/strict';
import { freePort } from '../../sandbox/processes/ports.ts';
import { createWorld, eventually } from '../support/rig.ts';
import { visit } from '../unit/cli/https.ts';
import { rule, tokenWith } from './kube-accounts.ts';

async function startServing(world, args: string[] = []) {
  const port = await freePort();
  const { kubeconfig } = world.controlPlane;
  const reviews = ['authentication', 'authorization'].map((kind) => `--${kind}-kubeconfig=${kubeconfig}`);
  await world.start({ args: ['--bind-address=127.0.0.1', `--secure-port=${port}`, ...reviews, ...args] });
  return (path: string, token?: string) => visit(port, path, { token });
}

describe('the running command', () => {
  it('serves metrics to a token with the right, and to nobody else', async () => {
    const world = await createWorld({ dialect: 'aws' });
    const scraper = await tokenWith(world, { nonResourceURLs: ['/metrics'], verbs: ['get'] });
    const get = await startServing(world, [
      '--leader-elect',
      '--cloud-resync-period=300ms',
      '--cluster-cidr=10.244.0.0/16',
    ]);
    const refused = await Promise.all(
      [undefined, 'made-up', await tokenWith(world)].map((token) => get('/metrics', token)),
    );
    assert.deepEqual(
      refused.map(({ status }) => status),
      [403, 401, 403],
    );
    assert.equal((await get('/readyz')).body, 'ok');

    await world.initialised((await world.joinNode()).name);
    await eventually(async () => {
      const { body } = await get('/metrics', scraper);
      for (const series of [
        'workqueue_adds_total{name="Nodes"}',
        'rest_client_requests_total{code="200",method="PATCH"',
        'rest_client_response_size_bytes_count{verb="GET"',
        'leader_election_master_status{name="cloud-controller-manager"} 1',
        'running_managed_controllers{name="cloud-node",manager="cloud-controller-manager"} 1',
        'cloudprovider_aws_api_request_duration_seconds_count{request="describe_instance"}',
        'outrigger_cloud_call_rate_limit{class="ec2:read"} +Inf',
        'outrigger_inventory_age_seconds{kind="route_tables"}',
        'outrigger_watch_age_seconds{resource="nodes"}',
        'kubernetes_build_info{',
        'process_resident_memory_bytes',
      ]) {
        assert.ok(body.includes(`\n${series}`), series);
      }
    });
  });

  it('names missing cloud rights, is not ready, and initialises Nodes all the same', async () => {
    const world = await createWorld({ dialect: 'osc' });
    world.cloud.faults.deny('ReadSubnets', 'DescribeSubnets');
    const get = await startServing(world);
    await eventually(async () => {
      const { status, body } = await get('/readyz');
      assert.equal(status, 500);
      assert.match(body, /denies api:ReadSubnets, ec2:DescribeSubnets$/m);
    });
    assert.equal((await get('/livez')).status, 200);
    assert.equal(world.controller.logged(/allow api:ReadSubnets in the EIM policy/).length, 1);
    const { body } = await get('/metrics', world.controlPlane.access.token);
    assert.match(body, /^outrigger_cloud_missing_rights{action="ec2:DescribeSubnets"} 1$/m);
    await world.initialised((await world.joinNode()).name);
    assert.deepEqual(world.cloud.writes(), []);
  });

  it("writes as each controller's own account when its own role only reads", async () => {
    const world = await createWorld({ dialect: 'aws' });
    const rules = [
      rule('list watch', 'nodes services'),
      rule('create', 'serviceaccounts serviceaccounts/token'),
    ];
    const kubeconfig = world.kubeconfig({ token: await tokenWith(world, ...rules) });
    const controller = await world.start({ kubeconfig, args: ['--use-service-account-credentials'] });
    const node = await world.initialised((await world.joinNode()).name);
    await eventually(async () => (await world.kube.events(node)).some(({ reason }) => reason === 'Synced'));
    assert.ok(await world.kube.find('serviceaccounts', 'kube-system/node-controller'));
    assert.deepEqual(controller.logged(/forbidden/), []);
  });
});
