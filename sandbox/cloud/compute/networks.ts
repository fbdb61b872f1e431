import { associationId } from '../machines/public-ips.ts';
import { addressHolders } from '../relations.ts';
import type { PublicIp, Subnet, Vpc, Zone } from '../state.ts';
import { type ApiRequest, refuse, type Reply } from '../wire/action.ts';
import { type Filters, isTagFilter, list, type Listing, readFilters, tagSet } from './listing.ts';
import { lookUp } from './lookup.ts';

const VPCS: Listing<Vpc> = {
  ids: { kind: 'vpc', parameter: 'VpcId' },
  tagsOf: ({ tags }) => tags,
  filters: { 'vpc-id': ({ id }) => id, cidr: ({ cidr }) => cidr, state: () => 'available' },
};

const SUBNETS: Listing<Subnet> = {
  ids: { kind: 'subnet', parameter: 'SubnetId' },
  filters: {
    'subnet-id': ({ id }) => id,
    'vpc-id': ({ vpcId }) => vpcId,
    'availability-zone': ({ zone }) => zone,
    cidr: ({ cidr }) => cidr,
    'cidr-block': ({ cidr }) => cidr,
    state: () => 'available',
  },
};

const ADDRESSES: Listing<PublicIp> = {
  tagsOf: ({ tags }) => tags,
  filters: { 'allocation-id': ({ id }) => id, 'public-ip': ({ address }) => address },
};

const ZONE_FILTERS: Filters<Zone> = {
  'zone-name': ({ name }) => name,
  'zone-id': ({ id }) => id,
  'zone-type': ({ type }) => type,
  state: () => 'available',
};

export function describeVpcs(request: ApiRequest): Reply {
  const { page, nextToken } = list(request, request.state.vpcs, VPCS);
  const vpcSet = page.map(({ id, cidr, tags }) => ({
    vpcId: id,
    ownerId: request.account.id,
    state: 'available',
    cidrBlock: cidr,
    cidrBlockAssociationSet: [{ cidrBlock: cidr, cidrBlockState: { state: 'associated' } }],
    isDefault: false,
    tagSet: tagSet(tags),
  }));
  return { vpcSet, nextToken };
}

export function describeSubnets(request: ApiRequest): Reply {
  const { account, state } = request;
  const { page, nextToken } = list(request, state.subnets, subnetListing(request));
  const hasZoneIds = !account.dialect.unknownActions.includes('DescribeAvailabilityZones');
  const subnetSet = page.map(({ id, vpcId, zone, cidr, ipv6Cidr, freeAddresses, tags }) => ({
    subnetId: id,
    vpcId,
    ownerId: account.id,
    state: 'available',
    cidrBlock: cidr,
    ipv6CidrBlockAssociationSet: ipv6Cidr
      ? [{ ipv6CidrBlock: ipv6Cidr, ipv6CidrBlockState: { state: 'associated' } }]
      : [],
    availableIpAddressCount: freeAddresses,
    availabilityZone: zone,
    availabilityZoneId: hasZoneIds ? state.zones.get(zone)?.id : undefined,
    tagSet: tagSet(tags),
  }));
  return { subnetSet, nextToken };
}

export function describeAvailabilityZones(request: ApiRequest): Reply {
  const { account, params, state } = request;
  const all = [...state.zones.values()];
  const wanted = [...params.texts('ZoneName'), ...params.texts('ZoneId')].map(
    (given) =>
      all.find(({ name, id }) => given === name || given === id) ??
      refuse('InvalidParameterValue', `Invalid availability zone: [${given}]`),
  );
  const zones = (wanted.length > 0 ? wanted : all).filter(readFilters(request, { filters: ZONE_FILTERS }));
  const availabilityZoneInfo = zones.map(({ name, id, type }) => ({
    zoneName: name,
    zoneId: id,
    zoneType: type,
    zoneState: 'available',
    regionName: account.region,
  }));
  return { availabilityZoneInfo };
}

/** This call has no pages. */
export function describeAddresses(request: ApiRequest): Reply {
  const { params, state } = request;
  const all = [...state.publicIps.values()];
  const named = [
    ...params.texts('AllocationId').map((id) => lookUp('eipalloc', state.publicIps, id)),
    ...params
      .texts('PublicIp')
      .map(
        (given) =>
          all.find(({ address }) => address === given) ??
          refuse('InvalidAddress.NotFound', `Address '${given}' not found.`),
      ),
  ];
  const holders = addressHolders(state);
  const addressesSet = (named.length > 0 ? named : all)
    .filter(readFilters(request, ADDRESSES))
    .map((ip) => ({ ...ip, holder: holders.get(ip.address) }))
    .map(({ id, address, tags, holder }) => ({
      allocationId: id,
      publicIp: address,
      domain: 'vpc',
      associationId: holder && associationId(id),
      instanceId: holder && 'id' in holder ? holder.id : undefined,
      privateIpAddress: holder?.privateIp,
      tagSet: tagSet(tags),
    }));
  return { addressesSet };
}

function subnetListing({ account }: ApiRequest): Listing<Subnet> {
  switch (account.behaviour.subnetTagFilters) {
    case 'honoured':
      return { ...SUBNETS, tagsOf: ({ tags }) => tags };
    case 'refused':
      return SUBNETS;
    case 'ignored':
      return { ...SUBNETS, ignores: isTagFilter };
  }
}
