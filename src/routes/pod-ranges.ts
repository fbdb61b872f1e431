import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';
import { UserError } from '../base/errors.ts';
import { unique } from '../base/lists.ts';
import type { IpFamily } from '../cloud/model/resources.ts';
import type { Profile } from '../cloud/profiles/profile.ts';
import type { Node } from '../kube/objects.ts';

type Range = ReturnType<typeof ipaddr.parseCIDR>;

/** The cluster's pod ranges, from `--cluster-cidr`, in the families that the cloud can route. */
export class PodRanges {
  readonly #ranges: readonly Range[];

  constructor(clusterCidr: string, { title, nodes }: Profile) {
    const parts = clusterCidr.split(',');
    const ranges = parts.flatMap((part) => [parseRange(part.trim())].filter((range) => range !== undefined));
    if (unique(ranges, familyOf).length !== parts.length) {
      throw new UserError(
        `--cluster-cidr cannot be ${JSON.stringify(clusterCidr)}: expected one CIDR, or one of each IP family.`,
      );
    }
    this.#ranges = ranges.filter((range) => nodes.routeFamilies.includes(familyOf(range)));
    if (this.#ranges.length === 0) {
      throw new UserError(
        `${title} has no routes for ${clusterCidr}. Add an IPv4 range to --cluster-cidr, or set ` +
          '--configure-cloud-routes=false.',
      );
    }
  }

  /** Whether all of `cidr` is inside. A wider route, such as a default one, belongs to someone else. */
  contains(cidr: string): boolean {
    const inner = parseRange(cidr);
    if (!inner) return false;
    return this.#ranges.some(
      (outer) => familyOf(outer) === familyOf(inner) && inner[1] >= outer[1] && inner[0].match(outer),
    );
  }

  /** The Node's pod CIDRs that get routes, spelt as the cloud spells them. */
  destinationsOf(node: Node): string[] {
    return node.spec.podCIDRs.flatMap((cidr) => {
      const range = parseRange(cidr);
      if (!range || !this.#ranges.some((outer) => familyOf(outer) === familyOf(range))) return [];
      const network = (familyOf(range) === 'ipv4' ? ipaddr.IPv4 : ipaddr.IPv6).networkAddressFromCIDR(cidr);
      return `${network.toString()}/${range[1]}`;
    });
  }
}

function parseRange(text: string): Range | undefined {
  // The library alone would accept shorthands such as 10/8, and misread them.
  const isPlain = isIP(text.split('/')[0] ?? '') !== 0;
  return isPlain && ipaddr.isValidCIDR(text) ? ipaddr.parseCIDR(text) : undefined;
}

function familyOf([address]: Range): IpFamily {
  return address.kind();
}
