import { execFile } from 'node:child_process';
import { symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { extract } from 'tar';
import { scratchDirectory } from './scratch.ts';

/** Release 0.1.0. */
const COMMIT = '23928f4e76446278c77c7c7a8bdec4bf5d65b821';
const ROOT = fileURLToPath(new URL('../..', import.meta.url));

const run = promisify(execFile);

/** Unpacks the released commit from this repository's history, and gives its directory. */
export async function checkOutRelease() {
  const directory = scratchDirectory();
  const archive = join(directory, 'source.tar');
  await run('git', ['archive', `--output=${archive}`, COMMIT], { cwd: ROOT }).catch((cause) => {
    throw new Error(
      `The released commit ${COMMIT} cannot be read from this checkout. The upgrade test needs a Git ` +
        'clone with its history: in a shallow one, run "git fetch --unshallow".',
      { cause },
    );
  });
  await extract({ file: archive, cwd: directory });
  return directory;
}

/** Builds it with today's dependencies, and gives the bundle's path. */
export async function buildRelease() {
  const directory = await checkOutRelease();
  await symlink(join(ROOT, 'node_modules'), join(directory, 'node_modules'));
  await run(process.execPath, ['--import=tsx', 'scripts/build.ts'], { cwd: directory });
  return join(directory, 'dist', 'outrigger.js');
}
