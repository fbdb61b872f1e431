import { tagList } from '../balancing/tags.ts';
import type { Subnet } from '../state.ts';
import type { ApiRequest, Reply } from '../wire/action.ts';
import { type Filters, list, TAG_FILTERS } from './listing.ts';

const FILTERS: Filters<Subnet> = {
  SubnetIds: ({ id }) => id,
  NetIds: ({ vpcId }) => vpcId,
  SubregionNames: ({ zone }) => zone,
  IpRanges: ({ cidr }) => cidr,
  States: () => 'available',
  ...TAG_FILTERS,
};

export function readSubnets(request: ApiRequest): Reply {
  const { page, nextToken } = list(request, request.state.subnets, FILTERS);
  const Subnets = page.map((subnet) => ({
    SubnetId: subnet.id,
    NetId: subnet.vpcId,
    SubregionName: subnet.zone,
    IpRange: subnet.cidr,
    AvailableIpsCount: subnet.freeAddresses,
    MapPublicIpOnLaunch: false,
    State: 'available',
    Tags: tagList(subnet.tags),
  }));
  return { Subnets, NextPageToken: nextToken };
}
