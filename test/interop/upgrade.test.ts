// The released build makes and adopts balancers, and today's build takes them over.
import assert from 'node:assert/strict';
import { annotated, tcp } from '../e2e/balancers/fixture.ts';
import { seedAdoptions } from '../e2e/compatibility/adoptions.ts';
import { MEMORY_TAG, tagValue } from '../e2e/compatibility/format-v1.ts';
import { createCompatibilityWorld } from '../e2e/compatibility/seeding.ts';
import { buildRelease } from '../support/released.ts';
import { addressOf, eventually } from '../support/rig.ts';

const SHORT_SWEEPS = '--cloud-resync-period=100ms';
// Reads that cost a call for each balancer may be spread over ten sweeps.
const SWEEPS_TO_SEE_EVERYTHING = 12;
const OFFICE = { range: '192.0.2.0/24', ip: '192.0.2.7' };
const RESTRICTED = { loadBalancerSourceRanges: [OFFICE.range] };
const TAGGED = { 'additional-resource-tags': 'team=shop' };
const RETAINED = { 'outrigger.ccm/deletion-policy': 'retain' };

const SET_UPS = [
  { title: 'on AWS', dialect: 'aws', services: awsServices },
  {
    title: 'on Outscale with FCU and LBU alone',
    dialect: 'osc',
    services: outscaleServices,
    env: { OSC_ENDPOINT_API: undefined },
  },
  {
    title: 'on Outscale with FCU, LBU and OAPI',
    dialect: 'osc',
    services: (world) => [...outscaleServices(world), ...oapiServices(world)],
  },
];

function awsServices(world) {
  const front = world.addGroup({ name: 'front', rules: [tcp(80, '0.0.0.0/0')] });
  const tls = {
    'ssl-cert': world.certificate.id,
    'ssl-negotiation-policy': 'Protocol-TLSv1.2,AES128-SHA256',
  };
  const hidesClients = { 'target-group-attributes': 'preserve_client_ip.enabled=false' };
  const addresses = world.cluster.subnets.map(() => world.cloud.addPublicIp().id).join();
  return [
    { name: 'tls', settings: { ...tls, 'proxy-protocol': '*' } },
    { name: 'named', settings: { name: 'shop-front' } },
    { name: 'supplied', settings: { 'security-groups': front.id } },
    { name: 'nlb', settings: { type: 'nlb', ...TAGGED }, spec: RESTRICTED },
    { name: 'nlb-with-group', settings: { type: 'nlb', ...hidesClients }, spec: RESTRICTED },
    { name: 'chosen-ip', settings: { type: 'nlb', 'eip-allocations': addresses } },
  ];
}

function outscaleServices(world) {
  const tags = { ...world.cluster.clusterTags };
  const front = world.addGroup({ name: 'front', tags, rules: [tcp(22, OFFICE.range)] });
  return [
    { name: 'proxied', settings: { 'proxy-protocol': '*' }, spec: RESTRICTED },
    { name: 'named', settings: annotated({ name: 'shop-front' }, 'osc') },
    { name: 'pair', settings: annotated({ instances: '2' }, 'osc') },
    { name: 'supplied', settings: annotated({ 'security-group': front.id }, 'osc') },
  ];
}

/** The release needs OAPI for these. */
function oapiServices({ cloud }) {
  cloud.addPublicIp({ tags: { OscK8sIPPool: 'front' } });
  const chosen = { 'ip-id': cloud.addPublicIp().id, 'ingress-address': 'both' };
  return [
    { name: 'chosen-ip', settings: annotated(chosen, 'osc') },
    { name: 'pooled', settings: annotated({ 'ip-pool': 'front' }, 'osc') },
  ];
}

async function statusesOf({ kube }) {
  const services = await kube.list('services', { labelSelector: 'component!=apiserver' });
  return Object.fromEntries(services.map(({ metadata, status }) => [metadata.name, status]));
}

