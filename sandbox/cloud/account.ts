import ipaddr from 'ipaddr.js';
import type { PolicyDocument } from './access/policy.ts';
import type { Behaviour } from './behaviour.ts';
import type { NodePorts } from './cloud.ts';
import { type Dialect, DIALECTS, type DialectName, type Quotas } from './dialects.ts';
import { emptyState, type State, type Subnet } from './state.ts';

export interface AccountOptions {
  dialect: DialectName;
  /** `us-west-2` on AWS and `eu-west-2` on Outscale by default, each with zones a, b and c. */
  region?: string;
  behaviour?: Partial<Behaviour>;
  quotas?: Partial<Quotas>;
  /** What the keys may do. Without one, everything. */
  policy?: PolicyDocument;
}

/** Both clouds keep the first four addresses of a subnet, and the last. */
export const RESERVED_AT_START = 4;

/** One account in one region: its resources, its rules and its supply of IDs and addresses. */
export class Account {
  readonly id = '123456789012';
  readonly state: State = emptyState();
  readonly dialect: Dialect;
  readonly region: string;
  readonly behaviour: Behaviour;
  readonly quotas: Quotas;
  policy: PolicyDocument | undefined;
  /** What runs on the instances, which decides both health checks and pages. */
  nodePorts: NodePorts = ({ id }, port) => `Hello from ${id} on port ${port}\n`;
  readonly #counters = new Map<string, number>();

  constructor(options: AccountOptions) {
    this.dialect = DIALECTS[options.dialect];
    this.region = options.region ?? this.dialect.defaultRegion;
    this.behaviour = { ...structuredClone(this.dialect.behaviour), ...options.behaviour };
    this.quotas = { ...this.dialect.quotas, ...options.quotas };
    this.policy = options.policy;

    const shortRegion = this.region.replace(/-(\w)[a-z]*-(\d+)$/, '$1$2');
    ['a', 'b', 'c'].forEach((letter, index) => {
      const name = this.region + letter;
      this.state.zones.set(name, { name, id: `${shortRegion}-az${index + 1}`, type: 'availability-zone' });
    });
  }

  /** 1, then 2, and so on, for each kind of thing. */
  next(kind: string): number {
    const count = (this.#counters.get(kind) ?? 0) + 1;
    this.#counters.set(kind, count);
    return count;
  }

  /** Rotates a list that the API keeps in no order, so that two reads in a row are sure to differ. */
  inListingOrder<Item>(listName: string, items: Item[]): Item[] {
    if (!this.behaviour.shuffleInterfaces || items.length < 2) return items;
    const first = this.next(`listing of ${listName}`) % items.length;
    return [...items.slice(first), ...items.slice(0, first)];
  }

  timestamp(epochMs: number): string {
    const utc = new Date(epochMs).toISOString();
    return { utc, offset: utc.replace('Z', '+0000'), empty: '' }[this.behaviour.timestamps];
  }

  /** IDs sort in the order they were made. */
  newId(prefix: string): string {
    return `${prefix}-0${(0xa000000 + this.next(prefix)).toString(16).padEnd(this.dialect.idDigits - 1, '0')}`;
  }

  /** Takes an address from the subnet, or from the range that serves machines outside a Net. */
  newPrivateIp(subnet: Subnet | undefined): string {
    if (subnet) subnet.freeAddresses = Math.max(0, subnet.freeAddresses - 1);
    return this.#nextAddress(subnet?.cidr ?? '10.200.0.0/16');
  }

  /** From the range set aside for benchmarks, which the internet does not route. */
  newPublicIp(): string {
    return this.#nextAddress('198.18.0.0/15');
  }

  newIpv6(subnet: Subnet | undefined): string {
    const network = ipaddr.IPv6.networkAddressFromCIDR(subnet?.ipv6Cidr ?? '2001:db8::/64');
    return new ipaddr.IPv6([...network.parts.slice(0, -2), 1, this.next('IPv6 address')]).toString();
  }

  #nextAddress(cidr: string): string {
    const network = Buffer.from(ipaddr.IPv4.networkAddressFromCIDR(cidr).octets);
    network.writeUInt32BE(network.readUInt32BE() + RESERVED_AT_START + this.next(cidr) - 1);
    return network.join('.');
  }
}
