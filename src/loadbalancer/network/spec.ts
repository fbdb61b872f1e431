import { formatList, groupBy } from '../../base/lists.ts';
import { DRAINING_SECONDS, PRESERVES_CLIENT_IP, SENDS_PROXY_HEADER } from '../../cloud/model/defaults.ts';
import type {
  NetworkAttributes,
  NetworkBalancer,
  TargetHealthCheck,
} from '../../cloud/model/network-balancers.ts';
import type { Scheme } from '../../cloud/model/resources.ts';
import type { DesiredBalancer, KindSpec } from '../plan/context.ts';
import { notice, type Planning, quote, refuse } from '../spec/diagnostics.ts';
import { type Port, type Ports, unsupported } from '../spec/ports.ts';
import { assertTimeoutFits, desireProbe } from '../spec/probe.ts';
import { accessLogOf, type Settings, type SpecContext } from '../spec/settings.ts';
import * as value from '../spec/values.ts';

/** What AWS gives a listener that names no policy. */
const DEFAULT_TLS_POLICY = 'ELBSecurityPolicy-2016-08';

const TARGET_ATTRIBUTE_TYPES = new Map<string, value.ValueType<boolean | number>>([
  [PRESERVES_CLIENT_IP, value.boolean],
  [SENDS_PROXY_HEADER, value.boolean],
  [DRAINING_SECONDS, value.integer(0, 3600)],
]);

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
  const healthCheck = yield* healthCheckOf(context);
  const listeners = [...groupBy(ports, ({ port }) => port).values()].flatMap(([first, twin]) =>
    first ? { ...listenerFor(settings, first, twin, asked), healthCheck } : [],
  );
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
    attributes: attributesOf(settings),
    dualStack: yield* wantsDualStack(context),
    preservesClientIps: asked.get(PRESERVES_CLIENT_IP) !== 'false',
    addresses: settings[addressSetting(scheme)],
  };
}

export function addressSetting(scheme: Scheme): 'privateIps' | 'elasticIps' {
  return scheme === 'internal' ? 'privateIps' : 'elasticIps';
}

function attributesOf(settings: Settings): NetworkAttributes {
  const log = accessLogOf(settings);
  const attributes = new Map([
    ['load_balancing.cross_zone.enabled', String(settings.crossZone ?? false)],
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
  yield ipAddressType ? unsupported(message, 'ipAddressType') : notice('IgnoredSetting', message);
  return false;
}

/** `twin` is the same port with the other protocol. */
function listenerFor(
  settings: Settings,
  first: Port,
  twin: Port | undefined,
  asked: NetworkAttributes,
): Omit<ListenerSpec, 'healthCheck'> {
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
    unsupported(
      `${settings.keyOf('proxyProtocol')} and ${attributesKey} disagree: remove one of them.`,
      'proxyProtocol',
    );
  const [tlsPolicy = DEFAULT_TLS_POLICY, ...others] = settings.tlsPolicy ?? [];
  if (others.length > 0)
    unsupported(
      `An NLB takes predefined TLS policies only: name one in ${settings.keyOf('tlsPolicy')}.`,
      'tlsPolicy',
    );
  return {
    port,
    protocol,
    ...(certificate !== undefined && { certificate, tlsPolicy }),
    nodePort,
    targetProtocol: protocol === 'TLS' && settings.backendProtocol !== 'ssl' ? 'TCP' : protocol,
    targetAttributes: isProxied ? new Map(asked).set(SENDS_PROXY_HEADER, 'true') : asked,
  };
}

function askedTargetAttributes(settings: Settings): NetworkAttributes {
  const entries = [...(settings.targetGroupAttributes ?? [])].map(([key, text]): [string, string] => {
    const type = TARGET_ATTRIBUTE_TYPES.get(key.toLowerCase());
    const parsed = type?.parse(text, text);
    if (parsed !== undefined) return [key.toLowerCase(), String(parsed)];
    const remedy = type
      ? `write ${type.expects}`
      : `the keys are ${formatList([...TARGET_ATTRIBUTE_TYPES.keys()])}`;
    const message = `${settings.keyOf('targetGroupAttributes')} holds ${quote(`${key}=${text}`)}: ${remedy}.`;
    return refuse('InvalidAnnotation', message, 'targetGroupAttributes');
  });
  return new Map(entries);
}

function* healthCheckOf(context: SpecContext): Planning<TargetHealthCheck> {
  const { service, settings } = context;
  const { protocol, port, path } = yield* desireProbe(context, 'TCP');
  if (protocol === 'SSL') {
    const message = `An NLB has no SSL probe: set ${settings.keyOf('healthProtocol')} to TCP, HTTP or HTTPS.`;
    refuse('InvalidAnnotation', message, 'healthProtocol');
  }
  const [interval, threshold] = service.spec.externalTrafficPolicy === 'Local' ? [10, 2] : [30, 3];
  const intervalSeconds = settings.healthInterval ?? interval;
  const timeoutSeconds = settings.healthTimeout ?? Math.min(intervalSeconds, protocol === 'HTTP' ? 6 : 10);
  assertTimeoutFits(context, timeoutSeconds, intervalSeconds);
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
