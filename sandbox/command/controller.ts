import { appendFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { accessByEnvironment } from '../cloud-access.ts';
import type { Cloud, Cluster } from '../cloud/index.ts';
import { withoutCloudAccess } from '../processes/environment.ts';
import { Program } from '../processes/program.ts';
import type { ToolSettings } from './contact.ts';
import { DEFAULT_POD_RANGE } from './controller-manager.ts';
import type { SessionOptions } from './options.ts';

/** The bundles sit side by side in dist/. */
export const CONTROLLER_BUNDLE = fileURLToPath(new URL('./outrigger.js', import.meta.url));

/** `home` replaces the user's home directory, which may hold real cloud profiles. */
export function controllerSettings(
  cloud: Cloud,
  { policy, controllerArgs }: SessionOptions,
  kubeconfig: string,
  home: string,
): ToolSettings {
  // None of Outscale's published policies allows routes.
  const hasRoutes = !(policy && cloud.dialect === 'osc');
  const flags = [
    `--cloud-provider=${cloud.dialect}`,
    `--kubeconfig=${kubeconfig}`,
    ...(hasRoutes ? [`--cluster-cidr=${DEFAULT_POD_RANGE}`] : []),
    ...(controllerArgs.some((arg) => arg.startsWith('--controllers')) ? [] : ['--controllers=*,nodepool']),
    // The emulated cloud has no lag and no rate limit, and the user is watching.
    '--node-monitor-period=1s',
    '--cloud-resync-period=5s',
    '--cloud-read-lag=2s',
    '--leader-elect=false',
    '--secure-port=0',
  ];
  return { flags: [...flags, ...controllerArgs], variables: { ...accessByEnvironment(cloud), HOME: home } };
}

/** Runs the controller as it is shipped. It learns its zone and cluster from the emulated metadata. */
export function launchController({ flags, variables }: ToolSettings, logFile: string): Program {
  const controller = new Program(process.execPath, [CONTROLLER_BUNDLE, ...flags], {
    name: 'the controller',
    env: { ...withoutCloudAccess(process.env), ...variables },
  });
  writeFileSync(logFile, '');
  return controller.on('line', (line) => appendFileSync(logFile, `${line}\n`));
}

export function untilStarted(controller: Program): Promise<void> {
  return controller.until('start', () => controller.output.includes('controllers started'));
}

/** A cloud config written for a real cluster would otherwise fail much later, as a refused signature. */
export function checkClusterIdentity(
  controller: Program,
  { region }: Cloud,
  { clusterId, vpc }: Cluster,
): void {
  const line = controller.output.split('\n').find((each) => each.includes('cloud found')) ?? '';
  // The log may be JSON or text.
  const found = (fact: string): string =>
    new RegExp(`\\b${fact}(?:":"|=)([^"\\s]+)`).exec(line)?.[1] ?? 'none';
  const differences = Object.entries({ region, vpc: vpc.id, cluster: clusterId })
    .filter(([fact, value]) => found(fact) !== value)
    .map(([fact, value]) => `${fact} ${found(fact)}, not ${value}`);
  if (differences.length === 0) return;
  throw new Error(
    `the cloud config describes another cluster than the emulated one: ${differences.join('; ')}. ` +
      'Leave out Zone, Region, VPC, SubnetID and the cluster ID.',
  );
}
