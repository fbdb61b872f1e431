// A network balancer's subnets, addresses and groups.
import { isIP } from 'node:net';
import type { Account } from '../account.ts';
import { misconfigured } from '../balancing/lookup.ts';
import { requireOnePerZone, requireUsable, subnetsOf, usableGroups } from '../balancing/placement.ts';
import { containsAddress } from '../cidr.ts';
import { addressHolders, privateAddresses } from '../relations.ts';
import type { Subnet } from '../state.ts';
import { type ApiRequest, refuse, type Reply } from '../wire/action.ts';
import type { Params } from '../wire/params.ts';
import { buildMapping, type MappingSeed } from './build.ts';
import { validateListeners } from './listeners.ts';
import { requestedBalancer } from './lookup.ts';
import type { Mapping, NetworkBalancer } from './state.ts';

export type Addressing = Pick<NetworkBalancer, 'ipAddressType' | 'ipv6SourceNat'>;

export function readAddressing(params: Params, old?: Addressing): Addressing {
  const ipAddressType = params.choice('IpAddressType', ['ipv4', 'dualstack']) ?? old?.ipAddressType ?? 'ipv4';
  const prefix = params.choice('EnablePrefixForIpv6SourceNat', ['on', 'off']);
  const isDual = ipAddressType === 'dualstack';
  if (prefix === 'on' && !isDual) params.invalid('EnablePrefixForIpv6SourceNat', 'needs dualstack');
  return { ipAddressType, ipv6SourceNat: prefix ? prefix === 'on' : isDual && Boolean(old?.ipv6SourceNat) };
}

export function readMappings(params: Params): MappingSeed[] {
  const plain = params.texts('Subnets').map((subnetId) => ({ subnetId }));
  const detailed = params.list('SubnetMappings').map((member) => {
    const [allocationId, privateIp, ipv6] = ['AllocationId', 'PrivateIPv4Address', 'IPv6Address'].map(
      (name) => member.text(name),
    );
    return {
      subnetId: member.required('SubnetId'),
      ...(allocationId && { allocationId }),
      ...(privateIp && { privateIp }),
      ...(ipv6 && { ipv6 }),
    };
  });
  if (plain.length > 0 === detailed.length > 0)
    refuse('ValidationError', 'Specify either subnets or subnet mappings.');
  return [...plain, ...detailed];
}

/** Whether the request asks for a mapping as it is. An Elastic IP must be named again. */
export function isSameMapping(mapping: Mapping, wanted: MappingSeed): boolean {
  const { subnetId, allocationId, privateIp = mapping.privateIp, ipv6 = mapping.ipv6 } = wanted;
  return (
    subnetId === mapping.subnetId &&
    allocationId === mapping.allocationId &&
    privateIp === mapping.privateIp &&
    ipv6 === mapping.ipv6
  );
}

/** Checks that a balancer, which may have some of these mappings already, can have them all. Gives the VPC. */
export function validateMappings(
  account: Account,
  { scheme, ipAddressType, mappings }: Pick<NetworkBalancer, 'scheme' | 'ipAddressType' | 'mappings'>,
  wanted: MappingSeed[],
): string | undefined {
  const placed = wanted.flatMap((seed) =>
    subnetsOf(account, [seed.subnetId]).map((subnet) => ({ seed, subnet })),
  );
  requireOnePerZone(placed.map(({ subnet }) => subnet));
  const elasticIps = wanted.flatMap(({ allocationId }) => allocationId ?? []);
  if (new Set(elasticIps).size < elasticIps.length) misconfigured('An Elastic IP can serve only one subnet.');

  for (const { seed, subnet } of placed) {
    if (ipAddressType === 'dualstack' && !subnet.ipv6Cidr)
      refuse('InvalidSubnet', `The subnet ${subnet.id} has no IPv6 CIDR block.`);
    if (seed.ipv6 && ipAddressType !== 'dualstack') misconfigured('An IPv6 address needs dualstack.');
    const present = mappings.find(({ zone }) => zone === subnet.zone);
    if (!present) requireAvailable(account, scheme, subnet, seed);
    else if (!isSameMapping(present, seed))
      misconfigured(`The subnet and the addresses in ${subnet.zone} cannot be changed.`);
  }
  return placed[0]?.subnet.vpcId;
}

export function setSubnets(request: ApiRequest): Reply {
  const balancer = requestedBalancer(request);
  remap(request, balancer, readMappings(request.params));
  return { AvailabilityZones: describeMappings(balancer), ...describeAddressing(balancer) };
}

