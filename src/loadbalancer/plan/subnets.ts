import { formatList, sortBy, unique } from '../../base/lists.ts';
import type { Route, Scheme, Subnet } from '../../cloud/model/resources.ts';
import { remedyIfOff } from '../observe/capabilities.ts';
import { EVERYONE } from '../spec/source-ranges.ts';
import type { PlanContext } from './context.ts';
import { resolve, titleOf } from './references.ts';

/** The subnets that the annotation names, in its order. */
export function namedSubnets({ settings, observed }: PlanContext): Subnet[] | undefined {
  return settings.subnets?.map((name) =>
    resolve(name, observed.subnets, 'subnet', settings.keyOf('subnets'), ['subnets']),
  );
}

/** The best subnet of each zone, the best first. The same cloud always gives the same answer. */
export function discoverSubnets(context: PlanContext, scheme: Scheme, needsIpv6 = false): Subnet[] {
  const { cloud, observed } = context;
  const roleTags = cloud.profile.balancing.subnetRoleTags[scheme];
  const rejectionOf = checkSubnet(context, scheme, needsIpv6);
  const fit = [...observed.subnets.values()].filter((subnet) => rejectionOf(subnet) === undefined);
  const best = sortBy(fit, (subnet) => [
    ...roleTags.map((tag) => subnet.tags.has(tag)),
    cloud.cluster.owns(subnet.tags),
    !isPublic(context, subnet),
    subnet.id,
  ]);
  return unique(best, ({ zone }) => zone);
}

export function whyNoSubnet(context: PlanContext, scheme: Scheme, needsIpv6 = false): string {
  const { cloud, settings, observed } = context;
  const rejectionOf = checkSubnet(context, scheme, needsIpv6);
  const rejections = [...observed.subnets.values()].map(
    (subnet) => `${titleOf(subnet)} ${rejectionOf(subnet)}`,
  );
  const [clusterTag = ''] = cloud.cluster.ownerTags().keys();
  const [roleTag = ''] = cloud.profile.balancing.subnetRoleTags[scheme];
  return (
    `No subnet suits an ${scheme} balancer: ${formatList(rejections.sort(), 12) || 'the network has none'}. ` +
    `Tag a suitable one with ${clusterTag} and ${roleTag}, or name one in ${settings.keyOf('subnets')}.`
  );
}

/** Gives the reason why a subnet is unfit, or undefined. */
function checkSubnet(
  context: PlanContext,
  scheme: Scheme,
  needsIpv6: boolean,
): (subnet: Subnet) => string | undefined {
  const { cluster, self, region, profile } = context.cloud;
  const { untaggedSubnets, minFreeAddresses } = profile.balancing;
  const all = [...context.observed.subnets.values()];
  const takesUntagged = untaggedSubnets === 'compete' || !all.some(({ tags }) => cluster.owns(tags));
  const isOpenToUs = ({ tags }: Subnet): boolean =>
    cluster.owns(tags) || (takesUntagged && !cluster.namesAnyCluster(tags));
  const lastResortId = all.some(isOpenToUs) ? undefined : self.subnetId;

  return (subnet) => {
    if (!isOpenToUs(subnet) && subnet.id !== lastResortId) {
      return cluster.namesAnyCluster(subnet.tags) ? 'is tagged for another cluster' : 'lacks the cluster tag';
    }
    // An ordinary zone is the region and one letter.
    if (subnet.zone.startsWith(`${region}-`)) return 'is in a local or wavelength zone';
    if (subnet.isOnOutpost) return 'is on an Outpost';
    if (scheme === 'internet-facing' && !isPublic(context, subnet)) {
      const remedy = remedyIfOff(context.observed, 'route-tables');
      return remedy
        ? `has no public role tag, and to see whether it is public you must ${remedy}`
        : 'has no route to an internet gateway';
    }
    if (needsIpv6 && !subnet.hasIpv6) return 'has no IPv6 range, which a dual-stack balancer needs';
    const { freeAddresses = Infinity } = subnet;
    if (freeAddresses < minFreeAddresses)
      return `has ${freeAddresses} free addresses of the ${minFreeAddresses} needed`;
    return undefined;
  };
}

/**
 * Without the right to read route tables, the role tags are believed. If no subnet has a public one, any without an
 * internal one is tried, since the cloud refuses a subnet that is not public.
 */
function isPublic({ cloud, observed }: PlanContext, { id, tags }: Subnet): boolean {
  if (!observed.routeTables) {
    const { internal, 'internet-facing': external } = cloud.profile.balancing.subnetRoleTags;
    const hasPublicRole = [...observed.subnets.values()].some((subnet) =>
      external.some((tag) => subnet.tags.has(tag)),
    );
    return hasPublicRole ? external.some((tag) => tags.has(tag)) : !internal.some((tag) => tags.has(tag));
  }
  const tables = [...observed.routeTables.values()];
  const routesOf = (subnetId: string): readonly Route[] =>
    (tables.find(({ subnetIds }) => subnetIds.includes(subnetId)) ?? tables.find(({ main }) => main))
      ?.routes ?? [];
  const isDirect = (subnetId: string): boolean =>
    routesOf(subnetId).some(({ gatewayId }) => gatewayId?.startsWith('igw'));
  if (isDirect(id)) return true;
  // The way to the gateway may lead through a firewall, whose own subnet may have the only direct route.
  const [roleTag = ''] = cloud.profile.balancing.subnetRoleTags['internet-facing'];
  return (
    tags.has(roleTag) &&
    (routesOf(id).some(
      ({ destination, gatewayId }) => destination === EVERYONE && gatewayId?.startsWith('vpce-'),
    ) ||
      ![...observed.subnets.keys()].some(isDirect))
  );
}
