// Facts that several APIs and the data path must agree on.
import type { Account } from './account.ts';
import type { Mapping, NetworkBalancer } from './network-balancing/state.ts';
import type { Balancer, DeletedBalancer, Instance, State, Subnet } from './state.ts';

type Holder = Instance | Balancer | Mapping;

export function isGone({ state }: Instance): boolean {
  return state === 'terminated';
}

/** Balancers that are deleted but still have their network interfaces. */
export function lingering<Kind>(deleted: Map<string, DeletedBalancer<Kind>>): Kind[] {
  const now = Date.now();
  return [...deleted.values()].filter(({ goneAt }) => goneAt > now).map(({ balancer }) => balancer);
}

export function linger<Kind extends { name: string }>(
  { behaviour }: Account,
  deleted: Map<string, DeletedBalancer<Kind>>,
  balancer: Kind,
): void {
  const now = Date.now();
  for (const [name, { goneAt }] of deleted)
    if (goneAt + behaviour.deletedListedMs <= now) deleted.delete(name);
  if (behaviour.balancerReleaseMs + behaviour.deletedListedMs > 0)
    deleted.set(balancer.name, { balancer, goneAt: now + behaviour.balancerReleaseMs });
}

export function balancersWithInterfaces(state: State): Balancer[] {
  return [...state.balancers.values(), ...lingering(state.deletedBalancers)];
}

export function networkBalancersWithInterfaces(state: State): NetworkBalancer[] {
  return [...state.networkBalancers.values(), ...lingering(state.deletedNetworkBalancers)];
}

export function isProvisioning({ behaviour }: Account, { createdAt }: NetworkBalancer): boolean {
  return behaviour.provisioningMs > 0 && Date.now() < createdAt + behaviour.provisioningMs;
}

export function isStarting({ behaviour }: Account, { createdAt }: Balancer): boolean {
  return behaviour.publicIpDelayMs > 0 && Date.now() < createdAt + behaviour.publicIpDelayMs;
}

export function isPublicSubnet(state: State, subnet: Subnet): boolean {
  return hasRouteTo('igw-', state, subnet);
}

/** Its traffic reaches the gateway through a firewall's endpoint. */
export function isBehindFirewall(state: State, subnet: Subnet): boolean {
  return hasRouteTo('vpce-', state, subnet);
}

function hasRouteTo(prefix: string, state: State, subnet: Subnet): boolean {
  const tables = [...state.routeTables.values()].filter(({ vpcId }) => vpcId === subnet.vpcId);
  const table =
    tables.find(({ subnetIds }) => subnetIds.includes(subnet.id)) ?? tables.find(({ main }) => main);
  return table?.routes.some(({ gatewayId }) => gatewayId?.startsWith(prefix)) ?? false;
}

/** The instance or balancer that holds each public address. */
export function addressHolders(state: State): Map<string, Holder> {
  const holders = holdersIn(state);
  return new Map(holders.flatMap((holder) => (holder.publicIp ? [[holder.publicIp, holder] as const] : [])));
}

export function privateAddresses(state: State, vpcId: string): Set<string> {
  const holders = holdersIn(state, (owner) => owner.vpcId === vpcId);
  return new Set(holders.map(({ privateIp }) => privateIp));
}

function holdersIn(state: State, isWanted: (owner: { vpcId?: string }) => boolean = () => true): Holder[] {
  const instances = [...state.instances.values()].filter((instance) => !isGone(instance));
  return [
    ...[...instances, ...balancersWithInterfaces(state)].filter(isWanted),
    ...networkBalancersWithInterfaces(state)
      .filter(isWanted)
      .flatMap(({ mappings }) => mappings),
  ];
}
