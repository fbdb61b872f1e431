// The real script under sh and curl, the real kubeadm, and the real kube-controller-manager.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { request } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { connect } from 'node:tls';
import { generate } from 'selfsigned';
import { parse, stringify } from 'yaml';
import { AdminClient } from '../../sandbox/control-plane/admin-client.ts';
import { KUBERNETES } from '../../sandbox/control-plane/binaries.ts';
import { freePort } from '../../sandbox/processes/ports.ts';
import { createPoolWorld, keyed, MINUTE_MS } from '../e2e/pools/fixture.ts';
import { launch, run } from '../support/delivery-tools.ts';
import { foreignEnvironment } from '../support/environment.ts';
import { afterTest, eventually, scratchDirectory, scratchFile } from '../support/rig.ts';
import { condaTools } from '../support/tools.ts';

const SECRET = 'a-registry-password';
const USER_DATA =
  '#!/bin/sh -e\n. ./machine.env\necho "ran $OUTRIGGER_PROVIDER_ID $OUTRIGGER_LABELS $OUTRIGGER_TAINTS"\n';
const TEMPLATE = {
  labels: { tier: 'batch' },
  taints: [{ key: 'dedicated', value: 'yes', effect: 'NoSchedule' }],
};

/** Instances get loopback addresses, so that requests can come from them. */
async function bootingPool(delivery: string, size: number, options = {}) {
  const world = await createPoolWorld('osc', { subnetRanges: ['127.0.5.0/24', '127.0.6.0/24'], ...options });
  world.kubelets.isWorking = () => false;
  await world.putSecret('join', { userData: USER_DATA, 'registry.conf': SECRET });
  afterTest(() => world.kube.delete('secrets', keyed('outrigger-bootstrap')));
  await world.createPool({ size, template: { ...TEMPLATE, userData: { secretName: 'join', delivery } } });
  const port = await freePort();
  const start = () =>
    world.startPools({ args: [`--bootstrap-port=${port}`, '--bootstrap-addresses=127.0.0.1'] });
  await start();
  const booting = () =>
    eventually(async () => {
      const machines = await world.machines();
      assert.equal(machines.filter(({ spec }) => spec.providerID).length, size);
      return machines.map(world.instanceOf);
    });
  return { world, port, start, booting };
}

/** Runs user data as cloud-init would, on a machine with this address. */
async function boot(
  script: string,
  address: string,
  { directory = join(scratchDirectory(), 'run'), bin = '' } = {},
) {
  const home = scratchDirectory();
  writeFileSync(join(home, '.curlrc'), `interface = ${address}\n`);
  const env = await foreignEnvironment({
    HOME: home,
    OUTRIGGER_DIRECTORY: directory,
    PATH: [bin, process.env.PATH].filter(Boolean).join(':'),
  });
  const shell = await launch('sh', [scratchFile('user-data', script)], { env });
  return { directory, shell, finished: shell.exited.then(({ code }) => ({ code, output: shell.output })) };
}

async function post(port: number, localAddress: string, body: string, headers = {}) {
  const options = { host: '127.0.0.1', port, path: '/v1/bootstrap', method: 'POST', localAddress, headers };
  const [response] = await once(
    request({ ...options, rejectUnauthorized: false, agent: false }).end(body),
    'response',
  );
  return [response.statusCode, await text(response)];
}

const ticketIn = ({ userData }) => /'([\da-f-]{36}\.\d+\.[\da-f]{64})'/.exec(userData)[1];

