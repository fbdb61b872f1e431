// What release 0.1.0 writes to the cloud and to Kubernetes. A later release that writes anything else no
// longer recognises what the clusters in the field hold.
import assert from 'node:assert/strict';
import { eachCloud, eventually } from '../../support/rig.ts';
import { annotated, tcp } from '../balancers/fixture.ts';
import { seedAdoptions } from './adoptions.ts';
import { digest, FINALIZER, MEMORY_TAG, nameSuffix, SERVICE_TAG, tagValue } from './format-v1.ts';
import { createCompatibilityWorld, createOnNodePort } from './seeding.ts';

const CLUSTER_TAG = {
  aws: { 'kubernetes.io/cluster/demo': 'owned' },
  osc: { 'OscK8sClusterID/demo': 'owned' },
};
/** The digests of the cluster ID `demo` and of the tag key `team`. */
const DEMO = 'pz8mw6sx2x';
const TEAM = 'jnm8j61cex';
const RULES_TAG = `outrigger.ccm/rules-${DEMO}`;
const OFFICE = '192.0.2.0/24';
const LONGER_THAN_A_DELETION_WAITS_MS = 121_000;

const uidOf = ({ metadata }) => metadata.uid.replaceAll('-', '');
const ourTags = ({ tags }) =>
  Object.fromEntries(Object.entries(tags).filter(([key]) => key.startsWith('outrigger.ccm/')));

function ownerTags({ cloud }, name: string, words: string) {
  return { ...CLUSTER_TAG[cloud.dialect], [SERVICE_TAG]: `default/${name}`, [MEMORY_TAG]: words };
}

/** The name, description and tags of everything that is tagged for the Service. */
function storedFor(world, name: string) {
  const resources = [...world.balancersOf(name), ...world.groupsOf(name), ...world.targetGroupsOf(name)];
  return Object.fromEntries(
    resources.map(({ name, description, tags }) => [name, { ...(description && { description }), tags }]),
  );
}

async function startAndServe(world, args: string[] = []) {
  const controller = await world.startSweeping({ args });
  for (const { metadata, spec } of await world.kube.list('services')) {
    if (spec.type !== 'LoadBalancer') continue;
    const service = await world.ready(`${metadata.namespace}/${metadata.name}`);
    assert.deepEqual(service.metadata.finalizers, [FINALIZER]);
    assert.deepEqual(service.metadata.annotations, metadata.annotations);
  }
  return controller;
}

