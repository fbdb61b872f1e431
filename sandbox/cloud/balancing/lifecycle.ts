import { isDeepStrictEqual } from 'node:util';
import type { Account } from '../account.ts';
import { linger, lingering } from '../relations.ts';
import type { Balancer } from '../state.ts';
import { type ApiRequest, refuse, type Reply } from '../wire/action.ts';
import type { Params } from '../wire/params.ts';
import { buildBalancer } from './build.ts';
import { CLASSIC_FIELDS, requireCompatible, isSameListener, readListeners } from './listeners.ts';
import { balancerNamed } from './lookup.ts';
import { place, type Placement } from './placement.ts';
import { giveDefaultTlsPolicy } from './policies.ts';
import { withAddedTags } from './tags.ts';

/** What a new balancer is asked to be, through either API. */
export type CreateRequest = Placement & Pick<Balancer, 'name' | 'scheme' | 'listeners' | 'tags' | 'publicIp'>;

export const BALANCER_NAME = /^[a-z\d]([a-z\d-]{0,30}[a-z\d])?$/i;

/** Asking again for the same balancer succeeds, and changes nothing, not even its tags. */
export function createLoadBalancer(request: ApiRequest): Reply {
  const { account, params, state } = request;
  const name = readName(params, 'LoadBalancerName');
  const scheme = readScheme(params, 'Scheme');
  const wanted: CreateRequest = {
    name,
    scheme,
    listeners: readListeners(request, CLASSIC_FIELDS),
    tags: params.has('Tags') ? withAddedTags(account, {}, params.requiredList('Tags')) : {},
    ...place(account, scheme, {
      subnetIds: params.texts('Subnets'),
      zones: params.texts('AvailabilityZones'),
      groupIds: params.texts('SecurityGroups'),
    }),
  };
  const existing = state.balancers.get(name);
  return {
    DNSName: (existing && matchesRequest(existing, wanted) ? existing : provision(account, wanted)).dnsName,
  };
}

export function provision(account: Account, wanted: CreateRequest): Balancer {
  const { dialect, quotas, state } = account;
  requireCompatible(account, wanted.listeners);
  const isHeld =
    dialect.deletingHoldsName && lingering(state.deletedBalancers).some(({ name }) => name === wanted.name);
  if (isHeld || state.balancers.has(wanted.name)) {
    refuse('DuplicateLoadBalancerName', `A load balancer named ${wanted.name} already exists.`);
  }
  if (state.balancers.size >= quotas.balancers) {
    refuse('TooManyLoadBalancers', `The quota of ${quotas.balancers} load balancers has been reached.`);
  }
  const balancer = buildBalancer(account, wanted);
  giveDefaultTlsPolicy(account, balancer, balancer.listeners);
  state.balancers.set(balancer.name, balancer);
  return balancer;
}

export function deleteLoadBalancer({ account, params, state }: ApiRequest): Reply {
  const name = params.required('LoadBalancerName');
  if (!state.balancers.has(name) && account.dialect.ignoresMissingResources) return {};
  const balancer = balancerNamed(state, name);
  state.balancers.delete(name);
  const subnet = state.subnets.get(balancer.subnetIds[0] ?? '');
  if (subnet) subnet.freeAddresses++;
  linger(account, state.deletedBalancers, balancer);
  return {};
}

export function readScheme(params: Params, name: string): Balancer['scheme'] {
  return params.choice(name, ['internal', 'internet-facing']) ?? 'internet-facing';
}

export function readName(params: Params, parameter: string): string {
  const name = params.required(parameter);
  if (BALANCER_NAME.test(name)) return name;
  return params.invalid(
    parameter,
    'must be 1 to 32 letters, digits and hyphens, with no hyphen at either end',
  );
}

function matchesRequest(balancer: Balancer, wanted: CreateRequest): boolean {
  const isSameSet = (field: 'subnetIds' | 'zones' | 'groupIds') =>
    isDeepStrictEqual(new Set(balancer[field]), new Set(wanted[field]));
  return (
    balancer.scheme === wanted.scheme &&
    (['subnetIds', 'zones', 'groupIds'] as const).every(isSameSet) &&
    balancer.listeners.length === wanted.listeners.length &&
    wanted.listeners.every((each) => balancer.listeners.some((listener) => isSameListener(listener, each)))
  );
}
