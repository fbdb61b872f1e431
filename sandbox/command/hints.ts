// Command lines for the user to paste.
import { basename, dirname, relative } from 'node:path';
import type { Cloud } from '../cloud/index.ts';
import type { Service } from '../control-plane/objects.ts';
import { findExecutable } from '../tools/search-path.ts';
import type { ConsoleOutput } from './console-output.ts';
import { CONTROLLER_BUNDLE } from './controller.ts';
import { EXAMPLE_POOL } from './pools.ts';
import { addressOf } from './workloads.ts';

export interface SandboxInfo {
  cloud: Cloud;
  clusterId: string;
  kubeconfig: string;
  kubectl: string;
  logFile: string;
  sample: Service;
  instanceId: string;
}

/**
 * One line for each TCP port. A balancer's DNS name does not resolve, so curl uses the emulator's HTTP proxy.
 */
export function curlLines(cloud: Cloud, service: Service): string[] {
  const host = addressOf(service);
  if (!host) return [];
  const { balancers, networkBalancers } = cloud.state;
  const balancer =
    [...balancers.values()].find(({ dnsName, publicIp }) => host === dnsName || host === publicIp) ??
    [...networkBalancers.values()].find(({ dnsName }) => host === dnsName);
  // NO_PROXY overrules even -x, and often lists the clouds' domains.
  const noProxyFlag = process.env.NO_PROXY || process.env.no_proxy ? " --noproxy ''" : '';
  const tcpPorts = service.spec.ports?.filter(({ protocol }) => protocol === 'TCP') ?? [];
  return tcpPorts.map(({ port }) => {
    const isTls = balancer?.listeners.some((listener) => listener.port === port && listener.certificateId);
    const url = new URL(`${isTls ? 'https' : 'http'}://${host}:${port}`).href;
    return `curl${isTls ? ' -k' : ''}${noProxyFlag} -x ${cloud.endpoints.httpProxy} ${url}`;
  });
}

export function nextSteps(output: ConsoleOutput, info: SandboxInfo): string {
  const { cloud, clusterId, kubeconfig, kubectl, logFile, sample, instanceId } = info;
  const hasKubectl = findExecutable('kubectl', process.env.PATH) !== undefined;
  const sandbox = `${ownCommand()} sandbox`;
  const instance = `${sandbox} instance`;
  const { name } = sample.metadata;
  const sections = {
    'Look around': [
      `export KUBECONFIG=${quote(kubeconfig)}`,
      ...(hasKubectl ? [] : [`export PATH="$PATH":${quote(dirname(kubectl))}`]),
      'kubectl get nodes,services -o wide',
      ...curlLines(cloud, sample),
      `tail ${quote(logFile)}`,
    ],
    'Run the tools': [
      ...['status', `inspect ${name}`, 'plan', 'doctor', 'orphans'].map((tool) => `${sandbox} run ${tool}`),
      `${sandbox} run teardown --cluster-id=${clusterId} --region=${cloud.region}`,
    ],
    "Change the cloud behind the controller's back": [
      `${sandbox} change delete-listener ${name}`,
      `${instance} fail-probes ${instanceId}`,
    ],
    'Add something for an annotation to name': ['certificate', 'public-ip', 'subnet'].map(
      (resource) => `${sandbox} add ${resource}`,
    ),
    'Add a Service, and its curl line appears here': ['kubectl create service loadbalancer shop --tcp=8080'],
    'Add a node pool, and roll it to another image': [
      `kubectl apply -f ${quote(EXAMPLE_POOL)}`,
      'kubectl -n kube-system get nodepools,machines',
      `kubectl -n kube-system patch nodepool workers --type=merge -p '{"spec":{"template":{"image":{"name":"worker-2"}}}}'`,
    ],
    'Play with the instances': [
      `${instance} list`,
      `${instance} join`,
      `${instance} terminate ${instanceId}`,
    ],
  };
  return [
    output.styled('bold', 'The sandbox is up. In another terminal:'),
    ...Object.entries(sections).map(([title, lines]) =>
      [output.styled('dim', `# ${title}`), ...lines].map((line) => `  ${line}`).join('\n'),
    ),
    'Press Ctrl-C to take it all down.',
  ].join('\n\n');
}

function ownCommand(): string {
  const isInstalled = basename(process.argv[1] ?? '') === 'outrigger';
  return isInstalled ? 'outrigger' : `node ${quote(relative(process.cwd(), CONTROLLER_BUNDLE))}`;
}

function quote(word: string): string {
  return /^[\w./+-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
