import { formatList, without } from '../../base/lists.ts';
import type { ServicePort } from '../../kube/objects.ts';
import type { SettingName } from './annotations.ts';
import { notice, type Planning, refuse } from './diagnostics.ts';
import { BALANCER_TYPE_TITLES, type SpecContext } from './settings.ts';

// Which ports the Service offers.

/** The default one, and AWS's quota of further ones. */
const MAX_NLB_CERTIFICATES = 26;
export const LAST_PORT = 65535;

export interface Port extends ServicePort {
  readonly nodePort: number;
  readonly certificate?: string;
  /** Whether its backends get a PROXY header. */
  readonly isProxied: boolean;
}

export type Ports = readonly [Port, ...Port[]];

/** `protocols` are those that the balancer can carry. */
export function* desirePorts(context: SpecContext, protocols: readonly string[]): Planning<Ports> {
  const { service, settings, balancerType } = context;
  assertSupported(context, protocols);
  const { tlsPorts = ['*'], proxyProtocol = [] } = settings;
  const [certificate, ...more] = settings.certificate ?? [];
  const most = balancerType === 'NLB' ? MAX_NLB_CERTIFICATES : 1;
  if (more.length >= most)
    unsupported(
      `${settings.keyOf('certificate')} lists ${more.length + 1}, and ${BALANCER_TYPE_TITLES[balancerType]} takes ${most}: remove the others.`,
      'certificate',
    );
  const tlsWords = new Set<unknown>(tlsPorts.map(normalise));

  const ports: Port[] = [];
  for (const port of service.spec.ports) {
    const { nodePort } = port;
    if (!nodePort) {
      yield notice(
        'IgnoredSetting',
        `Port ${port.port} has no node port, so it gets no listener: give it one.`,
      );
      continue;
    }
    const hasTls = port.protocol === 'TCP' && wordsFor(port).some((word) => tlsWords.has(word));
    const isProxied = proxyProtocol === '*' || proxyProtocol.includes(nodePort);
    ports.push({ ...port, nodePort, isProxied, ...(hasTls && certificate && { certificate }) });
  }

  const knownWords = new Set(service.spec.ports.flatMap(wordsFor));
  const unmatched = formatList(tlsPorts.filter((word) => !knownWords.has(normalise(word))));
  if (unmatched)
    yield notice(
      'IgnoredSetting',
      `${settings.keyOf('tlsPorts')} names ${unmatched}, which the Service has no port for.`,
    );
  const unknown = without(
    proxyProtocol === '*' ? [] : proxyProtocol,
    ports.map(({ nodePort }) => nodePort),
  );
  if (unknown.length > 0) {
    const message = `${settings.keyOf('proxyProtocol')} names ${formatList(unknown.map(String))}: write node ports of the Service, or *.`;
    yield notice('IgnoredSetting', message);
  }

  const [first, ...others] = ports;
  if (first) return [first, ...others];
  return unsupported(
    'No port has a node port, which the balancer needs: set spec.allocateLoadBalancerNodePorts to true.',
  );
}

/** The words that name a port in an annotation. */
function wordsFor({ name, port }: ServicePort): unknown[] {
  return ['*', name, port];
}

function normalise(word: string): string | number {
  return /^\d+$/.test(word) ? Number(word) : word.toLowerCase();
}

export function unsupported(message: string, ...settings: SettingName[]): never {
  return refuse('UnsupportedService', message, ...settings);
}

function assertSupported(
  { cloud, service, settings, balancerType }: SpecContext,
  protocols: readonly string[],
): void {
  const { ports, sessionAffinity = 'None', loadBalancerIP, ipFamilies } = service.spec;
  const { balancerTypes, hasOapi } = cloud.profile.balancing;
  for (const { protocol, port } of ports.filter(({ protocol }) => !protocols.includes(protocol))) {
    unsupported(
      protocol === 'UDP' && balancerTypes.includes('NLB')
        ? `UDP on port ${port} is more than ${BALANCER_TYPE_TITLES[balancerType]} can do: set ${settings.keyOf('type')} to nlb.`
        : `${cloud.profile.title} has no load balancer for ${protocol}: remove port ${port}, or use a NodePort Service.`,
    );
  }
  if (ipFamilies.join() === 'IPv6')
    unsupported(
      'The balancer reaches the Nodes over IPv4, where kube-proxy does not serve a Service that is IPv6 only: set ' +
        'spec.ipFamilyPolicy to RequireDualStack.',
    );
  if (sessionAffinity !== 'None')
    unsupported('The balancer cannot keep a client on one Node: set spec.sessionAffinity to None.');
  if (loadBalancerIP && !hasOapi)
    unsupported(
      `spec.loadBalancerIP cannot be honoured: remove it, and use an NLB with ${settings.keyOf('elasticIps')}.`,
    );
}
