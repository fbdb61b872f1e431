import { UserError } from '../../base/errors.ts';
import { formatList, groupBy } from '../../base/lists.ts';
import { DRAINING_SECONDS, PRESERVES_CLIENT_IP, SENDS_PROXY_HEADER } from '../../cloud/model/defaults.ts';
import type { NetworkAttributes, TargetHealthCheck } from '../../cloud/model/network-balancers.ts';
import type { Scheme } from '../../cloud/model/resources.ts';
import { MISSING_RIGHT, remedyIfOff } from '../capabilities.ts';
import { quote } from '../diagnostics.ts';
import * as value from '../settings/values.ts';
import { accessLogOf } from './access-log.ts';
import type { PlanContext } from './context.ts';
import { type Port, proxiedPorts } from './exposure.ts';
import { assertTimeoutFits, desireProbe } from './probe.ts';
import { assertListenersFit } from './target-quota.ts';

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
  /** Those that the Service sets. The others have the cloud's defaults. */
  readonly targetAttributes: NetworkAttributes;
}

/** What is particular to a network balancer. */
export interface NetworkSpec {
  readonly kind: 'network';
  readonly listenerSpecs: readonly ListenerSpec[];
  readonly healthCheck: TargetHealthCheck;
  readonly attributes: NetworkAttributes;
  readonly dualStack: boolean;
  /** Whether the Nodes see every client's own address, so that their rules can tell clients apart. */
  readonly showsClients: boolean;
}

export function desireNetwork(context: PlanContext, ports: readonly Port[], scheme: Scheme): NetworkSpec {
  const { settings, diagnostics } = context;
  const asked = askedTargetAttributes(context);
  const proxied = proxiedPorts(context, ports);
  const listenerSpecs = [...groupBy(ports, ({ port }) => port).values()].flatMap(([first, second]) =>
    first ? listenerSpecFor(context, first, second, asked, proxied.includes(first.nodePort)) : [],
  );
  assertListenersFit(context, listenerSpecs.length);
  if (
    scheme === 'internal' &&
    !asked.has(PRESERVES_CLIENT_IP) &&
    listenerSpecs.some(({ protocol }) => !protocol.includes('UDP'))
  ) {
    diagnostics.notice(
      'HairpinRisk',
      'An internal NLB that preserves client IPs may fail for a client on the Node that it picks: set ' +
        `${PRESERVES_CLIENT_IP} in ${settings.keyOf('targetGroupAttributes')}, to false if Nodes are clients.`,
    );
  }

  const log = accessLogOf(context);
  const attributes = new Map([
    ['load_balancing.cross_zone.enabled', String(settings.crossZone ?? false)],
    ['access_logs.s3.enabled', String(log !== undefined)],
  ]);
  if (log)
    attributes
      .set('access_logs.s3.bucket', log.accessLogBucket)
      .set('access_logs.s3.prefix', log.accessLogPrefix);
  const dualStack = desireDualStack(context);
  const showsClients = !dualStack && asked.get(PRESERVES_CLIENT_IP) !== 'false';
  return {
    kind: 'network',
    listenerSpecs,
    healthCheck: healthCheckOf(context),
    attributes,
    dualStack,
    showsClients,
  };
}

export function desireDualStack({
  service,
  settings,
  balancerType,
  serving,
  observed,
  stored,
  diagnostics,
}: PlanContext): boolean {
  const [live] = serving;
  const { ipAddressType } = settings;
  let wanted =
    balancerType === 'NLB' &&
    (ipAddressType ? ipAddressType === 'dualstack' : service.spec.ipFamilies.includes('IPv6'));
  if (wanted && service.spec.ports.some(({ protocol }) => protocol === 'UDP')) {
    const message = `An NLB cannot pass UDP from IPv6 clients to IPv4 Nodes: set ${settings.keyOf('ipAddressType')} to ipv4.`;
    if (ipAddressType) throw new UserError(message, 'UnsupportedService');
    diagnostics.notice('IgnoredSetting', message);
    wanted = false;
  }
  if (live?.kind !== 'network' || live.dualStack === wanted) return wanted;
  if (stored.inherits('dual stack', live.dualStack, ipAddressType ?? wanted, !ipAddressType)) {
    diagnostics.notice(
      'InheritedSetting',
      `The balancer keeps the IP families that it was taken over with: set ${settings.keyOf('ipAddressType')} to choose.`,
    );
    return live.dualStack;
  }
  const remedy = remedyIfOff(observed, 'change-nlb-ip-families');
  if (!remedy) return wanted;
  // Staying dual-stack admits clients that the Service no longer asks for.
  diagnostics[live.dualStack ? 'problem' : 'notice'](
    MISSING_RIGHT,
    `The NLB stays ${live.dualStack ? 'dual-stack' : 'IPv4 only'}: to change its IP families, ${remedy}.`,
  );
  return live.dualStack;
}

