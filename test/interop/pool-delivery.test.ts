// What docs/node-pools.md has a user apply: the chart's values, its roles, and the examples.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:https';
import { dirname, join } from 'node:path';
import { parse, stringify } from 'yaml';
import { tolerate } from '../../sandbox/control-plane/admin-client.ts';
import { freePort } from '../../sandbox/processes/ports.ts';
import { chooseControllers } from '../../src/cli/controllers/choice.ts';
import { FLAGS } from '../../src/cli/flags/flags.ts';
import { parseFlags } from '../../src/cli/flags/parser.ts';
import { createPoolWorld, keyed } from '../e2e/pools/fixture.ts';
import { apply, objectsIn, podOf, render } from '../support/chart.ts';
import { checkCloudConfig, findCloudInit } from '../support/cloud-init.ts';
import { findTool, needsTools, ROOT, run } from '../support/delivery-tools.ts';
import { foreignEnvironment } from '../support/environment.ts';
import { policyOf } from '../support/policies.ts';
import { afterTest, eventually, FAST_SWEEPS, scratchDirectory, scratchFile } from '../support/rig.ts';
import { INSTALL_TIMEOUT_MS } from '../support/tools.ts';
import { launchPod, provideCredentials } from './installation.ts';

const GUIDE = readFileSync(join(ROOT, 'docs/node-pools.md'), 'utf8');
const FAST = ['--node-monitor-period=150ms', FAST_SWEEPS];

const blocks = (language: string) =>
  Array.from(GUIDE.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, 'gms')), ([, text]) => text);
const example = (name: string) => readFileSync(join(ROOT, `config/examples/nodepool-${name}.yaml`), 'utf8');
const chartWith = (nodePools: object, rest = {}) =>
  render({ cloudProvider: 'osc', nodePools: { enabled: true, ...nodePools }, ...rest });

function controllersIn(objects) {
  const { controllers } = parseFlags(FLAGS, podOf(objects, 'controller').containers[0].args);
  return chooseControllers(controllers).map(({ alias }) => alias);
}

/** Each as its namespace, its verbs and its names. */
const secretRules = (objects) =>
  objects.flatMap(({ metadata, rules = [] }) =>
    rules
      .filter(({ resources }) => resources.includes('secrets'))
      .map(({ verbs, resourceNames = ['*'] }) => `${metadata.namespace} ${verbs} ${resourceNames}`),
  );

/** Applies the chart and some examples. Each key has its shipped policy, and instances get loopback addresses. */
async function install(nodePools, examples: (world) => string[], rest = {}) {
  const bootstrap = { ...nodePools.bootstrap, port: await freePort(), addresses: ['127.0.0.1'] };
  const [world, objects] = await Promise.all([
    createPoolWorld('osc', {
      subnetRanges: ['127.0.5.0/24', '127.0.6.0/24'],
      cloud: { policy: policyOf('osc') },
    }),
    chartWith({ ...nodePools, bootstrap }, rest),
  ]);
  await world.putLauncherKeys();
  afterTest(() => world.kube.delete('secrets', keyed('outrigger-bootstrap')).catch(tolerate(404)));
  await apply(world, [...objects, ...examples(world).flatMap(objectsIn)]);
  const [pod, env] = [podOf(objects, 'controller'), await provideCredentials(world)];
  const start = (...command: string[]) =>
    launchPod(world, { ...pod, containers: [{ args: [...command, ...pod.containers[0].args] }] }, env, FAST);
  return { world, objects, start, port: bootstrap.port };
}

/** Asks as the instance's script would, and gives the HTTP status. */
async function fetchSecrets(port: number, { userData, privateIp: localAddress }) {
  const [ticket] = /[\da-f-]{36}\.\d+\.[\da-f]{64}/.exec(userData);
  const options = { host: '127.0.0.1', port, path: '/v1/bootstrap', method: 'POST', localAddress };
  const asking = request({ ...options, rejectUnauthorized: false, agent: false });
  const [response] = await once(asking.end(JSON.stringify({ ticket, claim: 'mine' })), 'response');
  return response.resume().statusCode;
}

