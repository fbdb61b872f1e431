import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import packageJson from '../../package.json' with { type: 'json' };
import { BUNDLE } from '../support/controller.ts';
import { findTool, needsTools, ROOT, run } from '../support/delivery-tools.ts';
import { childEnvironment } from '../support/environment.ts';
import { freshRepository, NPM_ENVIRONMENT } from '../support/fresh-copy.ts';
import { NOWHERE, scratchDirectory } from '../support/rig.ts';
import { controlPlaneBinaries, INSTALL_TIMEOUT_MS } from '../support/tools.ts';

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

  it("works when installed from a git URL with the README's command, is small, and names what it is built from", async () => {
    const [source, prefix] = [await freshRepository(), scratchDirectory()];
    const [command] = /^npm install --global .*git\+.*$/m.exec(readFileSync(join(ROOT, 'README.md'), 'utf8'));
    const env = {
      ...NPM_ENVIRONMENT,
      npm_config_prefix: prefix,
      REPOSITORY: pathToFileURL(source.path).href,
    };
    await run('sh', ['-c', command], { cwd: scratchDirectory(), env });

    const installed = join(prefix, 'lib/node_modules', packageJson.name);
    const read = (path) => readFileSync(join(installed, path), 'utf8');
    const [kibibytes] = /^\d+/.exec(await run('du', ['-sk', prefix]));
    assert.ok(Number(kibibytes) * 1024 < 15e6, `${kibibytes} KiB`);
    for (const path of [
      'chart/templates/controller.yaml',
      'manifests/outscale.yaml',
      'policies/aws-iam.json',
    ])
      assert.ok(existsSync(join(installed, 'config', path)), path);

    const { components } = JSON.parse(read('dist/sbom.cdx.json'));
    const names = components.map(({ name }) => name);
    for (const name of [
      '@aws-sdk/client-ec2',
      '@grpc/grpc-js',
      '@kubernetes/client-node',
      'pino',
      'sonic-boom',
    ])
      assert.ok(names.includes(name), name);
    assert.ok(!names.includes('mocha'));
    const licences = read('dist/THIRD-PARTY-LICENSES.txt').split(/\n={80}\n/);
    assert.deepEqual(
      licences.map((text) => text.trim().split(' ')[0]),
      names,
    );
    assert.match(licences[names.indexOf('pino')], /Permission is hereby granted/);

    await assertSandboxPasses(join(prefix, 'bin/outrigger'), []);
  });

  it("runs on the image's release of Node", async () => {
    await assertSandboxPasses(await findTool('node'), [BUNDLE]);
  });
});
