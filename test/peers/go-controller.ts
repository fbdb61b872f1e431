import type { Program } from '../../sandbox/processes/program.ts';
import { launchGoController } from '../support/go-controller.ts';
import type { World } from '../support/world.ts';
import { binaryOf } from './binaries.ts';

const WAIT_MS = 60_000;

export function startGoController(world: World, config = '') {
  const binary = binaryOf(`cloud-provider-${world.cloud.dialect}`);
  return launchGoController(binary, world, { config, args: ['--kube-api-qps=200', '-v=2'] });
}

/** Waits until this run of the peer has reconciled each Service, given as `namespace/name`. */
export async function untilEnsured(peer: Program, keys: string[]) {
  for (const key of keys) {
    const event = new RegExp(`object="${key}".* reason="EnsuredLoadBalancer"`);
    await peer.until(`ensure ${key}`, () => event.test(peer.output), WAIT_MS);
  }
}
