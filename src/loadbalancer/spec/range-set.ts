import ipaddr from 'ipaddr.js';

interface Interval {
  readonly cidr: string;
  readonly first: bigint;
  readonly last: bigint;
}

/** CIDRs, sorted so that a question about one more costs a binary search. A tenant may write a thousand. */
export class RangeSet {
  /** Those that no other contains. CIDRs nest or are apart, so these do not overlap. */
  readonly #outermost: Interval[] = [];

  constructor(cidrs: readonly string[]) {
    const intervals = cidrs.flatMap((cidr) => intervalOf(cidr) ?? []);
    for (const interval of intervals.sort((a, b) => Number(a.first - b.first) || Number(b.last - a.last)))
      if (interval.last > (this.#outermost.at(-1)?.last ?? -1n)) this.#outermost.push(interval);
  }

  /** Whether one of them contains `cidr`. */
  covers(cidr: string): boolean {
    const inner = intervalOf(cidr);
    if (!inner) return false;
    const outer = this.#outermost[this.#countBelow(inner.first + 1n) - 1];
    return outer !== undefined && outer.last >= inner.last;
  }

  /** Those that start within `cidr`, less any that another of them contains. */
  within(cidr: string): string[] {
    const outer = intervalOf(cidr);
    const inside =
      outer && this.#outermost.slice(this.#countBelow(outer.first), this.#countBelow(outer.last + 1n));
    return inside?.map((interval) => interval.cidr) ?? [];
  }

  #countBelow(address: bigint): number {
    let [low, high] = [0, this.#outermost.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#outermost[middle] as Interval).first < address) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

/** A leading 1 keeps the two IP families apart. */
function intervalOf(cidr: string): Interval | undefined {
  const family = cidr.includes(':') ? ipaddr.IPv6 : ipaddr.IPv4;
  if (!family.isValidCIDR(cidr)) return undefined;
  const [address, bits] = family.parseCIDR(cidr);
  const bytes = address.toByteArray();
  const hostMask = (1n << BigInt(8 * bytes.length - bits)) - 1n;
  const value = bytes.reduce((sum, byte) => (sum << 8n) | BigInt(byte), 1n);
  return { cidr, first: value & ~hostMask, last: value | hostMask };
}
