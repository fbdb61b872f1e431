import { existsSync } from 'node:fs';
import { lstat, mkdir, rm, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, relative, resolve } from 'node:path';
import { createScratch } from '../processes/scratch.ts';

export function cacheDirectory(env: NodeJS.ProcessEnv): string {
  return resolve(
    env.OUTRIGGER_CACHE_DIR || join(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'outrigger'),
  );
}

/** Where a finished install is, if there is one. */
export function findCached(cache: string, name: string): string | undefined {
  const entry = join(cache, name);
  return existsSync(entry) ? entry : undefined;
}

/**
 * Has `fill` make a directory, and enters it in the cache only if that succeeds.
 *
 * Each attempt has its own directory and is published by one symlink, so there is no lock to go
 * stale and no half of an install to find. A rename would not do: conda writes the path into scripts.
 */
export async function addToCache(
  cache: string,
  name: string,
  fill: (directory: string) => Promise<void>,
): Promise<string> {
  const entry = join(cache, name);
  const installs = join(cache, 'installs');
  await mkdir(installs, { recursive: true });
  const attempt = createScratch(name, installs);
  const directory = join(attempt.path, 'root');
  try {
    await fill(directory);
    // A link whose install somebody has deleted would block the name for good.
    if (await isDangling(entry)) await rm(entry, { force: true });
    await symlink(relative(cache, directory), entry);
    attempt.keep();
  } catch (error) {
    await attempt.remove();
    const someoneElseFinished = existsSync(entry);
    if (!someoneElseFinished) throw error;
  }
  return entry;
}

async function isDangling(link: string): Promise<boolean> {
  const isLink = await lstat(link).then(
    (stats) => stats.isSymbolicLink(),
    () => false,
  );
  return isLink && !existsSync(link);
}
