// A base image made from programs on this machine, so that the Dockerfile builds with no image registry.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { findExecutable } from '../../sandbox/tools/search-path.ts';
import { findTool } from '../support/delivery-tools.ts';
import { userEnvironment } from '../support/environment.ts';
import { scratchDirectory } from '../support/scratch.ts';

const SHELL_TOOLS = ['sh', 'env', 'ln', 'chmod'];

/** Its root file system, laid out as Node's slim image is: /bin is a link, and only root may enter /root. */
export async function standInRoot() {
  const root = join(scratchDirectory(), 'root');
  const node = await findTool('node');
  const prefix = dirname(dirname(node));
  const copy = (from: string, to = from) =>
    cpSync(from, join(root, to), { recursive: true, dereference: true });

  const tools = SHELL_TOOLS.map((name) => [findExecutable(name, '/usr/bin:/bin'), `/usr/bin/${name}`]);
  for (const [program, place] of [...tools, [node, '/usr/local/bin/node']]) {
    copy(program, place);
    for (const library of librariesOf(program)) {
      copy(library, library.replace(/^.*\/bin\/\.\.\/lib\//, '/usr/local/lib/'));
    }
  }
  copy(join(prefix, 'lib/node_modules/npm'), '/usr/local/lib/node_modules/npm');
  symlinkSync('../lib/node_modules/npm/bin/npm-cli.js', join(root, 'usr/local/bin/npm'));
  symlinkSync('usr/bin', join(root, 'bin'));
  mkdirSync(join(root, 'root'), { mode: 0o700 });
  mkdirSync(join(root, 'etc'));
  writeFileSync(join(root, 'etc/passwd'), 'root:x:0:0:root:/root:/bin/sh\n');
  return root;
}

function librariesOf(program: string) {
  return execFileSync('ldd', [program], { encoding: 'utf8' }).match(/\/\S+(?= \(0x)/g);
}

/** Build flags that give the image's npm this machine's cache and registry settings. */
export function npmAccess() {
  const config = (key: string) =>
    execFileSync('npm', ['config', 'get', key], { env: userEnvironment, encoding: 'utf8' }).trim();
  const authority = userEnvironment.NODE_EXTRA_CA_CERTS;
  const settings = [
    `registry=${config('registry')}`,
    'cache=/npm/cache',
    'prefer-offline=true',
    'update-notifier=false',
  ];
  const npmrc = join(scratchDirectory(), 'npmrc');
  writeFileSync(npmrc, [...settings, ...(authority ? ['cafile=/npm/ca.pem'] : [])].join('\n'));
  const volumes = [`${npmrc}:/root/.npmrc:ro`, `${config('cache')}:/npm/cache`];
  return [...volumes, ...(authority ? [`${authority}:/npm/ca.pem:ro`] : [])].map(
    (volume) => `--volume=${volume}`,
  );
}
