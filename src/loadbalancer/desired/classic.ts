import { UserError } from '../../base/errors.ts';
import { mention } from '../../base/lists.ts';
import { INITIAL_ATTRIBUTES } from '../../cloud/balancing/elb.ts';
import type { Attributes, HealthCheck, Listener, Policy } from '../../cloud/model.ts';
import { digest } from '../ownership/memory.ts';
import type { Draft } from './draft.ts';
import type { Port } from './exposure.ts';
import { assertTimeoutFits, desireProbe } from './probe.ts';

export const TLS_POLICY_PREFIX = 'k8s-SSLNegotiationPolicy-';
const MAX_TIMEOUT_SECONDS = 60;

/** What is particular to a classic balancer or an LBU. */
export interface ClassicShape {
  readonly kind: 'classic';
  readonly listeners: readonly Listener[];
  readonly healthCheck: HealthCheck;
  readonly attributes: Attributes;
  readonly tlsPolicy?: Policy;
  /** The node ports that get a PROXY header. */
  readonly proxiedPorts: readonly number[];
}

export function desireClassic(draft: Draft, ports: readonly [Port, ...Port[]]): ClassicShape {
  if (draft.service.spec.ipFamilies.includes('IPv6')) {
    draft.findings.notice(
      'IgnoredSetting',
      'This kind of balancer has no IPv6 address, whatever spec.ipFamilies says.',
    );
  }
  return {
    kind: 'classic',
    listeners: ports.map((port) => listenerFor(draft, port)),
    healthCheck: healthCheckOf(draft, listenerFor(draft, ports[0])),
    attributes: attributesOf(draft),
    tlsPolicy: tlsPolicyOf(draft),
    proxiedPorts: proxiedPorts(draft, ports),
  };
}

export function probedPort(check: HealthCheck | undefined): number | undefined {
  const [, port] = /:(\d+)/.exec(check?.target ?? '') ?? [];
  return port === undefined ? undefined : Number(port);
}

export function proxiedPorts({ settings, findings }: Draft, ports: readonly Port[]): number[] {
  const { proxyProtocol = [] } = settings;
  const nodePorts = ports.map(({ nodePort }) => nodePort);
  if (proxyProtocol === '*') return nodePorts;
  const unknown = proxyProtocol.filter((port) => !nodePorts.includes(port));
  if (unknown.length > 0) {
    findings.notice(
      'IgnoredSetting',
      `${settings.keyOf('proxyProtocol')} names ${mention(unknown.map(String))}: write node ports of the Service, or *.`,
    );
  }
  return nodePorts.filter((port) => proxyProtocol.includes(port));
}

function listenerFor({ settings }: Draft, { port, nodePort: backendPort, certificate }: Port): Listener {
  const backendProtocol = (settings.backendProtocol ?? 'tcp').toUpperCase();
  if (certificate !== undefined) {
    const protocol = backendProtocol.startsWith('HTTP') ? 'HTTPS' : 'SSL';
    return { port, protocol, backendPort, backendProtocol, certificate };
  }
  // Without a certificate, TLS passes through to the Nodes untouched.
  const protocol = backendProtocol === 'HTTP' ? 'HTTP' : 'TCP';
  return { port, protocol, backendPort, backendProtocol: protocol };
}

function healthCheckOf(draft: Draft, first: Listener): HealthCheck {
  const { site, settings } = draft;
  const speaksTls = first.backendProtocol === 'HTTPS' || first.backendProtocol === 'SSL';
  const { protocol, port, path = '' } = desireProbe(draft, speaksTls ? 'SSL' : 'TCP');
  const intervalSeconds = settings.healthInterval ?? 10;
  const timeoutSeconds = settings.healthTimeout ?? Math.min(5, intervalSeconds - 1);
  assertTimeoutFits(draft, timeoutSeconds, Math.min(MAX_TIMEOUT_SECONDS, intervalSeconds - 1));
  return {
    target: `${protocol}:${port === 'traffic-port' ? first.backendPort : port}${path}`,
    intervalSeconds,
    timeoutSeconds,
    healthyThreshold: settings.healthyThreshold ?? 2,
    unhealthyThreshold: settings.unhealthyThreshold ?? site.profile.balancing.unhealthyThresholds[0],
  };
}

function attributesOf(draft: Draft): Attributes {
  const { site, settings, findings } = draft;
  const { draining = false, accessLog = false } = settings;
  if (settings.drainingTimeout !== undefined && settings.draining === undefined) {
    findings.notice(
      'IgnoredSetting',
      `${settings.keyOf('drainingTimeout')} has no effect without ${settings.keyOf('draining')}.`,
    );
  }
  return {
    idleTimeoutSeconds: settings.idleTimeout ?? INITIAL_ATTRIBUTES.idleTimeoutSeconds,
    ...(site.profile.balancing.crossZoneIsOptional && { crossZone: settings.crossZone ?? false }),
    draining,
    ...(draining && {
      drainingTimeoutSeconds: settings.drainingTimeout ?? INITIAL_ATTRIBUTES.drainingTimeoutSeconds,
    }),
    accessLog,
    ...accessLogOf(draft),
    ...(accessLog && {
      accessLogIntervalMinutes: Number(
        settings.accessLogInterval ?? INITIAL_ATTRIBUTES.accessLogIntervalMinutes,
      ),
    }),
  };
}

/** Where access logs go, if they are on. */
export function accessLogOf({
  settings,
  findings,
}: Draft): { accessLogBucket: string; accessLogPrefix: string } | undefined {
  const { accessLog, accessLogBucket, accessLogPrefix = '' } = settings;
  if (accessLog && accessLogBucket !== undefined) return { accessLogBucket, accessLogPrefix };
  if (accessLog) {
    throw new UserError(
      `${settings.keyOf('accessLog')} needs a bucket: name one in ${settings.keyOf('accessLogBucket')}.`,
      'InvalidAnnotation',
    );
  }
  if (accessLog === undefined && accessLogBucket !== undefined) {
    findings.notice(
      'IgnoredSetting',
      `${settings.keyOf('accessLogBucket')} has no effect without ${settings.keyOf('accessLog')}.`,
    );
  }
  return undefined;
}

function tlsPolicyOf({ settings }: Draft): Policy | undefined {
  const [first, ...others] = settings.tlsPolicy ?? [];
  if (first === undefined || settings.certificate === undefined) return undefined;
  const type = 'SSLNegotiationPolicyType';
  if (others.length === 0)
    return { name: TLS_POLICY_PREFIX + first, type, attributes: { 'Reference-Security-Policy': first } };
  const enabled = [first, ...others].sort();
  const attributes = Object.fromEntries(enabled.map((name) => [name, 'true']));
  return { name: TLS_POLICY_PREFIX + digest(enabled), type, attributes };
}
