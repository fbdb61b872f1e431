import type { Balancer, HealthCheck, Listener } from '../../cloud/model/resources.ts';
import type { Difference } from '../adoption/inherit.ts';
import { encodeHealthCheck, encodeListener } from '../adoption/state-codec.ts';
import type { PlanContext } from '../plan/context.ts';
import type { SettingName } from '../spec/annotations.ts';
import { differingProbeSettings } from '../spec/probe.ts';
import { tlsPoliciesOf } from './policies.ts';
import { type ClassicSpec, TLS_POLICY_PREFIX } from './spec.ts';

// The ways in which the Go controllers leave a sound classic balancer differently from us.

/** They leave these as they are once their annotation is gone. */
const NEVER_RESET = [
  ['drainingTimeoutSeconds', 'drainingTimeout'],
  ['accessLog', 'accessLog'],
  ['accessLogPrefix', 'accessLogPrefix'],
  ['accessLogIntervalMinutes', 'accessLogInterval'],
] as const;

export function* diffClassic(
  context: PlanContext,
  spec: ClassicSpec,
  live: Balancer,
): Iterable<Difference<ClassicSpec>> {
  for (const wanted of spec.listeners) {
    const present = live.listeners.find(({ port }) => port === wanted.port);
    if (!present) continue;
    if (encodeListener(present) !== encodeListener(wanted))
      yield listenerDifference(context, present, wanted);
    else if (wanted.certificate !== undefined && !spec.tlsPolicy) yield* diffTlsPolicy(live, wanted.port);
  }
  if (live.healthCheck) yield* diffHealthCheck(context, live.healthCheck, spec.healthCheck);

  const present = context.observed.attributes.get(live.dnsName);
  for (const [name, setting] of NEVER_RESET) {
    if (!present || spec.attributes[name] === undefined || spec.attributes[name] === present[name]) continue;
    yield {
      field: name,
      observed: present[name],
      desired: spec.attributes[name],
      isPredecessorsWay: context.settings[setting] === undefined,
      isAttribute: true,
      accept: (desired) => ({ ...desired, attributes: { ...desired.attributes, [name]: present[name] } }),
    };
  }
}

/** They disagree on protocols without a certificate, and miss a TLS port that follows a space. */
function listenerDifference(
  { service, settings }: PlanContext,
  present: Listener,
  wanted: Listener,
): Difference<ClassicSpec> {
  const hasSpacedPorts = Object.entries(service.metadata.annotations).some(
    ([key, raw]) => key.endsWith('-ssl-ports') && /\s/.test(raw),
  );
  const message =
    `Port ${present.port} stays ${present.protocol}, as it was when the balancer was taken over: to make it ${wanted.protocol}, ` +
    `remove ${settings.keyOf(wanted.certificate ? 'certificate' : 'backendProtocol')} and add it again.`;
  return {
    field: 'listener',
    observed: encodeListener(present),
    desired: encodeListener(wanted),
    isPredecessorsWay:
      present.backendPort === wanted.backendPort &&
      !present.certificate &&
      (!wanted.certificate || hasSpacedPorts),
    accept: (spec) => ({
      ...spec,
      listeners: spec.listeners.map((each) => (each === wanted ? present : each)),
    }),
    notice: present.protocol === wanted.protocol ? undefined : message,
  };
}

/** They leave a TLS policy in place once its annotation is gone. */
function* diffTlsPolicy(live: Balancer, port: number): Iterable<Difference<ClassicSpec>> {
  const policies = tlsPoliciesOf(live, port);
  if (!policies.some((policy) => policy.startsWith(TLS_POLICY_PREFIX))) return;
  yield {
    field: 'TLS policy',
    observed: policies,
    desired: port,
    isPredecessorsWay: true,
    accept: (spec) => ({ ...spec, keptTlsPolicyPorts: [...spec.keptTlsPolicyPorts, port] }),
  };
}

/** They differ in one default, and probe with TLS even where the port speaks none. */
function* diffHealthCheck(
  { cloud, settings }: PlanContext,
  present: HealthCheck,
  wanted: HealthCheck,
): Iterable<Difference<ClassicSpec>> {
  const isTheirWay = (setting: SettingName): boolean => {
    if (settings[setting] !== undefined) return false;
    if (setting === 'healthProtocol')
      return [present, wanted].every(({ target }) => /^(SSL|TCP):/.test(target));
    return (
      setting === 'unhealthyThreshold' &&
      cloud.profile.balancing.unhealthyThresholds.includes(present.unhealthyThreshold)
    );
  };
  const differing = differingProbeSettings(present, wanted);
  if (differing.length === 0) return;
  yield {
    field: 'health check',
    observed: encodeHealthCheck(present),
    desired: encodeHealthCheck(wanted),
    isPredecessorsWay: differing.every(isTheirWay),
    accept: (spec) => ({ ...spec, healthCheck: present }),
  };
}