describe('node pools, as they are shipped', () => {
  needsTools('helm', 'talosctl');
  before('unpack cloud-init', async function () {
    this.timeout(INSTALL_TIMEOUT_MS);
    await findCloudInit();
  });

  it('get no Secret and no controller that the values do not ask for', async () => {
    const [bare, apart] = await Promise.all([
      chartWith({}, { extraArgs: ['--controllers', 'cloud-node'] }),
      chartWith({ namespace: 'pools', secrets: ['join'], bootstrap: { port: 10270 } }),
      assert.rejects(chartWith({ bootstrap: { kubeadm: true } }), /need nodePools\.bootstrap\.port/),
    ]);
    const own = 'kube-system get osc-secret';
    assert.deepEqual(secretRules(bare), [own]);
    assert.deepEqual(controllersIn(bare), ['cloud-node', 'nodepool']);
    assert.deepEqual(secretRules(apart).sort(), [
      own,
      'pools create *',
      'pools get join,outrigger-bootstrap',
    ]);
  });

  it("take the guide's pool through launch, drain and deletion, with only the chart's rights", async () => {
    const [values, ...manifests] = blocks('yaml');
    for (const manifest of manifests) assert.ok(example('kubeadm').includes(manifest), manifest);
    const { world, objects, start, port } = await install(
      parse(values).nodePools,
      ({ controlPlane: { access } }) => {
        const cluster = { server: access.url, 'certificate-authority-data': btoa(access.certificate) };
        const metadata = { name: 'cluster-info', namespace: 'kube-public' };
        const data = { kubeconfig: stringify({ clusters: [{ cluster }] }) };
        return [example('kubeadm'), stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata, data })];
      },
      { extraArgs: ['--controllers=*,tagging', '--tags=team=a'] },
    );
    const { kube, kubelets } = world;
    const running = ['cloud-node', 'cloud-node-lifecycle', 'service', 'route', 'tagging', 'nodepool'];
    assert.deepEqual(controllersIn(objects), running);
    kubelets.isWorking = () => false;
    const [controller, doctor] = await Promise.all([start(), start('doctor', '--output=json')]);

    const tokens = () => kube.list('secrets', { fieldSelector: 'type=bootstrap.kubernetes.io/token' });
    await world.says('machines', 'workers-0-1', 'WaitingForNode');
    const instance = await eventually(async () => world.instanceOf((await world.machines())[0]));
    assert.equal(await fetchSecrets(port, instance), 200);
    assert.equal((await tokens()).length, 1);
    kubelets.isWorking = () => true;
    const [{ status }] = await world.settled(2);

    const { findings } = JSON.parse((await doctor.result()).stdout);
    const ofRights = findings.filter(({ check }) => ['rbac', 'cloud rights', 'node pools'].includes(check));
    const isFine = ({ level }) => ['ok', 'skipped'].includes(level);
    assert.ok(ofRights.every(isFine), JSON.stringify(ofRights));
    assert.ok(ofRights.some(({ check, level }) => check === 'rbac' && level === 'ok'));

    await world.runPod('web', status.nodeName);
    await kube.delete('nodepools', keyed('workers'));
    await eventually(async () => assert.equal(await kube.find('nodepools', keyed('workers')), undefined));
    assert.deepEqual(
      [await kube.find('pods', 'web'), await kube.list('nodes'), await tokens(), world.workers()],
      [undefined, [], [], []],
    );
    assert.doesNotMatch(controller.output, /forbidden|Grant /i);
  });

  it('launch RKE2 and Talos with user data that their tools accept, and serve with a Secret made by hand', async () => {
    const filled = (name: string, values: Record<string, string>) =>
      example(name).replace(/<(?!placeholder)([\w.-]+)>/g, (_, key) => values[key] ?? assert.fail(key));
    const { world, objects, start } = await install(
      { secrets: ['launcher', 'rke2-join', 'talos-join'] },
      ({ controlPlane: { access } }) => [
        filled('rke2', { server: '127.0.0.1', 'agent-token': 'secret' }),
        filled('talos', {
          'machine.token': 'abcdef.0123456789abcdef',
          'machine.ca.crt': btoa(access.certificate),
          'machine.kubelet.image': 'localhost/kubelet:v1.34.3',
          'cluster.id': btoa('i'.repeat(32)),
          'cluster.secret': btoa('s'.repeat(32)),
          'cluster.token': 'ghijkl.0123456789abcdef',
          'cluster.ca.crt': btoa(access.certificate),
          'cluster.controlPlane.endpoint': access.url,
        }),
      ],
    );
    assert.ok(secretRules(objects).every((rule) => /^kube-system get [^*]+$/.test(rule)));
    for (const name of ['rke2-1', 'talos-1']) world.cloud.addImage({ name });
    const { binaries, kubeconfig } = world.controlPlane;
    await run('sh', ['-ec', blocks('sh').find((text) => text.includes('hmac.key'))], {
      cwd: scratchDirectory(),
      env: await foreignEnvironment({
        KUBECONFIG: kubeconfig,
        PATH: `${dirname(binaries.kubectl)}:${process.env.PATH}`,
      }),
    });
    const controller = await start();
    await controller.untilLogged('bootstrap endpoint listening');

    const userDataOf = async (pool: string) => world.instanceOf((await world.settled(2, pool))[0]).userData;
    const [rke2, talos] = [await userDataOf('rke2-workers'), await userDataOf('talos-workers')];
    const validate = [
      'validate',
      '--strict',
      '--mode=cloud',
      `--config=${scratchFile('worker.yaml', talos)}`,
    ];
    const verdicts = await Promise.all([checkCloudConfig(rke2), run(await findTool('talosctl'), validate)]);
    assert.match(verdicts.join('\n'), /^Valid cloud-config.*\n.* is valid for cloud mode$/);
  });
});
