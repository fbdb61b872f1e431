import type { CloudAddress } from '../../sandbox/cloud-access.ts';
import {
  type Cloud,
  type Cluster,
  type PolicyName,
  publishedPolicy,
  type Quotas,
  seedCluster,
} from '../../sandbox/cloud/index.ts';

export const LATENCY_MS = 100;

const RAISED_QUOTAS: Partial<Quotas> = {
  balancers: Infinity,
  networkBalancers: 10_000,
  instancesPerBalancer: Infinity,
  rulesPerGroup: Infinity,
};
const THROTTLE_CODES = ['Throttling', 'RequestLimitExceeded', '24'];

export interface ClusterInfo {
  readonly cloud: CloudAddress;
  readonly cluster: Pick<Cluster, 'clusterId' | 'vpc' | 'subnets'>;
}

export interface Machine {
  readonly id: string;
  readonly name: string;
  readonly zone: string;
  readonly ip: string;
}

/** The calls that the cloud has received since the last reset. */
export interface CallStats {
  readonly calls: number;
  readonly writes: number;
  readonly throttled: number;
  readonly byAction: Readonly<Record<string, number>>;
  readonly emulatorCpuSeconds: number;
  readonly idleMs: number;
  /** From the reset to the last call. */
  readonly busySeconds: number;
}

/** The methods that the benchmark can call in the emulator's process. */
export class ControlApi {
  readonly #cloud: Cloud;
  readonly #cluster: Cluster;
  #cpuAtReset = process.cpuUsage();
  #resetAt = performance.now();
  #lastCallAt = performance.now();

  constructor(cloud: Cloud, policy?: PolicyName) {
    this.#cloud = cloud;
    this.#cluster = seedCluster(cloud, { kops: policy === 'aws-kops' });
    if (policy) cloud.policy = publishedPolicy(policy);
    Object.assign(cloud.quotas, RAISED_QUOTAS);
    // Outscale publishes no such limit, and cloud-provider-osc names all its Nodes in one filter.
    if (cloud.dialect === 'osc') cloud.quotas.filterValues = Infinity;
    cloud.faults.delay('*', LATENCY_MS);
    cloud.onCall(() => (this.#lastCallAt = performance.now()));
  }

  clusterInfo(): ClusterInfo {
    const { dialect, region, credentials, endpoints } = this.#cloud;
    const { clusterId, vpc, subnets } = this.#cluster;
    return { cloud: { dialect, region, credentials, endpoints }, cluster: { clusterId, vpc, subnets } };
  }

  launch(count: number): Machine[] {
    return Array.from({ length: count }, () => {
      const { id, privateDnsName, zone, interfaces } = this.#cluster.launch();
      return { id, name: privateDnsName, zone, ip: interfaces[0]?.ipv4[0] ?? '' };
    });
  }

  /** Gives node pools an image, and instances that take this long to run. */
  prepareForPools(startingMs: number): void {
    this.#cloud.addImage({ name: 'worker' });
    this.#cloud.behaviour.startingMs = startingMs;
  }

  /** The names of the instances that were launched through the API at least this long ago. */
  launchedNames(minAgeMs: number): string[] {
    return [...this.#cloud.state.instances.values()]
      .filter(({ clientToken, launchedAt }) => clientToken && Date.now() - launchedAt >= minAgeMs)
      .map(({ privateDnsName }) => privateDnsName);
  }

  countJoined(): number {
    return [...this.#cloud.state.instances.values()].filter(({ tags }) => tags['outrigger.ccm/memory'])
      .length;
  }

  purge(ids: readonly string[]): void {
    for (const id of ids) this.#cloud.state.instances.delete(id);
  }

  /** Turns on AWS's published token buckets, full. */
  rateLimit(): void {
    this.#cloud.faults.rateLimit();
  }

  /** One bucket for all calls, which holds a second's worth. */
  limitAccount(perSecond: number): void {
    const bucket = { name: 'account', size: perSecond, refillPerSecond: perSecond };
    this.#cloud.faults.rateLimit(({ service }) => (service === 'metadata' ? [] : [bucket]));
  }

  /** How many balancers and target groups have this as their newest instance. A search would cost too much. */
  countWithBackend(instanceId: string): number {
    const { balancers, targetGroups } = this.#cloud.state;
    return (
      [...balancers.values()].filter(({ instanceIds }) => instanceIds.at(-1) === instanceId).length +
      [...targetGroups.values()].filter(({ targets }) => targets.at(-1)?.id === instanceId).length
    );
  }

  balancers(): number {
    const { balancers, networkBalancers } = this.#cloud.state;
    return balancers.size + networkBalancers.size;
  }

  /** Resource counts, which must be the same after a deletion as before the creation. */
  resourceCounts(): Record<'balancers' | 'targetGroups' | 'groups' | 'rules', number> {
    const { groups, targetGroups } = this.#cloud.state;
    const rules = [...groups.values()].reduce((sum, group) => sum + group.rules.length, 0);
    return { balancers: this.balancers(), targetGroups: targetGroups.size, groups: groups.size, rules };
  }

  reset(): void {
    this.#cloud.calls.length = 0;
    this.#cpuAtReset = process.cpuUsage();
    this.#resetAt = this.#lastCallAt = performance.now();
  }

  idleMs(): number {
    return performance.now() - this.#lastCallAt;
  }

  callStats(): CallStats {
    const calls = this.#cloud.calls.filter(({ service }) => service !== 'metadata');
    const { user, system } = process.cpuUsage(this.#cpuAtReset);
    const byAction: Record<string, number> = {};
    for (const { action } of calls) byAction[action] = (byAction[action] ?? 0) + 1;
    return {
      calls: calls.length,
      writes: calls.filter(({ write }) => write).length,
      throttled: calls.filter(({ errorCode = '' }) => THROTTLE_CODES.includes(errorCode)).length,
      byAction,
      emulatorCpuSeconds: (user + system) / 1e6,
      idleMs: this.idleMs(),
      busySeconds: (this.#lastCallAt - this.#resetAt) / 1000,
    };
  }
}
