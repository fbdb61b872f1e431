// The tools as people run them before they trust the controller: with kubectl's settings and cloud keys alone.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { accessByEnvironment } from '../../sandbox/cloud-access.ts';
import { seedCluster } from '../../sandbox/cloud/index.ts';
import { runOutrigger } from '../support/controller.ts';
import { createWorld, eachCloud, NOWHERE, scratchDirectory, scratchFile } from '../support/rig.ts';
import { createBalancingWorld } from './balancers/fixture.ts';

function onLaptop({ cloud }, line: string, env = {}) {
  const variables = { ...accessByEnvironment(cloud), AWS_EC2_METADATA_SERVICE_ENDPOINT: NOWHERE, ...env };
  return runOutrigger([...line.split(' '), `--cloud-provider=${cloud.dialect}`], variables);
}

/** The control plane's kubeconfig, with its context named `work`, and a context `other` that leads nowhere. */
function kubeconfigOf({ controlPlane }, current = 'work') {
  const config = parse(readFileSync(controlPlane.kubeconfig, 'utf8'));
  const [{ context }] = config.contexts;
  config.clusters.push({ name: 'nowhere', cluster: { server: NOWHERE } });
  const contexts = [
    { name: 'work', context },
    { name: 'other', context: { ...context, cluster: 'nowhere' } },
  ];
  return { ...config, contexts, 'current-context': current };
}

async function worldWithNode(dialect = 'aws') {
  const world = await createWorld({ dialect });
  await world.joinNode({ tainted: false });
  return world;
}

describe('from a laptop', () => {
  eachCloud((dialect) => {
    it('each tool finds the cluster from KUBECONFIG and the Nodes, and says where it looks', async () => {
      const world = await createBalancingWorld({ dialect });
      await world.start();
      await world.serve();
      await world.controller.stop();
      const KUBECONFIG = scratchFile('config', stringify(kubeconfigOf(world)));
      const lines = ['status', 'inspect web', 'plan', 'doctor', 'orphans'];

      const results = await Promise.all(lines.map((line) => onLaptop(world, line, { KUBECONFIG })));

      for (const { stderr } of results) {
        assert.match(stderr, RegExp(`^Context: +work, at ${world.controlPlane.access.url}\n`));
        assert.match(
          stderr,
          RegExp(`Endpoints: .*${world.cloud.endpoints.loadBalancing}.* ${world.cloud.region}\\)\n`),
        );
        assert.match(stderr, /Cluster ID: demo, from instance i-/);
      }
      const [status, inspect, plan, doctor, orphans] = results;
      assert.match(status.stdout, /default\/web +\w+ +yes/);
      assert.match(inspect.stdout, /ok +listener/);
      assert.deepEqual([plan.code, doctor.code, orphans.code], [0, 0, 0], plan.output + doctor.output);
    });
  });

  it('reads ~/.kube/config, even as PowerShell saves it, and takes --context', async () => {
    const world = await worldWithNode();
    const HOME = scratchDirectory();
    mkdirSync(join(HOME, '.kube'));
    writeFileSync(join(HOME, '.kube/config'), `\ufeff${stringify(kubeconfigOf(world, 'other'))}`, 'utf16le');

    const [current, chosen, unknown] = await Promise.all(
      ['status', 'status --context=work', 'status --context=wrok'].map((line) =>
        onLaptop(world, line, { HOME }),
      ),
    );
    assert.match(current.stderr, /Context: +other.*Cannot list/s);
    assert.equal(chosen.code, 0, chosen.output);
    assert.match(unknown.stderr, /there is no context "wrok". Give --context one of: work, other/);
  });

  it('merges the files in KUBECONFIG, where the first to set something wins, and -n keeps its default', async () => {
    const world = await worldWithNode();
    const { contexts, ...rest } = kubeconfigOf(world, 'other');
    contexts[0].context.namespace = 'shop';
    const first = { apiVersion: 'v1', kind: 'Config', contexts, 'current-context': 'work' };
    const files = ['', stringify(first), stringify(rest)].map((text) => scratchFile('config', text));
    const { stderr } = await onLaptop(world, 'inspect absent', {
      KUBECONFIG: ['/no/such/file', ...files].join(':'),
    });
    assert.match(stderr, /Context: +work.*default\/absent/s);
  });

  it("goes by the Nodes on another cluster's instance, and outvotes a stray one", async () => {
    const world = await createWorld({ dialect: 'aws' });
    const other = seedCluster(world.cloud, { clusterId: 'other' });
    const env = {
      KUBECONFIG: world.controlPlane.kubeconfig,
      AWS_EC2_METADATA_SERVICE_ENDPOINT: world.cloud.endpoints.metadata,
    };
    await world.joinNode({ tainted: false });
    await world.joinNode({ tainted: false, instance: other.launch() });
    assert.match(
      (await onLaptop(world, 'orphans', env)).stderr,
      /different clusters.*demo in vpc-.*KubernetesClusterID/,
    );

    await world.joinNode({ tainted: false, instance: other.launch() });
    assert.match((await onLaptop(world, 'orphans', env)).stderr, /Cluster ID: other, from instance/);
  });

  it('names the cause if there is no kubeconfig, no Node, or no instance that the keys can see', async () => {
    const world = await createWorld({ dialect: 'aws' });
    const env = { KUBECONFIG: world.controlPlane.kubeconfig };
    assert.match(
      (await onLaptop(world, 'plan')).stderr,
      /no kubeconfig at \S+\.kube\/config. Set KUBECONFIG/,
    );
    assert.match((await onLaptop(world, 'plan', env)).stderr, /no Node has a providerID.*Set Zone/);
    const { instance } = await world.joinNode({ tainted: false });
    world.cloud.state.instances.delete(instance.id);
    assert.match(
      (await onLaptop(world, 'plan', env)).stderr,
      /see none of the Nodes' instances.*the account/,
    );
  });

  it('the controller itself ignores KUBECONFIG', async () => {
    const world = await worldWithNode();
    const { stderr } = await onLaptop(world, '--secure-port=0', {
      KUBECONFIG: world.controlPlane.kubeconfig,
    });
    assert.match(stderr, /Not running in a cluster/);
  });
});
