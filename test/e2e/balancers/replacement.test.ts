import assert from 'node:assert/strict';
import { addressOf, eventually, readyConditionOf } from '../../support/rig.ts';
import { tool, toolJson } from '../tools-fixture.ts';
import { annotated, createBalancingWorld } from './fixture.ts';
import { createPolicyWorld } from './policy-fixture.ts';
import {
  addressNow,
  HOUR_MS,
  REPLACE,
  replacementOf,
  startClient,
  untilStage,
} from './replacement-fixture.ts';

const RETAIN = { 'outrigger.ccm/deletion-policy': 'retain' };
const [INSIDER, OFFICE, STRANGER] = ['172.16.0.7', '192.0.2.7', '203.0.113.9'];
const NO_OVERLAP = { 'outrigger.ccm/replace-overlap': '0' };
const NLB = { type: 'nlb' };
const INTERNAL = { internal: 'true' };

/** A classic balancer on AWS whose successor, an NLB, has been published. */
async function createOverlap(settings = {}) {
  const world = await createBalancingWorld({ dialect: 'aws' });
  const empty = world.inventory();
  await world.startSweeping();
  const service = await world.serve({ settings: { ...REPLACE, ...settings } });
  const old = world.balancerOf();
  await world.annotate(NLB);
  await untilStage(world, 'Overlap');
  return Object.assign(world, { empty, service, old });
}

