import { groupBy } from '../../base/lists.ts';
import { PRESERVES_CLIENT_IP, SENDS_PROXY_HEADER } from '../../cloud/model/defaults.ts';
import type {
  NetworkAttributes,
  NetworkBalancer,
  TargetHealthCheck,
} from '../../cloud/model/network-balancers.ts';
import type { Scheme } from '../../cloud/model/resources.ts';
import type { DesiredBalancer, KindSpec } from '../plan/context.ts';
import { notice, type Planning, refuse } from '../spec/diagnostics.ts';
import { type Port, type Ports, unsupported } from '../spec/ports.ts';
import { desireProbe, desireTimeout } from '../spec/probe.ts';
import { accessLogOf, type SpecContext } from '../spec/settings.ts';
import { askedTargetAttributes } from './target-attributes.ts';

/** What AWS gives a listener that names no policy. */
const DEFAULT_TLS_POLICY = 'ELBSecurityPolicy-2016-08';

/** A listener and the target group behind it. */
export interface ListenerSpec {
  readonly port: number;
  readonly protocol: string;
  readonly certificate?: string;
  readonly tlsPolicy?: string;
  readonly nodePort: number;
  readonly targetProtocol: string;
  readonly healthCheck: TargetHealthCheck;
  /** Those that the Service sets. The others have the cloud's defaults. */
  readonly targetAttributes: NetworkAttributes;
}

/** What is particular to a network balancer. */
export interface NetworkSpec extends KindSpec {
  readonly listeners: readonly ListenerSpec[];
  readonly attributes: NetworkAttributes;
  readonly preservesClientIps: boolean;
  /** One for each zone, where they are chosen. */
  readonly addresses?: readonly string[];
  /** Whether it keeps the addresses that a predecessor chose. */
  readonly keepsAddresses?: boolean;
}

export type DesiredNlb = DesiredBalancer<NetworkSpec, NetworkBalancer>;

export function* buildNetwork(context: SpecContext, ports: Ports, scheme: Scheme): Planning<NetworkSpec> {
  const { settings } = context;
  const asked = askedTargetAttributes(settings);
  const listeners: ListenerSpec[] = [];
  for (const [first, twin] of groupBy(ports, ({ port }) => port).values())
    if (first) listeners.push(yield* listenerFor(context, first, twin, asked));
  const hasTcpOnly = listeners.some(({ protocol }) => !protocol.includes('UDP'));
  if (scheme === 'internal' && !asked.has(PRESERVES_CLIENT_IP) && hasTcpOnly) {
    yield notice(
      'HairpinRisk',
      'An internal NLB that preserves client IPs may fail for a client on the Node that it picks: set ' +
        `${PRESERVES_CLIENT_IP} in ${settings.keyOf('targetGroupAttributes')}, to false if Nodes are clients.`,
    );
  }

  const misfit = scheme === 'internal' ? 'elasticIps' : 'privateIps';
  if (settings[misfit]) {
    const message = `${settings.keyOf(misfit)} is not for an ${scheme} balancer: remove it, or use ${settings.keyOf(addressSetting(scheme))}.`;
    refuse('InvalidAnnotation', message, misfit);
  }
  return {
    listeners,
    attributes: yield* attributesOf(context),
    dualStack: yield* wantsDualStack(context),
    preservesClientIps: asked.get(PRESERVES_CLIENT_IP) !== 'false',
    addresses: settings[addressSetting(scheme)],
  };
}

export function addressSetting(scheme: Scheme): 'privateIps' | 'elasticIps' {
  return scheme === 'internal' ? 'privateIps' : 'elasticIps';
}

function* attributesOf(context: SpecContext): Planning<NetworkAttributes> {
  const log = yield* accessLogOf(context);
  const attributes = new Map([
    ['load_balancing.cross_zone.enabled', String(context.settings.crossZone ?? false)],
    ['access_logs.s3.enabled', String(log !== undefined)],
  ]);
  if (log)
    attributes
      .set('access_logs.s3.bucket', log.accessLogBucket)
      .set('access_logs.s3.prefix', log.accessLogPrefix);
  return attributes;
}

