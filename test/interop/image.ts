// The Dockerfile, built and run by buildah. It needs no engine, and keeps its images in a scratch directory.
import { chmodSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { launch, run, systemTool } from '../support/delivery-tools.ts';
import { childEnvironment, userEnvironment } from '../support/environment.ts';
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
  await buildah(
    'build',
    policy,
    '--isolation=chroot',
    '--pull=never',
    ...bases,
    ...npmAccess(),
    '--tag=outrigger',
    '.',
  );

  const container = await buildah('from', policy, '--pull=never', 'localhost/outrigger');
  const { config } = JSON.parse(await buildah('inspect', '--type=image', 'localhost/outrigger')).OCIv1;
  return {
    config,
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
