import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { createBalancingWorld } from '../e2e/balancers/fixture.ts';
import { apply, podOf, tokenOf } from '../support/chart.ts';
import { grantedActions } from '../support/policies.ts';
import { eachCloud, eventually, scratchFile } from '../support/rig.ts';
import { visit } from '../unit/cli/https.ts';
import { launchPod, manifest, MANIFEST_NAMES, provideCredentials } from './installation.ts';

const ACCOUNT = { name: 'outrigger', namespace: 'kube-system' };
const ROUTES = ['--configure-cloud-routes', '--cluster-cidr=100.96.0.0/16'];

const rule = (group: string, resources: string, verbs: string) => ({
  apiGroups: [group],
  resources: resources.split(' '),
  verbs: verbs.split(' '),
});

/** What the roles of the AWS chart, of kops and of Outscale's manifest are all meant to grant. */
const NARROW_RULES = [
  rule('', 'nodes', 'get list watch update patch delete'),
  rule('', 'services', 'list watch'),
  rule('', 'nodes/status services/status', 'patch'),
  rule('', 'events', 'create patch'),
  rule('coordination.k8s.io', 'leases', 'get create update'),
];

/** A world whose API server logs what the controller's account asks, and whose cloud has the shipped policy. */
async function createAuditedWorld(dialect) {
  const log = scratchFile('audit.log', '');
  const policy = {
    apiVersion: 'audit.k8s.io/v1',
    kind: 'Policy',
    omitStages: ['RequestReceived'],
    rules: [{ level: 'Metadata', users: [`system:serviceaccount:${ACCOUNT.namespace}:${ACCOUNT.name}`] }],
  };
  const world = await createBalancingWorld({
    dialect,
    apiServerArgs: [
      `--audit-policy-file=${scratchFile('audit.json', JSON.stringify(policy))}`,
      `--audit-log-path=${log}`,
    ],
  });
  world.cloud.faults.allowOnly(...grantedActions(dialect));

  /** As `verb resource`, sorted. */
  function requests(decision: 'allow' | 'forbid') {
    const entries = readFileSync(log, 'utf8')
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
    const described = entries
      .filter(({ annotations }) => annotations['authorization.k8s.io/decision'] === decision)
      .map(
        ({ verb, objectRef: { resource, subresource } }) =>
          `${verb} ${resource}${subresource ? `/${subresource}` : ''}`,
      );
    return [...new Set(described)].sort();
  }
  return Object.assign(world, { requests });
}

function grantsIn(objects) {
  const rules = objects.flatMap(({ rules = [] }) => rules);
  return rules.flatMap(({ verbs, resources }) =>
    verbs.flatMap((verb) => resources.map((resource) => `${verb} ${resource}`)),
  );
}

/** The whole life cycle of a Node and a Service, and a leader handover. */
async function exerciseLifeCycle(world, launch) {
  const leader = await launch();
  await leader.untilLogged('controllers started');
  const standby = await launch();

  const { name, instance } = await world.joinNode({ spec: { podCIDRs: ['100.96.1.0/24'] } });
  await world.initialised(name);
  await eventually(() =>
    world.cluster.routeTable.routes.some(({ instanceId }) => instanceId === instance.id),
  );
  const service = await world.serve();
  await world.setPorts('web', [80, 443]);
  await eventually(async () => (await world.kube.events(service)).some(({ count }) => count > 1));

  await eventually(async () => assert.equal((await visit(standby.port, '/readyz')).body, 'ok'));
  assert.equal((await leader.stop()).code, 0);
  await standby.untilLogged('controllers started');

  await world.deleteService();
  instance.state = 'terminated';
  await world.setNodeReady(name, 'unknown');
  await eventually(async () => assert.equal(await world.kube.find('nodes', name), undefined));
  assert.deepEqual(
    [leader, standby].flatMap((replica) => replica.logged(/cloud right is missing/)),
    [],
  );
  return standby;
}

/** A Service for which the controller must choose among the Nodes. */
function crowdedNlb({ cloud }) {
  cloud.quotas.targetsPerNetworkBalancer = 1;
  return { name: 'crowded', settings: { type: 'nlb' }, spec: { externalTrafficPolicy: 'Local' } };
}

describe('the controller', function () {
  this.timeout(120_000);

  eachCloud((dialect) => {
    it("does all its work with the manifest's account and the shipped policy, and uses every Kubernetes right", async () => {
      const world = await createAuditedWorld(dialect);
      const objects = manifest(MANIFEST_NAMES[dialect]);
      await apply(world, objects);
      const env = await provideCredentials(world);
      const replica = await exerciseLifeCycle(world, () =>
        launchPod(world, podOf(objects, 'controller'), env, ROUTES),
      );
      if (dialect === 'aws') await world.serve(crowdedNlb(world));
      const token = await tokenOf(world, ACCOUNT.name);
      assert.equal((await visit(replica.port, '/metrics', { token })).status, 403);

      // The ConfigMap is granted by a Role that every cluster has.
      const granted = [...grantsIn(objects), 'get configmaps'].sort();
      await eventually(() => assert.deepEqual(world.requests('allow'), granted));
      assert.deepEqual(world.requests('forbid'), []);
    });
  });

  it('does all its work under the narrow role of the Go controllers', async () => {
    const world = await createAuditedWorld('aws');
    const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: 'narrow' } };
    await apply(world, [
      { apiVersion: 'v1', kind: 'ServiceAccount', metadata: ACCOUNT },
      { ...rbac, kind: 'ClusterRole', rules: NARROW_RULES },
      {
        ...rbac,
        kind: 'ClusterRoleBinding',
        roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'narrow' },
        subjects: [{ kind: 'ServiceAccount', ...ACCOUNT }],
      },
    ]);
    const env = await provideCredentials(world);
    await exerciseLifeCycle(world, () => launchPod(world, podOf(manifest('aws'), 'controller'), env, ROUTES));
    // It does without both: no client certificates for /metrics, and a standby that polls.
    assert.deepEqual(world.requests('forbid'), ['get configmaps', 'watch leases']);
    assert.match(await world.refused('QuotaExceeded', crowdedNlb(world)), /list and watch endpointslices/);
  });
});