describe('what release 0.1.0 stores', () => {
  it('names and tags new classic balancers and NLBs as it did', async () => {
    const world = await createCompatibilityWorld('aws');
    const { cloud, cluster, kube } = world;
    const tagged = { 'additional-resource-tags': 'team=shop' };
    const restricted = { loadBalancerSourceRanges: [OFFICE] };
    const manyTags = Object.fromEntries(Array.from({ length: 21 }, (_, index) => [`key${index}`, 'x']));
    const tls = (policy) => ({ 'ssl-cert': world.certificate.id, 'ssl-negotiation-policy': policy });
    const front = world.addGroup({ name: 'front', rules: [tcp(80, '0.0.0.0/0')] });
    const services = {
      classic: await createOnNodePort(world, 'classic', 30001, {
        ...tagged,
        ...tls('ELBSecurityPolicy-TLS-1-2-2017-01'),
        'proxy-protocol': '*',
      }),
      ciphers: await createOnNodePort(world, 'ciphers', 30002, tls('Protocol-TLSv1.2,AES128-SHA256')),
      spilling: await createOnNodePort(world, 'spilling', 30003, {
        'additional-resource-tags': Object.keys(manyTags)
          .map((key) => `${key}=x`)
          .join(),
      }),
      supplied: await createOnNodePort(world, 'supplied', 30004, { 'security-groups': front.id }),
      taken: await createOnNodePort(world, 'taken', 30005),
      nlb: await createOnNodePort(world, 'nlb', 30006, { type: 'nlb', ...tagged }, restricted),
      'nlb-with-group': await createOnNodePort(
        world,
        'nlb-with-group',
        30007,
        { type: 'nlb', 'target-group-attributes': 'preserve_client_ip.enabled=false' },
        restricted,
      ),
    };
    const nameOf = (name) => `a${uidOf(services[name]).slice(0, 31)}`;
    const description = (name) => `Security group for Kubernetes ELB ${nameOf(name)} (default/${name})`;
    // Someone else has the usual names of these two, so they get their second choice.
    world.addGroup({ name: `k8s-elb-${nameOf('taken')}` });
    const identity = ['demo', 'default', 'nlb-with-group', 80, 30007, 'TCP', 'instance', 'TCP', 30];
    const takenName = `k8s-default-nlbwithg-${nameSuffix('sha1', ...identity)}`;
    cloud.addTargetGroup({ name: takenName, vpcId: cluster.vpc.id, port: 80 });

    await startAndServe(world, ['--controllers=*,tagging', '--tags=team=shop,env=test']);

    assert.deepEqual(storedFor(world, 'classic'), {
      [nameOf('classic')]: { tags: { ...ownerTags(world, 'classic', `n:1 t:${TEAM} v1`), team: 'shop' } },
      [`k8s-elb-${nameOf('classic')}`]: {
        description: description('classic'),
        tags: { ...ownerTags(world, 'classic', `t:${TEAM} v1`), team: 'shop' },
      },
    });
    const classic = world.balancerOf('classic');
    assert.deepEqual(classic.backendPolicies, { 30001: ['k8s-proxyprotocol-enabled'] });
    assert.deepEqual(
      ['classic', 'ciphers'].map((name) => world.balancerOf(name).listeners[0].policyNames),
      [
        ['k8s-SSLNegotiationPolicy-ELBSecurityPolicy-TLS-1-2-2017-01'],
        ['k8s-SSLNegotiationPolicy-mp0d8j5vmp'],
      ],
    );

    const keyWords = Object.keys(manyTags)
      .map((key) => `t:${digest(key)}`)
      .sort();
    assert.deepEqual(ourTags(world.balancerOf('spilling')), {
      [MEMORY_TAG]: ['n:1', ...keyWords.slice(0, 19)].join(' '),
      'outrigger.ccm/memory.2': [...keyWords.slice(19), 'v1'].join(' '),
    });

    assert.deepEqual(storedFor(world, 'supplied'), {
      [nameOf('supplied')]: { tags: ownerTags(world, 'supplied', 'n:1 v1') },
    });
    assert.deepEqual(front.tags, {});
    assert.deepEqual(
      world.groupsOf('taken').map(({ name }) => name),
      [`k8s-elb-${nameOf('taken')}-${digest(services.taken.metadata.uid)}`],
    );

    assert.deepEqual(storedFor(world, 'nlb'), {
      [nameOf('nlb')]: { tags: { ...ownerTags(world, 'nlb', `n:1 t:${TEAM} v1`), team: 'shop' } },
      'k8s-default-nlb-a7762644d4': { tags: { ...ownerTags(world, 'nlb', `t:${TEAM} v1`), team: 'shop' } },
    });
    const { uid } = services['nlb-with-group'].metadata;
    assert.deepEqual(storedFor(world, 'nlb-with-group'), {
      [nameOf('nlb-with-group')]: { tags: ownerTags(world, 'nlb-with-group', 'n:1 v1') },
      [`k8s-default-nlbwithg-${nameSuffix('sha256', 'kubernetes', 'nlb-with-group', 'default', uid)}`]: {
        description: description('nlb-with-group'),
        tags: ownerTags(world, 'nlb-with-group', 'v1'),
      },
      [`k8s-default-nlbwithg-${nameSuffix('sha1', ...identity, uid)}`]: {
        tags: ownerTags(world, 'nlb-with-group', 'v1'),
      },
    });

    const described = {
      [`tcp 30006 30006 ${OFFICE}`]: `kubernetes.io/rule/nlb/client=${nameOf('nlb')}`,
      'tcp 30006 30006 10.0.0.0/19': `kubernetes.io/rule/nlb/health=${nameOf('nlb')}`,
      'tcp 30006 30006 10.0.32.0/19': `kubernetes.io/rule/nlb/health=${nameOf('nlb')}`,
      [`icmp 3 4 ${OFFICE}`]: 'kubernetes.io/rule/nlb/mtu',
    };
    const descriptions = cluster.nodeGroup.rules
      .filter((rule) => rule.description)
      .map((rule) => [`${rule.protocol} ${rule.fromPort} ${rule.toPort} ${rule.source}`, rule.description]);
    assert.deepEqual(Object.fromEntries(descriptions), described);
    assert.deepEqual(ourTags(cluster.nodeGroup), {
      [RULES_TAG]: tagValue([...Object.keys(described), `-1 -1 -1 ${front.id}`].map((rule) => digest(rule))),
    });

    await eventually(async () => {
      const { labels } = (await kube.node(world.nodes[0].name)).metadata;
      assert.equal(labels['k8s.io/cloud-provider-aws'], '109e6c4bdc4ff6c67d1df2dc1a697dbe');
    });
  });

  it('names and tags new LBUs as it did', async () => {
    const world = await createCompatibilityWorld('osc');
    const osc = (settings) => annotated(settings, 'osc');
    const front = world.addGroup({ name: 'front', tags: { ...CLUSTER_TAG.osc } });
    const ranges = Array.from({ length: 24 }, (_, index) => `192.0.2.${index}/32`);
    const plain = await createOnNodePort(
      world,
      'plain',
      30001,
      osc({ 'additional-resource-tags': 'team=shop' }),
    );
    const pair = await createOnNodePort(world, 'pair', 30002, osc({ instances: '2' }));
    const chosen = { name: 'shop-front-door', 'name-length': '11', 'ip-id': world.cloud.addPublicIp().id };
    await createOnNodePort(world, 'chosen', 30003, osc(chosen));
    await createOnNodePort(world, 'supplied', 30004, osc({ 'security-group': front.id }), {
      loadBalancerSourceRanges: ranges,
    });

    await startAndServe(world);

    const lbu = (name, words, more = {}) => ({
      tags: { ...ownerTags(world, name, words), OscK8sService: name, ...more },
    });
    const group = (name, lbuName, words = 'v1', more = {}) => ({
      description: `Security group for Kubernetes ELB ${lbuName} (default/${name}) of cluster ${DEMO}`,
      tags: { ...ownerTags(world, name, words), ...more },
    });
    assert.deepEqual(storedFor(world, 'plain'), {
      [uidOf(plain)]: lbu('plain', `n:1 t:${TEAM} v1`, { team: 'shop' }),
      [`k8s-elb-${uidOf(plain)}`]: group('plain', uidOf(plain), `t:${TEAM} v1`, { team: 'shop' }),
    });
    const stem = uidOf(pair).slice(0, 30);
    assert.deepEqual(storedFor(world, 'pair'), {
      [`${stem}-a`]: lbu('pair', 'n:2 v1'),
      [`${stem}-b`]: lbu('pair', 'n:2 v1'),
      [`k8s-elb-${stem}-a`]: group('pair', `${stem}-a`),
    });
    assert.deepEqual(storedFor(world, 'chosen'), {
      'shop-front': lbu('chosen', 'ip n:1 v1'),
      'k8s-elb-shop-front': group('chosen', 'shop-front'),
    });

    const ruleWords = ranges.map((range) => digest(`tcp 80 80 ${range}`)).sort();
    assert.deepEqual(ourTags(front), {
      [RULES_TAG]: ruleWords.slice(0, 23).join(' '),
      [`${RULES_TAG}.2`]: ruleWords[23],
    });
    assert.deepEqual(ourTags(world.cluster.nodeGroup), { [RULES_TAG]: digest(`-1 -1 -1 ${front.id}`) });
  });

  eachCloud((dialect) => {
    it('records each thing that it inherits from a predecessor under the same stored entry', async () => {
      const world = await createCompatibilityWorld(dialect);
      const wordsByService = await seedAdoptions(world);

      await startAndServe(world);
      // A word is written from what the predecessor left, and on the next pass has to be read back.
      await world.sweeps();

      const names = Object.keys(wordsByService);
      assert.deepEqual(
        Object.fromEntries(names.map((name) => [name, ourTags(world.balancerOf(name))])),
        Object.fromEntries(names.map((name) => [name, { [MEMORY_TAG]: tagValue(wordsByService[name]) }])),
      );
      assert.deepEqual(
        world.takeWrites().filter((action) => !/^(Add|Create)\w*Tags$/.test(action)),
        [],
      );
      const [first] = names;
      assert.deepEqual(storedFor(world, first)[`k8s-elb-old-${first}`].tags, ownerTags(world, first, 'v1'));
      const claimed = world.cluster.nodeGroup.rules
        .filter(
          ({ protocol, source }) =>
            protocol !== '-1' || !world.cloud.state.groups.get(source).tags[SERVICE_TAG],
        )
        .map(({ protocol, fromPort = -1, toPort = -1, source }) =>
          digest(`${protocol} ${fromPort} ${toPort} ${source}`),
        );
      assert.deepEqual(ourTags(world.cluster.nodeGroup), { [RULES_TAG]: tagValue(claimed) });
    });

    it('marks the shared backend group, a retained balancer and what is left for the collector', async () => {
      const world = await createCompatibilityWorld(dialect);
      const { cloud, kube } = world;
      await createOnNodePort(world, 'retained', 30001, { 'outrigger.ccm/deletion-policy': 'retain' });
      await createOnNodePort(world, 'blocked', 30002, dialect === 'aws' ? { type: 'nlb' } : {});
      const controller = await startAndServe(world, ['--shared-backend-security-group']);

      const backend = [...cloud.state.groups.values()].find(({ name }) => name === `k8s-elb-backend-${DEMO}`);
      const signature = dialect === 'osc' ? ` of cluster ${DEMO}` : '';
      assert.deepEqual(
        [backend?.description, backend?.tags],
        [`Shared backend group of Kubernetes load balancers${signature}`, CLUSTER_TAG[dialect]],
      );

      await world.deleteService('retained');
      assert.deepEqual(ourTags(world.balancerOf('retained')), {
        [MEMORY_TAG]: 'n:1 v1',
        'outrigger.ccm/retained': 'true',
      });

      // A deleted balancer that lingers keeps its group and its target group in use.
      cloud.behaviour.balancerReleaseMs = Infinity;
      const blocked = [...world.groupsOf('blocked'), ...world.targetGroupsOf('blocked')];
      await kube.delete('services', 'blocked');
      await world.notReady('WaitingForGroup', 'blocked');
      await controller.advanceClock(LONGER_THAN_A_DELETION_WAITS_MS);
      const marked = { ...ownerTags(world, 'blocked', 'v1'), 'outrigger.ccm/collect': 'true' };
      await eventually(() =>
        assert.deepEqual(
          blocked.map(({ tags }) => tags),
          dialect === 'aws' ? [marked, marked] : [marked],
        ),
      );
    });
  });
});
