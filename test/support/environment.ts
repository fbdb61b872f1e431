import { withoutCloudAccess } from '../../sandbox/processes/environment.ts';
import { JOURNAL } from './guard/journal.ts';
import { blockingProxyEnvironment } from './guard/blocking-proxy.ts';
import { preloadOption } from './preloads.ts';
import { scratchDirectory, scratchFile } from './scratch.ts';

/** The environment as the user gave it, proxies and all. Only installers get it. */
export const userEnvironment = { ...process.env };

/** A loopback address where nothing listens. */
export const NOWHERE = 'http://127.0.0.1:1';

/**
 * Removes the user's keys and proxies from this process's environment, and loads the network guard in its
 * Node children.
 */
export function isolateEnvironment() {
  if (process.env.NODE_OPTIONS?.includes(guardOption())) return;
  const kept = withoutCloudAccess(process.env);
  for (const name of Object.keys(process.env)) if (!(name in kept)) Reflect.deleteProperty(process.env, name);
  process.env.NODE_OPTIONS = `${process.env.NODE_OPTIONS ?? ''} ${guardOption()}`.trim();
}

export function openJournal() {
  process.env[JOURNAL] = scratchFile('refusals', '');
}

/** For a Node child: guarded, with an empty home and no metadata service. `undefined` unsets a variable. */
export function childEnvironment(overrides: NodeJS.ProcessEnv = {}): NodeJS.ProcessEnv {
  return {
    PATH: process.env.PATH,
    TMPDIR: process.env.TMPDIR,
    HOME: scratchDirectory(),
    NODE_OPTIONS: guardOption(),
    [JOURNAL]: process.env[JOURNAL],
    ...overrides,
    // Never unset, since the default is the real address.
    AWS_EC2_METADATA_SERVICE_ENDPOINT: overrides.AWS_EC2_METADATA_SERVICE_ENDPOINT || NOWHERE,
  };
}

/** For a Go or Python child. */
export async function foreignEnvironment(overrides: NodeJS.ProcessEnv = {}) {
  return childEnvironment({
    ...(await blockingProxyEnvironment()),
    AWS_EC2_METADATA_DISABLED: 'true',
    ...overrides,
  });
}

function guardOption() {
  return preloadOption('./guard/preload.ts');
}
