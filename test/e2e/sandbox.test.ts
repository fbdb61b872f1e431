import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { get } from 'node:http';
import { dirname } from 'node:path';
import { text } from 'node:stream/consumers';
import { Program } from '../../sandbox/processes/program.ts';
import { Outrigger } from '../support/controller.ts';
import { foreignEnvironment } from '../support/environment.ts';
import { childrenOf, survivorsAmong } from '../support/processes.ts';
import { eachCloud, eventually, NOWHERE, scratchDirectory, scratchFile } from '../support/rig.ts';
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

async function assertLeavesNothing(terminal, sandbox, signal) {
  const children = childrenOf(sandbox.process.pid);
  assert.ok(children.some(({ name }) => name.endsWith('etcd')));
  const { code } = await sandbox.stop(signal);
  await eventually(() => assert.deepEqual([survivorsAmong(children), terminal.temporaryFiles()], [[], []]));
  return code;
}

describe('outrigger sandbox', function () {
  this.timeout(2 * START_MS);

  eachCloud((dialect) => {
    it('fetches a page through a load balancer and exits, with --once', async () => {
      // The user's real settings must not reach the controller.
      const terminal = await openTerminal({ AWS_PROFILE: 'production', OSC_PROFILE: 'production' });
      const args = dialect === 'osc' ? ['--once'] : ['--once', '--cloud-provider=aws'];
      const { code, stdout } = await terminal.sandbox(...args).result(START_MS);

      assert.equal(code, 0);
      assert.match(stdout, dialect === 'osc' ? /lbu\.outscale\.com/ : /elb\.amazonaws\.com/);
      assert.match(stdout, /Joining 3 Nodes.*CreateLoadBalancer.*ok Hello from default\/hello on i-/s);
      assert.ok(!stdout.includes('\x1b'), 'piped output is plain');
      assert.deepEqual(terminal.temporaryFiles(), []);
    });
  });

  it('stays up to be played with, until Ctrl-C', async () => {
    const terminal = await openTerminal();
    const sandbox = terminal.sandbox('--logs');
    const [, kubeconfig] = await printed(sandbox, /export KUBECONFIG=(\S+)/);
    assert.match(sandbox.stdout, /controller +\{.*controllers started/);

    await terminal.kubectl(kubeconfig, 'apply', '-f', scratchFile('shop.yaml', SHOP));
    await eventually(async () =>
      assert.match(await curl(sandbox, 'default/shop'), /^Hello from default\/shop/),
    );

    const [id] = (await terminal.instance('join')).stdout.split(' ');
    const listed = (state, status) =>
      eventually(
        async () =>
          assert.match((await terminal.instance('list')).stdout, RegExp(`${id} +${state} .* ${status}\n`)),
        { timeoutMs: 30_000 },
      );
    await listed('running', 'Ready');
    await eventually(async () => assert.match(await curl(sandbox, 'default/shop'), RegExp(id)));
    await terminal.instance('stop', id);
    await listed('stopped', 'NotReady');
    await terminal.instance('start', id);
    await listed('running', 'Ready');
    await terminal.instance('terminate', id);
    await listed('terminated', '(NotReady|Deleted)');
    assert.match((await terminal.instance('start', id)).stderr, /is terminated, and that is final/);
    assert.match((await terminal.instance('stop', 'i-0')).stderr, /there is no instance or Node "i-0"/);

    await terminal.kubectl(kubeconfig, 'delete', 'service', 'shop', '--timeout=30s');
    await printed(sandbox, /default\/shop is gone/);
    assert.doesNotMatch(await curl(sandbox, 'default/shop'), /Hello/);

    assert.equal(await assertLeavesNothing(terminal, sandbox, 'SIGINT'), 0);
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

  it("passes flags on, and fails with the controller's own words", async () => {
    const terminal = await openTerminal();
    const { code, stderr } = await terminal.sandbox('--once', '--', '--no-such-flag').result(START_MS);
    assert.equal(code, 1);
    assert.match(stderr, /the controller exited with code 1\n.*--no-such-flag/);
  });

  it('has help', async () => {
    const { code, stdout } = await (await openTerminal()).sandbox('--help').result();
    assert.equal(code, 0);
    assert.match(stdout, /--once/);
  });

  const mistakes = {
    '--cloud-provider=gcp': /must be osc or aws/,
    '--cluster-name=x': /Flags for the controller go after "--"/,
    '-- --kubeconfig=mine': /sets the controller's --kubeconfig itself/,
    'instance stop': /<instance ID or Node name>/,
    'instance list': /no sandbox is running/,
  };
  for (const [line, remedy] of Object.entries(mistakes)) {
    it(`explains what is wrong with "${line}"`, async () => {
      const { code, stderr } = await (await openTerminal()).sandbox(...line.split(' ')).result();
      assert.equal(code, 1);
      assert.match(stderr, remedy);
    });
  }
});
