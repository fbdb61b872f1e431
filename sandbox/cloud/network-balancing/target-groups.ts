import { isDeepStrictEqual } from 'node:util';
import { readName } from '../balancing/lifecycle.ts';
import { PORTS } from '../balancing/lookup.ts';
import { networkBalancersWithInterfaces } from '../relations.ts';
import type { State } from '../state.ts';
import { type ApiRequest, refuse, type Reply } from '../wire/action.ts';
import type { Params } from '../wire/params.ts';
import { buildTargetGroup, defaultHealthCheck } from './build.ts';
import {
  balancerUsing,
  findByArn,
  forwardsTo,
  notFound,
  paged,
  readProtocol,
  readReferences,
  requestedBalancer,
  requestedTargetGroup,
  requireOneSelector,
  targetGroupAt,
} from './lookup.ts';
import type { TargetGroup, TargetHealthCheck } from './state.ts';
import { tagsAtCreation } from './tags.ts';

/** Asking again for the same group succeeds, and changes nothing, not even its tags. */
export function createTargetGroup(request: ApiRequest): Reply {
  const { account, params, state } = request;
  const settings = {
    name: readName(params, 'Name'),
    vpcId: params.required('VpcId'),
    protocol: readProtocol(params) ?? params.missing('Protocol'),
    port: params.requiredInteger('Port', PORTS),
    targetType: params.choice('TargetType', ['instance', 'ip']) ?? 'instance',
    ipAddressType: params.choice('IpAddressType', ['ipv4', 'ipv6']) ?? 'ipv4',
    healthCheck: readHealthCheck(params),
  };
  const tags = tagsAtCreation(request);
  if (!state.vpcs.has(settings.vpcId)) params.invalid('VpcId', 'is not found');

  const existing = state.targetGroups.get(settings.name);
  if (existing && !isDeepStrictEqual(existing, { ...existing, ...settings })) {
    refuse(
      'DuplicateTargetGroupName',
      `A target group named '${settings.name}' exists, but with different settings.`,
    );
  }
  if (!existing && state.targetGroups.size >= account.quotas.targetGroups) {
    refuse(
      'TooManyTargetGroups',
      `The quota of ${account.quotas.targetGroups} target groups has been reached.`,
    );
  }
  const group = existing ?? buildTargetGroup(account, { ...settings, tags });
  state.targetGroups.set(group.name, group);
  return { TargetGroups: [describeGroup(state, group)] };
}

/** Only the health check can change. */
export function modifyTargetGroup(request: ApiRequest): Reply {
  const group = requestedTargetGroup(request);
  group.healthCheck = readHealthCheck(request.params, group.healthCheck);
  return { TargetGroups: [describeGroup(request.state, group)] };
}

export function deleteTargetGroup({ params, state }: ApiRequest): Reply {
  const group = findByArn('targetgroup', state.targetGroups.values(), params.required('TargetGroupArn'));
  if (!group) return {};
  if (networkBalancersWithInterfaces(state).some((balancer) => forwardsTo(balancer, group))) {
    refuse('ResourceInUse', `Target group '${group.arn}' is currently in use by a listener or a rule.`);
  }
  state.targetGroups.delete(group.name);
  return {};
}

/** One unknown name or ARN fails the whole call. */
export function describeTargetGroups(request: ApiRequest): Reply {
  const { params, state } = request;
  requireOneSelector(params, 'LoadBalancerArn', 'Names', 'TargetGroupArns');
  const balancer = params.text('LoadBalancerArn') ? requestedBalancer(request) : undefined;
  const named = [
    ...readReferences(params, 'Names').map(
      (name) => state.targetGroups.get(name) ?? notFound('targetgroup', name),
    ),
    ...readReferences(params, 'TargetGroupArns').map((arn) => targetGroupAt(state, arn)),
  ];
  const found =
    named.length > 0
      ? named
      : [...state.targetGroups.values()].filter((group) => !balancer || forwardsTo(balancer, group));
  const { page, nextToken } = paged(request, found);
  return { TargetGroups: page.map((group) => describeGroup(state, group)), NextMarker: nextToken };
}

function readHealthCheck(params: Params, old?: TargetHealthCheck): TargetHealthCheck {
  if (params.boolean('HealthCheckEnabled') === false) params.invalid('HealthCheckEnabled', 'must be true');
  const protocol = params.choice('HealthCheckProtocol', ['TCP', 'HTTP', 'HTTPS']) ?? old?.protocol ?? 'TCP';
  const base = { ...defaultHealthCheck(protocol), ...old };
  const port = params.text('HealthCheckPort') ?? base.port;
  if (port !== 'traffic-port') params.integer('HealthCheckPort', PORTS);
  const check = {
    protocol,
    port,
    interval: params.integer('HealthCheckIntervalSeconds', [5, 300]) ?? base.interval,
    timeout: params.integer('HealthCheckTimeoutSeconds', [2, 120]) ?? base.timeout,
    healthyThreshold: params.integer('HealthyThresholdCount', [2, 10]) ?? base.healthyThreshold,
    unhealthyThreshold: params.integer('UnhealthyThresholdCount', [2, 10]) ?? base.unhealthyThreshold,
  };
  if (check.timeout > check.interval)
    params.invalid('HealthCheckTimeoutSeconds', 'must not exceed the interval');

  if (protocol === 'TCP') {
    const misplaced = ['HealthCheckPath', 'Matcher'].find((name) => params.has(name));
    return misplaced ? params.invalid(misplaced, 'is not supported for TCP health checks') : check;
  }
  // A new group gets default codes, but one that has probed over TCP does not.
  if (old?.protocol === 'TCP' && !params.child('Matcher'))
    refuse('ValidationError', 'Health check matcher HTTP code cannot be empty.');
  const path = params.text('HealthCheckPath') ?? base.path ?? '/';
  if (!/^\/[!-~]{0,1023}$/.test(path))
    params.invalid('HealthCheckPath', "must begin with '/' and have no spaces");
  const httpCodes = params.child('Matcher')?.required('HttpCode') ?? base.httpCodes ?? '';
  if (!/^[2-5]\d\d([,-][2-5]\d\d)*$/.test(httpCodes))
    params.invalid('Matcher', 'must hold codes from 200 to 599');
  return { ...check, path, httpCodes };
}

function describeGroup(state: State, group: TargetGroup): Reply {
  const { healthCheck: check } = group;
  const user = balancerUsing(state, group);
  return {
    TargetGroupArn: group.arn,
    TargetGroupName: group.name,
    VpcId: group.vpcId,
    Protocol: group.protocol,
    Port: group.port,
    TargetType: group.targetType,
    IpAddressType: group.ipAddressType,
    LoadBalancerArns: user ? [user.arn] : [],
    HealthCheckEnabled: true,
    HealthCheckProtocol: check.protocol,
    HealthCheckPort: check.port,
    HealthCheckPath: check.path,
    Matcher: check.httpCodes && { HttpCode: check.httpCodes },
    HealthCheckIntervalSeconds: check.interval,
    HealthCheckTimeoutSeconds: check.timeout,
    HealthyThresholdCount: check.healthyThreshold,
    UnhealthyThresholdCount: check.unhealthyThreshold,
  };
}
