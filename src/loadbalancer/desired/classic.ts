import { INITIAL_ATTRIBUTES } from '../../cloud/model/defaults.ts';
import type { Attributes, HealthCheck, Listener, Policy } from '../../cloud/model/resources.ts';
import { digest } from '../ownership/state-codec.ts';
import { accessLogOf } from './access-log.ts';
import type { PlanContext } from './context.ts';
import { type Port, proxiedPorts } from './exposure.ts';
import { assertTimeoutFits, desireProbe } from './probe.ts';

export const TLS_POLICY_PREFIX = 'k8s-SSLNegotiationPolicy-';
const MAX_TIMEOUT_SECONDS = 60;

/** What is particular to a classic balancer or an LBU. */
export interface ClassicSpec {
  readonly kind: 'classic';
  readonly listeners: readonly Listener[];
  readonly healthCheck: HealthCheck;
  readonly attributes: Attributes;
  readonly tlsPolicy?: Policy;
  /** The node ports that get a PROXY header. */
  readonly proxiedPorts: readonly number[];
}

export function desireClassic(context: PlanContext, ports: readonly [Port, ...Port[]]): ClassicSpec {
  if (context.service.spec.ipFamilies.includes('IPv6')) {
    context.diagnostics.notice(
      'IgnoredSetting',
      'This kind of balancer has no IPv6 address, whatever spec.ipFamilies says.',
    );
  }
  return {
    kind: 'classic',
    listeners: ports.map((port) => listenerFor(context, port)),
    healthCheck: healthCheckOf(context, listenerFor(context, ports[0])),
    attributes: attributesOf(context),
    tlsPolicy: tlsPolicyOf(context),
    proxiedPorts: proxiedPorts(context, ports),
  };
}

function listenerFor(
  { settings }: PlanContext,
  { port, nodePort: backendPort, certificate }: Port,
): Listener {
  const backendProtocol = (settings.backendProtocol ?? 'tcp').toUpperCase();
  if (certificate !== undefined) {
    const protocol = backendProtocol.startsWith('HTTP') ? 'HTTPS' : 'SSL';
    return { port, protocol, backendPort, backendProtocol, certificate };
  }
  // Without a certificate, TLS passes through to the Nodes untouched.
  const protocol = backendProtocol === 'HTTP' ? 'HTTP' : 'TCP';
  return { port, protocol, backendPort, backendProtocol: protocol };
}

function healthCheckOf(context: PlanContext, first: Listener): HealthCheck {
  const { cloud, settings } = context;
  const speaksTls = first.backendProtocol === 'HTTPS' || first.backendProtocol === 'SSL';
  const { protocol, port, path = '' } = desireProbe(context, speaksTls ? 'SSL' : 'TCP');
  const intervalSeconds = settings.healthInterval ?? 10;
  const timeoutSeconds = settings.healthTimeout ?? Math.min(5, intervalSeconds - 1);
  assertTimeoutFits(context, timeoutSeconds, Math.min(MAX_TIMEOUT_SECONDS, intervalSeconds - 1));
  return {
    target: `${protocol}:${port === 'traffic-port' ? first.backendPort : port}${path}`,
    intervalSeconds,
    timeoutSeconds,
    healthyThreshold: settings.healthyThreshold ?? 2,
    unhealthyThreshold: settings.unhealthyThreshold ?? cloud.profile.balancing.unhealthyThresholds[0],
  };
}

function attributesOf(context: PlanContext): Attributes {
  const { cloud, settings, diagnostics } = context;
  const { draining = false, accessLog = false } = settings;
  if (settings.drainingTimeout !== undefined && settings.draining === undefined) {
    diagnostics.notice(
      'IgnoredSetting',
      `${settings.keyOf('drainingTimeout')} has no effect without ${settings.keyOf('draining')}.`,
    );
  }
  return {
    idleTimeoutSeconds: settings.idleTimeout ?? INITIAL_ATTRIBUTES.idleTimeoutSeconds,
    ...(cloud.profile.balancing.crossZoneIsOptional && { crossZone: settings.crossZone ?? false }),
    draining,
    ...(draining && {
      drainingTimeoutSeconds: settings.drainingTimeout ?? INITIAL_ATTRIBUTES.drainingTimeoutSeconds,
    }),
    accessLog,
    ...accessLogOf(context),
    ...(accessLog && {
      accessLogIntervalMinutes: Number(
        settings.accessLogInterval ?? INITIAL_ATTRIBUTES.accessLogIntervalMinutes,
      ),
    }),
  };
}

function tlsPolicyOf({ settings }: PlanContext): Policy | undefined {
  const [first, ...others] = settings.tlsPolicy ?? [];
  if (first === undefined || settings.certificate === undefined) return undefined;
  const type = 'SSLNegotiationPolicyType';
  if (others.length === 0)
    return { name: TLS_POLICY_PREFIX + first, type, attributes: { 'Reference-Security-Policy': first } };
  const enabled = [first, ...others].sort();
  const attributes = Object.fromEntries(enabled.map((name) => [name, 'true']));
  return { name: TLS_POLICY_PREFIX + digest(enabled), type, attributes };
}
