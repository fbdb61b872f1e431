// The tools as people run them before they trust the controller: with kubectl's settings and cloud keys alone.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { accessByEnvironment } from '../../sandbox/cloud-access.ts';
import { seedCluster } from '../../sandbox/cloud/index.ts';
import { runOutrigger } from '../support/controller.ts';
import { createWorld, eachCloud, NOWHERE, scratchDirectory, scratchFile } from '../support/rig.ts';
import { serve } from '../unit/startup/fixture.ts';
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

  it('runs a credential plugin as kubectl does, overlooks an incomplete entry, and names a plugin that fails', async () => {
    const world = await worldWithNode();
    const config = kubeconfigOf(world);
    const apiVersion = 'client.authentication.k8s.io/v1';
    const credential = JSON.stringify({
      apiVersion,
      kind: 'ExecCredential',
      status: { token: world.controlPlane.access.token },
    });
    config.users[0].user = { exec: { apiVersion, command: './sign-in' } };
    config.contexts.push({ name: 'old', context: { cluster: '', user: '' } });
    const KUBECONFIG = scratchFile('config', stringify(config));
    const script = `#!/bin/sh\n[ -n "$KUBERNETES_EXEC_INFO" ] && [ -z "$EXPIRED" ] && echo '${credential}'\n`;
    writeFileSync(join(KUBECONFIG, '../sign-in'), script, { mode: 0o755 });

    const [signedIn, expired] = await Promise.all(
      [{}, { EXPIRED: '1' }].map((env) => onLaptop(world, 'status', { KUBECONFIG, ...env })),
    );
    assert.equal(signedIn.code, 0, signedIn.output);
    assert.match(expired.stderr, /credential plugin \S+sign-in failed.*Run kubectl once/);
  });

  it('takes keys from a sign-in to IAM Identity Center', async () => {
    const world = await worldWithNode();
    const roleCredentials = {
      ...world.cloud.keys.startSession('arn:aws:iam::111122223333:role/Admin', 3600),
      expiration: Date.now() + 3_600_000,
    };
    const portal = await serve(() => JSON.stringify({ roleCredentials }));
    const [HOME, startUrl] = [scratchDirectory(), 'https://portal.example/start'];
    mkdirSync(join(HOME, '.aws/sso/cache'), { recursive: true });
    const profile = {
      sso_start_url: startUrl,
      sso_region: 'us-east-1',
      sso_account_id: '111122223333',
      sso_role_name: 'Admin',
    };
    writeFileSync(
      join(HOME, '.aws/config'),
      ['[default]', ...Object.entries(profile).map((pair) => pair.join(' = '))].join('\n'),
    );
    const cached = `.aws/sso/cache/${createHash('sha1').update(startUrl).digest('hex')}.json`;
    writeFileSync(
      join(HOME, cached),
      JSON.stringify({ accessToken: 'token', expiresAt: new Date(roleCredentials.expiration) }),
    );

    const keys = {
      AWS_ACCESS_KEY_ID: undefined,
      AWS_SECRET_ACCESS_KEY: undefined,
      AWS_ENDPOINT_URL_SSO: portal.url,
    };
    const { output } = await onLaptop(world, 'status', {
      HOME,
      KUBECONFIG: world.controlPlane.kubeconfig,
      ...keys,
    });
    assert.match(output, /Cluster ID: demo/);
    assert.match(portal.requests[0].url, /role_name=Admin/);
  });

  it('names the setting that gives another region than the Nodes are in', async () => {
    const world = await worldWithNode('osc');
    const { stderr } = await onLaptop(world, 'plan', {
      KUBECONFIG: world.controlPlane.kubeconfig,
      OSC_REGION: 'us-east-2',
    });
    assert.match(
      stderr,
      /no Node has a providerID in the Outscale region us-east-2, which is set by OSC_REGION/,
    );
  });

  it('deletes orphans unasked only in a context that is named', async () => {
    const world = await worldWithNode();
    const env = { KUBECONFIG: scratchFile('config', stringify(kubeconfigOf(world))) };
    assert.match(
      (await onLaptop(world, 'orphans --delete --yes', env)).stderr,
      /Add --context or --kubeconfig/,
    );
    assert.match((await onLaptop(world, 'orphans --delete --yes --context=work', env)).stdout, /No orphans/);
  });

  it("in a pod with the controller's --kubeconfig, doctor still checks the metadata that the controller needs", async () => {
    const world = await worldWithNode();
    const { stdout } = await onLaptop(world, `doctor --kubeconfig=${world.controlPlane.kubeconfig}`, {
      KUBERNETES_SERVICE_HOST: '127.0.0.1',
    });
    assert.match(stdout, /error .*instance metadata/);
  });

  it('the controller itself ignores KUBECONFIG', async () => {
    const world = await worldWithNode();
    const { stderr } = await onLaptop(world, '--secure-port=0', {
      KUBECONFIG: world.controlPlane.kubeconfig,
    });
    assert.match(stderr, /Not running in a cluster/);
  });
});
