import { type AccessLogFields, describeAccessLog } from '../balancing/attributes.ts';
import { describeListener, sourceGroupOf } from '../balancing/describe.ts';
import type { ListenerFields } from '../balancing/listeners.ts';
import { tagList } from '../balancing/tags.ts';
import { isStarting } from '../relations.ts';
import type { Balancer, HealthCheck } from '../state.ts';
import type { ApiRequest, Reply } from '../wire/action.ts';
import { listedBalancers, stateOf } from './balancer-states.ts';
import { omitEmpty, readFilters } from './listing.ts';

export const LISTENER_FIELDS: ListenerFields = {
  protocol: 'LoadBalancerProtocol',
  port: 'LoadBalancerPort',
  instanceProtocol: 'BackendProtocol',
  instancePort: 'BackendPort',
  certificateId: 'ServerCertificateId',
};

export const ACCESS_LOG_FIELDS: AccessLogFields = {
  enabled: 'IsEnabled',
  bucket: 'OsuBucketName',
  prefix: 'OsuBucketPrefix',
  interval: 'PublicationInterval',
};

/** This call has no pages. */
export function readLoadBalancers(request: ApiRequest): Reply {
  const matches = readFilters<Balancer>(request, {
    LoadBalancerNames: ({ name }) => name,
    States: (balancer) => stateOf(request, balancer),
  });
  const found = listedBalancers(request).filter(matches);
  return { LoadBalancers: found.map((balancer) => describeBalancer(request, balancer)) };
}

export function describeBalancer(
  request: ApiRequest,
  balancer: Balancer,
  State: string = stateOf(request, balancer),
): Reply {
  const { account } = request;
  const [SecurityGroupAccountId, SecurityGroupName] = sourceGroupOf(request, balancer);
  const backendPolicies = account.behaviour.proxyPolicyInOapi === 'shown' ? balancer.backendPolicies : {};
  const hasPublicIp = State === 'deleting' || !isStarting(account, balancer);
  return {
    LoadBalancerName: balancer.name,
    LoadBalancerType: balancer.scheme,
    DnsName: balancer.dnsName,
    State,
    PublicIp: hasPublicIp ? balancer.publicIp : undefined,
    PrivateIp: balancer.vpcId && State !== 'provisioning' ? balancer.privateIp : undefined,
    NetId: balancer.vpcId,
    Subnets: balancer.subnetIds,
    SubregionNames: balancer.zones,
    SecurityGroups: balancer.groupIds,
    SourceSecurityGroup: { SecurityGroupAccountId, SecurityGroupName },
    Listeners: balancer.listeners.map((listener) => ({
      ...describeListener(listener, LISTENER_FIELDS),
      PolicyNames: omitEmpty([...listener.policyNames, ...(backendPolicies[listener.instancePort] ?? [])]),
    })),
    HealthCheck: describeHealthCheck(balancer.healthCheck),
    BackendVmIds: balancer.instanceIds,
    BackendIps: [],
    AccessLog: describeAccessLog({ interval: 60, ...balancer.attributes.accessLog }, ACCESS_LOG_FIELDS),
    ApplicationStickyCookiePolicies: [],
    LoadBalancerStickyCookiePolicies: [],
    SecuredCookies: false,
    Tags: tagList(balancer.tags),
  };
}

function describeHealthCheck(check: HealthCheck): Reply {
  const [, Protocol, port, Path] = /^(\w+):(\d+)(.+)?$/.exec(check.target) ?? [];
  return {
    Protocol,
    Port: Number(port),
    Path,
    CheckInterval: check.interval,
    Timeout: check.timeout,
    HealthyThreshold: check.healthyThreshold,
    UnhealthyThreshold: check.unhealthyThreshold,
  };
}
