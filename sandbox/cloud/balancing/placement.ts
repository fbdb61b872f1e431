// A balancer's subnets, zones and groups.
import type { Account } from '../account.ts';
import { isPublicSubnet } from '../relations.ts';
import type { Balancer, Group, Subnet } from '../state.ts';
import { type ApiRequest, notImplemented, refuse, type Reply } from '../wire/action.ts';
import { misconfigured, requestedBalancer } from './lookup.ts';

export type Placement = Pick<Balancer, 'vpcId' | 'subnetIds' | 'zones' | 'groupIds'>;

const ADDRESSES_NEEDED = 8;

/** Checks where a new balancer is asked to be, and fills in what follows from that. */
export function place(account: Account, scheme: Balancer['scheme'], wanted: Placement): Placement {
  const subnets = subnetsOf(account, wanted.subnetIds);
  const [first] = subnets;
  if (!first) return placeOutsideNet(account, scheme, wanted);
  if (wanted.zones.length > 0) refuse('ValidationError', 'Only one of subnets and zones may be specified.');
  if (subnets.length > 1 && !account.dialect.zonalBalancers) notImplemented('More than one subnet');
  requireOnePerZone(subnets);
  for (const subnet of subnets) requireUsable(account, scheme, subnet);

  const { vpcId } = first;
  const groupIds = groupsOrDefault(account, vpcId, wanted.groupIds);
  return { vpcId, subnetIds: subnets.map(({ id }) => id), zones: subnets.map(({ zone }) => zone), groupIds };
}

export function groupsOrDefault(account: Account, vpcId: string | undefined, ids: string[]): string[] {
  const isDefault = (group: Group) => group.vpcId === vpcId && group.name === 'default';
  const defaults = [...account.state.groups.values()].filter(isDefault).map(({ id }) => id);
  return usableGroups(account, vpcId, ids.length > 0 ? ids : defaults);
}

export function usableGroups({ state, quotas }: Account, vpcId: string | undefined, ids: string[]): string[] {
  if (vpcId === undefined) misconfigured('Security groups apply only to load balancers in a VPC.');
  const groupIds = [...new Set(ids)];
  const foreign = groupIds.find((id) => state.groups.get(id)?.vpcId !== vpcId);
  if (foreign !== undefined)
    refuse('InvalidSecurityGroup', `The group '${foreign}' does not exist in ${vpcId}.`);
  if (groupIds.length > quotas.groupsPerBalancer) {
    misconfigured(`A load balancer can have at most ${quotas.groupsPerBalancer} security groups.`);
  }
  return groupIds;
}

export function applySecurityGroupsToLoadBalancer(request: ApiRequest): Reply {
  const { account, params } = request;
  if (account.behaviour.applySecurityGroups === 'refused')
    notImplemented('ApplySecurityGroupsToLoadBalancer');
  const balancer = requestedBalancer(request);
  balancer.groupIds = usableGroups(account, balancer.vpcId, params.requiredTexts('SecurityGroups'));
  return { SecurityGroups: balancer.groupIds };
}

export function attachLoadBalancerToSubnets(request: ApiRequest): Reply {
  const { account, params } = request;
  if (!account.dialect.zonalBalancers) notImplemented('AttachLoadBalancerToSubnets');
  const balancer = requestedBalancer(request);
  const subnets = subnetsOf(account, [...balancer.subnetIds, ...params.requiredTexts('Subnets')]);
  requireOnePerZone(subnets);
  for (const subnet of subnets) {
    if (!balancer.subnetIds.includes(subnet.id)) requireUsable(account, balancer.scheme, subnet);
  }
  return moveTo(balancer, subnets);
}

export function detachLoadBalancerFromSubnets(request: ApiRequest): Reply {
  const { account, params } = request;
  if (!account.dialect.zonalBalancers) notImplemented('DetachLoadBalancerFromSubnets');
  const balancer = requestedBalancer(request);
  const detached = params.requiredTexts('Subnets');
  const kept = balancer.subnetIds.filter((id) => !detached.includes(id));
  if (kept.length === 0) misconfigured('A load balancer cannot be detached from all of its subnets.');
  return moveTo(balancer, subnetsOf(account, kept));
}

function moveTo(balancer: Balancer, subnets: Subnet[]): Reply {
  balancer.subnetIds = subnets.map(({ id }) => id);
  balancer.zones = subnets.map(({ zone }) => zone);
  return { Subnets: balancer.subnetIds };
}

function placeOutsideNet(
  { dialect, state }: Account,
  scheme: Balancer['scheme'],
  wanted: Placement,
): Placement {
  const [zone, ...others] = wanted.zones;
  if (zone === undefined) refuse('ValidationError', 'Either zones or subnets must be specified.');
  if (!dialect.publicCloud) misconfigured('The account has no default VPC: specify subnets.');
  if (others.length > 0) notImplemented('More than one zone');
  if (!state.zones.has(zone)) refuse('ValidationError', `The zone '${zone}' does not exist.`);
  if (scheme === 'internal') refuse('InvalidScheme', 'Only a load balancer in a VPC can be internal.');
  if (wanted.groupIds.length > 0) misconfigured('Security groups apply only to load balancers in a VPC.');
  return { subnetIds: [], zones: [zone], groupIds: [] };
}

export function subnetsOf({ state }: Account, ids: string[]): Subnet[] {
  return [...new Set(ids)].map(
    (id) => state.subnets.get(id) ?? refuse('SubnetNotFound', `The subnet '${id}' does not exist.`),
  );
}

export function requireOnePerZone(subnets: Subnet[]): void {
  if (new Set(subnets.map(({ vpcId }) => vpcId)).size > 1)
    refuse('InvalidSubnet', 'The subnets are in different VPCs.');
  if (new Set(subnets.map(({ zone }) => zone)).size < subnets.length) {
    misconfigured('A load balancer cannot be attached to multiple subnets in the same zone.');
  }
}

export function requireUsable({ dialect, state }: Account, scheme: Balancer['scheme'], subnet: Subnet): void {
  const unusable = (reason: string) => refuse('InvalidSubnet', `The subnet ${subnet.id} ${reason}.`);
  const zoneType = state.zones.get(subnet.zone)?.type ?? 'availability-zone';
  if (zoneType !== 'availability-zone') unusable(`is in a ${zoneType}, which has no classic load balancers`);
  if (subnet.freeAddresses < ADDRESSES_NEEDED)
    unusable(`needs at least ${ADDRESSES_NEEDED} free IP addresses`);
  if (scheme === 'internal') return;
  if (!state.vpcs.get(subnet.vpcId)?.internetGatewayId) unusable('is in a VPC that has no internet gateway');
  if (dialect.requiresPublicSubnet && !isPublicSubnet(state, subnet)) unusable('is not public');
}