/** `twin` is the same port with the other protocol. */
function listenerSpecFor(
  { settings }: PlanContext,
  first: Port,
  twin: Port | undefined,
  asked: NetworkAttributes,
  isProxied: boolean,
): ListenerSpec {
  const { port, nodePort } = first;
  const certificate = first.certificate ?? twin?.certificate;
  const refuse = (message: string): never => {
    throw new UserError(message, 'UnsupportedService');
  };
  if (twin && twin.nodePort !== nodePort)
    refuse(`TCP and UDP on port ${port} share a listener: give both the same nodePort.`);
  if (twin && certificate)
    refuse(`Port ${port} cannot end TLS and carry UDP too: leave it out of ${settings.keyOf('tlsPorts')}.`);

  const protocol = twin ? 'TCP_UDP' : certificate ? 'TLS' : first.protocol;
  if (protocol.includes('UDP') && asked.get(PRESERVES_CLIENT_IP) === 'false') {
    refuse(`UDP on port ${port} always preserves client IPs: remove ${PRESERVES_CLIENT_IP}=false.`);
  }
  if (isProxied && asked.get(SENDS_PROXY_HEADER) === 'false') {
    refuse(
      `${settings.keyOf('proxyProtocol')} and ${settings.keyOf('targetGroupAttributes')} disagree: remove one of them.`,
    );
  }
  const [tlsPolicy = DEFAULT_TLS_POLICY, ...others] = settings.tlsPolicy ?? [];
  if (others.length > 0)
    refuse(`An NLB takes predefined TLS policies only: name one in ${settings.keyOf('tlsPolicy')}.`);
  return {
    port,
    protocol,
    ...(certificate !== undefined && { certificate, tlsPolicy }),
    nodePort,
    targetProtocol: protocol === 'TLS' && settings.backendProtocol !== 'ssl' ? 'TCP' : protocol,
    targetAttributes: isProxied ? new Map(asked).set(SENDS_PROXY_HEADER, 'true') : asked,
  };
}

function askedTargetAttributes({ settings }: PlanContext): NetworkAttributes {
  const entries = [...(settings.targetGroupAttributes ?? [])].map(([key, text]): [string, string] => {
    const type = TARGET_ATTRIBUTE_TYPES.get(key.toLowerCase());
    const parsed = type?.parse(text, text);
    if (parsed !== undefined) return [key.toLowerCase(), String(parsed)];
    const remedy = type
      ? `write ${type.expects}`
      : `the keys are ${formatList([...TARGET_ATTRIBUTE_TYPES.keys()])}`;
    throw new UserError(
      `${settings.keyOf('targetGroupAttributes')} holds ${quote(`${key}=${text}`)}: ${remedy}.`,
      'InvalidAnnotation',
    );
  });
  return new Map(entries);
}

function healthCheckOf(context: PlanContext): TargetHealthCheck {
  const { service, settings } = context;
  const { protocol, port, path } = desireProbe(context, 'TCP');
  if (protocol === 'SSL') {
    throw new UserError(
      `An NLB has no SSL probe: set ${settings.keyOf('healthProtocol')} to TCP, HTTP or HTTPS.`,
      'InvalidAnnotation',
    );
  }
  const [interval, threshold] = service.spec.externalTrafficPolicy === 'Local' ? [10, 2] : [30, 3];
  const intervalSeconds = settings.healthInterval ?? interval;
  const timeoutSeconds = settings.healthTimeout ?? Math.min(intervalSeconds, protocol === 'HTTP' ? 6 : 10);
  assertTimeoutFits(context, timeoutSeconds, intervalSeconds);
  return {
    protocol,
    port: String(port),
    path,
    intervalSeconds,
    timeoutSeconds,
    healthyThreshold: settings.healthyThreshold ?? threshold,
    unhealthyThreshold: settings.unhealthyThreshold ?? threshold,
  };
}
