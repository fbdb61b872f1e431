import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { parse } from 'yaml';
import packageJson from '../../package.json' with { type: 'json' };
import { parseFlags } from '../../src/cli/flags/parser.ts';
import { FLAGS } from '../../src/cli/flags/flags.ts';
import { apply, CHART, podOf, render } from '../support/chart.ts';
import { findTool, needsTools, ROOT, run } from '../support/delivery-tools.ts';
import { userEnvironment } from '../support/environment.ts';
import { createKubeWorld, scratchDirectory } from '../support/rig.ts';

const EVERYTHING = {
  cloudProvider: 'osc',
  image: { repository: 'localhost/ccm', tag: '1.10' },
  imagePullSecrets: [{ name: 'pull' }],
  credentialsSecret: 'keys',
  cloudConfig: '[Global]\nKubernetesClusterID = "a: b"\n',
  clusterCIDR: '10.244.0.0/16,fd00::/56',
  securePort: 10260,
  leaderElection: { leaseName: 'other', migration: true },
  preflight: { enabled: true },
  extraArgs: ['--controllers=*,tagging', '--tags=team=a: b'],
  env: [{ name: 'NO_PROXY', value: 'localhost' }],
  extraVolumes: [{ name: 'ca', secret: { secretName: 'ca' } }],
  extraVolumeMounts: [{ name: 'ca', mountPath: '/etc/ssl/certs' }],
  serviceAccount: { name: 'ccm', annotations: { note: 'x' } },
  podLabels: { team: 'a', 'app.kubernetes.io/name': 'not-the-selector' },
  podAnnotations: { note: 'y' },
  nodeSelector: { pool: 'control' },
  labeler: { enabled: true, env: [{ name: 'NO_PROXY', value: 'localhost' }] },
  monitoring: { serviceMonitor: true, alerts: true, dashboard: true, labels: { release: 'prometheus' } },
};

const read = (...path: string[]) => readFileSync(join(...path), 'utf8');

describe('the chart', () => {
  needsTools('helm');

  it('is what the plain manifests were rendered from', async () => {
    const [fresh, shipped] = [scratchDirectory(), join(ROOT, 'config/manifests')];
    await run('npm', ['run', 'manifests', '--', fresh], { env: userEnvironment });
    const contents = (directory) => readdirSync(directory).map((name) => [name, read(directory, name)]);
    assert.deepEqual(contents(shipped), contents(fresh), 'stale: run "npm run manifests"');
  });

  it("passes helm's lint, and has the package's version", async () => {
    const args = ['lint', '--strict', CHART, '--set=cloudProvider=aws', `--kubeconfig=${devNull}`];
    await run(await findTool('helm'), args);
    const { version, appVersion } = parse(read(ROOT, CHART, 'Chart.yaml'));
    assert.deepEqual([version, appVersion], [packageJson.version, packageJson.version]);
  });

  it('refuses mistaken values, and names them', async () => {
    for (const [values, complaint] of [
      [{}, /cloudProvider/],
      [{ cloudProvider: 'outscale' }, /cloudProvider/],
      [{ cloudProvider: 'aws', extraArg: [] }, /extraArg/],
      [{ cloudProvider: 'aws', clusterCIDR: '10.244.0.0' }, /clusterCIDR/],
      [{ cloudProvider: 'aws', securePort: 443 }, /securePort/],
      [{ cloudProvider: 'aws', image: { digest: 'latest' } }, /digest/],
      [{ cloudProvider: 'aws', updateStrategy: { type: 'Recreate' } }, /updateStrategy/],
      [{ cloudProvider: 'aws', labeler: { enabled: true } }, /needs cloudProvider=osc/],
    ] as const) {
      await assert.rejects(render(values), complaint);
    }
  });

  it('turns every value into objects that the API server takes, and flags that the controller does', async () => {
    const objects = await render(EVERYTHING, { namespace: 'cloud' });
    const world = await createKubeWorld();
    await world.kube.create('namespaces', { metadata: { name: 'cloud' } });
    await apply(
      world,
      objects.filter(({ apiVersion }) => !apiVersion.startsWith('monitoring.')),
    );

    const [{ args, image }] = podOf(objects, 'controller').containers;
    const flags = parseFlags(FLAGS, args);
    assert.equal(image, 'localhost/ccm:1.10');
    assert.deepEqual(flags['credentials-secret'], { namespace: 'cloud', name: 'keys' });
    assert.equal(flags['cluster-cidr'], EVERYTHING.clusterCIDR);
    assert.deepEqual(flags.controllers, ['*', 'tagging']);

    const named = (kind, name) => objects.find((each) => each.kind === kind && each.metadata.name === name);
    assert.deepEqual(named('ConfigMap', 'outrigger-cloud-config').data, {
      'cloud.conf': EVERYTHING.cloudConfig,
    });
    const election = named('Role', 'outrigger-election');
    assert.equal(election.metadata.namespace, 'kube-system');
    assert.deepEqual(election.rules[1].resourceNames, ['other', 'cloud-provider-extraction-migration']);
    assert.deepEqual(
      named('PrometheusRule', 'outrigger').spec,
      parse(read(ROOT, CHART, 'files/alerts.yaml')),
    );
    assert.equal(
      named('ConfigMap', 'outrigger-dashboard').data['outrigger.json'],
      read(ROOT, CHART, 'files/dashboard.json'),
    );
  });

  it("gives the preflight Job the controller's identity, flags, files and placement", async () => {
    const objects = await render(EVERYTHING);
    const essentials = (component: string) => {
      const { containers, ...pod } = podOf(objects, component);
      const [{ image, args, env, volumeMounts, securityContext }] = containers;
      return { ...pod, restartPolicy: undefined, image, args, env, volumeMounts, container: securityContext };
    };
    assert.deepEqual(essentials('preflight'), essentials('controller'));
  });

  it('pins the image by its digest, with or without a tag', async () => {
    const digest = `sha256:${'0a'.repeat(32)}`;
    const imageWith = async (image) =>
      podOf(await render({ cloudProvider: 'aws', image }), 'controller').containers[0].image;
    assert.equal(await imageWith({ digest }), `localhost/outrigger@${digest}`);
    assert.equal(await imageWith({ digest, tag: 'v1' }), `localhost/outrigger:v1@${digest}`);
  });

  it('rolls the pods when the cloud config changes', async () => {
    const templateWith = async (cloudConfig: string) =>
      (await render({ cloudProvider: 'aws', cloudConfig })).find(({ kind }) => kind === 'DaemonSet').spec
        .template;
    assert.notDeepEqual(await templateWith('[Global]\nZone = a'), await templateWith('[Global]\nZone = b'));
  });
});
