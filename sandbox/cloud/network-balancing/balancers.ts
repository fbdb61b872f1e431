import { isDeepStrictEqual } from 'node:util';
import type { Account } from '../account.ts';
import { readName, readScheme } from '../balancing/lifecycle.ts';
import { usableGroups } from '../balancing/placement.ts';
import { isProvisioning, linger } from '../relations.ts';
import { type ApiRequest, refuse, type Reply } from '../wire/action.ts';
import { buildNetworkBalancer, type MappingSeed } from './build.ts';
import { balancerAt, findByArn, notFound, paged, readReferences, requireOneSelector } from './lookup.ts';
import {
  type Addressing,
  describeAddressing,
  describeMappings,
  isSameMapping,
  readAddressing,
  readMappings,
  releaseAddresses,
  validateMappings,
} from './placement.ts';
import type { NetworkBalancer } from './state.ts';
import { tagsAtCreation } from './tags.ts';

type CreateRequest = Addressing &
  Pick<NetworkBalancer, 'name' | 'scheme' | 'groupIds' | 'tags'> & { mappings: MappingSeed[] };

/** Asking again for the same balancer succeeds, and changes nothing, not even its tags. */
export function createLoadBalancer(request: ApiRequest): Reply {
  const { account, params, state } = request;
  if (params.text('Type') !== 'network') params.invalid('Type', 'must be network, as no other is emulated');
  const wanted: CreateRequest = {
    name: readName(params, 'Name'),
    scheme: readScheme(params, 'Scheme'),
    ...readAddressing(params),
    mappings: readMappings(params),
    groupIds: [...new Set(params.texts('SecurityGroups'))],
    tags: tagsAtCreation(request),
  };
  if (wanted.name.startsWith('internal-')) params.invalid('Name', "cannot begin with 'internal-'");

  const existing = state.networkBalancers.get(wanted.name);
  if (existing && !matchesRequest(existing, wanted)) {
    refuse(
      'DuplicateLoadBalancerName',
      `A load balancer named '${wanted.name}' exists, but with different settings.`,
    );
  }
  return { LoadBalancers: [describeBalancer(account, existing ?? provision(account, wanted))] };
}

/** Its listeners go with it, and its target groups stay. */
export function deleteLoadBalancer({ account, params, state }: ApiRequest): Reply {
  const balancer = findByArn(
    'loadbalancer',
    state.networkBalancers.values(),
    params.required('LoadBalancerArn'),
  );
  if (!balancer) return {};
  if (balancer.attributes['deletion_protection.enabled'] === 'true') {
    refuse(
      'OperationNotPermitted',
      `Load balancer '${balancer.arn}' cannot be deleted because deletion protection is enabled.`,
    );
  }
  state.networkBalancers.delete(balancer.name);
  releaseAddresses(account, balancer.mappings);
  linger(account, state.deletedNetworkBalancers, balancer);
  return {};
}

/** One unknown name or ARN fails the whole call. */
export function describeLoadBalancers(request: ApiRequest): Reply {
  const { account, params, state } = request;
  requireOneSelector(params, 'Names', 'LoadBalancerArns');
  const named = [
    ...readReferences(params, 'Names').map(
      (name) => state.networkBalancers.get(name) ?? notFound('loadbalancer', name),
    ),
    ...readReferences(params, 'LoadBalancerArns').map((arn) => balancerAt(state, arn)),
  ];
  const { page, nextToken } = paged(request, named.length > 0 ? named : [...state.networkBalancers.values()]);
  return {
    LoadBalancers: page.map((balancer) => describeBalancer(account, balancer)),
    NextMarker: nextToken,
  };
}

function provision(account: Account, wanted: CreateRequest): NetworkBalancer {
  const { quotas, state } = account;
  const vpcId = validateMappings(account, { ...wanted, mappings: [] }, wanted.mappings);
  usableGroups(account, vpcId, wanted.groupIds);
  if (
    [...state.networkBalancers.values()].filter(({ type }) => type === 'network').length >=
    quotas.networkBalancers
  ) {
    refuse(
      'TooManyLoadBalancers',
      `The quota of ${quotas.networkBalancers} network load balancers has been reached.`,
    );
  }
  const balancer = buildNetworkBalancer(account, wanted);
  state.networkBalancers.set(balancer.name, balancer);
  return balancer;
}

function matchesRequest(balancer: NetworkBalancer, wanted: CreateRequest): boolean {
  return (
    balancer.type === 'network' &&
    (['scheme', 'ipAddressType', 'ipv6SourceNat'] as const).every(
      (field) => balancer[field] === wanted[field],
    ) &&
    isDeepStrictEqual(new Set(balancer.groupIds), new Set(wanted.groupIds)) &&
    balancer.mappings.length === wanted.mappings.length &&
    balancer.mappings.every((mapping) => wanted.mappings.some((each) => isSameMapping(mapping, each)))
  );
}

function describeState(account: Account, balancer: NetworkBalancer): Reply {
  if (balancer.failure) return { Code: 'failed', Reason: balancer.failure };
  if (balancer.impairment) return { Code: 'active_impaired', Reason: balancer.impairment };
  return { Code: isProvisioning(account, balancer) ? 'provisioning' : 'active' };
}

function describeBalancer(account: Account, balancer: NetworkBalancer): Reply {
  return {
    LoadBalancerArn: balancer.arn,
    LoadBalancerName: balancer.name,
    Type: balancer.type,
    State: describeState(account, balancer),
    DNSName: balancer.dnsName,
    Scheme: balancer.scheme,
    VpcId: balancer.vpcId,
    AvailabilityZones: describeMappings(balancer),
    SecurityGroups: balancer.groupIds.length > 0 ? balancer.groupIds : undefined,
    ...describeAddressing(balancer),
    CreatedTime: new Date(balancer.createdAt).toISOString(),
  };
}
