import type { Account } from '../account.ts';
import { type Balancer, type Instance, LBU_SOURCE_GROUP, type State } from '../state.ts';
import { Firewall, type Sender } from './firewall.ts';
import { isWarmingUp } from './warmup.ts';

/**
 * A classic balancer's health checks, evaluated at one moment. After the warm-up, health follows the state
 * immediately: intervals and thresholds are not emulated.
 */
export class BackendProbe {
  readonly #firewall: Firewall;
  readonly #sender: Sender;
  readonly #healthPort: number;

  constructor(
    private readonly account: Account,
    private readonly state: State,
    private readonly balancer: Balancer,
  ) {
    const groupIds = balancer.vpcId === undefined ? [LBU_SOURCE_GROUP] : balancer.groupIds;
    this.#firewall = new Firewall(account, state);
    this.#sender = { address: balancer.privateIp, groupIds, transport: 'tcp' };
    this.#healthPort = Number(/:(\d+)/.exec(balancer.healthCheck.target)?.[1]);
  }

  /** Why the instance is out of service, or `undefined` when it is healthy. */
  unhealthyReason(id: string): string | undefined {
    const instance = this.state.instances.get(id);
    if (instance?.state !== 'running') return `${id} is ${instance?.state ?? 'gone'}`;
    if (this.account.dialect.zonalBalancers && !this.balancer.zones.includes(instance.zone)) {
      return `${id} is in ${instance.zone}, where the balancer has no subnet`;
    }
    if (isWarmingUp(this.account, this.balancer, id)) return `the registration of ${id} is still in progress`;
    const blockedReason = instance.failsProbes
      ? `${id} does not answer it`
      : this.blockedReason(instance, this.#healthPort);
    return blockedReason && `the health check fails, as ${blockedReason}`;
  }

  blockedReason(instance: Instance, port: number): string | undefined {
    return this.#firewall.blockedReason(instance, port, this.#sender);
  }
}
