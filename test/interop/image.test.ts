import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import packageJson from '../../package.json' with { type: 'json' };
import { accessByEnvironment } from '../../sandbox/cloud-access.ts';
import { createBalancingWorld } from '../e2e/balancers/fixture.ts';
import { labelled } from '../e2e/node-fixture.ts';
import { apply, podOf, render, tokenOf } from '../support/chart.ts';
import { findTool, needsTools, ROOT, run } from '../support/delivery-tools.ts';
import { freshRepository } from '../support/fresh-copy.ts';
import { createWorld, eachCloud, eventually } from '../support/rig.ts';
import { INSTALL_TIMEOUT_MS } from '../support/tools.ts';
import { visit } from '../unit/cli/https.ts';
import { buildImage, type ContainerOptions } from './image.ts';
import { localPort, manifest, MANIFEST_NAMES, provideCredentials } from './installation.ts';

const ACCOUNT_PATH = '/var/run/secrets/kubernetes.io/serviceaccount';
const QUICKLY = '--oapi-rate-limit=1000';

/** Prints the files in our folder, and every path of the image that the user could change. */
const SURVEY = `
const fs = require('node:fs');
const device = fs.statSync('/').dev;
const writable = (path) => {
  const stats = fs.lstatSync(path);
  if (stats.isSymbolicLink() || stats.dev !== device || /^\\/+(guard|dev|proc|sys)$/.test(path)) return [];
  if (stats.uid === process.getuid() || stats.gid === process.getgid() || stats.mode & 0o002) return [path];
  return stats.isDirectory() && stats.mode & 0o004 ? fs.readdirSync(path).flatMap((name) => writable(path + '/' + name)) : [];
};
const ours = ['', '/dist'].flatMap((path) => fs.readdirSync('/opt/outrigger' + path)).filter((name) => !/-\\w{8}\\.js$/.test(name));
console.log(JSON.stringify({ uid: process.getuid(), ours, sources: fs.existsSync('/build'), writable: writable('/') }));
`;

