import assert from 'node:assert/strict';
import { granting, publishedPolicy } from '../../../sandbox/cloud/index.ts';
import { CACHED, FRESH } from '../../../src/cloud/inventory/list-cache.ts';
import { project } from '../../../src/cloud/inventory/project.ts';
import { PROXY_POLICY } from '../../../src/cloud/model/defaults.ts';
import { afterTest } from '../../support/teardown.ts';
import { change, creation, ctx, emulated, listener, plain, tcp } from '../drivers/fixture.ts';

const OWN = 'outrigger.ccm/memory';
const LAG_MS = 15_000;
const denials = ({ calls }) => calls.flatMap(({ denied }) => denied ?? []);

describe('inventory.apply', () => {
  it('changes the cache as project() says, and project() changes nothing it is given', async () => {
    const { cloud, cluster, connect } = await emulated({ dialect: 'osc' });
    const { address } = cloud.addPublicIp({ tags: { OscK8sIPPool: 'edge' } });
    const inventory = await connect('all', LAG_MS);
    const { groups, balancers, publicIps } = inventory;
    await inventory.apply(ctx, creation(cluster, 'web'));
    for (const listing of [groups.listing, balancers.listing, publicIps.listing, publicIps.addresses])
      await listing.read(ctx, FRESH);

    const [name, groupId] = ['web', cluster.nodeGroup.id];
    for (const action of [
      { kind: 'authorize', groupId, rules: [tcp(1), tcp(2)] },
      { kind: 'revoke', groupId, rules: [tcp(1)] },
      { kind: 'tag-group', groupId, change: change({ a: '1' }) },
      { kind: 'tag-balancer', name, change: change({ b: '2' }, Object.keys(cluster.clusterTags)) },
      { kind: 'add-listeners', name, listeners: [listener(81)] },
      { kind: 'remove-listeners', name, ports: [80] },
      { kind: 'create-policy', name, policy: PROXY_POLICY },
      { kind: 'set-attributes', name, attributes: { idleTimeoutSeconds: 5 } },
      { kind: 'set-public-ip', name, publicIp: { pool: 'edge' } },
      { kind: 'register', name, instanceIds: [cluster.controlPlane.id] },
      { kind: 'delete-balancer', name },
    ]) {
      const before = plain(inventory.snapshot());
      const projected = plain(project(inventory.snapshot(), action));
      assert.deepEqual(plain(inventory.snapshot()), before);
      await inventory.apply(ctx, action);
      assert.notDeepEqual(projected, before, action.kind);
      assert.deepEqual(plain(inventory.snapshot()), projected, action.kind);
    }
    assert.equal(inventory.snapshot().addresses.get(name).publicIp, address);
    const made = project(inventory.snapshot(), {
      kind: 'create-group',
      name,
      description: '',
      tags: new Map(),
    });
    assert.equal(made.groups.get('<web>').id, '<web>');
  });

  for (const [duplicateRule, absentRule, absentRoute] of [
    ['9005', '5020', '5045'],
    ['4047', '4047', '9053'],
    ['ignored', 'ignored', '9053'],
  ] as const) {
    it(`repeats writes on an OAPI that answers ${duplicateRule}, ${absentRule} and ${absentRoute}`, async () => {
      const { cluster, connect } = await emulated({
        dialect: 'osc',
        behaviour: { duplicateRule, absentRule, absentRoute },
      });
      const inventory = await connect();
      const { id: groupId, rules } = cluster.nodeGroup;
      const ports = () =>
        cluster.nodeGroup.rules
          .filter(({ source }) => source === tcp(1).source)
          .map(({ fromPort }) => fromPort);
      rules.push(tcp(1));
      await inventory.apply(ctx, { kind: 'authorize', groupId, rules: [tcp(1), tcp(2), tcp(3)] });
      await inventory.apply(ctx, { kind: 'revoke', groupId, rules: [tcp(2), tcp(9)] });
      await assert.rejects(
        inventory.apply(ctx, { kind: 'authorize', groupId, rules: [tcp(4, 'sg-00000001'), tcp(5)] }),
        { code: '5060' },
      );
      assert.deepEqual(ports(), [1, 3, 5]);

      await inventory.routeWrites.delete(ctx, cluster.routeTable.id, '100.96.1.0/24');
      await inventory.apply(ctx, { kind: 'delete-group', groupId: 'sg-00000001' });
      await inventory.apply(ctx, { kind: 'delete-balancer', name: 'gone' });
    });
  }

  it('skips a terminated VM when registering and a missing one when deregistering, and treats error 6031 as busy', async () => {
    const { cloud, cluster, connect } = await emulated({ dialect: 'osc' });
    const inventory = await connect('all', LAG_MS);
    const [live, dead] = [cluster.launch().id, cluster.launch({ state: 'terminated' }).id];
    await inventory.apply(ctx, creation(cluster, 'web'));
    const backends = (kind, instanceIds) => inventory.apply(ctx, { kind, name: 'web', instanceIds });
    assert.deepEqual(
      (await backends('register', [dead, live])).rejected.map(({ item }) => item),
      [dead],
    );
    await backends('deregister', ['i-00000001', live]);
    assert.deepEqual((await (await connect()).balancers.listing.read(ctx, FRESH)).get('web').instanceIds, []);

    await inventory.balancers.listing.read(ctx, FRESH);
    cloud.faults.fail('RegisterVmsInLoadBalancer', '6031', { status: 409 });
    await assert.rejects(backends('register', [live, dead]), { kind: 'busy' });
    await inventory.balancers.listing.read(ctx, CACHED);
    assert.deepEqual(
      cloud.calls.slice(-2).map(({ errorCode }) => errorCode),
      [undefined, '6031'],
    );
  });

  for (const policy of ['osc-1.x', 'aws-documented'] as const) {
    it(`empties a tag of our own that ${policy} may not remove, and no other`, async () => {
      const { cloud, cluster, connect } = await emulated({
        dialect: policy.slice(0, 3),
        policy: publishedPolicy(policy),
      });
      const inventory = await connect('oapi+lbu');
      const group = cloud.addGroup({
        vpcId: cluster.vpc.id,
        tags: { ...cluster.clusterTags, [OWN]: 'v1', team: 'red' },
      });
      const remove = (key) =>
        inventory.apply(ctx, { kind: 'tag-group', groupId: group.id, change: change({}, [key]) });
      await remove(OWN);
      await assert.rejects(remove('team'), { capability: 'remove-group-tags' });
      assert.deepEqual([group.tags[OWN], group.tags.team, denials(cloud).length], ['', 'red', 1]);
      assert.equal((await inventory.groups.listing.read(ctx, FRESH)).get(group.id).tags.has(OWN), false);
    });
  }

  for (const [applySecurityGroups, state] of [
    ['accepted', 'on'],
    ['refused', 'off'],
  ] as const) {
    it(`has change-balancer-groups ${state} without OAPI, if that is ${applySecurityGroups} by LBU`, async () => {
      const { cluster, connect } = await emulated({ dialect: 'osc', behaviour: { applySecurityGroups } });
      const inventory = await connect('fcu+lbu');
      await inventory.apply(ctx, creation(cluster, 'web'));
      const error = await inventory
        .apply(ctx, { kind: 'set-groups', name: 'web', groupIds: [cluster.nodeGroup.id] })
        .then(
          () => undefined,
          (error) => error,
        );
      assert.equal(inventory.capabilities().get('change-balancer-groups').state, state);
      assert.equal(/set OSC_ENDPOINT_API/.test(error?.message), state === 'off');
    });
  }

  it('under kOps, keeps the denial of an untagged or vanished group to that group', async () => {
    const policy = publishedPolicy('aws-kops');
    const { cloud, cluster, connect } = await emulated({
      dialect: 'aws',
      policy,
      behaviour: { missingUnderCondition: 'denied' },
    });
    cluster.controlPlane.tags.KubernetesCluster = 'demo';
    const inventory = await connect();
    const users = cloud.addGroup({ vpcId: cluster.vpc.id, tags: cluster.clusterTags });
    const open = (groupId) => inventory.apply(ctx, { kind: 'authorize', groupId, rules: [tcp(80)] });
    for (const id of [users.id, users.id, 'sg-00000000000000001'])
      await assert.rejects(open(id), { kind: 'denied' });
    const { id } = await inventory.apply(ctx, {
      kind: 'create-group',
      name: 'g',
      description: 'd',
      tags: inventory.ownerTags,
    });
    await open(id);
    await assert.rejects(inventory.instanceTags.add(ctx, cluster.controlPlane.id, new Map([['a', 'b']])), {
      kind: 'denied',
    });
    await inventory.apply(ctx, { kind: 'tag-group', groupId: id, change: change({ a: 'b' }) });
    assert.deepEqual([denials(cloud).length, inventory.connection.missingRights()], [3, []]);
  });
});

