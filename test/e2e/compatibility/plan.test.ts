// What scripts may read from `outrigger plan -o json` since release 0.1.0. Prose and step order may change.
import assert from 'node:assert/strict';
import { annotated, tcp } from '../balancers/fixture.ts';
import { toolJson } from '../tools-fixture.ts';
import { MEMORY_TAG } from './format-v1.ts';
import { ACTION_FIELDS } from './plan-actions.ts';
import {
  createCompatibilityWorld,
  createOnNodePort,
  manifestFile,
  seedClassic,
  seedNetwork,
} from './seeding.ts';
import { assertIncludes, fieldsOf, wordsOf } from './shapes.ts';

const TLS_POLICY = 'ELBSecurityPolicy-TLS-1-2-2017-01';
const OUTSCALE_ONLY = ['set-public-ip'];

const stepsOf = ({ items }) => items.flatMap(({ steps }) => steps);

/** Outrigger's own balancer inherits nothing, so every difference becomes a step. */
function markAsOurs<Seeded extends { balancer }>(seeded: Seeded) {
  seeded.balancer.tags[MEMORY_TAG] = 'n:1 v1';
  return seeded;
}

function assertActions(plan, kinds: string[]) {
  assertIncludes(
    stepsOf(plan).flatMap(({ action }) => fieldsOf(action).map((field) => `${action.kind} ${field}`)),
    kinds.flatMap((kind) => wordsOf(`kind:string ${ACTION_FIELDS[kind]}`).map((field) => `${kind} ${field}`)),
  );
}

/** Each remark as `<name> <level> <reason>`. */
function remarksOf({ items }) {
  return items.flatMap(({ name, remarks }) =>
    remarks.map(({ level, reason }) => `${name.replace('default/', '')} ${level} ${reason}`),
  );
}

async function seedChangedClassic(world) {
  const { cloud, cluster, certificate } = world;
  const settings = {
    'ssl-cert': certificate.id,
    'ssl-negotiation-policy': TLS_POLICY,
    'proxy-protocol': '*',
    'healthcheck-interval': '20',
    'connection-idle-timeout': '90',
    'connection-draining-enabled': 'true',
    'cross-zone-load-balancing-enabled': 'true',
    'access-log-enabled': 'true',
    'access-log-s3-bucket-name': world.bucket.name,
    'additional-resource-tags': 'team=shop',
    'extra-security-groups': world.addGroup().id,
    subnets: [cluster.subnets[0].id, cluster.addSubnet({ zone: `${cloud.region}c` }).id].join(),
  };
  const { balancer, group } = markAsOurs(await seedClassic(world, 'classic', 30001, settings));
  await world.setPorts('classic', [{ port: 80, nodePort: 30001 }, 443]);
  Object.assign(balancer.listeners[0], { protocol: 'SSL', certificateId: cloud.addCertificate().id });
  balancer.listeners.push({ ...balancer.listeners[0], port: 81, instancePort: 30081 });
  balancer.instanceIds = [cluster.controlPlane.id];
  balancer.tags['outrigger.ccm/retained'] = 'true';
  group.rules.push(tcp(81, '0.0.0.0/0'));
}

async function seedChangedNetwork(world) {
  const { cluster, certificate } = world;
  const settings = {
    'ssl-cert': certificate.id,
    'healthcheck-path': '/healthz',
    'cross-zone-load-balancing-enabled': 'true',
    'proxy-protocol': '*',
    'ip-address-type': 'dualstack',
    subnets: cluster.subnets.map(({ id }) => id).join(),
    'additional-resource-tags': 'team=shop',
  };
  const { balancer, targetGroup } = markAsOurs(await seedNetwork(world, 'network', 30002, settings));
  balancer.groupIds = [world.addGroup().id];
  balancer.mappings.pop();
  balancer.listeners.push({ ...balancer.listeners[0], port: 81, arn: `${balancer.listeners[0].arn}81` });
  targetGroup.targets = [{ id: cluster.controlPlane.id, port: 30002 }];
}

