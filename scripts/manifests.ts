// Renders the chart into config/manifests, or into the directory that is given.
import { execFileSync } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { installFromConda } from '../sandbox/tools/conda.ts';
import { environmentOf } from './tools.ts';

const HEADER = '# Rendered from config/chart by "npm run manifests".\n';

const MANIFESTS: Readonly<Record<string, string>> = {
  outscale: 'cloudProvider=osc',
  'outscale-preflight': 'cloudProvider=osc,controller.enabled=false,preflight.enabled=true',
  'outscale-labeler': 'cloudProvider=osc,controller.enabled=false,labeler.enabled=true',
  aws: 'cloudProvider=aws',
  'aws-preflight': 'cloudProvider=aws,controller.enabled=false,preflight.enabled=true',
  monitoring:
    'cloudProvider=aws,controller.enabled=false,monitoring.serviceMonitor=true,monitoring.alerts=true',
};

const [directory = 'config/manifests'] = process.argv.slice(2);
const bin = await installFromConda(environmentOf('helm'), { env: process.env, onProgress: console.error });

for (const [name, values] of Object.entries(MANIFESTS)) {
  const args = ['template', 'outrigger', 'config/chart', '--namespace=kube-system', `--set=${values}`];
  const rendered = execFileSync(join(bin, 'helm'), [...args, `--kubeconfig=${devNull}`], {
    encoding: 'utf8',
  });
  const tidy = rendered.replace(/^(# Source: .*)?\n/gm, '');
  await writeFile(join(directory, `${name}.yaml`), HEADER + tidy);
}
