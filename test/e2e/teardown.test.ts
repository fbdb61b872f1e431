import assert from 'node:assert/strict';
import { MACHINE_TAG } from '../../src/pools/api/ownership.ts';
import { seedCluster, seedClusterOutsideNet } from '../../sandbox/cloud/index.ts';
import { launchController } from '../support/world.ts';
import { createBalancingWorld, tcp } from './balancers/fixture.ts';
import { createPolicyWorld } from './balancers/policy-fixture.ts';
import { tool, toolJson } from './tools-fixture.ts';

const RETAIN = { 'outrigger.ccm/deletion-policy': 'retain' };
const NLB = { type: 'nlb' };
const MANAGED_GROUPS = '[Global]\nNLBSecurityGroupMode = Managed';
const NO_LAG = '--cloud-read-lag=10ms';
const NO_KUBECONFIG = '/no/such/kubeconfig';

const flagsFor = ({ cloud }) => ['--cluster-id=demo', `--region=${cloud.region}`, NO_LAG];

function teardown(world, ...args) {
  return toolJson(world, 'teardown', [...flagsFor(world), ...args], {
    kubeconfig: NO_KUBECONFIG,
    env: world.env,
  });
}

/** Has the controller build the Services' balancers, retains that of `kept`, and kills the controller. */
async function build(world, services, { config, args = [] } = {}) {
  const controller = await world.start({ env: world.env, config, args: [NO_LAG, ...args] });
  await Promise.all(Object.entries(services).map(([name, settings]) => world.serve({ name, settings })));
  if (services.kept) await world.deleteService('kept');
  await controller.kill();
}

function terminate({ cloud, cluster }) {
  for (const instance of cloud.state.instances.values()) {
    if (instance.groupIds.includes(cluster.nodeGroup.id))
      Object.assign(instance, { state: 'terminated', groupIds: [] });
  }
}

/** A balancer, as a Go controller builds it. */
function seedBalancer({ cloud }, { vpc, subnets, clusterTags, nodeGroup }, name) {
  const description = `Security group for Kubernetes ELB ${name} (default/web)`;
  const group = cloud.addGroup({
    vpcId: vpc.id,
    name: `k8s-elb-${name}`,
    description,
    tags: { ...clusterTags },
  });
  nodeGroup.rules.push({ protocol: '-1', source: group.id });
  const tags = { ...clusterTags, 'kubernetes.io/service-name': 'default/web' };
  cloud.addBalancer({ name, subnetIds: [subnets[0].id], groupIds: [group.id], tags });
}

/** Another cluster in its own network and in ours, the API server's balancer, and a rule made by hand. */
function seedBystanders(world) {
  const { cloud, cluster } = world;
  const other = seedCluster(cloud, { clusterId: 'other' });
  seedBalancer(world, other, 'a'.repeat(32));
  seedBalancer(world, { ...cluster, clusterTags: other.clusterTags }, 'b'.repeat(32));
  cloud.addBalancer({ name: 'api', subnetIds: [cluster.subnets[0].id], tags: { ...cluster.clusterTags } });
  cluster.nodeGroup.rules.push(tcp(22, '192.0.2.0/24'));
}

