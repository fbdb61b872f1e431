import { canonicalCidr, containsRange, familyOf } from '../cidr.ts';
import { isGone } from '../relations.ts';
import type { Instance, Route, RouteTable, State } from '../state.ts';
import { type ApiRequest, refuse, type Reply } from '../wire/action.ts';
import { requireOneInterface } from './instances.ts';
import { attachedInterface } from './interfaces.ts';
import { list, type Listing, tagSet } from './listing.ts';
import { lookUp } from './lookup.ts';

type Target = Omit<Route, 'destination'>;

/** What an API calls each field of a route. */
export type RouteFields = Record<'destination' | 'instanceId' | 'interfaceId' | 'natId', string>;

const ROUTE_FIELDS: RouteFields = {
  destination: 'DestinationCidrBlock',
  instanceId: 'InstanceId',
  interfaceId: 'NetworkInterfaceId',
  natId: 'NatGatewayId',
};

const ROUTE_TABLES: Listing<RouteTable> = {
  ids: { kind: 'rtb', parameter: 'RouteTableId' },
  maxResults: [5, 100],
  tagsOf: ({ tags }) => tags,
  filters: {
    'route-table-id': ({ id }) => id,
    'vpc-id': ({ vpcId }) => vpcId,
    'association.main': ({ main, subnetIds }) => [main || undefined, ...subnetIds.map(() => false)],
    'association.subnet-id': ({ subnetIds }) => subnetIds,
    'route.destination-cidr-block': ({ routes }) => routes.map(({ destination }) => destination),
    'route.gateway-id': ({ routes }) => routes.map(({ gatewayId }) => gatewayId),
    'route.instance-id': ({ routes }) => routes.map(({ instanceId }) => instanceId),
  },
};

export function describeRouteTables(request: ApiRequest): Reply {
  const { state } = request;
  const { page, nextToken } = list(request, state.routeTables, ROUTE_TABLES);
  const routeTableSet = page.map(({ id, vpcId, main, subnetIds, routes, tags }) => ({
    routeTableId: id,
    vpcId,
    routeSet: routes.map((route) => describeRoute(state, route)),
    associationSet: [...(main ? [undefined] : []), ...subnetIds].map((subnetId) => ({
      routeTableAssociationId: (subnetId ?? id).replace(/^[a-z]+/, 'rtbassoc'),
      routeTableId: id,
      subnetId,
      main: subnetId === undefined,
    })),
    tagSet: tagSet(tags),
  }));
  return { routeTableSet, nextToken };
}

export function createRoute(request: ApiRequest): Reply {
  addRoute(request, ROUTE_FIELDS);
  return { return: true };
}

export function replaceRoute(request: ApiRequest): Reply {
  retargetRoute(request, ROUTE_FIELDS, 'InvalidParameterValue');
  return { return: true };
}

export function deleteRoute(request: ApiRequest): Reply {
  removeRoute(request, ROUTE_FIELDS, 'InvalidRoute.NotFound');
  return { return: true };
}

export function addRoute(request: ApiRequest, fields: RouteFields): RouteTable {
  const { table, destination, existing } = locate(request, fields);
  const target = readTarget(request, table, fields);
  if (existing) refuse('RouteAlreadyExists', `The route identified by ${destination} already exists.`);
  requireRoutable(request.state, table, destination);
  if (table.routes.length >= request.account.quotas.routesPerTable) {
    refuse('RouteLimitExceeded', 'The maximum number of routes has been reached.');
  }
  table.routes.push({ destination, ...target });
  return table;
}

export function retargetRoute(request: ApiRequest, fields: RouteFields, absentCode: string): RouteTable {
  const { table, destination, existing } = locate(request, fields);
  const target = readTarget(request, table, fields);
  if (!existing) refuse(absentCode, `There is no route for '${destination}'. Use CreateRoute.`);
  table.routes[table.routes.indexOf(existing)] = { destination, ...target };
  return table;
}

