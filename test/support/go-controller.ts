import { accessByEnvironment, type CloudAddress } from '../../sandbox/cloud-access.ts';
import { Program } from '../../sandbox/processes/program.ts';
import { foreignEnvironment, NOWHERE } from './environment.ts';
import { scratchFile } from './scratch.ts';
import { afterTest, onFailure } from './teardown.ts';

const LINES_ON_FAILURE = 30;

/**
 * Starts the cloud's own Go controller and waits until it is at work. It is killed after the test.
 *
 * Both find their cluster through the emulated metadata service. cloud-provider-osc has that address in
 * its code, but the AWS SDK beneath it prefers AWS_EC2_METADATA_SERVICE_ENDPOINT.
 */
export async function launchGoController(
  binary: string,
  { cloud, controlPlane }: { cloud: CloudAddress; controlPlane: { kubeconfig: string } },
  { config = '', args = [] }: { config?: string; args?: string[] },
) {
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
    ...args,
  ];
  const peer = new Program(binary, flags, { name, env });
  afterTest(() => peer.kill());
  onFailure(() => `The last lines from ${name}:\n${peer.tail(LINES_ON_FAILURE)}`);
  await peer.until('start', () => peer.output.includes('Starting service controller'));
  return peer;
}
