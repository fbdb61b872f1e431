import { appendFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { accessByEnvironment } from '../cloud-access.ts';
import type { Cloud, Cluster } from '../cloud/index.ts';
import { withoutCloudAccess } from '../processes/environment.ts';
import { Program } from '../processes/program.ts';

/** The bundles sit side by side in dist/. */
export const CONTROLLER_BUNDLE = fileURLToPath(new URL('./outrigger.js', import.meta.url));

export interface ControllerOptions {
  cloud: Cloud;
  kubeconfig: string;
  /** Replaces the user's home directory, which may hold real cloud profiles. */
  home: string;
  logFile: string;
  args: string[];
}

/** Runs the controller as it is shipped. It learns its zone and cluster from the emulated metadata. */
export function launchController({ cloud, kubeconfig, home, logFile, args }: ControllerOptions): Program {
  const hasPodRange = args.some((arg) => arg.startsWith('--cluster-cidr'));
  const flags = [
    `--cloud-provider=${cloud.dialect}`,
    `--kubeconfig=${kubeconfig}`,
    `--configure-cloud-routes=${hasPodRange}`,
    ...(args.some((arg) => arg.startsWith('--controllers')) ? [] : ['--controllers=*,nodepool']),
    '--node-monitor-period=1s',
    '--leader-elect=false',
    '--secure-port=0',
  ];
  const controller = new Program(process.execPath, [CONTROLLER_BUNDLE, ...flags, ...args], {
    name: 'the controller',
    env: { ...withoutCloudAccess(process.env), ...accessByEnvironment(cloud), HOME: home },
  });
  writeFileSync(logFile, '');
  return controller.on('line', (line) => appendFileSync(logFile, `${line}\n`));
}

export function untilStarted(controller: Program): Promise<void> {
  return controller.until('start', () => controller.output.includes('"msg":"controllers started"'));
}

/** A cloud config written for a real cluster would otherwise fail much later, as a refused signature. */
export function checkClusterIdentity(
  controller: Program,
  { region }: Cloud,
  { clusterId, vpc }: Cluster,
): void {
  const line = controller.output.split('\n').find((each) => each.includes('"msg":"cloud found"'));
  const found = JSON.parse(line ?? '{}') as Record<string, unknown>;
  const differences = Object.entries({ region, vpc: vpc.id, cluster: clusterId })
    .filter(([fact, value]) => found[fact] !== value)
    .map(([fact, value]) => `${fact} ${String(found[fact])}, not ${value}`);
  if (differences.length === 0) return;
  throw new Error(
    `the cloud config describes another cluster than the emulated one: ${differences.join('; ')}. ` +
      'Leave out Zone, Region, VPC, SubnetID and the cluster ID.',
  );
}
