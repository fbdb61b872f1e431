import { sortBy, unique, without } from '../../../base/lists.ts';
import type { Balancer, BalancerSpec, HealthCheck, Listener, PublicIp } from '../../model/resources.ts';
import { fromWireTags, toWireTags } from '../../model/tags.ts';
import { defaultBackendProtocol, nonEmpty } from '../wire.ts';
import type * as wire from './types.ts';

const POOL_TAG = 'OscK8sIPPool';

/** OAPI does not list backend policies. Whether it shows them on the listeners is unconfirmed. */
export function toBalancer(balancer: wire.LoadBalancer): Balancer {
  const {
    Listeners = [],
    ApplicationStickyCookiePolicies = [],
    LoadBalancerStickyCookiePolicies = [],
  } = balancer;
  const stickinessPolicyNames = [
    ...ApplicationStickyCookiePolicies,
    ...LoadBalancerStickyCookiePolicies,
  ].flatMap(({ PolicyName }) => PolicyName ?? []);
  return {
    kind: 'classic',
    name: balancer.LoadBalancerName ?? '',
    dnsName: balancer.DnsName ?? '',
    scheme: balancer.LoadBalancerType === 'internal' ? 'internal' : 'internet-facing',
    vpcId: nonEmpty(balancer.NetId),
    subnetIds: balancer.Subnets ?? [],
    zones: balancer.SubregionNames ?? [],
    groupIds: balancer.SecurityGroups ?? [],
    listeners: sortBy(Listeners.map(toListener), ({ port }) => [port]),
    healthCheck: balancer.HealthCheck?.Protocol ? toHealthCheck(balancer.HealthCheck) : undefined,
    instanceIds: balancer.BackendVmIds ?? [],
    policyNames: without(
      unique(Listeners.flatMap(({ PolicyNames = [] }) => PolicyNames)),
      stickinessPolicyNames,
    ),
    stickinessPolicyNames,
    listenerPolicies: new Map(
      Listeners.map(({ LoadBalancerPort = 0, PolicyNames = [] }) => [LoadBalancerPort, PolicyNames]),
    ),
    backendPolicies: new Map(),
    tags: fromWireTags(balancer.Tags),
    ...(balancer.State === 'deleting' && { isDeleting: true }),
    ...(['provisioning', 'starting'].includes(balancer.State ?? '') && { isProvisioning: true }),
  };
}

export function toWireSpec(spec: BalancerSpec): object {
  return {
    LoadBalancerName: spec.name,
    Listeners: spec.listeners.map(toWireListener),
    Tags: toWireTags(spec.tags),
    ...(spec.subnetIds.length > 0
      ? {
          LoadBalancerType: spec.scheme,
          Subnets: spec.subnetIds,
          SecurityGroups: spec.groupIds.length > 0 ? spec.groupIds : undefined,
        }
      : // Outside a Net the type is left out. An internal one is sent, so that the cloud refuses it.
        { SubregionNames: spec.zones, ...(spec.scheme === 'internal' && { LoadBalancerType: spec.scheme }) }),
  };
}

function toListener(listener: wire.Listener): Listener {
  const protocol = (listener.LoadBalancerProtocol ?? '').toUpperCase();
  const certificate = nonEmpty(listener.ServerCertificateId);
  return {
    port: listener.LoadBalancerPort ?? 0,
    protocol,
    backendPort: listener.BackendPort ?? 0,
    backendProtocol: nonEmpty(listener.BackendProtocol)?.toUpperCase() ?? defaultBackendProtocol(protocol),
    ...(certificate !== undefined && { certificate }),
  };
}

export function toWireListener(listener: Listener): wire.Listener {
  return {
    LoadBalancerPort: listener.port,
    LoadBalancerProtocol: listener.protocol,
    BackendPort: listener.backendPort,
    BackendProtocol: listener.backendProtocol,
    ServerCertificateId: listener.certificate,
  };
}

function toHealthCheck(check: wire.HealthCheck): HealthCheck {
  const protocol = (check.Protocol ?? '').toUpperCase();
  // The path of an earlier HTTP check may still be listed.
  const path = protocol.startsWith('HTTP') ? (nonEmpty(check.Path) ?? '/') : '';
  return {
    target: `${protocol}:${check.Port ?? 0}${path}`,
    intervalSeconds: check.CheckInterval ?? 0,
    timeoutSeconds: check.Timeout ?? 0,
    healthyThreshold: check.HealthyThreshold ?? 0,
    unhealthyThreshold: check.UnhealthyThreshold ?? 0,
  };
}

export function toWireHealthCheck(check: HealthCheck): wire.HealthCheck {
  const [, protocol, port, path] = /^(\w+):(\d+)(.*)$/s.exec(check.target) ?? [];
  return {
    Protocol: protocol,
    Port: Number(port),
    Path: nonEmpty(path),
    CheckInterval: check.intervalSeconds,
    Timeout: check.timeoutSeconds,
    HealthyThreshold: check.healthyThreshold,
    UnhealthyThreshold: check.unhealthyThreshold,
  };
}

export function toPublicIp({
  PublicIpId = '',
  PublicIp = '',
  LinkPublicIpId,
  VmId,
  Tags,
}: wire.PublicIp): PublicIp {
  return {
    id: PublicIpId,
    address: PublicIp,
    pool: fromWireTags(Tags).get(POOL_TAG),
    inUse: nonEmpty(LinkPublicIpId) !== undefined,
    ...(VmId && { instanceId: VmId }),
  };
}
