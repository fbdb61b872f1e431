// Facts that several APIs and the data path must agree on.
import type { Account } from './account.ts';
import type { Balancer, Instance, State, Subnet } from './state.ts';

export function isGone({ state }: Instance): boolean {
  return state === 'terminated';
}

/** Balancers that are deleted and have not yet let go of their interfaces. */
export function lingeringBalancers(state: State): Balancer[] {
  const now = Date.now();
  return [...state.deletedBalancers.values()]
    .filter(({ goneAt }) => goneAt > now)
    .map(({ balancer }) => balancer);
}

export function balancersWithInterfaces(state: State): Balancer[] {
  return [...state.balancers.values(), ...lingeringBalancers(state)];
}

export function isStarting({ behaviour }: Account, { createdAt }: Balancer): boolean {
  return behaviour.publicIpDelayMs > 0 && Date.now() < createdAt + behaviour.publicIpDelayMs;
}

export function isPublicSubnet(state: State, subnet: Subnet): boolean {
  const tables = [...state.routeTables.values()].filter(({ vpcId }) => vpcId === subnet.vpcId);
  const table =
    tables.find(({ subnetIds }) => subnetIds.includes(subnet.id)) ?? tables.find(({ main }) => main);
  return table?.routes.some(({ gatewayId }) => gatewayId?.startsWith('igw-')) ?? false;
}

/** The instance or balancer that holds each public address. */
export function addressHolders(state: State): Map<string, Instance | Balancer> {
  const instances = [...state.instances.values()].filter((instance) => !isGone(instance));
  const holders = [...instances, ...balancersWithInterfaces(state)];
  return new Map(holders.flatMap((holder) => (holder.publicIp ? [[holder.publicIp, holder] as const] : [])));
}
