import assert from 'node:assert/strict';
import { cpSync, existsSync, readdirSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import packageJson from '../../package.json' with { type: 'json' };
import { BUNDLE } from '../support/controller.ts';
import { findTool, needsTools, ROOT, run } from '../support/delivery-tools.ts';
import { childEnvironment, userEnvironment } from '../support/environment.ts';
import { NOWHERE, scratchDirectory } from '../support/rig.ts';
import { controlPlaneBinaries, INSTALL_TIMEOUT_MS } from '../support/tools.ts';

const NOT_IN_A_CLONE = ['.git', 'dist', 'node_modules'];

/** The working tree as a fresh clone would have it, so that changes count before they are committed. */
function freshCopy() {
  const copy = scratchDirectory();
  for (const name of readdirSync(ROOT)) {
    if (!NOT_IN_A_CLONE.includes(name)) cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  }
  return copy;
}

/** Less the settings that an outer `npm test` hands down. */
function npm(cwd: string, ...args: string[]) {
  const own = Object.entries(userEnvironment).filter(
    ([name]) => !/^npm_(config_(local_)?prefix|package_|lifecycle_)/.test(name),
  );
  return run('npm', [...args, '--prefer-offline', '--no-audit', '--no-fund'], {
    cwd,
    env: Object.fromEntries(own),
  });
}

/** The sandbox runs the controller of the same installation, and exits with 0 once it has fetched a page. */
async function assertSandboxPasses(command: string, args: string[]) {
  const tools = Object.values(await controlPlaneBinaries()).map((path) => dirname(path));
  const env = childEnvironment({
    PATH: [...tools, process.env.PATH].join(':'),
    OUTRIGGER_ENVTEST_MIRROR: NOWHERE,
  });
  const options = { cwd: scratchDirectory(), env };
  assert.equal(await run(command, [...args, '--version'], options), `outrigger v${packageJson.version}`);
  assert.match(await run(command, [...args, 'sandbox', '--once'], options), /curl -x/);
}

describe('the package', function () {
  this.timeout(INSTALL_TIMEOUT_MS);
  needsTools('node');

  it('works when installed from the file that npm pack makes', async () => {
    const [source, prefix] = [freshCopy(), scratchDirectory()];
    symlinkSync(join(ROOT, 'node_modules'), join(source, 'node_modules'));
    const file = basename((await npm(source, 'pack')).split('\n').at(-1));
    await npm(prefix, 'install', '--global', `--prefix=${prefix}`, join(source, file));

    const installed = join(prefix, 'lib/node_modules', packageJson.name);
    for (const path of [
      'chart/templates/controller.yaml',
      'manifests/outscale.yaml',
      'policies/aws-iam.json',
    ]) {
      assert.ok(existsSync(join(installed, 'config', path)), path);
    }
    await assertSandboxPasses(join(prefix, 'bin/outrigger'), []);
  });

  it('works when installed from a git URL', async () => {
    const [source, prefix] = [freshCopy(), scratchDirectory()];
    const git = (...args: string[]) =>
      run('git', ['-c', 'user.name=test', '-c', 'user.email=test@localhost', ...args], { cwd: source });
    await git('init');
    await git('add', '--all');
    await git('commit', '--message=Everything');
    // Not global: npm would then install the clone's build tools globally too, and the build would miss them.
    await npm(prefix, 'install', `--prefix=${prefix}`, `git+${pathToFileURL(source)}`);
    await assertSandboxPasses(join(prefix, 'node_modules/.bin/outrigger'), []);
  });

  it("runs on the image's release of Node", async () => {
    await assertSandboxPasses(await findTool('node'), [BUNDLE]);
  });
});
