/// <reference types="mocha" />
// The programs of other projects that these tests run. The user builds them, and names them by variable.
import { accessSync, constants } from 'node:fs';
import { resolve } from 'node:path';
import { sharedControlPlane } from '../support/shared-control-plane.ts';
import { INSTALL_TIMEOUT_MS } from '../support/tools.ts';

const VARIABLES = {
  'cloud-provider-osc': 'PEER_OSC',
  'cloud-provider-aws': 'PEER_AWS',
  feint: 'PEER_FEINT',
};

export type PeerName = keyof typeof VARIABLES;

/** Call it in a `describe`. Without the binary, its tests fail: a skip would read as a pass. */
export function needsBinary(name: PeerName) {
  before(`find ${name}`, async function () {
    binaryOf(name);
    this.timeout(INSTALL_TIMEOUT_MS);
    await sharedControlPlane();
  });
}

export function binaryOf(name: PeerName) {
  const variable = VARIABLES[name];
  const given = process.env[variable];
  if (!given) {
    throw new Error(
      `Set ${variable} to the path of a ${name} binary, or choose another peer: ` +
        'npm run test:peers -- --grep=NAME. See docs/clouds.md.',
    );
  }
  // npm runs a script in the package's directory, which need not be the user's.
  const path = resolve(process.env.INIT_CWD ?? '.', given);
  try {
    accessSync(path, constants.X_OK);
  } catch (cause) {
    throw new Error(`${variable} must be the path of a ${name} binary, and ${path} cannot be run.`, {
      cause,
    });
  }
  return path;
}
