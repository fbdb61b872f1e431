import { rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { Program } from '../processes/program.ts';
import { addToCache, cacheDirectory, findCached } from './cache.ts';
import { followDownloads } from './conda-progress.ts';
import type { InstallOptions } from './install.ts';
import { findExecutable } from './search-path.ts';

export interface CondaEnvironment {
  /** Its name in the cache. It carries the version, so that a new version is a new install. */
  name: string;
  packages: string[];
  programs: string[];
}

const INSTALLERS = ['micromamba', 'mamba', 'conda'];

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
    // Not the user's own package cache, which an install that is killed half-way could damage.
    const downloads = `${prefix}-downloads`;
    const install = new Program(installer, [...args, ...packages], {
      env: { ...env, CONDA_PKGS_DIRS: downloads },
    });
    await followDownloads(install, downloads, onProgress);
    await rm(downloads, { recursive: true, force: true });
    if ((await install.exited).code !== 0) throw install.failure();

    const missing = programs.filter((program) => !findExecutable(program, join(prefix, 'bin')));
    if (missing.length > 0) throw install.failure(`did not install ${missing.join(', ')}`);
  });
  return join(installed, 'bin');
}