describe("the inventory's balancers", () => {
  it('have unknown tags while they cannot be read, if they could be ours, even right after our own writes', async () => {
    const policy = publishedPolicy('aws-documented');
    const { cloud, cluster, connect } = await emulated({
      dialect: 'aws',
      policy: granting(policy, 'elasticloadbalancing:DescribeTags'),
    });
    const elsewhere = cloud.addSubnet({ vpcId: cloud.addVpc().id });
    cloud.addBalancer({
      name: 'far',
      subnetIds: [elsewhere.id],
      listeners: [{ port: 80, instancePort: 80 }],
      tags: { a: 'b' },
    });
    const inventory = await connect('all', LAG_MS);
    const { listing } = inventory.balancers;
    const shown = (items) =>
      [...items.values()]
        .map(({ name, tags, tagsUnknown }) => `${name} ${tagsUnknown ? '?' : ''}${tags.size}`)
        .sort();
    await inventory.apply(ctx, creation(cluster, 'old'));
    assert.deepEqual(shown(await listing.read(ctx, FRESH)), ['far 0', 'old 1']);

    const recover = cloud.faults.fail('DescribeTags', 'ValidationError');
    listing.invalidateTags();
    await assert.rejects(listing.read(ctx, FRESH), { code: 'ValidationError' });
    recover();
    cloud.policy = policy;
    await listing.checkTags(ctx, ['old']);
    await listing.read(ctx, CACHED);
    await inventory.apply(ctx, creation(cluster, 'new'));
    await inventory.apply(ctx, { kind: 'tag-balancer', name: 'old', change: change({ a: 'b' }) });
    assert.deepEqual(shown(listing.items), ['far 0', 'new ?0', 'old ?0']);
    await listing.checkTags(ctx, ['old']);
    assert.deepEqual(shown(await listing.read(ctx, FRESH)), ['far 0', 'new ?0', 'old ?0']);
    assert.equal(denials(cloud).length, 1);

    cloud.policy = undefined;
    const now = performance.now.bind(performance);
    performance.now = () => now() + 5 * 60_000;
    afterTest(() => delete performance.now);
    await inventory.connection.recheck(ctx);
    assert.deepEqual(shown(await listing.read(ctx, CACHED)), ['far 0', 'new 1', 'old 2']);
  });
});
