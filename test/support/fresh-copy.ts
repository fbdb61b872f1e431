import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, run } from './delivery-tools.ts';
import { userEnvironment } from './environment.ts';
import { scratchDirectory } from './scratch.ts';

const NOT_IN_A_CLONE = ['.git', 'dist', 'node_modules', 'release'];

/** The user's own, less the settings that an outer `npm test` hands down. */
export const NPM_ENVIRONMENT = {
  ...Object.fromEntries(
    Object.entries(userEnvironment).filter(
      ([name]) => !/^npm_(config_(local_)?prefix|package_|lifecycle_)/.test(name),
    ),
  ),
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
  npm_config_fund: 'false',
};

/** A repository whose one commit is the working tree, so that changes count before they are committed. */
export async function freshRepository() {
  const path = scratchDirectory();
  for (const name of readdirSync(ROOT))
    if (!NOT_IN_A_CLONE.includes(name)) cpSync(join(ROOT, name), join(path, name), { recursive: true });
  const git = (...args: string[]) =>
    run('git', ['-c', 'user.name=test', '-c', 'user.email=test@localhost', ...args], { cwd: path });
  await git('init');
  await git('add', '--all');
  await git('commit', '--message=Everything');
  return { path, git };
}
