// Debian's cloud-init, unpacked and not installed: the package enables services that would ask a metadata
// address for settings at the next boot.
import { execFile } from 'node:child_process';
import { mkdir, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { addToCache, cacheDirectory, findCached } from '../../sandbox/tools/cache.ts';
import { run } from './delivery-tools.ts';
import { foreignEnvironment, userEnvironment } from './environment.ts';
import { outsideGuard } from './guard/exemption.ts';
import { scratchFile } from './scratch.ts';

const NAME = 'cloud-init';
/** The system's, which has the libraries that .ci/run installs. */
const PYTHON = '/usr/bin/python3';
const LIBRARY = 'usr/lib/python3/dist-packages';

/** Its Python library, downloaded on first use. */
export async function findCloudInit() {
  const cache = cacheDirectory(userEnvironment);
  return join(findCached(cache, NAME) ?? (await addToCache(cache, NAME, unpack)), LIBRARY);
}

async function unpack(cwd: string) {
  const exec = (command: string, ...args: string[]) =>
    outsideGuard(() => promisify(execFile)(command, args, { cwd, env: userEnvironment }));
  await mkdir(cwd);
  await exec('apt-get', 'download', NAME);
  await exec('dpkg-deb', '--extract', ...(await readdir(cwd)), '.');
}

/** Runs `cloud-init schema` on a file, which reads nothing else and opens no connection. */
export async function checkCloudConfig(text: string) {
  // Without jsonschema it would skip the check, and call any file valid.
  const main = 'import sys, jsonschema; from cloudinit.cmd.main import main; sys.exit(main())';
  const env = await foreignEnvironment({ PYTHONPATH: await findCloudInit() });
  return run(PYTHON, ['-c', main, 'schema', '--config-file', scratchFile('user-data', text)], { env });
}