describe('the JSON of plan, as in release 0.1.0', () => {
  it('has every kind of action, with its fields', async () => {
    const world = await createCompatibilityWorld('aws');
    const { cloud, cluster, kube } = world;
    await seedChangedClassic(world);
    await seedChangedNetwork(world);
    await createOnNodePort(world, 'new-classic', 30003, { 'ssl-cert': world.certificate.id });
    await createOnNodePort(world, 'new-network', 30004, { type: 'nlb' });
    await seedClassic(world, 'deleted-classic', 30005);
    await seedNetwork(world, 'deleted-network', 30006);
    for (const name of ['deleted-classic', 'deleted-network']) await kube.delete('services', name);
    await seedClassic(world, 'unpublished', 30007);
    await kube.patchStatus('services', 'unpublished', { loadBalancer: { ingress: null } });
    await world.joinNode({ spec: { podCIDRs: ['100.96.1.0/24'] } });
    for (const state of ['stopped', 'terminated'])
      cloud.setInstanceState((await world.joinNode({ tainted: false, ready: false })).instance.id, state);
    const stale = cluster.launch({ state: 'terminated' });
    cluster.routeTable.routes.push({ destination: '100.96.9.0/24', instanceId: stale.id });

    const flags = ['--cluster-cidr=100.96.0.0/16', '--controllers=*,tagging', '--tags=team=shop'];
    const plan = await toolJson(world, 'plan', flags);

    assert.equal(plan.code, 2, plan.stderr);
    assertActions(
      plan,
      Object.keys(ACTION_FIELDS).filter((kind) => !OUTSCALE_ONLY.includes(kind)),
    );
    assertIncludes(
      fieldsOf({ summary: plan.summary, items: plan.items }),
      wordsOf(`
        summary.create:number summary.change:number summary.delete:number summary.disruptive:number
        summary.bookkeeping:number summary.problems:number summary.errors:number
        items[].kind:string items[].name:string
        items[].steps[].verb:string items[].steps[].resource:string items[].steps[].part:string
        items[].steps[].before:string items[].steps[].after:string
        items[].steps[].disruptive:boolean items[].steps[].bookkeeping:boolean`),
    );
    assertIncludes(
      plan.items.map(({ kind }) => kind),
      ['Service', 'Shared', 'Node', 'Routes'],
    );
    const classes = stepsOf(plan).map(({ action, verb, disruptive, bookkeeping }) =>
      [action.kind, verb, disruptive && 'disruptive', bookkeeping && 'bookkeeping'].filter(Boolean).join(' '),
    );
    assertIncludes(classes, [
      'create-balancer create',
      'set-health-check change',
      'remove-listeners delete disruptive',
      'delete-balancer delete disruptive',
      'delete-network-balancer delete disruptive',
      'tag-balancer create',
      'tag-group create bookkeeping',
      'hold-service create bookkeeping',
      'release-service delete',
    ]);
    // What an earlier step creates is referred to by its name in angle brackets.
    const { spec } = stepsOf(plan).find(({ action }) => action.kind === 'create-balancer').action;
    assert.deepEqual(spec.groupIds, [`<k8s-elb-${spec.name}>`]);
  });

  it('has the same reasons on AWS, and exits with 1 for a manifest that would be refused', async () => {
    const world = await createCompatibilityWorld('aws');
    const { cluster } = world;
    const office = { loadBalancerSourceRanges: ['192.0.2.0/24'] };
    const open = world.addGroup({ rules: [tcp(80, '0.0.0.0/0')] });
    for (const index of [1, 2]) world.addGroup({ name: `twin-${index}`, tags: { Name: 'twin' } });
    world.cloud.addBalancer({ name: 'taken', subnetIds: [cluster.subnets[0].id] });
    markAsOurs(await seedClassic(world, 'immutable', 30001, { internal: 'true' }));
    await seedNetwork(world, 'inherited', 30002, { 'proxy-protocol': '*' });
    (await seedNetwork(world, 'failed', 30003)).balancer.failure = 'No capacity';
    const cases = {
      invalid: ['problem InvalidAnnotation', { 'healthcheck-interval': 'soon' }],
      misspelt: ['notice UnknownAnnotation', { 'healthcheck-intervall': '10' }],
      ignored: ['notice IgnoredSetting', { 'connection-draining-timeout': '10' }],
      unknown: ['problem UnknownReference', { 'security-groups': 'sg-0123abcd' }],
      ambiguous: ['problem AmbiguousReference', { 'security-groups': 'twin' }],
      forbidden: ['problem ForbiddenGroup', { 'security-groups': cluster.nodeGroup.id }],
      closed: ['notice PortsClosed', { 'security-groups': world.addGroup().id }],
      open: ['problem SourceRangesNotEnforced', { 'security-groups': open.id }, office],
      ranges: [
        'problem InvalidSourceRanges',
        { 'service.beta.kubernetes.io/load-balancer-source-range': '192.0.2.0/24' },
      ],
      assumed: ['notice Assumed', {}],
      taken: ['problem NameTaken', { name: 'taken' }],
      udp: ['problem UnsupportedService', {}, { ports: [{ port: 53, protocol: 'UDP' }] }],
      hairpin: ['notice HairpinRisk', { type: 'nlb', internal: 'true' }],
      'no-nodes': ['notice UnAvailableLoadBalancer', { 'target-node-labels': 'pool=none' }],
      'one-zone': ['notice NodesUnreachable', { subnets: cluster.subnets[0].id }],
      adopting: ['problem NotAdoptable', { 'outrigger.ccm/adopt': 'taken' }],
      paused: ['notice Paused', { 'outrigger.ccm/paused': 'true' }],
      external: ['notice NotServed', { type: 'external' }],
      immutable: ['problem ImmutableSetting', { internal: 'true' }],
      inherited: ['notice InheritedSetting', { type: 'nlb', 'proxy-protocol': '*' }],
      failed: ['problem ProvisioningFailed', { type: 'nlb' }],
    };
    const file = manifestFile(
      Object.entries(cases).map(([name, [, settings, spec]]) => ({
        name,
        annotations: annotated(settings),
        spec,
      })),
    );

    const plan = await toolJson(world, 'plan', ['-f', file]);

    assert.equal(plan.code, 1, plan.stderr);
    assertIncludes(
      remarksOf(plan),
      Object.entries(cases).map(([name, [remark]]) => `${name} ${remark}`),
    );
    assertIncludes(fieldsOf(plan.items), ['[].remarks[].message:string']);
  });

  it('exits with 0 for no changes, and has the actions, reasons and obstacles of Outscale', async () => {
    const world = await createCompatibilityWorld('osc');
    const osc = (settings) => annotated(settings, 'osc');
    const serviceOnly = '--controllers=service';
    const clean = await toolJson(world, 'plan', [serviceOnly]);
    assert.deepEqual([clean.code, clean.items], [0, []]);

    const pooled = osc({ 'ip-pool': 'front' });
    world.cloud.addPublicIp({ tags: { OscK8sIPPool: 'front' } });
    markAsOurs(await seedClassic(world, 'pooled', 30001, pooled));
    markAsOurs(await seedClassic(world, 'chosen', 30002, osc({ 'ip-id': world.cloud.addPublicIp().id })));
    const bypassed = { 'ingress-address': 'ip', 'ingress-ipmode': 'VIP', 'proxy-protocol': '*' };
    markAsOurs(await seedClassic(world, 'bypassed', 30003, osc(bypassed)));
    (await seedClassic(world, 'unclear', 30004, { internal: 'no' })).balancer.scheme = 'internal';
    await seedClassic(world, 'retained', 30005, { 'outrigger.ccm/deletion-policy': 'retain' });
    await world.kube.delete('services', 'retained');
    await createOnNodePort(world, 'no-ip', 30006, osc({ 'ip-id': '192.0.2.1' }));
    await createOnNodePort(world, 'no-subnet', 30007, osc({ subregions: 'c' }));
    await createOnNodePort(world, 'new', 30008, pooled);

    const [plan, rollback] = await Promise.all([
      toolJson(world, 'plan', [serviceOnly]),
      toolJson(world, 'plan', ['--rollback', '--predecessor=0.x']),
    ]);

    assert.equal(plan.code, 2, plan.stderr);
    assertActions(plan, OUTSCALE_ONLY);
    assertIncludes(fieldsOf(stepsOf(plan).map(({ action }) => action)), [
      '[].ingress[].ip:string',
      '[].ingress[].ipMode:string',
    ]);
    assertIncludes(remarksOf(plan), [
      'bypassed notice BalancerBypassed',
      'unclear notice UnclearScheme',
      'retained notice RetainedLoadBalancer',
      'no-ip problem InvalidPublicIp',
      'no-subnet notice SubregionUnavailable',
    ]);

    assert.deepEqual([rollback.code, rollback.checked], [2, 7]);
    assertIncludes(
      fieldsOf(rollback.services.find(({ name }) => name === 'default/pooled')),
      wordsOf('obstacles[].lackedBy[]:string obstacles[].problem:string obstacles[].undo:string'),
    );
  });
});
