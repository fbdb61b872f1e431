import type * as sdk from '@aws-sdk/client-elastic-load-balancing-v2';
import {
  type Mapping,
  type NetworkBalancer,
  type NetworkListener,
  type NetworkListenerSpec,
  placed,
  type TargetGroup,
  type TargetHealthCheck,
} from '../../model/network-balancers.ts';
import { nonEmpty } from '../wire.ts';

export function fromWireNetworkBalancer(wire: sdk.LoadBalancer): NetworkBalancer {
  const mappings = (wire.AvailabilityZones ?? []).map(
    ({ SubnetId = '', ZoneName = '', LoadBalancerAddresses = [] }): Mapping => ({
      subnetId: SubnetId,
      zone: ZoneName,
      address: LoadBalancerAddresses.map(
        (each) => nonEmpty(each.AllocationId) ?? nonEmpty(each.PrivateIPv4Address),
      ).find(Boolean),
    }),
  );
  const reasonFor = (code: sdk.LoadBalancerStateEnum): string | undefined =>
    wire.State?.Code === code ? (wire.State.Reason ?? 'no reason was given') : undefined;
  return {
    kind: 'network',
    arn: wire.LoadBalancerArn ?? '',
    name: wire.LoadBalancerName ?? '',
    dnsName: wire.DNSName ?? '',
    scheme: wire.Scheme === 'internal' ? 'internal' : 'internet-facing',
    ...placed(mappings),
    groupIds: wire.SecurityGroups ?? [],
    dualStack: wire.IpAddressType === 'dualstack',
    isProvisioning: wire.State?.Code === 'provisioning',
    failure: reasonFor('failed'),
    impairment: reasonFor('active_impaired'),
    tags: new Map(),
  };
}

export function toWireMapping({ subnetId: SubnetId, address }: Mapping): sdk.SubnetMapping {
  return address?.startsWith('eipalloc-')
    ? { SubnetId, AllocationId: address }
    : { SubnetId, PrivateIPv4Address: address };
}

export function fromWireListener(wire: sdk.Listener): NetworkListener {
  const forward = wire.DefaultActions?.find(({ Type }) => Type === 'forward');
  const isTls = wire.Protocol === 'TLS';
  return {
    arn: wire.ListenerArn ?? '',
    port: wire.Port ?? 0,
    protocol: wire.Protocol ?? '',
    targetGroupArn:
      forward?.TargetGroupArn ?? forward?.ForwardConfig?.TargetGroups?.[0]?.TargetGroupArn ?? '',
    certificate: isTls ? wire.Certificates?.[0]?.CertificateArn : undefined,
    tlsPolicy: isTls ? nonEmpty(wire.SslPolicy) : undefined,
  };
}

export function toWireListener(
  listener: NetworkListenerSpec,
): Omit<sdk.CreateListenerInput, 'LoadBalancerArn'> {
  return {
    Port: listener.port,
    Protocol: listener.protocol as sdk.ProtocolEnum,
    DefaultActions: [{ Type: 'forward', TargetGroupArn: listener.targetGroupArn }],
    Certificates: listener.certificate === undefined ? undefined : [{ CertificateArn: listener.certificate }],
    SslPolicy: listener.tlsPolicy,
  };
}

export function fromWireTargetGroup(wire: sdk.TargetGroup): TargetGroup {
  const protocol = wire.HealthCheckProtocol ?? 'TCP';
  return {
    arn: wire.TargetGroupArn ?? '',
    name: wire.TargetGroupName ?? '',
    protocol: wire.Protocol ?? '',
    port: wire.Port ?? 0,
    healthCheck: {
      protocol,
      port: wire.HealthCheckPort ?? 'traffic-port',
      path: protocol === 'TCP' ? undefined : wire.HealthCheckPath,
      intervalSeconds: wire.HealthCheckIntervalSeconds ?? 0,
      timeoutSeconds: wire.HealthCheckTimeoutSeconds ?? 0,
      healthyThreshold: wire.HealthyThresholdCount ?? 0,
      unhealthyThreshold: wire.UnhealthyThresholdCount ?? 0,
    },
    balancerArns: wire.LoadBalancerArns ?? [],
    tags: new Map(),
  };
}

export function toWireHealthCheck(
  check: TargetHealthCheck,
): Omit<sdk.ModifyTargetGroupInput, 'TargetGroupArn'> {
  return {
    HealthCheckProtocol: check.protocol as sdk.ProtocolEnum,
    HealthCheckPort: check.port,
    HealthCheckPath: check.path,
    HealthCheckIntervalSeconds: check.intervalSeconds,
    HealthCheckTimeoutSeconds: check.timeoutSeconds,
    HealthyThresholdCount: check.healthyThreshold,
    UnhealthyThresholdCount: check.unhealthyThreshold,
  };
}
