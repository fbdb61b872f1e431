import type { ApiRequest, Reply } from '../wire/action.ts';

export function describeAccountLimits({ account: { quotas } }: ApiRequest): Reply {
  const limits = {
    'network-load-balancers': quotas.networkBalancers,
    'listeners-per-network-load-balancer': quotas.listenersPerNetworkBalancer,
    'target-groups': quotas.targetGroups,
    'targets-per-network-load-balancer': quotas.targetsPerNetworkBalancer,
    'targets-per-availability-zone-per-network-load-balancer': quotas.targetsPerZone,
  };
  return { Limits: Object.entries(limits).map(([Name, max]) => ({ Name, Max: String(max) })) };
}
