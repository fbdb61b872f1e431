import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { get } from 'node:http';
import { dirname } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { Program } from '../../sandbox/processes/program.ts';
import { BUNDLE, Outrigger } from '../support/controller.ts';
import { foreignEnvironment } from '../support/environment.ts';
import { childrenOf, survivorsAmong } from '../support/processes.ts';
import { eventually, NOWHERE, scratchDirectory, scratchFile } from '../support/rig.ts';
import { controlPlaneBinaries } from '../support/tools.ts';

const START_MS = 90_000;

const SHOP = `
apiVersion: v1
kind: Service
metadata: { name: shop }
spec:
  type: LoadBalancer
  ports: [{ port: 8080 }]
`;

/** A user's terminal. Its temporary directory is its own, so it sees no other sandbox. */
async function openTerminal(variables = {}) {
  const binaries = await controlPlaneBinaries();
  const env = {
    TMPDIR: scratchDirectory(),
    OUTRIGGER_CACHE_DIR: scratchDirectory(),
    OUTRIGGER_ENVTEST_MIRROR: NOWHERE,
    PATH: [...Object.values(binaries).map((path) => dirname(path)), process.env.PATH].join(':'),
    ...variables,
  };
  const sandbox = (...args) => new Outrigger(['sandbox', ...args], env);
  return {
    env,
    sandbox,
    instance: (...args) => sandbox('instance', ...args).result(),
    temporaryFiles: () => readdirSync(env.TMPDIR),
    async kubectl(KUBECONFIG, ...args) {
      const kubectl = new Program(binaries.kubectl, args, { env: await foreignEnvironment({ KUBECONFIG }) });
      assert.equal((await kubectl.exited).code, 0, kubectl.output);
      return kubectl.output;
    },
  };
}

function printed(sandbox, pattern) {
  return sandbox
    .until(`print ${pattern}`, () => pattern.test(sandbox.stdout), START_MS)
    .then(() => pattern.exec(sandbox.stdout));
}

/** Does what the curl line that was printed for a Service would do. */
async function curl(sandbox, service) {
  const [, proxy, url] = await printed(sandbox, new RegExp(`${service}: curl -x (\\S+) (\\S+)`));
  const [response] = await once(
    get(proxy, { path: url, headers: { host: new URL(url).host }, agent: false }),
    'response',
  );
  return text(response);
}

function assertStartupOutput(stdout, balancerDomain) {
  assert.match(stdout, balancerDomain);
  assert.match(stdout, /Joining 3 Nodes.*CreateLoadBalancer.*ok Hello from default\/hello on i-/s);
  assert.ok(!stdout.includes('\x1b'), 'piped output is plain');
}

async function assertLeavesNothing(terminal, sandbox, signal) {
  const children = childrenOf(sandbox.process.pid);
  assert.ok(children.some(({ name }) => name.endsWith('etcd')));
  const { code } = await sandbox.stop(signal);
  await eventually(() => assert.deepEqual([survivorsAmong(children), terminal.temporaryFiles()], [[], []]));
  return code;
}

/** With the lines that the sandbox prints, while a client keeps asking. */
async function assertRollsPool(terminal, sandbox, kubeconfig) {
  const [, example] = await printed(sandbox, /kubectl apply -f (\S+)/);
  const [, command, patch] = await printed(sandbox, /kubectl (.* patch nodepool .* -p) '(.*)'/);
  const answersFrom = async (names) => {
    const ids = await Promise.all(
      names.map(async (name) => {
        const path = '-o=jsonpath={.status.launch.instanceID}';
        await printed(sandbox, RegExp(`${name}: Running`));
        return terminal.kubectl(kubeconfig, '-n', 'kube-system', 'get', 'machine', name, path);
      }),
    );
    for (const id of ids)
      await eventually(async () => assert.match(await curl(sandbox, 'default/hello'), RegExp(id)));
  };
  await terminal.kubectl(kubeconfig, 'apply', '-f', example);
  await answersFrom(['workers-0-1', 'workers-1-1']);

  let isRolled = false;
  const pages = [];
  const client = (async () => {
    for (; !isRolled && pages.length < 5000; await sleep(5))
      pages.push(await curl(sandbox, 'default/hello').catch(String));
  })();
  await terminal.kubectl(kubeconfig, ...command.split(' '), patch);
  await answersFrom(['workers-0-2', 'workers-1-2']);
  await printed(sandbox, /(cloud +DeleteVms.*){2}/s);
  isRolled = true;
  await client;
  assert.deepEqual([pages.length > 20, pages.filter((page) => !page.startsWith('Hello'))], [true, []]);
}

