import assert from 'node:assert/strict';
import { seedClusterOutsideNet } from '../../../sandbox/cloud/index.ts';
import { FRESH } from '../../../src/cloud/inventory/list-cache.ts';
import { PROXY_POLICY } from '../../../src/cloud/model/defaults.ts';
import { change, creation, ctx, emulated, listener, plain, tcp } from './fixture.ts';

const CHECK = { intervalSeconds: 10, timeoutSeconds: 5, healthyThreshold: 2, unhealthyThreshold: 3 };

async function everything(inventory) {
  const { groups, balancers, subnets, routeTables, instances } = inventory;
  const listings = [groups.listing, balancers.listing, subnets, routeTables].map((each) =>
    each.read(ctx, FRESH),
  );
  const read = plain(await Promise.all([...listings, instances.all(ctx, FRESH)]));
  const sorted = (items) => items.sort((a, b) => JSON.stringify(a).localeCompare(JSON.stringify(b)));
  for (const group of Object.values(read[0])) sorted(group.rules);
  for (const table of Object.values(read[3])) sorted(table.routes);
  return read;
}

describe("Outscale's two sets of APIs", () => {
  for (const [writer, behaviour] of [
    ['oapi+lbu', { proxyPolicyInOapi: 'hidden', backendPoliciesIn: 'backends' }],
    ['fcu+lbu', { proxyPolicyInOapi: 'shown', backendPoliciesIn: 'listeners' }],
  ] as const) {
    it(`show the same for what ${writer} built, with the PROXY policy ${behaviour.proxyPolicyInOapi} in OAPI`, async () => {
      const { cloud, cluster, connect } = await emulated({ dialect: 'osc', behaviour });
      const instance = cluster.launch({ interfaces: [{}, {}] });
      const inventory = await connect(writer);
      const apply = (action) => inventory.apply(ctx, action);
      const { id } = await apply({
        kind: 'create-group',
        name: 'g',
        description: 'd',
        tags: inventory.ownerTags,
      });
      const rules = [tcp(80), tcp(80, cluster.nodeGroup.id), { ...tcp(-1, id), protocol: '-1' }];
      await apply({
        kind: 'authorize',
        groupId: id,
        rules: [...rules, { ...tcp(3), protocol: 'icmp', toPort: 4 }],
      });
      const tls = listener(443, { protocol: 'SSL', certificate: cloud.addCertificate().id });
      for (const [name, target, scheme] of [
        ['web', 'HTTP:10256/healthz', 'internal'],
        ['db', 'TCP:30080', 'internet-facing'],
      ]) {
        await apply(creation(cluster, name, { groupIds: [id], scheme }));
        await apply({ kind: 'add-listeners', name, listeners: [tls] });
        await apply({ kind: 'set-health-check', name, healthCheck: { ...CHECK, target } });
        await apply({ kind: 'register', name, instanceIds: [instance.id] });
      }
      await apply({ kind: 'tag-balancer', name: 'web', change: change({ team: 'red' }) });
      await apply({ kind: 'create-policy', name: 'web', policy: PROXY_POLICY });
      await apply({
        kind: 'set-backend-policies',
        name: 'web',
        port: 30080,
        policyNames: [PROXY_POLICY.name],
      });
      const target = { instanceId: instance.id, interfaceId: instance.interfaces[0].id };
      await inventory.routeWrites.create(ctx, cluster.routeTable.id, '100.96.1.0/24', target);
      await inventory.routeWrites.disableSourceDestCheck(ctx, target);

      const byOapi = await everything(await connect('oapi+lbu'));
      assert.deepEqual(byOapi, await everything(await connect('fcu+lbu')));
      const { web } = byOapi[1];
      assert.deepEqual(
        [web.healthCheck.target, web.tags.team, web.listeners.length],
        ['HTTP:10256/healthz', 'red', 2],
      );
      assert.deepEqual(Object.values({ ...web.listenerPolicies, ...web.backendPolicies }), [
        [PROXY_POLICY.name],
      ]);
      assert.equal(instance.sourceDestCheck, false);
    });
  }

  it('show the same outside a Net, where balancers come from a group of the cloud', async () => {
    const { cloud, cluster, connect } = await emulated({ dialect: 'osc' }, seedClusterOutsideNet);
    const inventory = await connect('oapi+lbu');
    const rule = { ...tcp(30080, 'outscale-elb-sg'), sourceOwner: 'outscale-elb' };
    const groupId = cluster.nodeGroup.id;
    await inventory.apply(ctx, { kind: 'authorize', groupId, rules: [rule] });
    const outside = { subnetIds: [], groupIds: [], zones: [`${cloud.region}a`] };
    await inventory.apply(ctx, creation({ ...cluster, subnets: [{}] }, 'web', outside));

    const byOapi = await everything(inventory);
    assert.deepEqual(byOapi, await everything(await connect('fcu+lbu')));
    assert.deepEqual(
      byOapi[0][groupId].rules.filter(({ fromPort }) => fromPort === 30080),
      [rule],
    );
    await inventory.apply(ctx, { kind: 'revoke', groupId, rules: [rule] });
    assert.ok(cluster.nodeGroup.rules.every(({ fromPort }) => fromPort !== 30080));
  });
});