describe('the image', function () {
  this.timeout(120_000);
  let image: Awaited<ReturnType<typeof buildImage>>;

  needsTools('node', 'helm');
  before('build it', async function () {
    this.timeout(INSTALL_TIMEOUT_MS);
    image = await buildImage();
  });

  /** Starts a command with what a kubelet gives a pod of this ServiceAccount. */
  async function launchAs(world, account: string, command: string[], { env, volumes }: ContainerOptions) {
    const { url, certificate } = world.controlPlane.access;
    const { hostname, port } = new URL(url);
    return image.launch(command, {
      env: { ...env, KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port },
      volumes: {
        ...volumes,
        [ACCOUNT_PATH]: { token: await tokenOf(world, account), 'ca.crt': certificate },
      },
    });
  }

  function launchPod(world, { serviceAccountName, containers }, env, moreArgs: string[] = []) {
    const [{ command = image.config.Entrypoint, args }] = containers;
    return launchAs(world, serviceAccountName, [...command, ...args, ...moreArgs], { env });
  }

  it('holds only the bundles, and runs as a user who can write nowhere', async () => {
    const survey = await image.launch(['node', '--eval', SURVEY]);
    assert.equal((await survey.exited).code, 0, survey.output);
    const uid = podOf(manifest('aws'), 'controller').securityContext.runAsUser;
    assert.deepEqual(JSON.parse(survey.output), {
      uid,
      ours: ['LICENSE', 'dist', 'package.json', 'THIRD-PARTY-LICENSES.txt', 'outrigger.js', 'sbom.cdx.json'],
      sources: false,
      writable: [],
    });
    assert.notEqual(uid, 0);
  });

  it('is released with the chart, the package and a bill of materials, under checksums', async () => {
    const { version } = packageJson;
    const checked = await run('sha256sum', ['--check', 'SHA256SUMS'], { cwd: image.releaseDirectory });
    assert.deepEqual(
      checked.split('\n'),
      [`${version}.cdx.json`, `${version}.tgz`, `ccm-${version}.tgz`, `image-${version}.tar`].map(
        (name) => `outrigger-${name}: OK`,
      ),
    );
    const chart = join(image.releaseDirectory, `outrigger-${version}.tgz`);
    assert.equal(
      podOf(await render({ cloudProvider: 'aws' }, { chart }), 'controller').containers[0].image,
      `localhost/outrigger:${version}`,
    );
  });

  it('is not released from a commit without the tag, or with changes', async () => {
    const { path } = await freshRepository();
    const release = () =>
      run(
        process.execPath,
        [`--import=${join(ROOT, 'node_modules/tsx/dist/loader.mjs')}`, join(ROOT, 'scripts/release.ts')],
        {
          cwd: path,
        },
      );
    await assert.rejects(release(), /git tag v\d/);
    writeFileSync(join(path, 'README.md'), '');
    await assert.rejects(release(), /not committed/);
  });

  it("finds the autoscaler's bundle", async () => {
    const help = await image.launch([...image.config.Entrypoint, 'autoscaler', '--help']);
    assert.equal((await help.exited).code, 0, help.output);
    assert.match(help.output, /--address/);
  });

  it('is tested on the release line of Node that it names', async () => {
    const [, major] = /^v(\d+)/.exec(await run(await findTool('node'), ['--version']));
    const named = readFileSync(join(ROOT, 'Dockerfile'), 'utf8').match(/(?<=_IMAGE=node:)\d+/g);
    assert.deepEqual(named, [major, major]);
  });

  eachCloud((dialect) => {
    it("passes the manifest's preflight Job with changes to make, and writes nothing", async () => {
      const world = await createBalancingWorld({ dialect });
      const env = await provideCredentials(world);
      await world.createService();

      const preflight = manifest(`${MANIFEST_NAMES[dialect]}-preflight`);
      await apply(world, preflight);
      const job = await launchPod(world, podOf(preflight, 'preflight'), env, [QUICKLY]);
      assert.equal((await job.exited).code, 0, job.output);
      assert.match(job.output, /default\/web/);
      assert.deepEqual(world.cloud.writes(), []);
    });

    it("runs the manifest's DaemonSet, which passes its probes", async () => {
      const world = await createWorld({ dialect });
      const env = await provideCredentials(world);
      const objects = manifest(MANIFEST_NAMES[dialect]);
      await apply(world, objects);
      const pod = podOf(objects, 'controller');
      const { port, flags } = await localPort();
      const controller = await launchPod(world, pod, env, [...flags, QUICKLY]);
      await controller.until('start', () => controller.output.includes('controllers started'));
      await world.initialised((await world.joinNode()).name);
      await world.createService();
      await world.ready();
      for (const probe of ['startupProbe', 'livenessProbe', 'readinessProbe']) {
        assert.equal((await visit(port, pod.containers[0][probe].httpGet.path)).status, 200, probe);
      }
    });

    it(`answers to /bin/${dialect}-cloud-controller-manager, with keys mounted under /root`, async () => {
      const world = await createWorld({ dialect });
      const { accessKeyId, secretAccessKey } = world.cloud.credentials;
      const profile = { default: { access_key: accessKeyId, secret_key: secretAccessKey } };
      const keys =
        dialect === 'osc'
          ? { '/root/.osc': { 'config.json': JSON.stringify(profile) } }
          : {
              '/root/.aws': {
                credentials: `[default]\naws_access_key_id=${accessKeyId}\naws_secret_access_key=${secretAccessKey}`,
              },
            };
      const endpoints = Object.entries(accessByEnvironment(world.cloud)).filter(([name]) =>
        name.includes('ENDPOINT'),
      );
      const command = [
        `/bin/${dialect}-cloud-controller-manager`,
        `--cloud-provider=${dialect}`,
        '--configure-cloud-routes=false',
        '--kubeconfig=/etc/kubernetes/kubeconfig',
        '--secure-port=0',
        '-v=5',
      ];
      const controller = await image.launch(command, {
        env: Object.fromEntries(endpoints),
        volumes: {
          ...keys,
          '/etc/kubernetes': { kubeconfig: readFileSync(world.controlPlane.kubeconfig, 'utf8') },
        },
      });
      await controller.until('start', () => controller.output.includes('controllers started'));
      await world.initialised((await world.joinNode()).name);
      assert.match(controller.output, /Using credentials from .*\/root\/\./);
    });
  });

  it('fails the preflight Job when the cloud refuses the keys', async () => {
    const world = await createWorld({ dialect: 'aws' });
    const objects = manifest('aws-preflight');
    await apply(world, objects);
    const env = { ...(await provideCredentials(world)), AWS_SECRET_ACCESS_KEY: 'mistyped' };
    const job = await launchPod(world, podOf(objects, 'preflight'), env);
    assert.equal((await job.exited).code, 1, job.output);
    assert.match(job.output, /SignatureDoesNotMatch|AuthFailure/);
  });

  it("labels Nodes as the manifest's labeler and as /bin/osc-labeler", async () => {
    const world = await createWorld({ dialect: 'osc' });
    const objects = manifest('outscale-labeler');
    await apply(world, objects);
    const pod = podOf(objects, 'labeler');
    const alias = { ...pod, containers: [{ command: ['/bin/osc-labeler'], args: ['--wait'] }] };

    for (const [server, spec] of Object.entries({ s1: pod, s2: alias })) {
      const { name, instance } = await world.joinNode({ instance: { placement: { cluster: 'c1', server } } });
      world.cloud.metadata.instanceId = instance.id;
      const env = { NODE_NAME: name, AWS_EC2_METADATA_SERVICE_ENDPOINT: world.cloud.endpoints.metadata };
      const labeler = await launchPod(world, spec, env);
      await eventually(() => assert.match(labeler.output, /node labelled/));
      await labelled(world, name, { 'topology.outscale.com/server': server });
      assert.ok(labeler.running);
    }
  });
});
