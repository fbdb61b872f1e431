// A release of the working tree, whose image is built and run by buildah. It needs no engine, and keeps its images in a scratch directory.
import { chmodSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import packageJson from '../../package.json' with { type: 'json' };
import { launch, ROOT, run, systemTool } from '../support/delivery-tools.ts';
import { childEnvironment, userEnvironment } from '../support/environment.ts';
import { freshRepository, NPM_ENVIRONMENT } from '../support/fresh-copy.ts';
import { JOURNAL, refuse } from '../support/guard/journal.ts';
import { scratchDirectory, scratchFile } from '../support/scratch.ts';
import { afterTest } from '../support/teardown.ts';
import { npmAccess, standInRoot } from './stand-in-base.ts';

export interface ContainerOptions {
  env?: NodeJS.ProcessEnv;
  /** By mount path, the files of each read-only volume. */
  volumes?: Record<string, Record<string, string>>;
}

export async function buildImage() {
  const program = systemTool('buildah');
  const store = [`--root=${scratchDirectory()}`, `--runroot=${scratchDirectory()}`, '--storage-driver=vfs'];
  const trust = { default: [{ type: 'insecureAcceptAnything' }] };
  const policy = `--signature-policy=${scratchFile('policy.json', JSON.stringify(trust))}`;
  const buildah = (...args: string[]) => run(program, [...store, ...args], { env: userEnvironment });

  const base = await buildah('from', policy, 'scratch');
  await buildah('copy', base, await standInRoot(), '/');
  await buildah('config', '--env=PATH=/usr/local/bin:/usr/bin', base);
  await buildah('commit', policy, '--rm', base, 'localhost/stand-in');
  const bases = ['BUILD', 'RUNTIME'].map((stage) => `--build-arg=${stage}_IMAGE=localhost/stand-in`);

  const { path, git } = await freshRepository();
  await git('tag', `v${packageJson.version}`);
  writeFileSync(join(path, '.git/info/exclude'), 'node_modules\n');
  symlinkSync(join(ROOT, 'node_modules'), join(path, 'node_modules'));
  // The release calls buildah by name, and must get the one with our store.
  const wrapper = scratchFile(
    'buildah',
    `#!/bin/sh\nexec ${[program, ...store].map((word) => `'${word}'`).join(' ')} "$@"\n`,
  );
  chmodSync(wrapper, 0o755);
  const buildArgs = [policy, '--isolation=chroot', '--pull=never', ...bases, ...npmAccess()];
  await run(
    process.execPath,
    ['--import=tsx', 'scripts/release.ts', '--builder=buildah', '--', ...buildArgs],
    {
      cwd: path,
      env: { ...NPM_ENVIRONMENT, PATH: `${dirname(wrapper)}:${process.env.PATH}` },
    },
  );

  const name = `localhost/outrigger:${packageJson.version}`;
  const container = await buildah('from', policy, '--pull=never', name);
  const { config } = JSON.parse(await buildah('inspect', '--type=image', name)).OCIv1;
  return {
    config,
    releaseDirectory: join(path, 'release', packageJson.version),
    /** Starts a command in it, as the image's user and behind the network guard. */
    async launch(command: string[], { env, volumes = {} }: ContainerOptions = {}) {
      const mounts = Object.entries(volumes).map(([path, files]) => `--volume=${volume(files)}:${path}:ro`);
      const args = ['run', '--isolation=chroot', '--cap-drop=ALL', ...guarded(env), ...mounts];
      return launch(program, [...store, ...args, container, '--', ...command], { name: command[0] });
    },
  };
}

/** With the modes that a kubelet gives a Secret's files. */
function volume(files: Record<string, string>) {
  const directory = join(scratchDirectory(), 'volume');
  mkdirSync(directory);
  for (const [name, text] of Object.entries(files))
    writeFileSync(join(directory, name), text, { mode: 0o644 });
  return directory;
}

/** The flags that set these variables, and carry the guard into the container and its refusals out. */
function guarded(env: NodeJS.ProcessEnv = {}) {
  const { NODE_OPTIONS, AWS_EC2_METADATA_SERVICE_ENDPOINT } = childEnvironment(env);
  const preload = readFileSync(fileURLToPath(NODE_OPTIONS.replace('--import=', '')), 'utf8');
  const directory = volume({ 'preload.mjs': preload, journal: '' });
  const journal = join(directory, 'journal');
  chmodSync(journal, 0o666);
  afterTest(() => readFileSync(journal, 'utf8').split('\n').filter(Boolean).forEach(refuse));
  const variables = {
    ...env,
    AWS_EC2_METADATA_SERVICE_ENDPOINT,
    NODE_OPTIONS: '--import=/guard/preload.mjs',
    [JOURNAL]: '/guard/journal',
  };
  return [
    `--volume=${directory}:/guard`,
    ...Object.entries(variables).map(([name, value]) => `--env=${name}=${value}`),
  ];
}