describe('the bootstrap endpoint', () => {
  it('gives the secrets to the one instance, from its own address, and to one claim', async () => {
    const { world, port, start, booting } = await bootingPool('Verified', 2);
    const [first, second] = await booting();
    assert.ok(!first.userData.includes(SECRET) && first.userData.length < 2048);
    const slow = connect({ host: '127.0.0.1', port, rejectUnauthorized: false }).on('error', () => undefined);
    slow.resume().write('POST /v1/bootstrap HTTP/1.1\r\nHost: outrigger\r\nContent-Length: 100\r\n\r\n{');
    const slowClosed = once(slow, 'close');

    const asking = (instance, claim = 'mine') => JSON.stringify({ ticket: ticketIn(instance), claim });

    const forged = asking(first).replace(/\.1\./, '.2.');
    assert.deepEqual(await post(port, '127.0.7.1', forged), [403, '']);
    assert.deepEqual(await post(port, '127.0.7.1', asking(first)), [429, '']);
    assert.deepEqual(await post(port, '127.0.7.2', 'not JSON'), [403, '']);
    assert.deepEqual(await post(port, '127.0.7.3', asking(first), { 'x-forwarded-for': first.privateIp }), [
      403,
      '',
    ]);
    assert.deepEqual(
      await post(port, second.privateIp, asking(second, 'x'.repeat(1024))).catch(() => [403, '']),
      [403, ''],
    );

    const { directory, finished } = await boot(first.userData, first.privateIp);
    assert.deepEqual(await finished, {
      code: 0,
      output: `ran aws:///${first.zone}/${first.id} tier=batch,outrigger.ccm/pool=workers dedicated=yes:NoSchedule`,
    });
    assert.equal(readFileSync(join(directory, 'registry.conf'), 'utf8'), SECRET);
    assert.deepEqual(
      [directory, ...readdirSync(directory).map((name) => join(directory, name))].filter(
        (path) => statSync(path).mode & 0o077,
      ),
      [],
    );

    // Another claim is refused, and the same one may repeat, also to another leader.
    const thief = await (await boot(first.userData, first.privateIp)).finished;
    assert.deepEqual([thief.code, /refused this instance/.test(thief.output)], [1, true]);
    await slowClosed;
    const output = world.controller.output;
    await world.controller.kill();
    await start();
    assert.equal((await (await boot(first.userData, first.privateIp, { directory })).finished).code, 0);
    const warnings = await world.kube.list('events', { fieldSelector: 'reason=BootstrapRefused' });
    assert.match(
      warnings
        .map(({ message }) => message)
        .sort()
        .join(),
      /127\.0\.[56]\.\d+ .*another claim.*127\.0\.7\.3 .*not the private IP/,
    );

    // P13: a pod replays its Node's ticket, even with the right claim.
    world.kubelets.isWorking = (instance) => instance === first;
    await world.initialised(first.privateDnsName);
    const claim = readFileSync(join(directory, '.claim'), 'utf8');
    await eventually(async () =>
      assert.deepEqual(await post(port, first.privateIp, asking(first, claim)), [403, '']),
    );

    await world.controller.advanceClock(16 * MINUTE_MS);
    assert.deepEqual(await post(port, second.privateIp, asking(second)), [403, '']);
    for (const secret of [SECRET, claim, ticketIn(first)])
      assert.ok(!(output + world.controller.output).includes(secret));
  });

  it('is not trusted by the script if another key answers', async () => {
    const { world, start, booting } = await bootingPool('Verified', 1);
    const [instance] = await booting();
    await world.controller.kill();
    await world.kube.delete('secrets', keyed('outrigger-bootstrap'));
    await start();
    const { shell } = await boot(instance.userData, instance.privateIp);
    await shell.until('refuse the key', () => /public key does not match/.test(shell.output));
    assert.equal((await world.machines())[0].status.bootstrap, undefined);
  });

  it('hands kubeadm a configuration that it takes, with a token that can get a Node its certificate until the Node appears', async () => {
    const { world, booting } = await bootingPool('Kubeadm', 1, {
      apiServerArgs: ['--enable-bootstrap-token-auth'],
    });
    const { kube, controlPlane } = world;
    const { url, certificate } = controlPlane.access;
    assert.match(await world.says('nodepools', 'workers', 'ClusterInfoMissing'), /kube-public\/cluster-info/);

    // What `kubeadm init` sets up for joins.
    const tools = await condaTools(KUBERNETES);
    const kubeadm = join(tools, 'kubeadm');
    const cluster = {
      server: url,
      'certificate-authority-data': Buffer.from(certificate).toString('base64'),
    };
    const kubeconfig = stringify({ apiVersion: 'v1', kind: 'Config', clusters: [{ name: '', cluster }] });
    await kube.create('configmaps', {
      metadata: { name: 'cluster-info', namespace: 'kube-public' },
      data: { kubeconfig },
    });
    for (const role of [
      'system:node-bootstrapper',
      'system:certificates.k8s.io:certificatesigningrequests:nodeclient',
    ])
      await kube.request('POST', '/apis/rbac.authorization.k8s.io/v1/clusterrolebindings', {
        metadata: { name: role },
        roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: role },
        subjects: [{ kind: 'Group', name: 'system:bootstrappers:kubeadm:default-node-token' }],
      });
    await launch(join(tools, 'kube-controller-manager'), [
      `--kubeconfig=${controlPlane.kubeconfig}`,
      '--controllers=bootstrapsigner,csrapproving,disruption',
      '--leader-elect=false',
      '--secure-port=0',
    ]);

    const [instance] = await booting();
    const bin = scratchDirectory();
    // A whole join needs a container runtime, so this stands in for it.
    writeFileSync(
      join(bin, 'kubeadm'),
      `#!/bin/sh\n[ "$1 $2" = 'join --config' ] && exec ${kubeadm} config validate --config "$3"\n`,
      { mode: 0o755 },
    );
    const { directory, finished } = await boot(instance.userData, instance.privateIp, { bin });
    const { code, output } = await finished;
    assert.deepEqual([code, /^ran .*\nok$/ms.test(output)], [0, true], output);

    const { discovery, nodeRegistration } = parse(
      readFileSync(join(directory, 'kubeadm-join.yaml'), 'utf8'),
      { version: '1.1' },
    );
    const { token, apiServerEndpoint, caCertHashes } = discovery.bootstrapToken;
    const hashing = `openssl x509 -pubkey -noout -in ${scratchFile('ca.crt', certificate)} | openssl pkey -pubin -outform der | openssl dgst -sha256 -r`;
    assert.deepEqual(
      [apiServerEndpoint, caCertHashes],
      [new URL(url).host, [`sha256:${(await run('sh', ['-c', hashing])).split(' ')[0]}`]],
    );
    assert.deepEqual(nodeRegistration, {
      name: instance.id,
      taints: TEMPLATE.taints,
      kubeletExtraArgs: [
        { name: 'cloud-provider', value: 'external' },
        { name: 'provider-id', value: `aws:///${instance.zone}/${instance.id}` },
      ],
    });
    const [id] = token.split('.');
    await eventually(async () =>
      assert.ok((await kube.get('configmaps', 'kube-public/cluster-info')).data[`jws-kubeconfig-${id}`]),
    );

    const key = scratchFile('node.key', (await generate([], { keyType: 'ec' })).private);
    const csr = await run('openssl', [
      'req',
      '-new',
      '-key',
      key,
      '-subj',
      `/O=system:nodes/CN=system:node:${instance.id}`,
    ]);
    const asNode = new AdminClient({ ...controlPlane.access, token });
    afterTest(() => asNode.disconnect());
    const requests = '/apis/certificates.k8s.io/v1/certificatesigningrequests';
    await asNode.request('POST', requests, {
      metadata: { name: 'node' },
      spec: {
        request: Buffer.from(csr).toString('base64'),
        signerName: 'kubernetes.io/kube-apiserver-client-kubelet',
        usages: ['digital signature', 'client auth'],
      },
    });
    await eventually(async () =>
      assert.equal((await kube.request('GET', `${requests}/node`)).status.conditions?.[0].type, 'Approved'),
    );

    world.kubelets.isWorking = () => true;
    const [machine] = await world.settled(1);
    await eventually(async () =>
      assert.equal(await kube.find('secrets', keyed(`bootstrap-token-${id}`)), undefined),
    );

    // The real disruption controller decides when the pod may go.
    const labels = { app: 'database' };
    await world.runPod('first', machine.status.nodeName, { labels });
    await kube.request('POST', '/apis/policy/v1/namespaces/default/poddisruptionbudgets', {
      metadata: { name: 'database' },
      spec: { minAvailable: 1, selector: { matchLabels: labels } },
    });
    await world.editPool({ minSize: 0, maxSize: 0 });
    await eventually(async () =>
      assert.match(
        await world.says('machines', 'workers-0-1', 'EvictionRefused'),
        /needs 1 healthy pods and has 1/,
      ),
    );
    await world.runPod('second', 'another-node', { labels });
    await eventually(() => assert.equal(instance.state, 'terminated'));
    assert.equal(await kube.find('pods', 'first'), undefined);
  });
});