function* wantsDualStack({ service: { spec }, settings }: SpecContext): Planning<boolean> {
  const { ipAddressType } = settings;
  const isWanted = ipAddressType ? ipAddressType === 'dualstack' : spec.ipFamilies.includes('IPv6');
  if (!isWanted || !spec.ports.some(({ protocol }) => protocol === 'UDP')) return isWanted;
  const message = `An NLB cannot pass UDP from IPv6 clients to IPv4 Nodes: set ${settings.keyOf('ipAddressType')} to ipv4.`;
  yield notice('IgnoredSetting', message, 'ipAddressType');
  return false;
}

/** `twin` is the same port with the other protocol. */
function* listenerFor(
  context: SpecContext,
  first: Port,
  twin: Port | undefined,
  asked: NetworkAttributes,
): Planning<ListenerSpec> {
  const { settings } = context;
  const { port, nodePort, isProxied } = first;
  const certificate = first.certificate ?? twin?.certificate;
  const attributesKey = settings.keyOf('targetGroupAttributes');
  if (twin && twin.nodePort !== nodePort)
    unsupported(`TCP and UDP on port ${port} share a listener: give both the same nodePort.`);
  if (twin && certificate)
    unsupported(
      `Port ${port} cannot end TLS and carry UDP too: leave it out of ${settings.keyOf('tlsPorts')}.`,
      'certificate',
    );

  const protocol = twin ? 'TCP_UDP' : certificate ? 'TLS' : first.protocol;
  if (protocol.includes('UDP') && asked.get(PRESERVES_CLIENT_IP) === 'false')
    unsupported(
      `UDP on port ${port} always preserves client IPs: remove ${PRESERVES_CLIENT_IP}=false.`,
      'targetGroupAttributes',
    );
  if (isProxied && asked.get(SENDS_PROXY_HEADER) === 'false')
    yield notice(
      'IgnoredSetting',
      `${settings.keyOf('proxyProtocol')} has no effect, as ${attributesKey} turns the header off: remove one of them.`,
    );
  const targetAttributes: NetworkAttributes = isProxied
    ? new Map([[SENDS_PROXY_HEADER, 'true'], ...asked])
    : asked;
  const [tlsPolicy = DEFAULT_TLS_POLICY, ...others] = settings.tlsPolicy ?? [];
  if (others.length > 0)
    unsupported(
      `An NLB takes predefined TLS policies only: name one in ${settings.keyOf('tlsPolicy')}.`,
      'tlsPolicy',
    );
  const targetProtocol = protocol === 'TLS' && settings.backendProtocol !== 'ssl' ? 'TCP' : protocol;
  const spoken = protocol === 'UDP' ? 'UDP' : targetProtocol === 'TLS' ? 'SSL' : 'TCP';
  return {
    port,
    protocol,
    ...(certificate !== undefined && { certificate, tlsPolicy }),
    nodePort,
    targetProtocol,
    targetAttributes,
    healthCheck: yield* healthCheckOf(context, spoken, targetAttributes.get(SENDS_PROXY_HEADER) === 'true'),
  };
}

function* healthCheckOf(
  context: SpecContext,
  spoken: 'TCP' | 'SSL' | 'UDP',
  isProxied: boolean,
): Planning<TargetHealthCheck> {
  const { service, settings } = context;
  const { protocol, port, path } = yield* desireProbe(context, spoken, isProxied);
  if (protocol === 'SSL') {
    const message = `An NLB has no SSL probe: set ${settings.keyOf('healthProtocol')} to TCP, HTTP or HTTPS.`;
    refuse('InvalidAnnotation', message, 'healthProtocol');
  }
  const [interval, threshold] = service.spec.externalTrafficPolicy === 'Local' ? [10, 2] : [30, 3];
  const intervalSeconds = settings.healthInterval ?? interval;
  const timeoutSeconds = yield* desireTimeout(context, protocol === 'HTTP' ? 6 : 10, intervalSeconds);
  const { healthyThreshold = threshold, unhealthyThreshold = threshold } = settings;
  return {
    protocol,
    port: String(port),
    path,
    intervalSeconds,
    timeoutSeconds,
    healthyThreshold,
    unhealthyThreshold,
  };
}