describe('outrigger teardown', () => {
  it('lists, refuses while instances run, and spares a retained balancer until asked', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const { cloud, cluster } = world;
    seedBystanders(world);
    const before = world.inventory();
    const services = { web: {}, nlb: NLB, kept: { ...NLB, ...RETAIN } };
    await build(world, services, { args: ['--shared-backend-security-group'] });
    const kept = world.balancerOf('kept');
    world.takeWrites();

    const [listed, refused] = await Promise.all([
      tool(world, 'teardown', flagsFor(world)),
      teardown(world, '--yes'),
    ]);
    assert.deepEqual([listed.code, refused.code], [2, 1], listed.output);
    assert.match(listed.stderr, /warning: Cluster demo still runs on i-/);
    assert.match(listed.stdout, /its tag kubernetes\.io\/service-name names default\/nlb\n/);
    assert.match(listed.stdout, new RegExp(`only with --include-retained:\n  ${kept.name} `));
    assert.match(refused.error, new RegExp(`still runs on .*${cluster.controlPlane.id}.*add --force`));
    assert.deepEqual(
      cloud.calls.filter(({ write, service }) => write || service === 'metadata'),
      [],
    );

    const forced = await teardown(world, '--yes', '--force');
    assert.deepEqual([forced.code, forced.left], [0, []], forced.output);
    assert.deepEqual(world.inventory().balancers, [...before.balancers, kept.name]);
    assert.equal(world.targetGroupsOf('kept').length, 1);

    terminate(world);
    const rest = await teardown(world, '--yes', '--include-retained');
    assert.deepEqual([rest.code, rest.retained], [0, []], rest.output);
    assert.deepEqual(world.inventory(), before);
  });

  // Of the rights that teardown uses, osc-1.x has those of osc-1.x-early, and aws-cluster-api those of aws-documented.
  for (const policy of ['osc-0.2', 'osc-1.x-early', 'aws-kops']) {
    it(`leaves nothing under the policy ${policy}`, async () => {
      const world = await createPolicyWorld(policy, { policyOptions: { managedGroups: true } });
      seedBystanders(world);
      const before = world.leftovers();
      const isAws = world.cloud.dialect === 'aws';
      const config = `${MANAGED_GROUPS}\n${policy === 'aws-kops' ? 'KubernetesClusterTag = demo' : ''}`;
      await build(
        world,
        isAws ? { web: {}, kept: { ...NLB, ...RETAIN } } : { web: {}, kept: RETAIN },
        isAws ? { config } : {},
      );
      terminate(world);
      if (policy === 'aws-kops') {
        // The legacy tag alone marks a resource as the cluster's.
        delete world.groupsOf('web')[0].tags['kubernetes.io/cluster/demo'];
      }

      const { code, output, unproven } = await teardown(world, '--yes', '--include-retained');
      assert.deepEqual([code, unproven], [0, []], output);
      assert.deepEqual(world.leftovers(), before);
    });
  }

  it('goes on after a kill and a failure without tags, and never touches an NLB without a group', async () => {
    const world = await createPolicyWorld('aws-documented');
    const { cloud } = world;
    await build(world, { bare: NLB });
    const before = world.leftovers();
    await build(world, { grouped: NLB }, { config: MANAGED_GROUPS });
    const [bare, grouped] = [world.balancerOf('bare'), world.balancerOf('grouped')];
    terminate(world);

    const args = [...flagsFor(world), '--yes'];
    const killed = launchController(cloud, { command: 'teardown', kubeconfig: NO_KUBECONFIG, args });
    const release = cloud.faults.hang('DeleteTargetGroup');
    await killed.until(
      'delete the NLB',
      () => killed.stderr.includes(`deleted load balancer ${grouped.name}`),
      30_000,
    );
    await killed.kill();
    release();

    cloud.faults.fail('DeleteTargetGroup', 'OperationNotPermitted', { count: 1 });
    const failed = await teardown(world, '--yes');
    assert.deepEqual(
      [failed.code, failed.left.map(({ kind }) => kind)],
      [1, ['target_group', 'security_group']],
      failed.output,
    );

    const { code, output, unproven } = await teardown(world, '--yes', '--include-retained');
    assert.deepEqual([code, unproven.map(({ id }) => id)], [0, [bare.dnsName]], output);
    assert.deepEqual(world.leftovers(), before);
  });

  it('finds what is outside a Net, and keeps the record of a rule until the rule is gone', async () => {
    const world = await createBalancingWorld({ dialect: 'osc', seed: seedClusterOutsideNet });
    seedCluster(world.cloud, { clusterId: 'other' });
    const before = world.inventory();
    await build(world, { web: {} });
    terminate(world);

    world.cloud.faults.fail('DeleteSecurityGroupRule', 'OperationNotPermitted', { count: 1 });
    const failed = await teardown(world, '--yes');
    assert.deepEqual(
      [failed.code, failed.orphans.map(({ kind, outcome }) => `${kind} ${outcome}`)],
      [1, ['load_balancer deleted', 'rule failed', 'tag kept']],
      failed.output,
    );
    const { code, output } = await teardown(world, '--yes');
    assert.deepEqual([code, world.inventory()], [0, before], output);
  });

  it('finds a group in a network without subnets, and rests no deletion on one read of the instances', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const { cloud, cluster } = world;
    const tags = { ...cluster.clusterTags, 'kubernetes.io/service-name': 'default/web' };
    const group = cloud.addGroup({ vpcId: cloud.addVpc().id, name: 'k8s-elb-web', tags });
    cloud.faults.emptyList('DescribeInstances', { count: 1 });
    const { code, error, stderr } = await teardown(world, '--yes');
    assert.deepEqual([code, world.takeWrites()], [1, []]);
    assert.match(stderr, new RegExp(`k8s-elb-web \\(${group.id}\\)`));
    assert.match(error, /still runs on i-/);
  });

  it("lists the group of a balancer that is being deleted, under the cluster's other ID, in the named network", async () => {
    const uid = '0b5c7a52-1d0e-4c58-9d7b-3f1f6f0a8e11';
    const world = await createBalancingWorld({ dialect: 'osc', cluster: { clusterId: `demo-${uid}` } });
    const { cloud, cluster } = world;
    seedBalancer(world, seedCluster(cloud, { clusterId: uid }), 'namesake');
    seedBalancer(world, cluster, 'going');
    const { balancers, deletedBalancers } = cloud.state;
    deletedBalancers.set('going', { balancer: balancers.get('going'), goneAt: Date.now() + 60_000 });
    balancers.delete('going');

    const config = `[Global]\nKubernetesClusterID = ${uid}\nRegion = ${cloud.region}\nVPC = ${cluster.vpc.id}`;
    const { code, orphans, output } = await toolJson(world, 'teardown', [], { config });
    assert.deepEqual([code, orphans.map(({ kind }) => kind)], [2, ['rule', 'security_group']], output);
    assert.equal(orphans[1].title, 'security group k8s-elb-going');
  });

  it('does not take one empty read to mean that nothing is left', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const { cloud, cluster } = world;
    const tags = { ...cluster.clusterTags, 'kubernetes.io/service-name': 'default/web' };
    cloud.addBalancer({ name: 'a'.repeat(32), subnetIds: [cluster.subnets[0].id], tags });
    terminate(world);
    const isClassicListing = ({ action, params }) =>
      action === 'DescribeLoadBalancers' && params.Version === '2012-06-01';
    cloud.faults.emptyList(isClassicListing, { count: 1 });
    await teardown(world, '--yes');
    assert.equal(cloud.state.balancers.size, 0);
  });

  for (const nth of [1, 2])
    it(`terminates a node pool's instance that read ${nth} leaves out`, async () => {
      const world = await createBalancingWorld({ dialect: 'aws' });
      terminate(world);
      const worker = world.cluster.launch();
      worker.tags[MACHINE_TAG] = 'workers-0-1';
      let reads = 0;
      world.cloud.faults.emptyList(({ action }) => action === 'DescribeInstances' && ++reads === nth);
      await teardown(world, '--yes', '--terminate-workers');
      assert.notEqual(worker.state, 'running');
    });

  it('names what is missing or contradictory, before it calls anything', async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    const [id, region] = flagsFor(world);
    const cases = [
      [[region], {}, /which cluster is meant. Add --cluster-id/],
      [[id], {}, /which region .* Add --region/],
      [[id, '--region=eu-wets-2'], {}, /--region gives the region eu-wets-2, which is not a known/],
      [
        [id, region],
        { config: '[Global]\nKubernetesClusterID = prod' },
        /"demo" by --cluster-id, but "prod" by the cloud config/,
      ],
      [[id, region], { env: { OSC_REGION: 'us-west-1' } }, /by --region, but "us-west-1" by OSC_REGION/],
      [[id, region, '--credentials-secret=kube-system/osc'], {}, /cannot read --credentials-secret/],
    ];
    await Promise.all(
      cases.map(async ([args, options, pattern]) => {
        const { code, stderr } = await tool(world, 'teardown', [...args, '--yes'], options);
        assert.match(stderr, pattern);
        assert.equal(code, 1);
      }),
    );
    assert.deepEqual(world.cloud.calls, []);
  });
});
