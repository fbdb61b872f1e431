import { isIP } from 'node:net';
import type { Account } from '../account.ts';
import type { TargetHealth } from '../cloud.ts';
import { balancerUsing } from '../network-balancing/lookup.ts';
import type { Mapping, NetworkBalancer, Target, TargetGroup } from '../network-balancing/state.ts';
import { isProvisioning } from '../relations.ts';
import type { Instance, State } from '../state.ts';
import { Firewall } from './firewall.ts';

/**
 * A network balancer's health checks, evaluated at one moment. As in `BackendProbe`, there are no intervals
 * or thresholds.
 */
export class TargetProbe {
  readonly #firewall: Firewall;
  readonly #balancer: NetworkBalancer | undefined;

  constructor(
    private readonly account: Account,
    private readonly state: State,
    private readonly group: TargetGroup,
  ) {
    this.#firewall = new Firewall(account, state);
    this.#balancer = balancerUsing(state, group);
  }

  health(target: Target): TargetHealth {
    const { group } = this;
    const balancer = this.#balancer;
    const unused = (reason: string, description: string): TargetHealth => ({
      state: 'unused',
      reason,
      description,
    });
    if (!balancer) return unused('Target.NotInUse', `no listener forwards to ${group.name}`);
    const instance = instanceBehind(this.state, target);
    if (instance?.state !== 'running')
      return unused('Target.InvalidState', `${target.id} is ${instance?.state ?? 'gone'}`);
    const mapping = balancer.mappings.find(({ zone }) => zone === instance.zone);
    if (!mapping)
      return unused(
        'Target.NotInUse',
        `${target.id} is in ${instance.zone}, where the balancer has no subnet`,
      );
    if (isProvisioning(this.account, balancer))
      return { state: 'initial', reason: 'Elb.RegistrationInProgress' };

    // A health check comes from the balancer's own address, even when clients keep theirs.
    const sender = {
      address: ownAddress(mapping, group),
      groupIds: balancer.groupIds,
      transport: 'tcp',
    } as const;
    const description = this.#firewall.blockedReason(instance, healthPortOf(group, target), sender);
    return description
      ? { state: 'unhealthy', reason: 'Target.FailedHealthChecks', description }
      : { state: 'healthy' };
  }
}

export function instanceBehind({ instances }: State, { id }: Target): Instance | undefined {
  if (!isIP(id)) return instances.get(id);
  return [...instances.values()].find(({ interfaces }) =>
    interfaces.some(({ ipv4, ipv6 }) => [...ipv4, ...ipv6].includes(id)),
  );
}

export function healthPortOf({ healthCheck }: TargetGroup, target: Target): number {
  return healthCheck.port === 'traffic-port' ? target.port : Number(healthCheck.port);
}

/** The address that the balancer sends from in one zone. */
export function ownAddress({ privateIp, ipv6 = privateIp }: Mapping, group: TargetGroup): string {
  return group.ipAddressType === 'ipv6' ? ipv6 : privateIp;
}
