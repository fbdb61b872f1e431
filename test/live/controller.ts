import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { accessByEnvironment } from '../../sandbox/cloud-access.ts';
import { withoutCloudAccess } from '../../sandbox/processes/environment.ts';
import { Program } from '../../sandbox/processes/program.ts';
import { createScratch } from '../../sandbox/processes/scratch.ts';
import type { Account } from './account.ts';

const BUNDLE = fileURLToPath(new URL('../../dist/outrigger.js', import.meta.url));
/** Nothing listens here. It stands for every service that the user did not name. */
const NOWHERE = 'http://127.0.0.1:1';

/** The built command, with the named endpoints and keys and no others. Given OAPI, it gets no FCU. */
export async function startController(
  { settings, prefix }: Account,
  zone: string,
  kubeconfig: string,
  oapiUrl?: string,
) {
  const { cloud, region, credentials, computeUrl, balancingUrl, vpcId, subnetId } = settings;
  const home = createScratch('outrigger-live').path;
  const configFile = join(home, 'cloud.conf');
  const keys = {
    Zone: zone,
    VPC: vpcId,
    SubnetID: subnetId,
    KubernetesClusterID: prefix,
    DisableStrictZoneCheck: true,
    // The one rule that an NLB then needs on the Nodes refers to its group, by which the clean-up finds it.
    ...(cloud === 'aws' && { NLBSecurityGroupMode: 'Managed' }),
  };
  writeFileSync(
    configFile,
    ['[Global]', ...Object.entries(keys).map((entry) => entry.join(' = '))].join('\n'),
  );
  const endpoints = {
    compute: oapiUrl ? NOWHERE : computeUrl,
    loadBalancing: balancingUrl,
    oapi: oapiUrl ?? NOWHERE,
    sts: NOWHERE,
    metadata: NOWHERE,
  };
  const env = {
    ...withoutCloudAccess(process.env),
    ...accessByEnvironment({ dialect: cloud, region, credentials, endpoints }),
    AWS_SESSION_TOKEN: credentials.sessionToken,
    HOME: home,
  };
  const flags = [
    `--cloud-provider=${cloud}`,
    `--cloud-config=${configFile}`,
    `--kubeconfig=${kubeconfig}`,
    '--controllers=cloud-node,service',
    '--configure-cloud-routes=false',
    '--leader-elect=false',
    '--secure-port=0',
  ];
  const controller = new Program(process.execPath, [BUNDLE, ...flags], { name: 'outrigger', env });
  await controller.until('start', () => controller.output.includes('controllers started'));
  return controller;
}
