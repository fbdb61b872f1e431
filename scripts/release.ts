// Builds everything that a release consists of, from the tagged commit that is checked out. It publishes nothing.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  copyFileSync,
  createReadStream,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { parseArgs } from 'node:util';
import { parse } from 'yaml';
import manifest from '../package.json' with { type: 'json' };
import { installFromConda } from '../sandbox/tools/conda.ts';
import { findExecutable } from '../sandbox/tools/search-path.ts';
import { messageOf } from '../src/base/errors.ts';
import { environmentOf } from './tools.ts';

const BUILDERS = ['docker', 'podman', 'buildah'];
const { version } = manifest;
const DIRECTORY = join('release', version);

function output(program: string, ...args: string[]): string {
  return execFileSync(program, args, { encoding: 'utf8' }).trim();
}

function run(program: string, ...args: string[]): void {
  execFileSync(program, args, { stdio: 'inherit' });
}

function checkCommit(): void {
  if (output('git', 'status', '--porcelain'))
    throw new Error('The checkout has changes that are not committed. Commit or remove them.');
  if (!output('git', 'tag', '--points-at', 'HEAD').split('\n').includes(`v${version}`))
    throw new Error(`This commit lacks the tag of package.json's version. Run: git tag v${version}`);
  const chart = parse(readFileSync('config/chart/Chart.yaml', 'utf8')) as Record<string, unknown>;
  if (chart.version !== version || chart.appVersion !== version)
    throw new Error(`Set version and appVersion in config/chart/Chart.yaml to ${version}.`);
}

function buildImage(builder: string, repository: string, buildArgs: readonly string[]): void {
  const [image, file] = [`${repository}:${version}`, join(DIRECTORY, `outrigger-image-${version}.tar`)];
  const labels = Object.entries({ version, revision: output('git', 'rev-parse', 'HEAD') }).map(
    ([name, value]) => `--label=org.opencontainers.image.${name}=${value}`,
  );
  run(builder, 'build', ...buildArgs, ...labels, `--tag=${image}`, '.');
  if (builder === 'buildah') run(builder, 'push', image, `docker-archive:${file}:${image}`);
  else run(builder, 'save', `--output=${file}`, image);
}

/** In the format of `sha256sum --check`. */
async function writeChecksums(): Promise<void> {
  let lines = '';
  for (const name of readdirSync(DIRECTORY).sort()) {
    const hash = createHash('sha256');
    await pipeline(createReadStream(join(DIRECTORY, name)), hash);
    lines += `${hash.digest('hex')}  ${name}\n`;
  }
  writeFileSync(join(DIRECTORY, 'SHA256SUMS'), lines);
}

async function release(): Promise<void> {
  const { values, positionals: buildArgs } = parseArgs({
    allowPositionals: true,
    options: { image: { type: 'string', default: 'localhost/outrigger' }, builder: { type: 'string' } },
  });
  checkCommit();
  const choices = BUILDERS.filter((name) => name === (values.builder ?? name));
  const builder = choices.find((name) => findExecutable(name, process.env.PATH));
  if (!builder)
    throw new Error(`The image needs one of ${BUILDERS.join(', ')} on PATH. --builder picks one.`);
  const helm = join(
    await installFromConda(environmentOf('helm'), { env: process.env, onProgress: console.error }),
    'helm',
  );

  rmSync(DIRECTORY, { recursive: true, force: true });
  mkdirSync(DIRECTORY, { recursive: true });
  rmSync('dist', { recursive: true, force: true });
  run('npm', 'run', '--silent', 'build');
  run('npm', 'pack', '--silent', `--pack-destination=${DIRECTORY}`);
  copyFileSync('dist/sbom.cdx.json', join(DIRECTORY, `outrigger-${version}.cdx.json`));
  run(helm, 'package', 'config/chart', `--destination=${DIRECTORY}`);
  buildImage(builder, values.image, buildArgs);
  await writeChecksums();
  console.log(`${DIRECTORY} holds ${readdirSync(DIRECTORY).join(', ')}.`);
}

await release().catch((error: unknown) => {
  console.error(`release: ${messageOf(error)}`);
  process.exitCode = 1;
});
