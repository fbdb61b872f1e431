import type * as sdk from '@aws-sdk/client-elastic-load-balancing';
import { sortBy } from '../../../base/lists.ts';
import { INITIAL_ATTRIBUTES } from '../../model/defaults.ts';
import type { Attributes, Balancer, HealthCheck, Listener } from '../../model/resources.ts';
import { defaultBackendProtocol, nonEmpty } from '../wire.ts';
import { unpackIds } from './instance-lists.ts';

export function fromWireBalancer(wire: sdk.LoadBalancerDescription): Balancer {
  const { ListenerDescriptions = [], BackendServerDescriptions = [], Policies = {}, HealthCheck } = wire;
  const { AppCookieStickinessPolicies = [], LBCookieStickinessPolicies = [], OtherPolicies = [] } = Policies;
  const listeners = ListenerDescriptions.flatMap(({ Listener }) =>
    Listener ? fromWireListener(Listener) : [],
  );
  return {
    kind: 'classic',
    name: wire.LoadBalancerName ?? '',
    dnsName: wire.DNSName ?? '',
    scheme: wire.Scheme === 'internal' ? 'internal' : 'internet-facing',
    vpcId: nonEmpty(wire.VPCId),
    subnetIds: wire.Subnets ?? [],
    zones: wire.AvailabilityZones ?? [],
    groupIds: wire.SecurityGroups ?? [],
    listeners: sortBy(listeners, ({ port }) => [port]),
    healthCheck: HealthCheck?.Target ? fromWireHealthCheck(HealthCheck) : undefined,
    instanceIds: (wire.Instances ?? []).flatMap(({ InstanceId }) => unpackIds(InstanceId)),
    policyNames: OtherPolicies,
    stickinessPolicyNames: [...AppCookieStickinessPolicies, ...LBCookieStickinessPolicies].flatMap(
      ({ PolicyName }) => PolicyName ?? [],
    ),
    listenerPolicies: new Map(
      ListenerDescriptions.map(({ Listener, PolicyNames = [] }) => [
        Listener?.LoadBalancerPort ?? 0,
        PolicyNames,
      ]),
    ),
    backendPolicies: new Map(
      BackendServerDescriptions.map(({ InstancePort = 0, PolicyNames = [] }) => [InstancePort, PolicyNames]),
    ),
    tags: new Map(),
  };
}

function fromWireListener(wire: sdk.Listener): Listener {
  const protocol = (wire.Protocol ?? '').toUpperCase();
  const certificate = nonEmpty(wire.SSLCertificateId);
  return {
    port: wire.LoadBalancerPort ?? 0,
    protocol,
    backendPort: wire.InstancePort ?? 0,
    backendProtocol: nonEmpty(wire.InstanceProtocol)?.toUpperCase() ?? defaultBackendProtocol(protocol),
    ...(certificate !== undefined && { certificate }),
  };
}

export function toWireListener(listener: Listener): sdk.Listener {
  return {
    LoadBalancerPort: listener.port,
    Protocol: listener.protocol,
    InstancePort: listener.backendPort,
    InstanceProtocol: listener.backendProtocol,
    SSLCertificateId: listener.certificate,
  };
}

function fromWireHealthCheck(wire: sdk.HealthCheck): HealthCheck {
  return {
    target: (wire.Target ?? '').replace(/^\w+/, (protocol) => protocol.toUpperCase()),
    intervalSeconds: wire.Interval ?? 0,
    timeoutSeconds: wire.Timeout ?? 0,
    healthyThreshold: wire.HealthyThreshold ?? 0,
    unhealthyThreshold: wire.UnhealthyThreshold ?? 0,
  };
}

export function toWireHealthCheck(check: HealthCheck): sdk.HealthCheck {
  return {
    Target: check.target,
    Interval: check.intervalSeconds,
    Timeout: check.timeoutSeconds,
    HealthyThreshold: check.healthyThreshold,
    UnhealthyThreshold: check.unhealthyThreshold,
  };
}

export function fromWireAttributes(wire: sdk.LoadBalancerAttributes = {}): Attributes {
  return {
    idleTimeoutSeconds: wire.ConnectionSettings?.IdleTimeout ?? INITIAL_ATTRIBUTES.idleTimeoutSeconds,
    crossZone: wire.CrossZoneLoadBalancing?.Enabled ?? false,
    draining: wire.ConnectionDraining?.Enabled ?? false,
    drainingTimeoutSeconds: wire.ConnectionDraining?.Timeout,
    accessLog: wire.AccessLog?.Enabled ?? false,
    accessLogBucket: nonEmpty(wire.AccessLog?.S3BucketName),
    accessLogPrefix: wire.AccessLog?.S3BucketPrefix ?? '',
    accessLogIntervalMinutes: wire.AccessLog?.EmitInterval,
  };
}

/** A block of attributes is sent only if its first setting is given. The cloud keeps the others as they are. */
export function toWireAttributes(attributes: Attributes): sdk.LoadBalancerAttributes {
  const { idleTimeoutSeconds, crossZone, draining, accessLog } = attributes;
  return {
    ...(idleTimeoutSeconds !== undefined && { ConnectionSettings: { IdleTimeout: idleTimeoutSeconds } }),
    ...(crossZone !== undefined && { CrossZoneLoadBalancing: { Enabled: crossZone } }),
    ...(draining !== undefined && {
      ConnectionDraining: { Enabled: draining, Timeout: attributes.drainingTimeoutSeconds },
    }),
    ...(accessLog !== undefined && {
      AccessLog: {
        Enabled: accessLog,
        S3BucketName: attributes.accessLogBucket,
        S3BucketPrefix: attributes.accessLogPrefix,
        EmitInterval: attributes.accessLogIntervalMinutes,
      },
    }),
  };
}
