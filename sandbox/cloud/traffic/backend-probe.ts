import type { Account } from '../account.ts';
import { type Balancer, type Instance, LBU_SOURCE_GROUP, type State } from '../state.ts';
import { admits, type Sender } from './firewall.ts';

/**
 * What a balancer finds when it calls on its instances, at one moment. Health follows the state at
 * once: nobody has to wait for intervals and thresholds.
 */
export class BackendProbe {
  readonly #sender: Sender;
  readonly #healthPort: number;
  /** Thousands of instances share a few groups, so each group is asked once for each port. */
  readonly #verdicts = new Map<string, boolean>();

  constructor(
    private readonly account: Account,
    private readonly state: State,
    private readonly balancer: Balancer,
  ) {
    const groupIds = balancer.vpcId === undefined ? [LBU_SOURCE_GROUP] : balancer.groupIds;
    this.#sender = { address: balancer.privateIp, groupIds };
    this.#healthPort = Number(/:(\d+)/.exec(balancer.healthCheck.target)?.[1]);
  }

  /** Why the instance is out of service, or `undefined` when it is healthy. */
  ailment(id: string): string | undefined {
    const instance = this.state.instances.get(id);
    if (instance?.state !== 'running') return `${id} is ${instance?.state ?? 'gone'}`;
    if (this.account.dialect.zonalBalancers && !this.balancer.zones.includes(instance.zone)) {
      return `${id} is in ${instance.zone}, where the balancer has no subnet`;
    }
    const barrier = this.barrier(instance, this.#healthPort);
    return barrier && `the health check fails, as ${barrier}`;
  }

  /** What keeps the balancer from a port of the instance, if anything. */
  barrier(instance: Instance, port: number): string | undefined {
    if (!instance.groupIds.some((groupId) => this.#admits(groupId, port))) {
      return `no group of ${instance.id} admits the balancer to port ${port}`;
    }
    const isOpen = this.account.nodePorts(instance, port) !== undefined;
    return isOpen ? undefined : `port ${port} is closed on ${instance.id}`;
  }

  #admits(groupId: string, port: number): boolean {
    const key = `${groupId}:${port}`;
    const verdict = this.#verdicts.get(key) ?? admits(this.state.groups.get(groupId), port, this.#sender);
    this.#verdicts.set(key, verdict);
    return verdict;
  }
}
