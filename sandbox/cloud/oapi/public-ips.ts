import { isIPv4 } from 'node:net';
import { tagList } from '../balancing/tags.ts';
import { lookUp } from '../compute/lookup.ts';
import { associate, associationId } from '../machines/public-ips.ts';
import { addressHolders } from '../relations.ts';
import type { Balancer, PublicIp } from '../state.ts';
import { type ApiRequest, refuse, type Reply } from '../wire/action.ts';
import { type Filters, list, TAG_FILTERS } from './listing.ts';
import { liveVm } from './vms.ts';

const FILTERS: Filters<PublicIp> = {
  PublicIpIds: ({ id }) => id,
  PublicIps: ({ address }) => address,
  ...TAG_FILTERS,
};

export function readPublicIps(request: ApiRequest): Reply {
  const { state } = request;
  const { page, nextToken } = list(request, state.publicIps, FILTERS);
  const holders = addressHolders(state);
  const PublicIps = page.map(({ id, address, tags }) => {
    const holder = holders.get(address);
    return {
      PublicIpId: id,
      PublicIp: address,
      Tags: tagList(tags),
      LinkPublicIpId: holder && associationId(id),
      PrivateIp: holder?.privateIp,
      VmId: holder && 'id' in holder ? holder.id : undefined,
    };
  });
  return { PublicIps, NextPageToken: nextToken };
}

export function linkPublicIp(request: ApiRequest): Reply {
  const { params, state } = request;
  const address = params.text('PublicIp');
  if (address !== undefined && params.has('PublicIpId'))
    refuse('3002', 'Give PublicIp or PublicIpId, not both.');
  const ip =
    address === undefined
      ? lookUp('eipalloc', state.publicIps, params.required('PublicIpId'))
      : ([...state.publicIps.values()].find((each) => each.address === address) ??
        refuse('5025', `The public IP ${address} does not exist.`));
  const vm = liveVm(state, params.required('VmId'));
  // Unlike EC2, it takes an address from another VM by default only outside a Net.
  associate(request, ip, vm.id, params.boolean('AllowRelink') ?? vm.vpcId === undefined);
  return { LinkPublicIpId: associationId(ip.id) };
}

/** The requested address, which must be the account's and free, unless the claimant has it already. */
export function claimablePublicIp({ params, state }: ApiRequest, claimant?: Balancer): string {
  const address = params.required('PublicIp');
  if (!isIPv4(address)) params.invalid('PublicIp', 'is not an IP address');
  if (![...state.publicIps.values()].some((ip) => ip.address === address)) {
    refuse('5025', `The public IP ${address} does not exist.`);
  }
  const holder = addressHolders(state).get(address);
  if (holder && holder !== claimant) refuse('9031', `The public IP ${address} is already in use.`);
  return address;
}
