import assert from 'node:assert/strict';
import { once } from 'node:events';
import { get } from 'node:https';
import { text } from 'node:stream/consumers';
import { seedCluster } from '../../sandbox/cloud/index.ts';
import { freePort } from '../../sandbox/processes/ports.ts';
import { eachCloud, eventually } from '../support/rig.ts';
import { createBalancingWorld, tcp } from './balancers/fixture.ts';
import { NASTY, readerKubeconfig, tool, toolJson } from './tools-fixture.ts';

const SERVICE_TAG = 'kubernetes.io/service-name';

/** What a Go controller leaves when a Service goes without it. */
function seedOrphan({ cloud, cluster }, key, owner = cluster) {
  const name = `leak-${cloud.state.balancers.size}`;
  const description = `Security group for Kubernetes ELB ${name} (${key})`;
  const tags = { ...owner.clusterTags };
  const group = cloud.addGroup({ vpcId: cluster.vpc.id, name: `k8s-elb-${name}`, description, tags });
  cluster.nodeGroup.rules.push({ protocol: '-1', source: group.id });
  const placed = { subnetIds: [cluster.subnets[0].id], groupIds: [group.id] };
  return { group, balancer: cloud.addBalancer({ name, ...placed, tags: { ...tags, [SERVICE_TAG]: key } }) };
}

