import { isIP } from 'node:net';
import type { Account } from '../account.ts';
import type { TargetHealth } from '../cloud.ts';
import { balancerUsing, forwardsTo } from '../network-balancing/lookup.ts';
import type { Mapping, NetworkBalancer, Target, TargetGroup } from '../network-balancing/state.ts';
import { isProvisioning } from '../relations.ts';
import type { Instance, State } from '../state.ts';
import { Firewall } from './firewall.ts';
import { isWarmingUp } from './warmup.ts';

/**
 * A network balancer's health checks, evaluated at one moment. As in `BackendProbe`, there are no intervals
 * or thresholds.
 */
export class TargetProbe {
  readonly #firewall: Firewall;
  readonly #balancer: NetworkBalancer | undefined;
  #groups: TargetGroup[] | undefined;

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
    if (isWarmingUp(this.account, group, target.id))
      return { state: 'initial', reason: 'Elb.InitialHealthChecking' };

    // A health check comes from the balancer's own address, even when clients keep theirs.
    const sender = {
      address: ownAddress(mapping, group),
      groupIds: balancer.groupIds,
      transport: 'tcp',
    } as const;
    const port = healthPortOf(group, target);
    const description = instance.failsProbes
      ? `${instance.id} does not answer the probe`
      : (this.#firewall.blockedReason(instance, port, sender) ?? this.#misfit(balancer, port));
    return description
      ? { state: 'unhealthy', reason: 'Target.FailedHealthChecks', description }
      : { state: 'healthy' };
  }

  /** Why no Node could answer the probe. A port that gets none of the balancer's traffic is kube-proxy's. */
  #misfit(balancer: NetworkBalancer, port: number): string | undefined {
    const { attributes, healthCheck } = this.group;
    const served = (this.#groups ??= [...this.state.targetGroups.values()].filter((group) =>
      forwardsTo(balancer, group),
    )).filter((group) => group.port === port);
    if (served.length > 0)
      return served.every(({ protocol }) => protocol === 'UDP') ? `port ${port} serves only UDP` : undefined;
    // The header goes with probes too. One over TCP needs only the handshake.
    const sendsHeader = attributes['proxy_protocol_v2.enabled'] === 'true' && healthCheck.protocol !== 'TCP';
    return sendsHeader && healthCheck.port !== 'traffic-port'
      ? `kube-proxy cannot read the PROXY header on port ${port}`
      : undefined;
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