describe('replacing a balancer', () => {
  // Each row is a policy, and for each Service its settings before and its edit.
  for (const [policy, moves] of Object.entries({
    'aws-documented': () => ({ up: [{}, NLB], down: [NLB, { type: null }], closed: [NLB, INTERNAL] }),
    'aws-cluster-api': () => ({ up: [{}, NLB], opened: [INTERNAL, { internal: 'false' }] }),
    'aws-kops': ({ groupId }) => ({
      down: [NLB, { type: null }],
      guarded: [NLB, { 'extra-security-groups': groupId }],
    }),
    'osc-0.2': () => ({ closed: [{}, INTERNAL], renamed: [{ name: 'first' }, { name: 'second' }] }),
    'osc-1.x': ({ subnetId }) => ({
      moved: [{}, { subnets: subnetId }],
      two: [{ instances: '2' }, INTERNAL],
    }),
    'osc-1.x-early': () => ({ opened: [INTERNAL, { internal: null, scheme: 'internet-facing' }] }),
  }))
    it(`fails no request under ${policy}, whether clients look the address up or cache it`, async () => {
      const world = await createPolicyWorld(policy);
      const { id: groupId } = world.addGroup({ tags: { ...world.cluster.clusterTags } });
      const edits = Object.entries(moves({ groupId, subnetId: world.cluster.subnets[1].id }));
      const empty = world.leftovers();
      const controller = await world.startUnderPolicy();
      const each = (work) => Promise.all(edits.map(([name, [settings, edit]]) => work(name, settings, edit)));
      const old = await each(async (name, settings) => addressOf(await world.serve({ name, settings })));
      const resolving = await each((name) => startClient(world, () => addressNow(world, name), INSIDER));
      const caching = old.map((address) => startClient(world, () => address, INSIDER));
      const count = world.inventory().balancers.length;

      world.cloud.behaviour.backendWarmupMs = HOUR_MS;
      await controller.advanceClock(60_000);
      await each((name, _, edit) => world.annotate({ ...edit, ...REPLACE }, name));
      await each((name) => untilStage(world, 'WaitingForBackend', name));
      assert.deepEqual(await each((name) => addressNow(world, name)), old);

      world.cloud.behaviour.backendWarmupMs = 0;
      await controller.advanceClock(30_000);
      await each((name) => untilStage(world, 'Overlap', name));
      await each((name) => world.ready(name));
      await world.sweeps();
      for (const client of caching) await client.stop();

      await controller.advanceClock(HOUR_MS);
      await each((name) => untilStage(world, undefined, name));
      for (const client of resolving) await client.stop();
      for (const { successes, failures } of [...resolving, ...caching])
        assert.deepEqual([successes > 0, failures], [true, []]);
      assert.deepEqual(
        old.filter((address) => world.cloud.hasPath(address, 80, INSIDER)),
        [],
      );
      assert.equal(world.inventory().balancers.length, count);

      await each((name) => world.deleteService(name));
      await eventually(() => assert.deepEqual(world.leftovers(), empty));
    });

  it('is offered as the remedy, shown whole by plan, and alternates between two names', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const first = await world.start();
    const service = await world.serve({ settings: NO_OVERLAP });
    const { name } = world.balancerOf();
    await world.annotate(NLB);
    assert.match(await world.notReady('ImmutableSetting'), /outrigger\.ccm\/replace to "true"/);

    await first.stop();
    await world.annotate(REPLACE);
    const { items, summary } = await toolJson(world, 'plan');
    const kinds = items.flatMap(({ steps }) => steps.map(({ action }) => action.kind));
    const whole = ['create-network-balancer', 'set-ingress', 'delete-balancer', 'delete-group', 'revoke'];
    assert.deepEqual(
      kinds.filter((kind) => whole.includes(kind)),
      whole,
    );
    assert.equal(summary.problems, 0);

    await world.startSweeping();
    await world.eventsOf(service, 'ReplacedLoadBalancer');
    const successor = world.balancerOf();
    assert.deepEqual(
      [successor.name.length, successor.name === name, Boolean(successor.arn)],
      [32, false, true],
    );
    assert.match(
      (await tool(world, 'plan', ['--rollback'])).stdout,
      RegExp(`set aws-load-balancer-name to ${name}`),
    );

    await world.annotate({ type: null });
    await eventually(() => assert.equal(world.balancerOf().name, name));
    await untilStage(world, undefined);
    await world.assertAtRest();
  });

  it('keeps the old one in step during the overlap, says that it is public, and goes back to it', async () => {
    const world = await createOverlap();
    const { cloud, old, service } = world;
    const successor = await addressNow(world);
    assert.match(
      await untilStage(world, 'Overlap'),
      RegExp(`${old.name} serves for another 1h, until .*Z, and is then deleted`),
    );
    assert.match(await world.eventsOf(service, 'ReplacingLoadBalancer'), /serves for another 1h/);
    assert.match((await tool(world, 'plan', ['--rollback'])).stdout, /is being replaced/);

    const { instance } = await world.joinNode({ tainted: false });
    await world.setRanges(['192.0.2.0/24']);
    await world.setPorts('web', [service.spec.ports[0], 8080]);
    await eventually(() => cloud.hasPath(successor, 8080, OFFICE) && old.instanceIds.includes(instance.id));
    assert.deepEqual(
      [OFFICE, STRANGER].map((ip) => cloud.hasPath(old.dnsName, 80, ip)),
      [true, false],
    );
    assert.equal(old.listeners.length, 1);

    await world.annotate(INTERNAL);
    await eventually(async () =>
      assert.match((await replacementOf(world)).message, /public balancer .* still open.*has to wait/),
    );
    assert.equal(world.balancersOf().length, 2);

    const clients = [() => addressNow(world), () => successor].map((resolve) =>
      startClient(world, resolve, OFFICE),
    );
    await world.annotate({ type: null, internal: null });
    await eventually(async () => assert.equal(await addressNow(world), old.dnsName));
    await world.sweeps();
    await clients[1].stop();
    await world.controller.advanceClock(HOUR_MS + 2000);
    await untilStage(world, undefined);
    assert.equal(world.balancerOf(), old);
    assert.ok(cloud.hasPath(old.dnsName, 8080, OFFICE));
    assert.deepEqual(
      clients.flatMap(({ failures }) => failures),
      [],
    );
  });

  it('holds while an edit is refused, and leaks nothing when the Service is deleted during the overlap', async () => {
    const world = await createOverlap();
    await world.annotate({ subnets: 'nowhere' });
    await world.notReady('UnknownReference');
    await world.controller.advanceClock(HOUR_MS + 2000);
    await eventually(async () => assert.match(await untilStage(world, 'Overlap'), /on hold/));
    assert.equal(world.balancersOf().length, 2);

    await world.deleteService();
    await eventually(() => assert.deepEqual(world.inventory(), world.empty));
  });

  it('retains both when the Service is deleted just after the new address is published, and gives the newer back', async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    await world.start();
    await world.serve({ settings: { ...REPLACE, ...RETAIN, name: 'first' } });
    await world.annotate({ name: 'second' });
    await untilStage(world, 'Overlap');
    const address = await addressNow(world);
    await world.deleteService();
    assert.equal(world.balancersOf().length, 2);

    const service = await world.serve();
    assert.deepEqual(
      [addressOf(service), readyConditionOf(service).message],
      [address, 'The load balancer is ready.'],
    );
  });

  it('does not forget a retained NLB whose tags cannot be read when the Service loses its type for a while', async () => {
    const world = await createPolicyWorld('aws-documented');
    const controller = await world.startUnderPolicy();
    const service = await world.serve({ settings: { ...NLB, ...REPLACE, ...RETAIN, ...NO_OVERLAP } });
    const old = world.balancerOf();
    await world.annotate({ type: null });
    await untilStage(world, 'WaitingForBackend');
    await controller.advanceClock(30_000);
    await world.eventsOf(service, 'ReplacedLoadBalancer');

    await world.kube.patch('services', 'web', { spec: { type: 'ClusterIP' } });
    await eventually(async () => !(await world.kube.service('web')).metadata.finalizers);
    await world.annotate({ 'outrigger.ccm/deletion-policy': null });
    await world.kube.patch('services', 'web', { spec: { type: 'LoadBalancer' } });
    await world.ready();
    await world.assertAtRest();
    assert.ok(world.balancersOf().includes(old));
  });

  it("retains the old one if that is the Service's policy, and another Service can adopt it", async () => {
    const world = await createOverlap(RETAIN);
    const { cloud, old } = world;
    await world.controller.advanceClock(HOUR_MS + 2000);
    await untilStage(world, undefined);
    assert.match(await world.eventsOf(world.service, 'RetainedLoadBalancer'), RegExp(old.name));
    assert.deepEqual(old.instanceIds, []);
    await world.assertAtRest();

    await world.annotate({ 'outrigger.ccm/deletion-policy': null });
    const heir = await world.serve({ name: 'heir', settings: { 'outrigger.ccm/adopt': old.name } });
    assert.equal(addressOf(heir), old.dnsName);
    for (const name of ['heir', 'web']) assert.ok(cloud.hasPath(addressOf(await world.ready(name)), 80));
    for (const name of ['web', 'heir']) await world.deleteService(name);
    await eventually(() => assert.deepEqual(world.inventory(), world.empty));
  });

  it('is refused while a retained balancer has the other name, which teardown alone spares', async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    const controller = await world.startSweeping();
    const service = await world.serve({
      settings: { ...REPLACE, ...RETAIN, ...NO_OVERLAP },
    });
    await world.annotate(INTERNAL);
    await world.eventsOf(service, 'ReplacedLoadBalancer');
    await world.annotate({ internal: 'false' });
    assert.match(await world.notReady('NameTaken'), /replaced and retained: delete that one/);
    // What can be changed in place still is.
    await world.setPorts('web', [8080]);
    await eventually(async () => world.cloud.hasPath(await addressNow(world), 8080));

    await controller.kill();
    assert.equal(
      (
        await tool(world, 'teardown', [
          '--cluster-id=demo',
          `--region=${world.cloud.region}`,
          '--yes',
          '--force',
        ])
      ).code,
      0,
    );
    assert.deepEqual([world.balancerOf().scheme, world.groupsOf().length], ['internet-facing', 1]);
  });

  it('gives a new Service another kind than the balancer that was retained for it', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    await world.startSweeping();
    await world.serve({ settings: RETAIN });
    const retained = world.balancerOf();
    await world.deleteService();

    assert.match(await world.refused('ImmutableSetting', { settings: NLB }), /outrigger\.ccm\/replace/);
    await world.annotate(REPLACE);
    assert.ok(world.cloud.hasPath(addressOf(await world.ready()), 80));
    await untilStage(world, undefined);
    await world.deleteService();
    assert.equal(world.balancerOf(), retained);
  });

  it("reads neither the old one's attributes nor its health at each try to create the successor", async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const controller = await world.start();
    await world.serve({ settings: REPLACE });
    await eventually(async () =>
      (await world.kube.service('web')).status.conditions.some(
        ({ type, status }) => type === 'BackendsHealthy' && status === 'True',
      ),
    );
    await controller.advanceClock(20_000);
    const count = (pattern) => world.cloud.calls.filter(({ action }) => pattern.test(action)).length;

    world.cloud.calls.length = 0;
    world.cloud.faults.fail('CreateLoadBalancer', 'TooManyLoadBalancers');
    await world.annotate(INTERNAL);
    await eventually(() => count(/^CreateLoadBalancer$/) >= 3);
    assert.equal(count(/^DescribeLoadBalancerAttributes|^DescribeInstanceHealth/), 0);
  });

  it("reads a failing old one's health again after a repair, while the successor cannot be built", async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    await world.startSweeping();
    await world.serve({ settings: REPLACE });
    await world.healthIs('True', 'Healthy');
    for (const { instance } of world.nodes) instance.failsProbes = true;
    await world.healthIs('False', 'ProbeFailing');
    await world.controller.stop();

    world.cloud.faults.fail('CreateLoadBalancer', 'TooManyLoadBalancers');
    await world.annotate(INTERNAL);
    await world.start({ args: ['--cloud-resync-period=0'] });
    await world.eventsOf(await world.kube.service('web'), 'SyncLoadBalancerFailed');
    for (const { instance } of world.nodes) instance.failsProbes = false;
    await world.annotate({ 'healthcheck-interval': '20' });
    await world.healthIs('True', 'Healthy');
  });

  it('costs the old one nothing when the successor cannot be built, and is cancelled by undoing the edit', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    await world.startSweeping();
    const service = await world.serve({ settings: REPLACE });
    const before = world.inventory();
    const outages = world.watchPath(addressOf(service), 80);

    world.cloud.faults.fail('CreateListener', 'TooManyListeners');
    await world.annotate(NLB);
    await world.notReady('QuotaExceeded');
    await untilStage(world, 'Building');
    const { instance } = await world.joinNode({ tainted: false });
    await eventually(() => world.balancersOf()[0].instanceIds.includes(instance.id));

    await world.annotate({ type: null });
    await world.eventsOf(service, 'ReplacementCancelled');
    await eventually(() => assert.deepEqual(world.inventory(), before));
    assert.deepEqual([addressOf(await world.ready()), outages], [addressOf(service), []]);
  });

  for (const [dialect, cases] of Object.entries({
    aws: {
      dropped: [
        INTERNAL,
        { internal: null },
        'CannotReplace',
        /would be public: set aws-load-balancer-internal to "false"/,
      ],
      'dropped-too': [INTERNAL, { ...NLB, internal: null }, 'CannotReplace', /would be public/],
      unclear: [INTERNAL, { ...NLB, internal: 'no' }, 'CannotReplace', /internal is misspelt or unclear/],
      typo: [NLB, { type: 'nbl' }, 'CannotReplace', /type is misspelt or unclear/],
      misspelt: [NLB, { type: null, tpye: 'nlb' }, 'CannotReplace', /type is misspelt or unclear/],
      invalid: [
        {},
        { ...NLB, 'outrigger.ccm/replace-overlap': '10' },
        'InvalidAnnotation',
        /a duration such as 10s/,
      ],
      unbuildable: [{}, { ...NLB, subnets: 'nowhere' }, 'UnknownReference', /nowhere/],
      named: [{ name: 'shop' }, INTERNAL, 'NameTaken', /shop cannot be on both/],
      fixed: [
        { ...NLB, subnets: 'front', 'eip-allocations': 'eipalloc-0123abcd' },
        { name: 'other' },
        'CannotReplace',
        /eipalloc-0123abcd cannot be on both/,
      ],
    },
    osc: {
      fixed: [
        { 'ip-id': 'eipalloc-0123abcd' },
        { name: 'other' },
        'CannotReplace',
        /address [\d.]+ cannot be on both/,
      ],
    },
  }))
    it(`is refused with the reason, and with no write, on ${dialect}`, async () => {
      const world = await createBalancingWorld({ dialect });
      world.cluster.subnets[0].tags.Name = 'front';
      world.cloud.addPublicIp({ id: 'eipalloc-0123abcd' });
      await world.start();
      await Promise.all(
        Object.entries(cases).map(([name, [settings]]) =>
          world.serve({ name, settings: { ...settings, ...REPLACE } }),
        ),
      );
      world.takeWrites();
      for (const [name, [, edit, reason, explanation]] of Object.entries(cases)) {
        await world.annotate(edit, name);
        assert.match(await world.notReady(reason, name), explanation);
        assert.equal(await replacementOf(world, name), undefined);
      }
      assert.deepEqual(world.takeWrites(), []);
    });

  it('never starts for an annotation that a predecessor ignored, or for a changed flag', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const first = await world.start();
    await world.serve({ settings: { ...NLB, ...REPLACE } });
    await first.stop();
    const { tags } = world.balancerOf();
    delete tags['outrigger.ccm/memory'];
    await world.kube.patch('services', 'web', { metadata: { annotations: annotated({ name: 'ignored' }) } });

    await world.startSweeping({ args: ['--shared-backend-security-group'] });
    await world.eventsOf(await world.kube.service('web'), 'InheritedSetting');
    await world.sweeps();
    assert.deepEqual([world.balancersOf().length, await replacementOf(world)], [1, undefined]);
  });
});