export function setIpAddressType(request: ApiRequest): Reply {
  const balancer = requestedBalancer(request);
  request.params.required('IpAddressType');
  remap(
    request,
    balancer,
    balancer.mappings.map(({ subnetId, allocationId }) => ({ subnetId, allocationId })),
  );
  return { IpAddressType: balancer.ipAddressType };
}

export function setSecurityGroups(request: ApiRequest): Reply {
  const balancer = requestedBalancer(request);
  if (balancer.groupIds.length === 0)
    misconfigured('A network load balancer that was created without security groups cannot be given any.');
  balancer.groupIds = usableGroups(
    request.account,
    balancer.vpcId,
    request.params.requiredTexts('SecurityGroups'),
  );
  return { SecurityGroupIds: balancer.groupIds };
}

export function releaseAddresses({ state }: Account, mappings: Mapping[]): void {
  for (const { subnetId } of mappings) {
    const subnet = state.subnets.get(subnetId);
    if (subnet) subnet.freeAddresses++;
  }
}

export function describeAddressing({ ipAddressType, ipv6SourceNat }: Addressing): Reply {
  return { IpAddressType: ipAddressType, EnablePrefixForIpv6SourceNat: ipv6SourceNat ? 'on' : 'off' };
}

export function describeMappings({ mappings }: NetworkBalancer): Reply[] {
  return mappings.map(({ zone, subnetId, allocationId, publicIp, privateIp, isPrivateIpChosen, ipv6 }) => ({
    ZoneName: zone,
    SubnetId: subnetId,
    LoadBalancerAddresses: [
      ...(allocationId ? [{ AllocationId: allocationId, IpAddress: publicIp }] : []),
      ...(isPrivateIpChosen ? [{ PrivateIPv4Address: privateIp }] : []),
      ...(ipv6 ? [{ IPv6Address: ipv6 }] : []),
    ],
  }));
}

function remap({ account, params }: ApiRequest, balancer: NetworkBalancer, wanted: MappingSeed[]): void {
  const changed = { ...balancer, ...readAddressing(params, balancer) };
  if (validateMappings(account, changed, wanted) !== balancer.vpcId)
    refuse('InvalidSubnet', `The subnets are not in ${balancer.vpcId}.`);
  validateListeners(account, changed);

  const mappings = wanted.map(
    (seed) =>
      balancer.mappings.find((old) => isSameMapping(old, seed)) ?? buildMapping(account, changed, seed),
  );
  releaseAddresses(
    account,
    balancer.mappings.filter((old) => !mappings.includes(old)),
  );
  for (const mapping of mappings) {
    if (changed.ipAddressType === 'ipv4') delete mapping.ipv6;
    else mapping.ipv6 ??= account.newIpv6(account.state.subnets.get(mapping.subnetId));
  }
  Object.assign(balancer, changed, { mappings });
}

function requireAvailable(
  account: Account,
  scheme: NetworkBalancer['scheme'],
  subnet: Subnet,
  { allocationId, privateIp, ipv6 }: MappingSeed,
): void {
  const { state } = account;
  if ((state.zones.get(subnet.zone)?.type ?? 'availability-zone') !== 'availability-zone') {
    refuse('AvailabilityZoneNotSupported', `${subnet.zone} has no network load balancers.`);
  }
  requireUsable(account, scheme, subnet);
  if (allocationId) {
    if (scheme === 'internal') misconfigured('An internal load balancer cannot have Elastic IPs.');
    const { address } =
      state.publicIps.get(allocationId) ??
      refuse('AllocationIdNotFound', `The allocation ID '${allocationId}' does not exist.`);
    if (addressHolders(state).has(address))
      refuse('ResourceInUse', `The allocation ${allocationId} is not available for use.`);
  }
  if (privateIp) {
    if (scheme !== 'internal')
      misconfigured('Only an internal load balancer can choose its private addresses.');
    requireInside(subnet.cidr, privateIp);
    if (privateAddresses(state, subnet.vpcId).has(privateIp))
      refuse('ResourceInUse', `The address ${privateIp} is in use.`);
  }
  if (ipv6 && subnet.ipv6Cidr) requireInside(subnet.ipv6Cidr, ipv6);
}

function requireInside(cidr: string, address: string): void {
  if (!isIP(address) || !containsAddress(cidr, address))
    refuse('ValidationError', `'${address}' is not an address in ${cidr}.`);
}