describe('outrigger sandbox', function () {
  this.timeout(2 * START_MS);

  it('fetches a page through a load balancer on AWS and exits, with --once', async () => {
    const terminal = await openTerminal({ AWS_PROFILE: 'production' });
    const { code, stdout } = await terminal.sandbox('--once', '--cloud-provider=aws').result(START_MS);

    assert.equal(code, 0);
    assertStartupOutput(stdout, /elb\.amazonaws\.com/);
    assert.deepEqual(terminal.temporaryFiles(), []);
  });

  it('keeps running on Outscale for interactive use, until Ctrl-C', async () => {
    // The user's real settings must not reach the controller.
    const terminal = await openTerminal({ OSC_PROFILE: 'production' });
    const sandbox = terminal.sandbox('--logs', '--', '--node-monitor-period=100ms', '--oapi-rate-limit=1000');
    const [, kubeconfig] = await printed(sandbox, /export KUBECONFIG=(\S+)/);
    assertStartupOutput(sandbox.stdout, /lbu\.outscale\.com/);
    assert.match(sandbox.stdout, /controller +\{.*controllers started/);

    await terminal.kubectl(kubeconfig, 'apply', '-f', scratchFile('shop.yaml', SHOP));
    await eventually(async () =>
      assert.match(await curl(sandbox, 'default/shop'), /^Hello from default\/shop/),
    );

    const [, id, name] = /^(\S+) .* as (\S+)/.exec((await terminal.instance('join')).stdout);
    await eventually(async () => assert.match(await curl(sandbox, 'default/shop'), RegExp(id)));
    await terminal.instance('stop', id);
    await printed(sandbox, RegExp(`${name}: NotReady, \\S+, tainted shutdown\n`));
    await terminal.instance('start', name);
    await printed(sandbox, RegExp(`tainted shutdown\n.*${name}: Ready, \\S+\n`, 's'));
    await terminal.instance('terminate', id);
    await printed(sandbox, RegExp(`${name} is gone`));
    const [list, revival, unknown] = await Promise.all([
      terminal.instance('list'),
      terminal.instance('start', id),
      terminal.instance('stop', 'i-0'),
    ]);
    assert.match(list.stdout, RegExp(`running .* Ready\n${id} +terminated .* Deleted\n`));
    assert.match(revival.stderr, /is terminated, and that is final/);
    assert.match(unknown.stderr, /there is no instance or Node "i-0"/);

    await terminal.kubectl(kubeconfig, 'delete', 'service', 'shop', '--timeout=30s');
    await printed(sandbox, /default\/shop is gone/);
    assert.doesNotMatch(await curl(sandbox, 'default/shop'), /Hello/);

    await assertRollsPool(terminal, sandbox, kubeconfig);
    assert.equal(await assertLeavesNothing(terminal, sandbox, 'SIGINT'), 0);
  });

  it('runs each tool from the line that it prints, under a published policy, and shows what was changed', async () => {
    const terminal = await openTerminal({ AWS_PROFILE: 'production' });
    const sandbox = terminal.sandbox(
      '--cloud-provider=aws',
      '--policy=aws-kops',
      '--',
      '--logging-format=text',
      '--cloud-resync-period=500ms',
    );
    const [, kubeconfig] = await printed(sandbox, /export KUBECONFIG=(\S+).*Press Ctrl-C/s);
    const run = (line) => terminal.sandbox(...line.split(' ')).result();
    const lines = [...sandbox.stdout.matchAll(/ sandbox (run .*)/g)].map(([, line]) => line);
    await printed(sandbox, /(cloud +CreateRoute.*){3}/s);
    await terminal.kubectl(kubeconfig, 'wait', 'nodes', '--all', '--for=condition=NetworkUnavailable=False');

    const results = await Promise.all(lines.map(run));
    assert.deepEqual(
      results.map(({ code }, index) => `${lines[index].split(' ')[1]} ${code}`),
      ['status 0', 'inspect 0', 'plan 0', 'doctor 0', 'orphans 0', 'teardown 2'],
      results.map(({ output }) => output).join('\n'),
    );
    assert.match(results[1].stdout, /unknown +backends.*ok +endpoints +3 of 3 ready/s);

    assert.match((await run('change delete-listener hello')).stdout, /Deleted the listener on port 80/);
    await printed(sandbox, /Service hello: The cloud had drifted/);
    assert.match((await run('change delete-rules nobody')).stderr, /"default\/nobody" has no load balancer/);

    const [certificate, address, subnet] = await Promise.all(
      ['certificate', 'public-ip', 'subnet'].map(async (what) => (await run(`add ${what}`)).stdout.trim()),
    );
    const settings = { type: 'nlb', 'ssl-cert': certificate, 'eip-allocations': address, subnets: subnet };
    const annotations = Object.entries(settings).map(([key, value]) => [
      `service.beta.kubernetes.io/aws-load-balancer-${key}`,
      value,
    ]);
    const shop = SHOP.replace(
      'name: shop',
      `name: shop, annotations: ${JSON.stringify(Object.fromEntries(annotations))}`,
    );
    await terminal.kubectl(kubeconfig, 'apply', '-f', scratchFile('shop.yaml', shop));
    await printed(sandbox, /default\/shop: curl -k .* https:/);

    const [failing, ...healthy] = (await terminal.instance('list')).stdout.match(/^i-\w+/gm);
    await terminal.instance('fail-probes', failing);
    const answering = new Set();
    for (let request = 0; request < 6; request++)
      answering.add(/i-\w+/.exec(await curl(sandbox, 'default/hello'))[0]);
    assert.deepEqual([...answering].sort(), healthy.sort());
  });

  it('takes a reader through the tutorial', async () => {
    const terminal = await openTerminal();
    const sandbox = terminal.sandbox();
    const [, KUBECONFIG] = await printed(sandbox, /export KUBECONFIG=(\S+).*Press Ctrl-C/s);
    const page = readFileSync(new URL('../../docs/tutorial.md', import.meta.url), 'utf8');
    const [start, ...steps] = [...page.matchAll(/```sh\n(.*?)```/gs)].map(([, lines]) => lines);
    assert.equal(start, 'outrigger sandbox\n');

    // Exit code 2 says that a tool has found something, as the tutorial means it to.
    const command = `outrigger() { '${process.execPath}' '${BUNDLE}' "$@" || [ $? = 2 ]; }`;
    const env = await foreignEnvironment({ ...terminal.env, KUBECONFIG });
    const shell = new Program('sh', ['-ec', [command, ...steps].join('\n')], {
      env,
      cwd: scratchDirectory(),
    });
    assert.equal((await shell.exited).code, 0, shell.output);
    assert.match(
      shell.output,
      /\+ load balancer.*default\/shop +LBU +yes.*is "fast".*> broken +balancer-rules.*No orphans/s,
    );
  });

  for (const [signal, code] of [
    ['SIGINT', 130],
    ['SIGKILL', null],
  ]) {
    it(`leaves nothing behind after a ${signal} in mid-start`, async () => {
      const terminal = await openTerminal();
      const sandbox = terminal.sandbox();
      await sandbox.until('launch the API server', () =>
        childrenOf(sandbox.process.pid).some(({ name }) => name.endsWith('kube-apiserver')),
      );
      assert.equal(await assertLeavesNothing(terminal, sandbox, signal), code);
    });
  }

  it("passes flags on, and fails with the controller's error message", async () => {
    const terminal = await openTerminal();
    const { code, stderr } = await terminal.sandbox('--once', '--', '--no-such-flag').result(START_MS);
    assert.equal(code, 1);
    assert.match(stderr, /the controller exited with code 1\n.*--no-such-flag/);
  });

  it('says at once that a cloud config is for another cluster', async () => {
    const config = scratchFile(
      'cloud.conf',
      '[Global]\nZone=us-east-2a\nVPC=vpc-1\nSubnetID=subnet-1\nKubernetesClusterID=prod',
    );
    const terminal = await openTerminal();
    const { code, stderr } = await terminal.sandbox('--', '--cloud-config', config).result(START_MS);
    assert.equal(code, 1);
    assert.match(stderr, /region us-east-2, not eu-west-2; vpc vpc-1, not vpc-\w+; cluster prod, not demo/);
  });

  it('has help, and says when no sandbox is running', async () => {
    const terminal = await openTerminal();
    const [help, list] = await Promise.all([terminal.sandbox('--help').result(), terminal.instance('list')]);
    assert.deepEqual([help.code, list.code], [0, 1]);
    assert.match(help.stdout, /--once/);
    assert.match(list.stderr, /no sandbox is running/);
  });
});
