import { accessByEnvironment } from '../../sandbox/cloud-access.ts';
import { Program } from '../../sandbox/processes/program.ts';
import { foreignEnvironment, NOWHERE } from '../support/environment.ts';
import { scratchFile } from '../support/scratch.ts';
import { afterTest, onFailure } from '../support/teardown.ts';
import type { World } from '../support/world.ts';
import { binaryOf } from './binaries.ts';

const LINES_ON_FAILURE = 30;
const WAIT_MS = 60_000;

/**
 * Starts the cloud's own Go controller and waits until it is at work. It is killed after the test.
 *
 * Both find their cluster through the emulated metadata service. cloud-provider-osc has that address in
 * its code, but the AWS SDK beneath it prefers AWS_EC2_METADATA_SERVICE_ENDPOINT.
 */
export async function startGoController({ cloud, controlPlane }: World, config = '') {
  const name = `cloud-provider-${cloud.dialect}` as const;
  const env = await foreignEnvironment({
    ...accessByEnvironment(cloud, 'oapi+lbu'),
    AWS_EC2_METADATA_DISABLED: 'false',
    // For the APIs that the emulator lacks, such as KMS.
    AWS_ENDPOINT_URL: NOWHERE,
  });
  const flags = [
    `--cloud-provider=${cloud.dialect}`,
    `--cloud-config=${scratchFile('cloud.conf', config)}`,
    `--kubeconfig=${controlPlane.kubeconfig}`,
    '--configure-cloud-routes=false',
    '--leader-elect=false',
    '--bind-address=127.0.0.1',
    '--secure-port=0',
    '--webhook-secure-port=0',
    '--kube-api-qps=200',
    '-v=2',
  ];
  const peer = new Program(binaryOf(name), flags, { name, env });
  afterTest(() => peer.kill());
  onFailure(() => `The last lines from ${name}:\n${peer.tail(LINES_ON_FAILURE)}`);
  await peer.until('start', () => peer.output.includes('Starting service controller'));
  return peer;
}

/** Waits until this run of the peer has reconciled each Service, given as `namespace/name`. */
export async function untilEnsured(peer: Program, keys: string[]) {
  for (const key of keys) {
    const event = new RegExp(`object="${key}".* reason="EnsuredLoadBalancer"`);
    await peer.until(`ensure ${key}`, () => event.test(peer.output), WAIT_MS);
  }
}
