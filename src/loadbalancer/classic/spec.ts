import { digest } from '../../base/digest.ts';
import { INITIAL_ATTRIBUTES } from '../../cloud/model/defaults.ts';
import type { Attributes, Balancer, HealthCheck, Listener, Policy } from '../../cloud/model/resources.ts';
import type { DesiredBalancer, KindSpec } from '../plan/context.ts';
import type { SettingName } from '../spec/annotations.ts';
import { notice, type Planning } from '../spec/diagnostics.ts';
import type { Port, Ports } from '../spec/ports.ts';
import { desireProbe, desireTimeout } from '../spec/probe.ts';
import { accessLogOf, type Settings, type SpecContext } from '../spec/settings.ts';

export const TLS_POLICY_PREFIX = 'k8s-SSLNegotiationPolicy-';
const MAX_TIMEOUT_SECONDS = 60;

/** What is particular to a classic balancer or an LBU. */
export interface ClassicSpec extends KindSpec {
  readonly listeners: readonly Listener[];
  readonly healthCheck: HealthCheck;
  readonly attributes: Attributes;
  readonly tlsPolicy?: Policy;
  /** The ports whose TLS policy stays as a predecessor left it. */
  readonly keptTlsPolicyPorts: readonly number[];
  /** The node ports that get a PROXY header. */
  readonly proxiedPorts: readonly number[];
}

/** The setting behind each attribute, in the blocks in which the cloud takes them. */
export const ATTRIBUTE_BLOCKS: readonly Partial<Record<keyof Attributes, SettingName>>[] = [
  { idleTimeoutSeconds: 'idleTimeout' },
  { crossZone: 'crossZone' },
  { draining: 'draining', drainingTimeoutSeconds: 'drainingTimeout' },
  {
    accessLog: 'accessLog',
    accessLogBucket: 'accessLogBucket',
    accessLogPrefix: 'accessLogPrefix',
    accessLogIntervalMinutes: 'accessLogInterval',
  },
];

export function* buildClassic(context: SpecContext, ports: Ports): Planning<ClassicSpec> {
  const { service, settings } = context;
  if (service.spec.ipFamilies.includes('IPv6'))
    yield notice(
      'IgnoredSetting',
      'This kind of balancer has no IPv6 address, whatever spec.ipFamilies says.',
    );
  return {
    dualStack: false,
    listeners: ports.map((port) => listenerFor(settings, port)),
    healthCheck: yield* healthCheckOf(context, listenerFor(settings, ports[0])),
    attributes: yield* attributesOf(context),
    tlsPolicy: tlsPolicyOf(settings),
    keptTlsPolicyPorts: [],
    proxiedPorts: ports.filter(({ isProxied }) => isProxied).map(({ nodePort }) => nodePort),
  };
}

function listenerFor(settings: Settings, { port, nodePort: backendPort, certificate }: Port): Listener {
  const backendProtocol = (settings.backendProtocol ?? 'tcp').toUpperCase();
  if (certificate !== undefined) {
    const protocol = backendProtocol.startsWith('HTTP') ? 'HTTPS' : 'SSL';
    return { port, protocol, backendPort, backendProtocol, certificate };
  }
  // Without a certificate, TLS passes through to the Nodes untouched.
  const protocol = backendProtocol === 'HTTP' ? 'HTTP' : 'TCP';
  return { port, protocol, backendPort, backendProtocol: protocol };
}

function* healthCheckOf(context: SpecContext, first: Listener): Planning<HealthCheck> {
  const { cloud, settings } = context;
  const speaksTls = first.backendProtocol === 'HTTPS' || first.backendProtocol === 'SSL';
  const { protocol, port, path = '' } = yield* desireProbe(context, speaksTls ? 'SSL' : 'TCP');
  const intervalSeconds = settings.healthInterval ?? 10;
  const timeoutSeconds = yield* desireTimeout(context, 5, Math.min(MAX_TIMEOUT_SECONDS, intervalSeconds - 1));
  return {
    target: `${protocol}:${port === 'traffic-port' ? first.backendPort : port}${path}`,
    intervalSeconds,
    timeoutSeconds,
    healthyThreshold: settings.healthyThreshold ?? 2,
    unhealthyThreshold: settings.unhealthyThreshold ?? cloud.profile.balancing.unhealthyThresholds[0],
  };
}

function* attributesOf(context: SpecContext): Planning<Attributes> {
  const { cloud, settings } = context;
  const { draining = false } = settings;
  const log = yield* accessLogOf(context);
  const { idleTimeoutSeconds, drainingTimeoutSeconds, accessLogIntervalMinutes } = INITIAL_ATTRIBUTES;
  return {
    idleTimeoutSeconds: settings.idleTimeout ?? idleTimeoutSeconds,
    ...(cloud.profile.balancing.crossZoneIsOptional && { crossZone: settings.crossZone ?? false }),
    draining,
    ...(draining && { drainingTimeoutSeconds: settings.drainingTimeout ?? drainingTimeoutSeconds }),
    accessLog: log !== undefined,
    ...(log && {
      ...log,
      accessLogIntervalMinutes: Number(settings.accessLogInterval ?? accessLogIntervalMinutes),
    }),
  };
}

function tlsPolicyOf(settings: Settings): Policy | undefined {
  const [first, ...others] = settings.tlsPolicy ?? [];
  if (first === undefined || settings.certificate === undefined) return undefined;
  const type = 'SSLNegotiationPolicyType';
  if (others.length === 0)
    return { name: TLS_POLICY_PREFIX + first, type, attributes: { 'Reference-Security-Policy': first } };
  const enabled = [first, ...others].sort();
  const attributes = Object.fromEntries(enabled.map((name) => [name, 'true']));
  return { name: TLS_POLICY_PREFIX + digest(enabled), type, attributes };
}

export type ClassicBalancer = DesiredBalancer<ClassicSpec, Balancer>;
