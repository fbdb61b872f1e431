import { pageOf } from '../paging.ts';
import type { State } from '../state.ts';
import { type ApiRequest, refuse } from '../wire/action.ts';
import type { Params } from '../wire/params.ts';
import type { NetworkBalancer, NetworkListener, NetworkProtocol, TargetGroup } from './state.ts';

const LARGEST_PAGE = 400;
const MOST_NAMED = 20;
const PROTOCOLS: NetworkProtocol[] = ['TCP', 'UDP', 'TCP_UDP', 'TLS'];

/** By the part of an ARN that tells its kind. */
const NOT_FOUND = {
  loadbalancer: 'LoadBalancerNotFound',
  listener: 'ListenerNotFound',
  targetgroup: 'TargetGroupNotFound',
};

type Kind = keyof typeof NOT_FOUND;

export function notFound(kind: Kind, reference: string): never {
  return refuse(NOT_FOUND[kind], `The ${kind} '${reference}' was not found.`);
}

export function isArnOf(kind: Kind, arn: string): boolean {
  return new RegExp(`^arn:aws:elasticloadbalancing:[^:]+:\\d+:${kind}/.+/\\w+$`).test(arn);
}

/** A malformed ARN is an error even in calls that ignore a missing resource. */
export function findByArn<Resource extends { arn: string }>(
  kind: Kind,
  resources: Iterable<Resource>,
  arn: string,
): Resource | undefined {
  if (!isArnOf(kind, arn)) refuse('ValidationError', `'${arn}' is not a valid ${kind} ARN.`);
  for (const resource of resources) if (resource.arn === arn) return resource;
  return undefined;
}

export function balancerAt(state: State, arn: string): NetworkBalancer {
  return findByArn('loadbalancer', state.networkBalancers.values(), arn) ?? notFound('loadbalancer', arn);
}

export function targetGroupAt(state: State, arn: string): TargetGroup {
  return findByArn('targetgroup', state.targetGroups.values(), arn) ?? notFound('targetgroup', arn);
}

export function listenerAt(state: State, arn: string): [NetworkBalancer, NetworkListener] {
  for (const balancer of state.networkBalancers.values()) {
    const listener = findByArn('listener', balancer.listeners, arn);
    if (listener) return [balancer, listener];
  }
  return notFound('listener', arn);
}

export function requestedBalancer({ params, state }: ApiRequest): NetworkBalancer {
  return balancerAt(state, params.required('LoadBalancerArn'));
}

export function requestedTargetGroup({ params, state }: ApiRequest): TargetGroup {
  return targetGroupAt(state, params.required('TargetGroupArn'));
}

export function forwardsTo({ listeners }: NetworkBalancer, { arn }: TargetGroup): boolean {
  return listeners.some(({ targetGroupArn }) => targetGroupArn === arn);
}

/** A target group serves one balancer at most. */
export function balancerUsing(state: State, group: TargetGroup): NetworkBalancer | undefined {
  return [...state.networkBalancers.values()].find((balancer) => forwardsTo(balancer, group));
}

export function carriesUdp({ protocol }: { protocol: NetworkProtocol }): boolean {
  return protocol.endsWith('UDP');
}

export function readProtocol(params: Params): NetworkProtocol | undefined {
  return params.choice('Protocol', PROTOCOLS);
}

/** The names or ARNs that a Describe call asks about. */
export function readReferences(params: Params, name: string): string[] {
  const references = params.texts(name);
  if (references.length > MOST_NAMED) params.invalid(name, `may hold at most ${MOST_NAMED} entries`);
  return [...new Set(references)];
}

/** A Describe call selects in one way at most. */
export function requireOneSelector(params: Params, ...names: string[]): void {
  if (names.filter((name) => params.text(name) || params.list(name).length > 0).length <= 1) return;
  refuse('ValidationError', `Only one of ${names.join(', ')} may be specified.`);
}

export function paged<Resource extends { arn: string }>(
  { account, params }: ApiRequest,
  resources: Resource[],
): { page: Resource[]; nextToken?: string } {
  return pageOf(resources, ({ arn }) => arn, {
    size: Math.min(params.integer('PageSize', [1, LARGEST_PAGE]) ?? LARGEST_PAGE, account.quotas.pageSize),
    token: params.text('Marker'),
    invalidTokenCode: 'ValidationError',
  });
}
