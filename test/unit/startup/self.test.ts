import assert from 'node:assert/strict';
import { discoverSelf } from '../../../src/cloud/startup/self.ts';
import { refusal } from '../cli/property.ts';
import { accessFor, serveMetadata, ZONE } from './fixture.ts';

const AWS = 'kubernetes.io/cluster/';
const OSC = 'OscK8sClusterID/';
const UID = '01234567-89ab-cdef-0123-456789abcdef';

async function discover(provider, { config = '', env = {}, tags = {}, subnetTags = {}, id = 'i-1' }) {
  const metadata = await serveMetadata({ 'instance-id': id });
  const access = await accessFor(provider, { config: ZONE + config, env: { ...env, ...metadata.env } });
  const lookups = [];
  const finding = (resource, itsTags) => async (wanted: string) => {
    lookups.push(wanted);
    return wanted === resource.id ? { ...resource, tags: new Map(Object.entries(itsTags)) } : undefined;
  };
  const own = { id: 'i-1', privateDnsName: 'own', zone: 'eu-west-2b', vpcId: 'vpc-1', subnetId: 'subnet-1' };
  const found = await discoverSelf(access, {
    instances: async ([id]) => [await finding(own, tags)(id)].filter(Boolean),
    subnet: finding({ id: 'subnet-1' }, subnetTags),
  });
  return { ...found, lookups, requests: metadata.requests, warnings: access.warnings };
}

describe('the self instance', () => {
  for (const [config, env] of [
    ['VPC = v\nSubnetID = s\nKubernetesClusterID = c'],
    ['VPC = v\nRoleARN = r\nKubernetesClusterTag = c'],
    ['VPC = v\nSubnetID = s', { OSC_CLUSTER_ID: 'c' }],
  ] as const) {
    it(`is a dummy, and nothing is asked, with ${JSON.stringify(config)}`, async () => {
      const { self, cluster, lookups, requests } = await discover('osc', { config, env });
      assert.deepEqual(
        [self.name, self.vpcId, cluster.id, lookups, requests],
        ['master-dummy', 'v', 'c', [], []],
      );
    });
  }

  it('is described once otherwise, with a warning if the config names half a network', async () => {
    const { self, lookups, warnings } = await discover('aws', { config: 'VPC = v\nKubernetesClusterID = c' });
    assert.deepEqual(self, {
      id: 'i-1',
      name: 'own',
      zone: 'eu-west-2b',
      vpcId: 'vpc-1',
      subnetId: 'subnet-1',
    });
    assert.deepEqual(lookups, ['i-1']);
    assert.match(warnings.join(), /^VPC and SubnetID are ignored .* lacks SubnetID$/);
  });

  it('names the keys that would spare the lookup when it fails', async () => {
    await assert.rejects(
      discover('aws', { id: '<html>' }),
      refusal(/set VPC and SubnetID and KubernetesClusterID/),
    );
    await assert.rejects(discover('osc', { id: 'i-2' }), refusal(/i-2, but .* Outscale region eu-west-2/));
  });
});

describe('the cluster ID', () => {
  for (const [provider, settings, ownerTags] of [
    ['aws', { tags: { [`${AWS}a`]: 'shared', project: 'b' } }, { [`${AWS}a`]: 'owned' }],
    ['aws', { tags: { KubernetesCluster: 'a' } }, { [`${AWS}a`]: 'owned', KubernetesCluster: 'a' }],
    ['aws', { config: 'KubernetesClusterTag = a' }, { [`${AWS}a`]: 'owned', KubernetesCluster: 'a' }],
    [
      'aws',
      { config: 'KubernetesClusterID = c', tags: { [`${AWS}a`]: '', [`${AWS}b`]: '' } },
      { [`${AWS}c`]: 'owned' },
    ],
    ['osc', { tags: { [`${OSC}a`]: 'owned', project: 'billing' } }, { [`${OSC}a`]: 'owned' }],
    ['osc', { tags: { project: 'a' } }, { [`${OSC}a`]: 'owned', project: 'a' }],
    ['osc', { subnetTags: { [`${OSC}a`]: 'owned' } }, { [`${OSC}a`]: 'owned' }],
    ['osc', { env: { OSC_CLUSTER_ID: 'c' }, tags: { [`${OSC}a`]: '' } }, { [`${OSC}c`]: 'owned' }],
  ] as const) {
    it(`on ${provider}, follows from ${JSON.stringify(settings)}`, async () => {
      const { cluster } = await discover(provider, settings);
      assert.deepEqual([Object.fromEntries(cluster.ownerTags()), cluster.ids.length], [ownerTags, 1]);
    });
  }

  it("counts both of Cluster API's IDs as ours, but not a neighbour on the subnet", async () => {
    const subnetTags = { [`${OSC}name-${UID}`]: '', [`${OSC}neighbour`]: '' };
    const { cluster } = await discover('osc', { tags: { [OSC + UID]: '' }, subnetTags });
    assert.deepEqual(cluster.ids, [UID, `name-${UID}`]);
  });

  for (const [provider, settings, message] of [
    [
      'aws',
      { env: { OSC_CLUSTER_ID: 'c' } },
      /has no kubernetes.io\/cluster\/<cluster ID> tag.*KubernetesClusterID/,
    ],
    ['aws', { tags: { [`${AWS}a`]: '', [`${AWS}b`]: '' } }, /different clusters: .*\/a, .*\/b\./],
    [
      'aws',
      { tags: { [`${AWS}a`]: '', KubernetesCluster: 'b' } },
      /different clusters: .*KubernetesCluster=b/,
    ],
    ['osc', { tags: { [`${OSC}a`]: '', [`${OSC}b`]: '' } }, /instance i-1 name different clusters/],
    ['osc', { subnetTags: { [`${OSC}a`]: '', [`${OSC}b`]: '' } }, /subnet subnet-1 name different clusters/],
    ['osc', { config: 'KubernetesClusterID = a', env: { OSC_CLUSTER_ID: 'b' } }, /OSC_CLUSTER_ID gives "b"/],
  ] as const) {
    it(`on ${provider}, cannot be told from ${JSON.stringify(settings)}`, () =>
      assert.rejects(discover(provider, settings), refusal(message)));
  }
});
