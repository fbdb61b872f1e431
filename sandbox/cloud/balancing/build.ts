import type { Account } from '../account.ts';
import type { Balancer, BalancerAttributes, Listener } from '../state.ts';

export interface BalancerSeed extends Omit<Partial<Balancer>, 'listeners' | 'attributes'> {
  name: string;
  /** TCP unless they say otherwise. */
  listeners?: (Partial<Listener> & Pick<Listener, 'port' | 'instancePort'>)[];
  attributes?: Partial<BalancerAttributes>;
}

/** A balancer as the cloud first makes it, with the defaults for whatever the seed leaves out. */
export function buildBalancer(account: Account, seed: BalancerSeed): Balancer {
  const { name, scheme = 'internet-facing', subnetIds = [], listeners = [] } = seed;
  const subnets = subnetIds.flatMap((id) => account.state.subnets.get(id) ?? []);
  const host = `${scheme === 'internal' ? 'internal-' : ''}${name}-${100_000_000 + account.next('balancer')}`;
  return {
    dnsName: `${host}.${account.dialect.balancerDomain(account.region)}`,
    scheme,
    ...(subnets[0] && { vpcId: subnets[0].vpcId }),
    subnetIds,
    zones: subnets.length > 0 ? subnets.map(({ zone }) => zone) : [`${account.region}a`],
    groupIds: [],
    healthCheck: {
      target: `TCP:${listeners[0]?.instancePort ?? 80}`,
      interval: 30,
      timeout: 5,
      healthyThreshold: 10,
      unhealthyThreshold: 2,
    },
    instanceIds: [],
    policies: [],
    backendPolicies: {},
    ...(scheme === 'internet-facing' && { publicIp: account.newPublicIp() }),
    privateIp: account.newPrivateIp(subnets[0]),
    createdAt: Date.now(),
    tags: {},
    ...seed,
    listeners: listeners.map((listener) => ({
      protocol: 'TCP',
      instanceProtocol: listener.protocol?.startsWith('HTTP') ? 'HTTP' : 'TCP',
      policyNames: [],
      ...listener,
    })),
    attributes: {
      crossZone: false,
      idleTimeout: 60,
      draining: { enabled: false, timeout: 300 },
      accessLog: { enabled: false },
      ...seed.attributes,
    },
  };
}