/** Stops the release once it has nothing left to do, and starts today's build, which must change nothing. */
async function upgrade(world, options, sweeps = SWEEPS_TO_SEE_EVERYTHING) {
  await eventually(() => world.assertAtRest());
  await world.controller.stop();
  const statuses = await statusesOf(world);
  world.takeWrites();

  await world.start(options);
  await world.sweeps(sweeps);

  assert.deepEqual(
    world.cloud.writes().map(({ action, params }) => ({ action, params })),
    [],
  );
  const after = await statusesOf(world);
  // The release did not report health. Its own condition must stay the first.
  for (const { conditions } of Object.values(after))
    if (conditions.at(-1).type === 'BackendsHealthy') conditions.pop();
  assert.deepEqual(after, statuses);
}

/** Moves the Service to another port, which shows that the running build manages its balancer and its rules. */
async function assertFollowsEdit(world, name: string) {
  const address = addressOf(await world.setPorts(name, [8080]));
  await eventually(() => {
    assert.equal(world.cloud.obstacle(address, 8080, OFFICE.ip), undefined, name);
    assert.ok(!world.cloud.hasPath(address, 80, OFFICE.ip), `${name} still serves port 80`);
  });
}

async function deleteEveryService(world) {
  await Promise.all(Object.keys(await statusesOf(world)).map((name) => world.deleteService(name)));
}

describe('upgrading from release 0.1.0', () => {
  let bundle: string;
  before(async () => {
    bundle = await buildRelease();
  });

  for (const { title, dialect, services, env } of SET_UPS) {
    describe(title, () => {
      it('changes nothing that the release built, adopted or retained, and can then edit and delete it', async () => {
        const world = await createCompatibilityWorld(dialect);
        const built = [{ name: 'web', settings: TAGGED }, ...services(world)];
        const empty = world.inventory();
        const wordsByService = await seedAdoptions(world);
        const usersGroups = [...world.cloud.state.groups.values()]
          .filter(
            ({ id, name }) => !name.startsWith('k8s-') && !empty.groups.some((group) => group.id === id),
          )
          .map(({ id }) => ({ id, rules: [], tags: {} }));
        const options = { args: [SHORT_SWEEPS], env };
        await world.start({ ...options, bundle });
        await Promise.all(
          [...built, { name: 'retained', settings: RETAINED }].map((each) => world.serve(each)),
        );
        await world.deleteService('retained');
        for (const [name, words] of Object.entries(wordsByService)) {
          await world.ready(name);
          assert.equal(world.balancerOf(name).tags[MEMORY_TAG], tagValue(words), name);
        }
        const retained = world.balancerOf('retained');

        await upgrade(world, options);

        const edited = dialect === 'aws' ? ['web', 'nlb', 'nlb-group'] : ['pair', 'supplied', 'version-1'];
        await Promise.all(edited.map((name) => assertFollowsEdit(world, name)));
        // Only the stored state says that this tag is ours to remove.
        assert.equal(world.balancerOf('web').tags.team, 'shop');
        await world.annotate({ 'additional-resource-tags': null });
        await eventually(() => assert.equal(world.balancerOf('web').tags.team, undefined));
        const heir = await world.serve({ name: 'heir', settings: { 'outrigger.ccm/adopt': retained.name } });
        assert.equal(addressOf(heir), retained.dnsName);

        await deleteEveryService(world);
        await eventually(() =>
          assert.deepEqual(world.inventory(), { ...empty, groups: [...empty.groups, ...usersGroups] }),
        );
      });

      it('keeps the shared backend group, and deletes it with the last Service', async () => {
        const world = await createCompatibilityWorld(dialect);
        const empty = world.inventory();
        const options = { args: [SHORT_SWEEPS, '--shared-backend-security-group'], env };
        await world.start({ ...options, bundle });
        await Promise.all([
          world.serve(),
          world.serve({ name: 'other', settings: dialect === 'aws' ? { type: 'nlb' } : {} }),
        ]);
        assert.equal(world.cluster.nodeGroup.rules.length, 1);

        // Every sweep reads all groups, so a few are enough.
        await upgrade(world, options, 4);

        await assertFollowsEdit(world, 'web');
        await deleteEveryService(world);
        await eventually(() => assert.deepEqual(world.inventory(), empty));
      });
    });
  }
});