export function removeRoute(request: ApiRequest, fields: RouteFields, absentCode: string): RouteTable {
  const { table, destination, existing } = locate(request, fields);
  if (!existing) refuse(absentCode, `There is no route to ${destination} in ${table.id}.`);
  if (existing.gatewayId === 'local') refuse('InvalidParameterValue', 'The local route cannot be removed.');
  table.routes.splice(table.routes.indexOf(existing), 1);
  return table;
}

function locate(
  { account, params, state }: ApiRequest,
  fields: RouteFields,
): {
  table: RouteTable;
  destination: string;
  existing?: Route;
} {
  const table = lookUp('rtb', state.routeTables, params.required('RouteTableId'));
  const isIpv6 = params.has('DestinationIpv6CidrBlock');
  const name = isIpv6 ? 'DestinationIpv6CidrBlock' : fields.destination;
  const given = params.required(name);
  const destination =
    canonicalCidr(given, isIpv6 ? 'ipv6' : 'ipv4') ?? params.invalid(name, 'is not a CIDR block');
  if (destination !== given && !account.dialect.clearsRouteHostBits)
    params.invalid(name, 'has host bits set');
  return { table, destination, existing: table.routes.find((route) => route.destination === destination) };
}

/** Inside the VPC's own range, only a whole subnet can be routed elsewhere. */
function requireRoutable(state: State, { vpcId }: RouteTable, destination: string): void {
  const vpc = state.vpcs.get(vpcId);
  if (!vpc || !containsRange(vpc.cidr, destination)) return;
  if ([...state.subnets.values()].some((subnet) => subnet.vpcId === vpcId && subnet.cidr === destination))
    return;
  refuse('InvalidParameterValue', `The destination ${destination} lies in the VPC and matches no subnet.`);
}

function readTarget({ params, state }: ApiRequest, table: RouteTable, fields: RouteFields): Target {
  const targets = [fields.instanceId, fields.interfaceId, 'GatewayId', fields.natId];
  const [name, ...others] = targets.filter((each) => params.has(each));
  if (name === undefined || others.length > 0) {
    refuse('InvalidParameterCombination', `Exactly one of ${targets.join(', ')} must be given.`);
  }
  const id = params.required(name);
  if (name === fields.interfaceId) return targetOn(table, attachedInterface(state, id)[0], id);
  if (name === fields.instanceId) {
    const instance = lookUp('i', state.instances, id);
    requireOneInterface(instance);
    return targetOn(table, instance, instance.interfaces[0]?.id);
  }
  if (name === 'GatewayId' && state.vpcs.get(table.vpcId)?.internetGatewayId !== id) {
    refuse('InvalidGatewayID.NotFound', `The gateway ID '${id}' does not exist`);
  }
  return { gatewayId: id };
}

function targetOn(
  table: RouteTable,
  { id, state, vpcId }: Instance,
  interfaceId: string | undefined,
): Target {
  if (state !== 'running' && state !== 'stopped') {
    refuse('IncorrectInstanceState', `An instance in the state '${state}' is not valid for this operation.`);
  }
  if (vpcId !== table.vpcId)
    refuse('InvalidParameterValue', `${table.id} and ${id} belong to different networks.`);
  return { instanceId: id, interfaceId };
}

function describeRoute(state: State, { destination, gatewayId, instanceId, interfaceId }: Route): Reply {
  const instance = state.instances.get(instanceId ?? '');
  const isActive = instanceId === undefined || instance?.state === 'running';
  return {
    [familyOf(destination) === 'ipv6' ? 'destinationIpv6CidrBlock' : 'destinationCidrBlock']: destination,
    [gatewayId?.startsWith('nat-') ? 'natGatewayId' : 'gatewayId']: gatewayId,
    // Once its instance is gone, a route names only the interface that it used to lead to.
    instanceId: instance && !isGone(instance) ? instanceId : undefined,
    networkInterfaceId: interfaceId ?? instance?.interfaces[0]?.id,
    state: isActive ? 'active' : 'blackhole',
    origin: gatewayId === 'local' ? 'CreateRouteTable' : 'CreateRoute',
  };
}
