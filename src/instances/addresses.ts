import { UserError } from '../base/errors.ts';
import { unique } from '../base/lists.ts';
import { canonicalIp } from '../cloud/identity/ip.ts';
import type { Instance, IpFamily } from '../cloud/model/resources.ts';
import { type Node, type NodeAddress, PROVIDED_NODE_IP_ANNOTATION } from '../kube/objects.ts';

/** An instance's addresses, family by family, in the order that the Go controllers give them. */
export function instanceAddresses(instance: Instance, families: readonly IpFamily[]): NodeAddress[] {
  const ofFamily = {
    ipv4: [
      ...typed('InternalIP', ...instance.interfaces.flatMap(({ ipv4 }) => ipv4), instance.privateIp),
      ...typed('ExternalIP', instance.publicIp),
      ...typed('InternalDNS', instance.privateDnsName),
      ...typed('Hostname', instance.privateDnsName),
      ...typed('ExternalDNS', instance.publicDnsName),
    ],
    ipv6: typed('InternalIP', ...instance.interfaces.map(({ ipv6 }) => ipv6[0])),
  };
  return unique(
    families.flatMap((family) => ofFamily[family]),
    ({ type, address }) => `${type} ${address}`,
  );
}

export function fargateAddresses({ privateIp, privateDnsName }: Instance): NodeAddress[] {
  return [...typed('InternalIP', privateIp), ...typed('InternalDNS', privateDnsName)];
}

/** What a Node's addresses should be, given the cloud's and what its kubelet was told with `--node-ip`. */
export function nodeAddresses(node: Node, fromCloud: readonly NodeAddress[]): readonly NodeAddress[] {
  if (fromCloud.length === 0) return node.status.addresses;
  const isHostname = ({ type }: NodeAddress): boolean => type === 'Hostname';
  const all = fromCloud.some(isHostname)
    ? fromCloud
    : [...fromCloud, ...node.status.addresses.filter(isHostname)];

  const provided = node.metadata.annotations[PROVIDED_NODE_IP_ANNOTATION];
  if (provided === undefined) return all;
  const chosen = parseProvidedIps(provided).flatMap((ip) => {
    const matches = all.filter(({ address }) => canonicalIp(address) === ip);
    if (matches.length > 0) return matches;
    const known = all.flatMap(({ address }) => canonicalIp(address) ?? []);
    throw new UserError(
      `The kubelet's --node-ip ${ip} is not among the instance's addresses (${known.join(', ')}). ` +
        'Correct it, or add its family to NodeIPFamilies in the cloud config.',
      'InvalidNodeIP',
    );
  });
  return [...chosen, ...all.filter(({ type }) => !chosen.some((address) => address.type === type))];
}

function parseProvidedIps(text: string): string[] {
  const parts = text.split(',');
  const ips = parts.flatMap((part) => canonicalIp(part) ?? []);
  if (unique(ips, (ip) => ip.includes(':')).length === parts.length) return ips;
  throw new UserError(
    `The kubelet's --node-ip ${JSON.stringify(text)} is not valid. ` +
      'Give one IP, or an IPv4 and an IPv6 one with only a comma between them.',
    'InvalidNodeIP',
  );
}

function typed(type: string, ...addresses: (string | undefined)[]): NodeAddress[] {
  return addresses.flatMap((address) => (address === undefined ? [] : { type, address }));
}
