import { pageOf } from '../paging.ts';
import { type Balancer, LBU_SOURCE_GROUP, type Listener } from '../state.ts';
import type { ApiRequest, Reply } from '../wire/action.ts';
import { describeBackends, describeHealthCheck } from './backends.ts';
import { CLASSIC_FIELDS, type ListenerFields } from './listeners.ts';
import { balancerNamed, listedBalancers } from './lookup.ts';

const LARGEST_PAGE = 400;

/** One unknown name fails the whole call. */
export function describeLoadBalancers(request: ApiRequest): Reply {
  const { account, params } = request;
  const listed = listedBalancers(request);
  const named = [...new Set(params.texts('LoadBalancerNames'))].map((name) => balancerNamed(listed, name));
  const { page, nextToken } = pageOf(
    named.length > 0 ? named : [...listed.balancers.values()],
    ({ name }) => name,
    {
      size: Math.min(params.integer('PageSize', [1, LARGEST_PAGE]) ?? LARGEST_PAGE, account.quotas.pageSize),
      token: params.text('Marker'),
      invalidTokenCode: 'ValidationError',
    },
  );
  return {
    LoadBalancerDescriptions: page.map((balancer) => describeBalancer(request, balancer)),
    NextMarker: nextToken,
  };
}

export function describeListener(listener: Listener, fields: ListenerFields): Reply {
  const names = Object.entries(fields) as [keyof ListenerFields, string][];
  return Object.fromEntries(names.map(([field, name]) => [name, listener[field]]));
}

export function sourceGroupOf({ account, state }: ApiRequest, balancer: Balancer): (string | undefined)[] {
  if (balancer.vpcId === undefined) return LBU_SOURCE_GROUP.split('/');
  return [account.id, state.groups.get(balancer.groupIds[0] ?? '')?.name];
}

function describeBalancer(request: ApiRequest, balancer: Balancer): Reply {
  const { backendPoliciesIn } = request.account.behaviour;
  const inListeners = backendPoliciesIn === 'backends' ? {} : balancer.backendPolicies;
  const inBackends = backendPoliciesIn === 'listeners' ? {} : balancer.backendPolicies;
  const [OwnerAlias, GroupName] = sourceGroupOf(request, balancer);
  return {
    LoadBalancerName: balancer.name,
    DNSName: balancer.dnsName,
    Scheme: balancer.scheme,
    VPCId: balancer.vpcId,
    Subnets: balancer.subnetIds,
    AvailabilityZones: balancer.zones,
    SecurityGroups: balancer.groupIds,
    SourceSecurityGroup: { OwnerAlias, GroupName },
    ListenerDescriptions: balancer.listeners.map((listener) => ({
      Listener: describeListener(listener, CLASSIC_FIELDS),
      PolicyNames: [...listener.policyNames, ...(inListeners[listener.instancePort] ?? [])],
    })),
    BackendServerDescriptions: Object.entries(inBackends).map(([InstancePort, PolicyNames]) => ({
      InstancePort,
      PolicyNames,
    })),
    Policies: {
      AppCookieStickinessPolicies: [],
      LBCookieStickinessPolicies: [],
      OtherPolicies: balancer.policies.map(({ name }) => name),
    },
    HealthCheck: describeHealthCheck(balancer.healthCheck),
    Instances: describeBackends(balancer),
    CreatedTime: request.account.timestamp(balancer.createdAt),
  };
}
