import type { Account } from '../account.ts';
import { containsAddress, familyOf } from '../cidr.ts';
import type { Transport } from '../cloud.ts';
import type { Instance, Rule, State } from '../state.ts';

export interface Sender {
  address: string;
  groupIds: string[];
  transport: Transport;
}

/** The security groups at one moment. */
export class Firewall {
  /** Cached, because thousands of instances share a few groups. */
  readonly #results = new Map<string, boolean>();

  constructor(
    private readonly account: Account,
    private readonly state: State,
  ) {}

  /** Whether any of the groups lets the sender through to the port. */
  admits(groupIds: string[], port: number, sender: Sender): boolean {
    return groupIds.some((id) => {
      const key = [id, port, sender.transport, sender.address, ...sender.groupIds].join();
      const covers = (rule: Rule) => coversPort(rule, sender.transport, port) && coversSender(rule, sender);
      const isAllowed = this.#results.get(key) ?? this.state.groups.get(id)?.rules.some(covers) ?? false;
      this.#results.set(key, isAllowed);
      return isAllowed;
    });
  }

  /**
   * Why the sender cannot reach a port of the instance, or `undefined` if it can. `who` names the sender in
   * the message.
   */
  blockedReason(instance: Instance, port: number, sender: Sender, who = 'the balancer'): string | undefined {
    if (!this.admits(instance.groupIds, port, sender))
      return `no group of ${instance.id} admits ${who} to port ${port}`;
    const isOpen = this.account.nodePorts(instance, port) !== undefined;
    return isOpen ? undefined : `port ${port} is closed on ${instance.id}`;
  }
}

function coversPort(
  { protocol, fromPort = 0, toPort = 65_535 }: Rule,
  transport: Transport,
  port: number,
): boolean {
  return protocol === '-1' || (protocol === transport && fromPort <= port && port <= toPort);
}

function coversSender({ source }: Rule, { address, groupIds }: Sender): boolean {
  return groupIds.includes(source) || (familyOf(source) !== undefined && containsAddress(source, address));
}