describe('outrigger orphans', () => {
  eachCloud((dialect) => {
    it('lists and deletes what Services left behind, and nothing else', async () => {
      const world = await createBalancingWorld({ dialect });
      const { cloud, cluster, kube } = world;
      const nlb = dialect === 'aws' ? { type: 'nlb' } : {};
      const controller = await world.start();
      await Promise.all([
        world.serve(),
        world.serve({ name: 'kept', settings: { ...nlb, 'outrigger.ccm/deletion-policy': 'retain' } }),
      ]);
      await world.deleteService('kept');
      seedOrphan(world, 'default/gone', {
        clusterTags: seedCluster(cloud, { clusterId: 'other' }).clusterTags,
      });
      cloud.addBalancer({
        name: 'api',
        subnetIds: [cluster.subnets[0].id],
        tags: { ...cluster.clusterTags },
      });
      cluster.nodeGroup.rules.push(tcp(22, '192.0.2.0/24'));
      const rulesAndNames = () => {
        const { groups, ...rest } = world.inventory();
        return { ...rest, groups: groups.map(({ id, rules }) => ({ id, rules })) };
      };
      const wanted = rulesAndNames();

      await world.serve({ name: 'stripped', settings: nlb });
      await controller.stop();
      await kube.patch('services', 'stripped', { metadata: { finalizers: null } });
      await world.deleteService('stripped');
      const { balancer } = seedOrphan(world, 'shop/gone');
      balancer.tags[SERVICE_TAG] += NASTY;
      const kubeconfig = await readerKubeconfig(world);
      world.takeWrites();

      const [listed, unasked] = await Promise.all([
        toolJson(world, 'orphans', [], { kubeconfig }),
        tool(world, 'orphans', ['--delete'], { kubeconfig }),
      ]);
      assert.deepEqual([listed.code, unasked.code], [2, 2], listed.output);
      const balancers = listed.orphans.filter(({ kind }) => kind === 'load_balancer');
      assert.deepEqual(
        balancers.map(({ id }) => id).sort(),
        [balancer.dnsName, world.balancerOf('stripped').dnsName].sort(),
      );
      assert.match(unasked.stdout, /- the Service default\/stripped does not exist\n/);
      assert.match(unasked.stderr, /Delete \d+ resources of cluster demo for good\?/);
      assert.match(unasked.stdout, /Nothing was deleted/);
      assert.deepEqual(world.takeWrites(), []);

      const deleted = await toolJson(world, 'orphans', ['--delete', '--yes'], { kubeconfig });
      assert.equal(deleted.code, 0, deleted.output);
      assert.deepEqual(
        deleted.orphans.map(({ id, outcome }) => `${id} ${outcome}`).sort(),
        listed.orphans.map(({ id }) => `${id} deleted`).sort(),
      );
      assert.deepEqual(rulesAndNames(), wanted);
    });
  });

  it('keeps what a Service has claimed since the listing, and what an undeletable balancer uses', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const { cloud, cluster } = world;
    const [restored, stuck, blocked] = ['web', 'stuck', 'blocked'].map((name) =>
      seedOrphan(world, `default/${name}`),
    );
    const byHand = tcp(22, blocked.group.id);
    cluster.nodeGroup.rules.push(byHand);
    cloud.faults.fail(
      ({ action, params }) =>
        action === 'DeleteLoadBalancer' && params.LoadBalancerName === stuck.balancer.name,
      'OperationNotPermitted',
    );
    // The Service appears at the first read after those that make the list.
    const isRead = ({ action }) => action === 'DescribeSecurityGroups';
    await toolJson(world, 'orphans');
    let readsLeft = cloud.calls.filter(isRead).length;
    cloud.onCall(async (call) => isRead(call) && readsLeft-- === 0 && world.createService());

    const { code, orphans } = await toolJson(world, 'orphans', ['--delete', '--yes', '--wait=0']);
    const outcomesOf = ({ balancer, group }) =>
      orphans
        .filter(({ id }) => id === balancer.dnsName || id.endsWith(group.id))
        .map(({ outcome }) => outcome);
    assert.equal(code, 1);
    assert.deepEqual(outcomesOf(restored), ['kept', 'kept', 'kept']);
    assert.deepEqual(outcomesOf(stuck), ['failed', 'kept', 'kept']);
    assert.deepEqual(outcomesOf(blocked), ['deleted', 'deleted', 'failed']);
    assert.match(
      orphans.at(-1).evidence.join(),
      new RegExp(`remove the rule that refers to it in ${cluster.nodeGroup.id}`),
    );
    assert.deepEqual([...cloud.state.balancers.keys()], [restored.balancer.name, stuck.balancer.name]);
    assert.deepEqual(
      cluster.nodeGroup.rules.map(({ source }) => source),
      [restored.group.id, stuck.group.id, byHand.source],
    );
  });

  it("waits for a deleted balancer to release its group, and refuses another cluster's Services", async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    const { group } = seedOrphan(world, 'default/gone');
    const tags = world.nodes.map(({ instance }) => instance.tags);
    for (const { instance } of world.nodes) instance.tags = {};
    const refused = await tool(world, 'orphans', ['--delete', '--yes']);
    assert.equal(refused.code, 1);
    assert.match(refused.stderr, /No Node has an instance that is tagged for cluster demo/);
    assert.deepEqual(world.takeWrites(), []);

    world.nodes[0].instance.tags = tags[0];
    world.cloud.faults.fail('DeleteSecurityGroup', 'InvalidGroup.InUse', { count: 1 });
    const { code, stdout } = await tool(world, 'orphans', ['--delete', '--yes']);
    assert.deepEqual([code, stdout.split('\n').at(-2)], [0, '3 deleted, 0 kept, 0 failed.']);
    assert.ok(!world.cloud.state.groups.has(group.id));
  });

  it('does not delete without confirmation when the API server is empty but the machines are running', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    seedOrphan(world, 'default/gone');
    for (const { name } of world.nodes) await world.kube.delete('nodes', name);
    const refused = await tool(world, 'orphans', ['--delete', '--yes']);
    assert.deepEqual([refused.code, world.takeWrites()], [1, []]);
    assert.match(refused.stderr, /has no Node, yet cluster demo still runs on i-/);

    for (const instance of world.cloud.state.instances.values()) instance.state = 'stopped';
    const { code, output } = await tool(world, 'orphans', ['--delete', '--yes']);
    assert.deepEqual([code, world.cloud.state.balancers.size], [0, 0], output);
  });

  it('are counted by the running controller, which leaves them alone', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const { group, balancer } = seedOrphan(world, 'default/gone');
    const port = await freePort();
    const serving = [
      `--secure-port=${port}`,
      '--bind-address=127.0.0.1',
      '--authorization-always-allow-paths=/metrics',
    ];
    await world.startSweeping({ args: serving });
    const scrape = async () => {
      const request = get(`https://127.0.0.1:${port}/metrics`, { rejectUnauthorized: false });
      return text((await once(request, 'response'))[0]);
    };
    const counts = async () =>
      (await scrape()).match(/(?<=^outrigger_orphans\{kind=")\w+"\} [1-9].*/gm) ?? [];
    await eventually(async () =>
      assert.deepEqual(await counts(), ['load_balancer"} 1', 'rule"} 1', 'security_group"} 1']),
    );
    assert.deepEqual(world.takeWrites(), []);

    world.cloud.state.balancers.delete(balancer.name);
    world.cloud.state.groups.delete(group.id);
    world.cluster.nodeGroup.rules.length = 0;
    await eventually(async () => assert.deepEqual(await counts(), []));
  });
});
