import type { Account } from '../account.ts';
import { isGone } from '../relations.ts';
import type { Balancer, HealthCheck } from '../state.ts';
import { BackendProbe } from '../traffic/backend-probe.ts';
import { isWarmingUp, startWarmup } from '../traffic/warmup.ts';
import { type ApiRequest, refuse, type Reply } from '../wire/action.ts';
import type { Params } from '../wire/params.ts';
import { misconfigured, PORTS, requestedBalancer } from './lookup.ts';

const TARGET = /^(?:(?:TCP|SSL):(\d+)|HTTPS?:(\d+)\/[!-~]{0,1023})$/i;

/** One bad instance fails the whole batch. */
export function registerInstancesWithLoadBalancer(request: ApiRequest): Reply {
  const { account, params, state } = request;
  const balancer = requestedBalancer(request);
  const ids = instanceIdsOf(params.requiredList('Instances'));
  for (const id of ids) {
    const instance = state.instances.get(id);
    if (!instance || isGone(instance) || instance.state === 'shutting-down')
      invalidInstance(id, 'does not exist');
    if (instance.vpcId !== balancer.vpcId)
      invalidInstance(id, 'is not in the same network as the load balancer');
  }
  register(account, balancer, ids);
  return { Instances: describeBackends(balancer) };
}

export function register(account: Account, balancer: Balancer, ids: string[]): void {
  const registered = [...new Set([...balancer.instanceIds, ...ids])];
  const { instancesPerBalancer } = account.quotas;
  if (registered.length > instancesPerBalancer) {
    misconfigured(`A load balancer can have at most ${instancesPerBalancer} instances.`);
  }
  startWarmup(account, balancer, registered.slice(balancer.instanceIds.length));
  setBackends(account, balancer, registered);
}

export function deregister(account: Account, balancer: Balancer, ids: Set<string>): void {
  if (!account.dialect.ignoresMissingResources) requireRegistered(balancer, ids);
  setBackends(
    account,
    balancer,
    balancer.instanceIds.filter((id) => !ids.has(id)),
  );
}

function setBackends({ behaviour }: Account, balancer: Balancer, instanceIds: string[]): void {
  balancer.instanceIds = instanceIds;
  if (behaviour.reloadingMs > 0) balancer.backendsChangedAt = Date.now();
}

export function deregisterInstancesFromLoadBalancer(request: ApiRequest): Reply {
  const balancer = requestedBalancer(request);
  const ids = new Set(instanceIdsOf(request.params.requiredList('Instances')));
  deregister(request.account, balancer, ids);
  return { Instances: describeBackends(balancer) };
}

export function describeInstanceHealth(request: ApiRequest): Reply {
  const balancer = requestedBalancer(request);
  const named = instanceIdsOf(request.params.list('Instances'));
  requireRegistered(balancer, named);
  const probe = new BackendProbe(request.account, request.lag.unhidden(request.state), balancer);
  const InstanceStates = (named.length > 0 ? named : balancer.instanceIds).map((InstanceId) => {
    const unhealthyReason = probe.unhealthyReason(InstanceId);
    const ReasonCode = isWarmingUp(request.account, balancer, InstanceId) ? 'ELB' : 'Instance';
    return unhealthyReason
      ? { InstanceId, State: 'OutOfService', ReasonCode, Description: unhealthyReason }
      : { InstanceId, State: 'InService', ReasonCode: 'N/A', Description: 'N/A' };
  });
  return { InstanceStates };
}

export function configureHealthCheck(request: ApiRequest): Reply {
  const { account, params } = request;
  const balancer = requestedBalancer(request);
  const given = params.child('HealthCheck') ?? params.missing('HealthCheck');
  balancer.healthCheck = readHealthCheck(account, given, given.required('Target'), 'Interval');
  return { HealthCheck: describeHealthCheck(balancer.healthCheck) };
}

export function readHealthCheck(
  { dialect }: Account,
  given: Params,
  target: string,
  intervalName: string,
): HealthCheck {
  const parts = TARGET.exec(target);
  const port = Number(parts?.[1] ?? parts?.[2]);
  if (!(port >= PORTS[0] && port <= PORTS[1])) {
    refuse(
      'ValidationError',
      `The target '${target}' must be TCP or SSL with a port, or HTTP or HTTPS with a port and a path.`,
    );
  }
  const interval = given.requiredInteger(intervalName, [5, dialect.maxHealthCheckInterval]);
  const timeout = given.requiredInteger('Timeout', [2, 60]);
  if (timeout >= interval) given.invalid('Timeout', 'must be less than the interval');
  return {
    target,
    interval,
    timeout,
    healthyThreshold: given.requiredInteger('HealthyThreshold', [2, 10]),
    unhealthyThreshold: given.requiredInteger('UnhealthyThreshold', [2, 10]),
  };
}

export function describeHealthCheck(check: HealthCheck): Reply {
  return {
    Target: check.target,
    Interval: check.interval,
    Timeout: check.timeout,
    HealthyThreshold: check.healthyThreshold,
    UnhealthyThreshold: check.unhealthyThreshold,
  };
}

export function describeBackends({ instanceIds }: Balancer): Reply[] {
  return instanceIds.map((InstanceId) => ({ InstanceId }));
}

function instanceIdsOf(members: Params[]): string[] {
  return members.map((member) => member.required('InstanceId'));
}

export function requireRegistered({ instanceIds }: Balancer, ids: Iterable<string>): void {
  const registered = new Set(instanceIds);
  for (const id of ids) if (!registered.has(id)) invalidInstance(id, 'is not registered');
}

function invalidInstance(id: string, reason: string): never {
  return refuse('InvalidInstance', `The instance ${id} ${reason}.`);
}
