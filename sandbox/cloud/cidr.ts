import ipaddr from 'ipaddr.js';

export type Family = 'ipv4' | 'ipv6';

/** The range without its host bits, or `undefined` when the text is no CIDR of that family. */
export function canonicalCidr(text: string, family: Family): string | undefined {
  const isValid =
    family === 'ipv4' ? ipaddr.IPv4.isValidCIDRFourPartDecimal(text) : ipaddr.IPv6.isValidCIDR(text);
  if (!isValid) return undefined;
  const network = (family === 'ipv4' ? ipaddr.IPv4 : ipaddr.IPv6).networkAddressFromCIDR(text);
  return `${network.toString()}/${parseCidr(text)[1]}`;
}

/** The family of a rule's source, or `undefined` when that is a group. */
export function familyOf(source: string): Family | undefined {
  if (!/\/\d+$/.test(source)) return undefined;
  return source.includes(':') ? 'ipv6' : 'ipv4';
}

export function containsAddress(cidr: string, address: string): boolean {
  const [network, bits] = parseCidr(cidr);
  const parsed = ipaddr.parse(address);
  return parsed.kind() === network.kind() && parsed.match(network, bits);
}

export function containsRange(outer: string, inner: string): boolean {
  const [network, bits] = parseCidr(inner);
  return bits >= parseCidr(outer)[1] && containsAddress(outer, network.toString());
}

/** The library's own parser tries IPv6 first, and an exception is slow. */
function parseCidr(cidr: string): [ipaddr.IPv4 | ipaddr.IPv6, number] {
  return (cidr.includes(':') ? ipaddr.IPv6 : ipaddr.IPv4).parseCIDR(cidr);
}
