import { tagList } from '../balancing/tags.ts';
import { addRoute, removeRoute, retargetRoute, type RouteFields } from '../compute/routes.ts';
import { isGone } from '../relations.ts';
import type { Route, RouteTable } from '../state.ts';
import type { ApiRequest, Reply } from '../wire/action.ts';
import { type Filters, list, TAG_FILTERS } from './listing.ts';

const ROUTE_FIELDS: RouteFields = {
  destination: 'DestinationIpRange',
  instanceId: 'VmId',
  interfaceId: 'NicId',
  natId: 'NatServiceId',
};

const FILTERS: Filters<RouteTable> = {
  RouteTableIds: ({ id }) => id,
  NetIds: ({ vpcId }) => vpcId,
  LinkSubnetIds: ({ subnetIds }) => subnetIds,
  RouteDestinationIpRanges: ({ routes }) => routes.map(({ destination }) => destination),
  RouteGatewayIds: ({ routes }) => routes.map(({ gatewayId }) => gatewayId),
  RouteVmIds: ({ routes }) => routes.map(({ instanceId }) => instanceId),
  ...TAG_FILTERS,
};

export function readRouteTables(request: ApiRequest): Reply {
  const { page, nextToken } = list(request, request.state.routeTables, FILTERS);
  return { RouteTables: page.map((table) => describeTable(request, table)), NextPageToken: nextToken };
}

export function createRoute(request: ApiRequest): Reply {
  return { RouteTable: describeTable(request, addRoute(request, ROUTE_FIELDS)) };
}

export function updateRoute(request: ApiRequest): Reply {
  const table = retargetRoute(request, ROUTE_FIELDS, request.account.behaviour.absentRoute);
  return { RouteTable: describeTable(request, table) };
}

export function deleteRoute(request: ApiRequest): Reply {
  const table = removeRoute(request, ROUTE_FIELDS, request.account.behaviour.absentRoute);
  return { RouteTable: describeTable(request, table) };
}

function describeTable(request: ApiRequest, { id, vpcId, main, subnetIds, routes, tags }: RouteTable): Reply {
  return {
    RouteTableId: id,
    NetId: vpcId,
    LinkRouteTables: [...(main ? [undefined] : []), ...subnetIds].map((SubnetId) => ({
      LinkRouteTableId: (SubnetId ?? id).replace(/^[a-z]+/, 'rtbassoc'),
      RouteTableId: id,
      NetId: vpcId,
      SubnetId,
      Main: SubnetId === undefined,
    })),
    Routes: request.account.inListingOrder(id, routes).map((route) => describeRoute(request, route)),
    RoutePropagatingVirtualGateways: [],
    Tags: tagList(tags),
  };
}

/** Unlike FCU, OAPI never reports a blackhole. */
function describeRoute({ account, state }: ApiRequest, route: Route): Reply {
  const { destination, gatewayId, instanceId, interfaceId } = route;
  const vm = state.instances.get(instanceId ?? '');
  const namesVm = (vm && !isGone(vm)) === true || account.behaviour.deadVmRoute === 'withVm';
  return {
    DestinationIpRange: destination,
    [gatewayId?.startsWith('nat-') ? 'NatServiceId' : 'GatewayId']: gatewayId,
    VmId: namesVm ? instanceId : undefined,
    NicId: interfaceId ?? vm?.interfaces[0]?.id,
    State: 'active',
    CreationMethod: gatewayId === 'local' ? 'CreateRouteTable' : 'CreateRoute',
  };
}
