import ipaddr from 'ipaddr.js';
import { type Account, RESERVED_AT_START } from '../account.ts';
import { isGone, privateAddresses } from '../relations.ts';
import type { State, Subnet } from '../state.ts';

/** An address that was never used while the subnet has one, and after that one that has been given back. */
export function takePrivateIp(account: Account, subnet: Subnet | undefined): string {
  const fresh = account.newPrivateIp(subnet);
  if (!subnet) return fresh;
  const first = toNumber(ipaddr.IPv4.networkAddressFromCIDR(subnet.cidr)) + RESERVED_AT_START;
  const end = toNumber(ipaddr.IPv4.broadcastAddressFromCIDR(subnet.cidr));
  const held = heldAddresses(account.state, subnet);
  if (toNumber(ipaddr.IPv4.parse(fresh)) < end && !held.has(fresh)) return fresh;
  for (let number = first; number < end; number++) {
    const address = [24, 16, 8, 0].map((shift) => (number >>> shift) & 255).join('.');
    if (!held.has(address)) return address;
  }
  throw new Error(`${subnet.id} has fewer free addresses than its freeAddresses says.`);
}

function heldAddresses(state: State, { vpcId }: Subnet): Set<string> {
  const instances = [...state.instances.values()].filter((each) => each.vpcId === vpcId && !isGone(each));
  return new Set([
    ...privateAddresses(state, vpcId),
    ...instances.flatMap(({ interfaces }) => interfaces.flatMap(({ ipv4 }) => ipv4)),
    ...[...state.interfaces.values()].map(({ privateIp }) => privateIp),
  ]);
}

function toNumber({ octets }: ipaddr.IPv4): number {
  return Buffer.from(octets).readUInt32BE();
}
