import ipaddr from 'ipaddr.js';
import { UserError } from '../../base/errors.ts';
import { formatList, sameMembers, unique } from '../../base/lists.ts';
import type { ServicePort } from '../../kube/objects.ts';
import { quote } from '../diagnostics.ts';
import { BALANCER_TYPE_TITLES } from '../settings/settings.ts';
import { cidr, MAX_LIST_LENGTH } from '../settings/values.ts';
import type { PlanContext } from './context.ts';

// Which ports the Service offers, and to whom.

export const EVERYONE = '0.0.0.0/0';
const EVERYONE_ON_IPV6 = '::/0';

/** Twice what AWS allows in a group at most. Each port needs a rule for each range. */
const MAX_RULES = 2000;

export interface Port extends ServicePort {
  readonly nodePort: number;
  readonly certificate?: string;
}

export function desirePorts(context: PlanContext): [Port, ...Port[]] {
  const { service, settings, diagnostics } = context;
  assertSupported(context);
  const { certificate, tlsPorts = ['*'] } = settings;
  const names = ({ name, port }: ServicePort, word: string): boolean =>
    word === '*' || word.toLowerCase() === name || Number(word) === port;

  const ports: Port[] = [];
  for (const port of service.spec.ports) {
    const hasTls = port.protocol === 'TCP' && tlsPorts.some((word) => names(port, word));
    if (port.nodePort)
      ports.push({ ...port, nodePort: port.nodePort, ...(hasTls && certificate && { certificate }) });
    else
      diagnostics.notice(
        'IgnoredSetting',
        `Port ${port.port} has no node port, so it gets no listener: give it one.`,
      );
  }

  const unmatched = tlsPorts.filter((word) => !service.spec.ports.some((port) => names(port, word)));
  if (unmatched.length > 0) {
    const key = settings.keyOf('tlsPorts');
    diagnostics.notice(
      'IgnoredSetting',
      `${key} names ${formatList(unmatched)}, which the Service has no port for.`,
    );
  }
  for (const setting of ['tlsPorts', 'tlsPolicy'] as const) {
    if (certificate || !settings[setting]) continue;
    diagnostics.notice(
      'IgnoredSetting',
      `${settings.keyOf(setting)} has no effect without ${settings.keyOf('certificate')}.`,
    );
  }

  const [first, ...others] = ports;
  if (first) return [first, ...others];
  throw new UserError(
    'No port has a node port, which the balancer needs: set spec.allocateLoadBalancerNodePorts to true.',
    'UnsupportedService',
  );
}

/** The ranges that the Service restricts its clients to, or undefined if it does not. */
export function askedRanges({ service, settings, diagnostics }: PlanContext): readonly string[] | undefined {
  const written = service.spec.loadBalancerSourceRanges;
  if (written.length === 0) {
    if (settings.sourceRanges || !settings.invalid.has('sourceRanges')) return settings.sourceRanges;
    throw new UserError(
      `It is unclear who may connect: correct the annotation's key to ${settings.keyOf('sourceRanges')}.`,
      'InvalidSourceRanges',
    );
  }
  const refuse = (cause: string): never => {
    throw new UserError(`spec.loadBalancerSourceRanges ${cause}.`, 'InvalidSourceRanges');
  };
  if (written.length > MAX_LIST_LENGTH) refuse(`is too long: list at most ${MAX_LIST_LENGTH} ranges`);
  const ranges = unique(
    written.map(
      (range) => cidr.parse(range.trim(), range) ?? refuse(`holds ${quote(range)}: write ${cidr.expects}`),
    ),
  );
  if (settings.sourceRanges && !sameMembers(settings.sourceRanges, ranges)) {
    const key = settings.keyOf('sourceRanges');
    diagnostics.notice(
      'IgnoredSetting',
      `spec.loadBalancerSourceRanges wins over ${key}: remove one of them.`,
    );
  }
  return ranges;
}

/** The ranges to write rules for. */
export function admittedRanges(
  { diagnostics }: PlanContext,
  asked: readonly string[] | undefined,
  isDualStack: boolean,
): readonly string[] {
  if (isDualStack) return asked ?? [EVERYONE, EVERYONE_ON_IPV6];
  const ipv6 = asked?.filter(isIpv6) ?? [];
  if (ipv6.length > 0) {
    diagnostics.notice(
      'IgnoredSetting',
      `The balancer has no IPv6 address, so ${formatList(ipv6)} cannot connect.`,
    );
  }
  return asked?.filter((range) => !isIpv6(range)) ?? [EVERYONE];
}

/** Refuses before any rule is worked out, since a million of them would hold up every other Service. */
export function assertRulesFit(ports: readonly Port[], ranges: readonly string[]): void {
  if (ports.length * ranges.length <= MAX_RULES) return;
  throw new UserError(
    `${ports.length} ports and ${ranges.length} source ranges need more than ${MAX_RULES} rules: merge the ranges, or split the Service.`,
    'QuotaExceeded',
  );
}

export function isIpv6(range: string): boolean {
  return range.includes(':');
}

function assertSupported({ cloud, service, settings, balancerType }: PlanContext): void {
  const { ports, sessionAffinity = 'None', loadBalancerIP } = service.spec;
  const { balancerTypes, hasOapi } = cloud.profile.balancing;
  const refuse = (message: string): never => {
    throw new UserError(message, 'UnsupportedService');
  };

  const foreign = ports.find(
    ({ protocol }) => protocol !== 'TCP' && (protocol !== 'UDP' || balancerType !== 'NLB'),
  );
  if (foreign) {
    const port = `port ${foreign.port}`;
    refuse(
      foreign.protocol === 'UDP' && balancerTypes.includes('NLB')
        ? `UDP on ${port} is more than ${BALANCER_TYPE_TITLES[balancerType]} can do: set ${settings.keyOf('type')} to nlb.`
        : `${cloud.profile.title} has no load balancer for ${foreign.protocol}: remove ${port}, or use a NodePort Service.`,
    );
  }
  if (sessionAffinity !== 'None')
    refuse('The balancer cannot keep a client on one Node: set spec.sessionAffinity to None.');
  if (loadBalancerIP && !hasOapi) {
    refuse(
      `spec.loadBalancerIP cannot be honoured: remove it, and use an NLB with ${settings.keyOf('elasticIps')}.`,
    );
  }
}

export function proxiedPorts({ settings, diagnostics }: PlanContext, ports: readonly Port[]): number[] {
  const { proxyProtocol = [] } = settings;
  const nodePorts = ports.map(({ nodePort }) => nodePort);
  if (proxyProtocol === '*') return nodePorts;
  const unknown = proxyProtocol.filter((port) => !nodePorts.includes(port));
  if (unknown.length > 0) {
    diagnostics.notice(
      'IgnoredSetting',
      `${settings.keyOf('proxyProtocol')} names ${formatList(unknown.map(String))}: write node ports of the Service, or *.`,
    );
  }
  return nodePorts.filter((port) => proxyProtocol.includes(port));
}

export function contains(outer: string, inner: string): boolean {
  if (!ipaddr.isValidCIDR(outer) || !ipaddr.isValidCIDR(inner) || isIpv6(outer) !== isIpv6(inner))
    return false;
  const [[network, bits], [address, innerBits]] = [ipaddr.parseCIDR(outer), ipaddr.parseCIDR(inner)];
  return bits <= innerBits && address.match(network, bits);
}
