import { basename, join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { Program } from '../processes/program.ts';
import { addToCache, cacheDirectory, findCached } from './cache.ts';
import type { InstallOptions } from './install.ts';
import { findExecutable } from './search-path.ts';

export interface CondaEnvironment {
  /** Its name in the cache. It carries the version, so that a new version is a new install. */
  name: string;
  packages: string[];
  programs: string[];
}

const INSTALLERS = ['micromamba', 'mamba', 'conda'];
// The rest of an installer's output is tables and advice on activating the environment.
const WORTH_SHOWING =
  /^(Total download|Downloading|Linking|Collecting|Solving|(Preparing|Executing) transaction)/;

export function findCondaInstaller(env: NodeJS.ProcessEnv): string | undefined {
  return INSTALLERS.map((name) => findExecutable(name, env.PATH)).find((path) => path !== undefined);
}

/** Installs packages from conda-forge, unless the cache has them, and gives their `bin` directory. */
export async function installFromConda(
  { name, packages, programs }: CondaEnvironment,
  { env, onProgress }: InstallOptions,
): Promise<string> {
  const cache = cacheDirectory(env);
  const cached = findCached(cache, name);
  if (cached) return join(cached, 'bin');

  const installer = findCondaInstaller(env);
  if (!installer)
    throw new Error(`installing ${packages.join(', ')} needs micromamba, mamba or conda on PATH`);

  onProgress(`installing ${packages.join(', ')} with ${basename(installer)}`);
  const installed = await addToCache(cache, name, async (prefix) => {
    const args = ['create', '--yes', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
    const install = new Program(installer, [...args, ...packages], { env });
    install.on('line', (line) => {
      const status = stripVTControlCharacters(line).trim();
      if (WORTH_SHOWING.test(status)) onProgress(status);
    });
    if ((await install.exited).code !== 0) throw install.failure();

    const missing = programs.filter((program) => !findExecutable(program, join(prefix, 'bin')));
    if (missing.length > 0) throw install.failure(`did not install ${missing.join(', ')}`);
  });
  return join(installed, 'bin');
}
