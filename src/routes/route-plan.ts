import { UserError } from '../base/errors.ts';
import type { CloudInfo } from '../cloud/cloud.ts';
import type { RouteTarget } from '../cloud/drivers/operations.ts';
import { parseFargateId } from '../cloud/identity/provider-id.ts';
import type { Location } from '../cloud/locate.ts';
import type { Instance, Route, RouteTable } from '../cloud/model/resources.ts';
import { hasTaint, type Node, UNINITIALIZED_TAINT } from '../kube/objects.ts';
import type { PodRanges } from './pod-ranges.ts';

interface RouteKey {
  readonly tableId: string;
  readonly destination: string;
}

export type RouteStep =
  | { readonly kind: 'disable-source-dest-check'; readonly target: RouteTarget }
  | ({ readonly kind: 'create-route'; readonly target: RouteTarget } & RouteKey)
  | ({ readonly kind: 'delete-route' } & RouteKey);

export interface NodeRoutePlan {
  /** In order. Those for one table do not depend on those for another. */
  readonly steps: readonly RouteStep[];
  /** Why the Node will lack a route even after the steps. */
  readonly obstacles: readonly string[];
  /** Whether the instance is known to be running. If not, correct routes do not prove the Node reachable. */
  readonly isRunning: boolean;
}

/** The tables that get pod routes. */
export function chooseTables(
  all: ReadonlyMap<string, RouteTable>,
  { config: { routeTableId }, cluster, profile }: Pick<CloudInfo, 'config' | 'cluster' | 'profile'>,
): RouteTable[] {
  const chosen = [...all.values()].filter(({ id, tags }) =>
    routeTableId ? id === routeTableId : cluster.owns(tags),
  );
  if (chosen.length > 0) return chosen;
  throw new UserError(
    routeTableId
      ? `The cluster's network has no route table ${routeTableId}. Correct RouteTableID in the cloud config.`
      : `No route table has the tag ${profile.clusterTags.prefix}${cluster.id}. Tag the tables of the ` +
          "Nodes' subnets, or set RouteTableID in the cloud config.",
    'NoRouteTable',
  );
}

/** A new Node gets none until it has been given its providerID. */
export function getsRoutes(node: Node, ranges: PodRanges): boolean {
  const { providerID } = node.spec;
  if (ranges.destinationsOf(node).length === 0) return false;
  return providerID ? !parseFargateId(providerID) : !hasTaint(node, UNINITIALIZED_TAINT);
}

/** The steps that make every table route the Node's pod CIDRs to its instance. */
export function planNodeRoutes(
  node: Node,
  location: Location,
  tables: readonly RouteTable[],
  ranges: PodRanges,
): NodeRoutePlan {
  const wanted = tables.flatMap(({ id, routes }) =>
    ranges.destinationsOf(node).map((destination) => ({
      key: { tableId: id, destination },
      route: routes.find((route) => route.destination === destination),
    })),
  );

  if (location.kind !== 'found' || location.instance.state !== 'running') {
    // A read that leaves the instance out proves nothing. If it is gone, its routes go with its Node.
    const isGone = location.kind === 'found' && isEnding(location.instance);
    // A stopped instance's routes are blackholes too, and work again by themselves when it starts.
    // OAPI shows no blackholes: there a route may go on naming its terminated instance.
    const isDead = (route: Route): boolean =>
      route.blackhole || (location.kind === 'found' && route.instanceId === location.instance.id);
    const dead = wanted.filter(
      ({ key, route }) => isGone && route && isDead(route) && ranges.contains(key.destination),
    );
    const isLacking = dead.length > 0 || wanted.some(({ route }) => !route);
    return {
      steps: dead.map(({ key }) => ({ kind: 'delete-route', ...key })),
      obstacles: isLacking ? [whyNotRunning(location)] : [],
      isRunning: false,
    };
  }

  const { instance } = location;
  const target = targetOf(instance);
  const steps: RouteStep[] = [];
  const obstacles: string[] = [];
  if (wanted.length > 0 && instance.sourceDestCheck)
    steps.push({ kind: 'disable-source-dest-check', target });
  for (const { key, route } of wanted) {
    if (route && leadsTo(route, instance)) continue;
    if (route && !route.blackhole && !isPodRoute(route, ranges)) {
      obstacles.push(
        `Route table ${key.tableId} already routes ${key.destination} elsewhere. ` +
          'Remove that route, or give the Node another pod CIDR.',
      );
      continue;
    }
    if (route) steps.push({ kind: 'delete-route', ...key });
    steps.push({ kind: 'create-route', ...key, target });
  }
  return { steps, obstacles, isRunning: true };
}

/** Deletes the pod routes that no Node claims. Those that one claims are left to `planNodeRoutes`. */
export function planStaleRoutes(
  nodes: readonly Node[],
  tables: readonly RouteTable[],
  ranges: PodRanges,
): RouteStep[] {
  const claimed = new Set(nodes.flatMap((node) => ranges.destinationsOf(node)));
  return tables.flatMap(({ id, routes }) =>
    routes
      .filter((route) => !claimed.has(route.destination) && isPodRoute(route, ranges))
      .map(({ destination }) => ({ kind: 'delete-route', tableId: id, destination })),
  );
}

/** Routes carry no tags, so this is all that marks one as ours. */
function isPodRoute(route: Route, ranges: PodRanges): boolean {
  return (route.blackhole || route.instanceId !== undefined) && ranges.contains(route.destination);
}

function leadsTo({ instanceId, interfaceId }: Route, { id, interfaces }: Instance): boolean {
  return instanceId === id || interfaces.some((nic) => nic.id === interfaceId);
}

function targetOf({ id, interfaces }: Instance): RouteTarget {
  return interfaces.length > 1 ? { instanceId: id, interfaceId: interfaces[0]?.id } : { instanceId: id };
}

function isEnding({ state }: Instance): boolean {
  return state === 'terminated' || state === 'shutting-down';
}

function whyNotRunning(location: Location): string {
  switch (location.kind) {
    case 'found':
      return `Instance ${location.instance.id} is ${location.instance.state}.`;
    case 'absent':
      return `The cloud does not list instance ${location.instanceId}.`;
    case 'unmatched':
      return `No instance matches this Node: ${location.why}.`;
  }
}
