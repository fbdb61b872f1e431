import { containsAddress, familyOf } from '../cidr.ts';
import type { Group, Rule } from '../state.ts';

export interface Sender {
  address: string;
  groupIds: string[];
}

/** Whether the group lets the sender open a TCP connection to the port. */
export function admits(group: Group | undefined, port: number, sender: Sender): boolean {
  return group?.rules.some((rule) => coversPort(rule, port) && coversSender(rule, sender)) ?? false;
}

function coversPort({ protocol, fromPort = 0, toPort = 65_535 }: Rule, port: number): boolean {
  return protocol === '-1' || (protocol === 'tcp' && fromPort <= port && port <= toPort);
}

function coversSender({ source }: Rule, { address, groupIds }: Sender): boolean {
  return groupIds.includes(source) || (familyOf(source) !== undefined && containsAddress(source, address));
}
